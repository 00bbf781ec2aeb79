/*
 * A layout's time at work for a writer. It gives the layout the suspended saves that it may use,
 * and decides at the end whether the layout's objects are deleted, or kept for a rerun.
 */
#pragma once

#include "core/layout/layout.h"
#include "core/write/resume.h"

struct stint {
	struct writer *writer;
	const struct layout *layout;
	const struct content *content; /* or NULL */
	struct resumption resumption;
	struct layout_writer *layout_writer;
};

/* Follows writer_take_base(). `deadline` is as for resume_find(). */
struct error *stint_prepare(struct stint *stint, struct writer *writer, const struct layout *layout,
			    const struct content *content, bool rewrites, int64_t deadline)
	MUST_USE;
struct layout_writer *stint_begin(struct stint *stint, const char *payload,
				  const struct bases *bases, const struct strlist *shunned);
/*
 * Comes before writer_release(), and tells the user what a large save that has failed leaves.
 * `is_needless` if the writer has stopped because nothing has changed. Accepts a zeroed stint.
 */
void stint_end(struct stint *stint, bool is_needless);
