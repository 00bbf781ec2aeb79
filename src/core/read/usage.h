/*
 * Which versions use each object, going by the manifests. Each manifest is read once, and so is
 * each page, however many versions name the page.
 */
#pragma once

#include <jansson.h>

#include "core/dataset/pages.h"
#include "core/pool/objects.h"

struct usage {
	struct dataset *dataset;
	/* Each object gets the least and the greatest label of the versions that use it. */
	struct inventory *inventory;
	/* Optional: a number above 0 for a version. Without this, all have the label 1. */
	uint32_t (*label)(void *arg, const char *version);
	void *arg;

	struct strlist outcomes;  /* the names that had an outcome at the last call, sorted */
	struct strlist suspended; /* the tokens of suspended saves, sorted */

	/* What has been read so far. */
	json_t *stamps; /* of the outcomes, by name */
	struct pages pages;
	struct {
		struct labels *items;
		size_t count, capacity;
	} page_labels;
	struct index page_index;
};

/*
 * May be called again, and then reads only what is new. Labels are never taken back.
 * ERR_DAMAGED or ERR_UNSUPPORTED if it cannot be known what some version uses.
 */
struct error *usage_mark(struct usage *usage) MUST_USE;
/* Does a suspended save keep this object? It has no label for that. */
bool usage_is_suspended(const struct usage *usage, const char *key);
void usage_release(struct usage *usage);
