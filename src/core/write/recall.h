/*
 * A long list of files takes a request for every thousand. So the folder that has been saved keeps
 * a note of its version's pages, and its next save only sees that they are still in the store.
 */
#pragma once

#include "core/content/content.h"

/* Zeroed, it recalls nothing. */
struct recall {
	struct dataset *dataset;
	struct object_cache *cache;
	char *folder, *topic;
};

/* Leaves `recall` zeroed unless a local folder of many files is saved to a remote store. */
void recall_start(struct recall *recall, struct dataset *dataset, const struct content *content);
/* Lets the version's pages be read from the note, as far as the store still has them untouched. */
struct error *recall_pages(const struct recall *recall, const struct version *version) MUST_USE;
/* Replaces the note. */
void recall_remember(const struct recall *recall, const struct version *version);
void recall_release(struct recall *recall);
