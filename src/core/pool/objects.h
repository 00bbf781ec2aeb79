/*
 * The pool of objects: files that are written once, and that any number of versions name. Only this
 * folder knows where they lie. Others go by an object's name, so a cache or a cipher can sit here
 * unseen. deposit.h writes objects, and damage.h remembers those that were found wrong.
 */
#pragma once

#include "core/pool/inventory.h"

/* `dir` may be "". `suffix` is "", or starts with a dot. */
char *object_name(const char *dir, const char *token, size_t number, const char *suffix);
/* Between a name and the key below the dataset. A key that is no object's has the name NULL. */
char *object_key(const char *name);
const char *object_at_key(const char *key);

/* As store_read_range() and store_stat(). */
struct error *object_read(const struct dataset *dataset, const char *name, uint64_t offset,
			  size_t length, struct buffer *out) MUST_USE;
struct error *object_stat(const struct dataset *dataset, const char *name, struct store_info *out)
	MUST_USE;
/* Where an object is a user's file as it is, which a store may link or copy: its name is its key.
 */
struct store *objects_in_place(const struct dataset *dataset);

/* ERR_NOT_FOUND if the dataset has no pool. */
struct error *objects_find(const struct dataset *dataset) MUST_USE;
/* Adds every object to an inventory. */
struct error *objects_list(struct dataset *dataset, struct inventory *inventory) MUST_USE;

/* A copy of the dataset would have the same link, so a pool behind a link is not ours alone. */
struct error *objects_check_own(const struct dataset *dataset) MUST_USE;
/* Both take keys. A writer that finds its directory gone makes the directory again. */
struct error *objects_delete(const struct dataset *dataset, const struct strlist *keys) MUST_USE;
void objects_tidy(const struct dataset *dataset, struct strlist *dirs, struct strlist *except);
