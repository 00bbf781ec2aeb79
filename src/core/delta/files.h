/* The data files of a Delta table, or some changes to them, and the actions that say so. */
#pragma once

#include "base/index.h"
#include "base/json.h"
#include "core/dataset/filelist.h"

struct delta_file {
	const char *object; /* its name in the pool */
	uint64_t size, rows;
	uint64_t shape; /* a hash of the schema in its footer */
	int64_t time;	/* at which the log got it */
	bool is_removed;
};

/* In the order in which they were first put. Zeroed, it is empty. */
struct delta_files {
	struct delta_file *items;
	size_t count, capacity;
	struct index index;
	struct filelist strings;
};

#define EACH_DELTA_FILE(name, list)                   \
	for (struct delta_file *name = (list)->items; \
	     name && name < (list)->items + (list)->count; name++)

/* Replaces any entry for the same object, and copies the name. */
void delta_files_put(struct delta_files *files, struct delta_file file);
void delta_files_put_all(struct delta_files *files, const struct delta_files *changes);
/* NULL if it has no such file, or has it as removed. */
struct delta_file *delta_files_find(const struct delta_files *files, const char *object);
void delta_files_release(struct delta_files *files);

/* Stands for a set of files, and follows a change to the set without the other files. */
struct delta_digest {
	uint64_t count, sum;
};

void delta_digest_change(struct delta_digest *digest, const struct delta_file *change);
/* Of the files that are not removed. */
struct delta_digest delta_digest_of(const struct delta_files *files);

static inline bool delta_digest_equal(struct delta_digest a, struct delta_digest b)
{
	return a.count == b.count && a.sum == b.sum;
}

/* An add or a remove action. */
struct error *delta_file_to_action(const struct delta_file *file, json_t **out) MUST_USE;
/* Passes over other kinds of action. ERR_DAMAGED if dsver cannot have written it. */
struct error *delta_files_put_action(struct delta_files *files, const json_t *action) MUST_USE;

/* A form that takes a quarter of the room of actions. */
json_t *delta_files_pack(const struct delta_files *files);
bool delta_files_unpack(const json_t *packed, struct delta_files *out);
