/* What a caller asks of a new version. */
#pragma once

#include "core/delta/update.h"
#include "core/local/baseline.h"
#include "core/write/merge.h"

struct shrink_limit {
	bool given;
	double percent;
};

struct publish_options {
	const char *message;
	const char *author; /* NULL for whoever runs this */
	json_t *meta;	    /* an object of strings, or NULL */
	json_t *inputs;	    /* an array of the pins that it was made from, or NULL */
	json_t *origin;	    /* where a restored, copied or adopted version came from, or NULL */
	struct strlist tags;
	const char *version;   /* a given name, or NULL */
	const char *if_latest; /* a name, "none" or NULL */
	enum merge_mode merge;
	struct strlist partitions; /* tidy and sorted */
	int64_t wait;		   /* for earlier writers; WAIT_FOREVER for no limit */
	bool if_changed, allow_empty, dry_run;
	struct shrink_limit max_shrink; /* against the latest version's bytes */
	bool whole_plan; /* the result is to name every kept partition, though that takes reading */

	const char *layout; /* its name; NULL for that of the newest version that dsver wrote */
	const char *first_layout;  /* if dsver has written no version; NULL for plain */
	const char *first_parent;  /* the parent, if the dataset has no version; or NULL */
	const struct basis *basis; /* if the source has a baseline; or NULL */
	const char *placed_in;	   /* the source's directory in the tree, as given; or NULL */
	bool force;		   /* save even if that undoes somebody's work */
	const char *edited;  /* with an `origin`: what the original's manifest has as "edited" */
	bool lists_changes;  /* a dry run is to name its files */
	bool expects_latest; /* warn if a copy does not become the latest */
	bool rechecks;	     /* read the parent's bytes before sharing them */
	bool rewrite;	     /* share nothing with any other version */
	enum delta_wish delta_lake;
};

/* Does the commit build on the latest version, and so wait for earlier writers? */
static inline bool publish_is_derived(const struct publish_options *options)
{
	return options->merge != MERGE_NONE || options->if_latest;
}

/* Refuses options that cannot work, before anything is read or run. */
struct error *publish_check(const struct dataset *dataset, const struct publish_options *options)
	MUST_USE;
/* Gives a manifest's header the message, metadata, inputs and origin. */
void publish_describe(json_t *header, const struct publish_options *options);
