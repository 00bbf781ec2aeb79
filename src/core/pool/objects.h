/*
 * The pool of objects: files that are written once, and that any number of versions name. Only this
 * folder knows where objects lie. Other code goes by an object's name, so the cache and the cipher
 * sit here unseen. deposit.h writes objects, and damage.h remembers which were found wrong.
 */
#pragma once

#include "core/dataset/keyring.h"
#include "core/pool/inventory.h"

/* `dir` may be "". `suffix` is "", or starts with a dot. */
char *object_name(const char *dir, const char *token, size_t number, const char *suffix);
/* Were two objects written under one token? Each is a name or a key. */
bool object_same_writer(const char *one, const char *other);
/* Convert between an object's name and its key below the dataset. Other keys have the name NULL. */
char *object_key(const char *name);
const char *object_at_key(const char *key);

/* The largest object that one request can read or write. It needs no padding. */
size_t object_largest(const struct dataset *dataset);

/* As store_read(), store_read_range() and store_stat(). Only a cipher can find ERR_DAMAGED here. */
struct error *object_open(const struct dataset *dataset, const char *name, struct source **out)
	MUST_USE;
struct error *object_read(const struct dataset *dataset, const char *name, uint64_t offset,
			  size_t length, struct buffer *out) MUST_USE;
struct error *object_stat(const struct dataset *dataset, const char *name, struct store_info *out)
	MUST_USE;
/* As store_read_around(). */
struct error *object_read_around(const struct dataset *dataset, const char *name, uint64_t offset,
				 size_t length, struct buffer *out, struct hole *hole) MUST_USE;
/* As object_read(), for a range that is likely to be wanted again. */
struct error *object_read_to_keep(const struct dataset *dataset, const char *name, uint64_t offset,
				  size_t length, struct buffer *out) MUST_USE;
/*
 * For a range of which every object has one, such as the end of a pack. A single save seldom wants
 * it again, and so keeps only the first few. A series keeps all.
 */
struct error *object_read_to_keep_if_room(const struct dataset *dataset, const char *name,
					  uint64_t offset, size_t length, struct buffer *out)
	MUST_USE;

/*
 * Where a mount keeps one part of an object, such as all of a page or the table of a pack. Unlike
 * cache.h it may outlast the command, so a caller offers it only bytes that have passed their
 * check. An empty part is kept only in memory.
 */
struct object_memo {
	bool (*recall)(struct object_memo *, const struct dataset *, const char *name,
		       struct buffer *out);
	void (*remember)(struct object_memo *, const struct dataset *, const char *name,
			 struct span bytes);
};

/* `out` is empty. Without a memo, nothing is ever recalled. */
bool object_recall(const struct dataset *dataset, const char *name, struct buffer *out);
void object_remember(const struct dataset *dataset, const char *name, struct span bytes);

/* The pool as a store whose keys are the objects' names, for linking or copying whole files. */
struct store *objects_in_place(const struct dataset *dataset);

/* ERR_NOT_FOUND if the dataset has no pool. */
struct error *objects_find(const struct dataset *dataset) MUST_USE;
/* Adds every object to an inventory. */
struct error *objects_list(struct dataset *dataset, struct inventory *inventory) MUST_USE;

/* A copy of the dataset would have the same link, so a pool behind a link is not ours alone. */
struct error *objects_check_own(const struct dataset *dataset) MUST_USE;
/* These two take keys. A writer that finds its directory gone makes the directory again. */
struct error *objects_delete(const struct dataset *dataset, const struct strlist *keys) MUST_USE;
void objects_tidy(const struct dataset *dataset, struct strlist *dirs, struct strlist *except);
