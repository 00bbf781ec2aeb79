/* Making a version out of content. */
#pragma once

#include "core/content/diff.h"
#include "core/content/transfer.h"
#include "core/delta/update.h"
#include "core/layout/layout.h"
#include "core/local/baseline.h"
#include "core/write/merge.h"
#include "core/write/settle.h"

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

struct publish_result {
	/*
	 * The new version, or the latest if nothing has changed. The name is printed even beside an
	 * error, so it is set only once the version is known to be there. A new version has its
	 * pages, and no list of files.
	 */
	struct version version;
	bool unchanged;
	bool is_stale;		   /* it was refused, as it would undo a later version */
	bool is_latest;		   /* no version with a later name was seen */
	bool is_first;		   /* the dataset had no version */
	struct strlist moved_tags; /* each tag that named another version, and then that version */
	struct placings placings;  /* of the new files */
	struct totals fresh;	   /* of the new data alone */
	struct cost cost;
	uint64_t stored_again; /* the bytes that the parent has too, and that take space twice */
	/* For a dry run: what the version would have been. */
	struct totals whole;
	bool tree;
	struct partition_plan plan;
	struct filelist changed; /* with `lists_changes`: what differs from the latest */
	struct {
		enum change *items; /* for each entry of `changed` */
		size_t count, capacity;
	} changes;
};

void publish_result_release(struct publish_result *result);
/* Refuses options that cannot work, before anything is read or run. */
struct error *publish_check(const struct dataset *dataset, const struct publish_options *options)
	MUST_USE;
/* If only a tag fails, the result still has the version. */
struct error *publish(struct dataset *dataset, struct content *content,
		      const struct publish_options *options, struct publish_result *out) MUST_USE;

/* As publish(), for the files of a version of the dataset that was resolved with RECORD_WHOLE. */
struct error *publish_again(struct dataset *dataset, struct version *original,
			    const struct publish_options *options, struct publish_result *out)
	MUST_USE;

/* What a job's commit adds to the steps of a save. */
struct publish_job {
	json_t *account; /* what the manifest says of the job */
	bool can_move;	 /* its files can be renamed into place after the commit point */
	/* Once the name is claimed: tries for the sole right to publish the job. */
	struct error *(*bind)(void *arg, const char *name, const char *token, bool *won);
	/* Once the result is there, and before the claim is deleted. */
	struct error *(*conclude)(void *arg);
	void *arg;
};

/* As publish(), without publish_check(). The result is empty if the job was not won. */
struct error *publish_job(struct dataset *dataset, struct content *content,
			  const struct publish_options *options, const struct publish_job *job,
			  struct publish_result *out) MUST_USE;

/* Sets or moves the tags that the options name, if the result has a version. */
struct error *publish_tags(struct dataset *dataset, const struct publish_options *options,
			   struct publish_result *result) MUST_USE;
