/* A version in the making: what publish.c shares with the files that take its steps. */
#pragma once

#include "core/layout/layout.h"
#include "core/write/publish.h"
#include "core/write/writer.h"

struct draft {
	struct dataset *dataset;
	struct content *content; /* the new files; in a restore, NULL until they are needed */
	const struct publish_options *options;
	struct publish_result *result;
	const struct publish_job *job; /* or NULL */
	struct version *original;      /* the version that is being restored, or NULL */
	struct writer writer;
	bool planned;

	struct version parent; /* the latest version; VERSION_GONE if there is none */
	const struct layout *layout;
	struct version neighbour; /* if the new name is not the latest: the version next to it */
	/* The version whose bytes may be used: the parent, the neighbour or the original; or NULL.
	 */
	struct version *base;
	struct content *base_content;
	struct strlist shunned; /* the ids of what the new version must not name: see damage.h */
	bool base_is_damaged;
	bool base_is_closed; /* see privacy_is_closed() */
	bool repeats_base;   /* the new version has all of its files and no others */

	struct layout_writer *layout_writer;
	char *payload;		/* the key at which it is built */
	struct filelist merged; /* see draft_files() */
	struct pages pages;
};

static inline bool draft_has_parent(const struct draft *draft)
{
	return draft->parent.state == VERSION_VISIBLE;
}

static inline bool draft_keeps_base(const struct draft *draft)
{
	return draft->options->merge != MERGE_NONE || draft->repeats_base;
}

/* May the new version name the objects of that one? */
static inline bool draft_can_share(const struct draft *draft, const struct version *version)
{
	return draft->layout->has_objects && version->layout == draft->layout->id &&
	       !draft->options->rewrite && !draft->base_is_closed;
}

/* Makes a listed version the base. */
void draft_set_base(struct draft *draft, struct version *base);

/* Once the parent is known: chooses the layout, and makes the parent the base if that helps. */
struct error *draft_open_parent(struct draft *draft) MUST_USE;
/* Once the content is listed: decides what is kept of the parent, or refuses. */
struct error *draft_plan(struct draft *draft) MUST_USE;

/* Once the parent is known, and any files that are listed are planned. */
struct error *draft_check_stale(struct draft *draft) MUST_USE;
/* The newest version that is an edit of a loaded folder, up to this one with these files; or NULL.
 */
const char *draft_last_edit(const struct draft *draft, const struct filelist *files);
/* For a dry run that is planned: fills in the result's `changed`. */
struct error *draft_list_changes(struct draft *draft) MUST_USE;
/* Once it is planned and the parent is known: refuses a version that has shrunk too much. */
struct error *draft_check_shrink(struct draft *draft) MUST_USE;
/* The new version's list as it stands. It is valid until the next call. */
struct error *draft_files(struct draft *draft, const struct filelist **out) MUST_USE;
/* For --if-changed: sets the result's `unchanged`, if that can be told yet. */
struct error *draft_compare(struct draft *draft) MUST_USE;
/* The same for content that is one stream, as soon as that has been read. */
struct error *draft_compare_stream(void *draft, const struct file *file, bool *unchanged) MUST_USE;
/* Has the layout store the files. Stops early if a stream turns out to be unchanged. */
struct error *draft_write_payload(struct draft *draft, const struct filelist **files) MUST_USE;
