/* A version in the making: what publish.c, plan.c, unchanged.c and payload.c share. */
#pragma once

#include "core/layout/layout.h"
#include "core/write/publish.h"
#include "core/write/writer.h"

struct draft {
	struct dataset *dataset;
	struct content *content;
	const struct publish_options *options;
	struct publish_result *result;
	const struct publish_job *job; /* or NULL */
	struct writer writer;

	struct version parent;		/* the latest version; VERSION_GONE if there is none */
	struct content *parent_content; /* if it is of any use */
	bool planned;

	const struct layout *layout;
	struct layout_writer *layout_writer;
	char *payload;		/* the key at which it is built */
	struct filelist merged; /* see draft_files() */
};

static inline bool draft_has_parent(const struct draft *draft)
{
	return draft->parent.state == VERSION_VISIBLE;
}

/* Once the content is listed: decides what is kept of the parent, or refuses. */
struct error *draft_plan(struct draft *draft) MUST_USE;
/* The new version's list as it stands. It is valid until the next call. */
struct error *draft_files(struct draft *draft, const struct filelist **out) MUST_USE;
/* For --if-changed: sets the result's `unchanged`, if that can be told yet. */
struct error *draft_compare(struct draft *draft) MUST_USE;
/* The same for content that is one stream, as soon as that has been read. */
struct error *draft_compare_stream(void *draft, const struct file *file, bool *unchanged) MUST_USE;
/* Has the layout store the files. Stops early if a stream turns out to be unchanged. */
struct error *draft_write_payload(struct draft *draft, const struct filelist **files) MUST_USE;
