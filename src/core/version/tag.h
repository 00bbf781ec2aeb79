/* Tags name versions, and keep them from being pruned. */
#pragma once

#include <jansson.h>

#include "core/dataset/claim.h"

struct tag {
	char *name, *version;
};

/* Sorted by name. */
struct tags {
	struct tag *items;
	size_t count, capacity;
	struct tag *by_version; /* the same tags, sorted by version */
};

struct error *tag_check_name(const struct dataset *dataset, const char *name) MUST_USE;

struct version;
/* Fails for an archive. */
struct error *tag_check_version(const struct dataset *dataset, const struct version *version)
	MUST_USE;
struct error *tag_already_names(const struct dataset *dataset, const char *name,
				const char *version);
/* Gives NULL if there is no such tag, or if no tag can have the name. */
struct error *tag_read(struct dataset *dataset, const char *name, char **version) MUST_USE;

struct tag_change {
	const char *name, *version;
	bool may_move;	      /* if false, a tag that names another version is a conflict */
	const char *message;  /* for the log, or NULL */
	const char *together; /* the ticket of write/together.h, or NULL */
	const json_t *entry;  /* for a mirror: the source's entry, to be written as it is */
};

/* If `before` is not NULL, it gets the version that the tag named, or NULL. */
struct error *tag_set(struct dataset *dataset, struct tag_change change, char **before) MUST_USE;
/*
 * Fails if a forced prune that has stopped would keep tag_set() from moving the tag. A writer asks
 * before it makes a version, and passes the claims that it has listed.
 */
struct error *tag_check_movable(struct dataset *dataset, const char *name,
				const struct claims *claims) MUST_USE;
struct error *tag_delete(struct dataset *dataset, const char *name, const char *message) MUST_USE;

/* The message with which tags_delete_on() logs a deletion. */
#define TAG_WENT_WITH_VERSION "its version was pruned"
/* Deletes a version's tags, for a prune with a `remove` claim. Spares a tag that is being moved. */
struct error *tags_delete_on(struct dataset *dataset, const char *version) MUST_USE;

/* Passes over a tag that cannot be understood, with a warning. */
struct error *tags_read(struct dataset *dataset, struct tags *out) MUST_USE;
/* For a prune, which must not miss a tag: a tag that cannot be understood is ERR_DAMAGED. */
struct error *tags_read_strictly(struct dataset *dataset, struct tags *out) MUST_USE;
/* Adds the names of the version's tags to `out`, which may be NULL. Returns whether it has any. */
bool tags_on(const struct tags *tags, const char *version, struct strlist *out);
/* Gives the error a hint, if some tag is nearly what was typed. */
struct error *tags_suggest(struct dataset *dataset, const char *typed, struct error *err) MUST_USE;
void tags_release(struct tags *tags);
