/*
 * Making sure that a mirror and its source have the same data under a name. A user can choose a
 * name, and can remove a version and make another under it, so the name alone proves nothing.
 *
 * To compare every version in every run would take too many requests. So one that was copied or
 * found equal gets a stamp, made of what listings show of its manifest on both sides, and is
 * compared again only if that changes. A foreign version has no manifest, so a change to its files
 * goes unnoticed.
 */
#pragma once

#include "core/mirror/mirror.h"

struct comparing {
	struct dataset *target;
	const struct mirror_source *source;
	const struct publish_options *options;
	/* By name, and kept by the caller between runs. "" for one that was there, but has none. */
	json_t *stamps;
	bool resumes;	   /* the last run ended before it could stamp what it had copied */
	json_t *manifests; /* the target's, once compare_begin() has listed them */
};

void comparing_release(struct comparing *comparing);

/* Whatever its stamp. ERR_CONFLICT if the data differs, and ERR_DAMAGED if a side is damaged. */
struct error *compare_version(struct comparing *comparing, const char *name) MUST_USE;

/* Follows the copying, and stamps what was `copied`. `archived` is the target's, and sorted. */
struct error *compare_begin(struct comparing *comparing, const struct strlist *archived,
			    const struct strlist *copied) MUST_USE;
/* Then, for a name that both sides had before: compare_version(), unless its stamp holds. */
struct error *compare_if_changed(struct comparing *comparing, const char *name) MUST_USE;
