/*
 * What a name stands for. A version is visible if its payload exists and it either has a manifest
 * or is foreign: written by another program, and so with no outcome and no writer's claim.
 */
#pragma once

#include "core/dataset/claim.h"
#include "core/dataset/name.h"
#include "core/dataset/record.h"
#include "core/pool/damage.h"

enum version_state {
	VERSION_GONE, /* it has a tombstone, or no data */
	VERSION_OPEN, /* a writer has claimed it and not decided, or an engine is not done */
	VERSION_VISIBLE,
};

enum layout_id {
	LAYOUT_PLAIN,
	LAYOUT_SHARED,
	LAYOUT_PACKED,
	LAYOUT_ENCRYPTED,
	LAYOUTS
};

struct version {
	char *name;
	enum version_state state;
	bool tree;
	json_t *manifest; /* its header; NULL for a foreign version */
	enum layout_id layout;
	struct filelist files; /* sorted */
	struct pages pages; /* if its manifest has any, `files` has the entries of those listed */
	bool listed;	    /* `files` is complete */
	bool lost_payload;  /* it is gone although it has a manifest */
	bool removed;	    /* it is gone, and a prune has yet to record the gap that it leaves */
	bool cold;	    /* its manifest is in cold storage, so only its name is known */
	bool locked;	  /* it is encrypted, and only the open fields of its manifest are known */
	bool empty;	  /* it is foreign, and has not one byte of data */
	char *unfinished; /* it is foreign and open, as this file of an engine's shows */
	struct store *archive;		    /* the file to read it from, if it has been archived */
	const struct identity *archive_key; /* if that file is encrypted, and not `locked` */
};

struct look {
	enum record_depth depth;
	bool in_listing; /* the dataset's listing has just shown the name */
	bool thorough;	 /* with no payload, still find out whether it has been lost */
	bool takes_cold; /* the caller can do with a version that is `cold` */
	bool cursory;	 /* judge a large foreign tree by its start, even on local disk */
	const struct claims *claims; /* if listed after the name was seen; otherwise NULL */
};

/*
 * Replaces what `out` held. A name that stands for nothing is no error, but VERSION_GONE. Only a
 * look at the header can leave a version `locked`.
 */
struct error *version_look(struct dataset *dataset, const char *name, struct look look,
			   struct version *out) MUST_USE;
/* ERR_DAMAGED for a lost payload, where an older version must not quietly stand in for it. */
struct error *version_check_not_lost(const struct dataset *dataset, const struct version *version)
	MUST_USE;
/* Fills `files`, from the manifest or by listing a foreign payload. */
struct error *version_list_files(struct dataset *dataset, struct version *version) MUST_USE;
/* As version_list_files(), for only the wanted pages. Needs a look with RECORD_WHOLE. */
struct error *version_list_wanted(struct dataset *dataset, struct version *version) MUST_USE;
/*
 * Ends a reading of the version, which gave `err`. A removal meanwhile explains missing files, and
 * may have hidden some of a foreign tree's; either way the result is ERR_NOT_FOUND.
 */
struct error *version_confirm(struct dataset *dataset, const struct version *version,
			      struct error *err) MUST_USE;
/* Gives ERR_DAMAGED the hint that leads to a repair, and passes other errors through. */
struct error *version_hint_repair(const char *dataset, struct error *err);
/* When the version's manifest was written, by the store's clock. INT64_MAX if that is not known. */
struct error *version_find_written(struct dataset *dataset, const struct version *version,
				   int64_t *out) MUST_USE;
/* As version_find_written(), for the time at which the version's objects were last looked at. */
struct error *version_find_checked(struct dataset *dataset, const struct version *version,
				   int64_t *out) MUST_USE;
/* Returns false if the totals are unknown, as for a locked version or an unlisted foreign one. */
bool version_totals(const struct version *version, struct totals *out);
void version_release(struct version *version);
/* Replaces what `to` held, and leaves `from` empty. */
void version_move(struct version *from, struct version *to);

/* Only a version that dsver wrote, and that lies in its dataset, can pass damage on. */
static inline struct witness version_witness(const struct version *version)
{
	return (struct witness){ version->name, version->archive
							? NULL
							: record_text(version->manifest, "token") };
}
