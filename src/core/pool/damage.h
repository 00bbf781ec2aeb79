/*
 * Damage is remembered, so that no later version takes it on. Whoever finds stored bytes missing or
 * wrong leaves an empty file among the claims, which every writer lists anyway.
 *
 * The record of an object forbids naming that object again. The record of a plain file goes by the
 * file's path alone, because hard links and copies may have carried the damage into other
 * versions. It makes a writer read the file at that path before linking, copying or sharing it.
 *
 * A set of records is a sorted list of their ids, as `damaged` in struct claims.
 */
#pragma once

#include "core/pool/objects.h"

/* `key` is below the dataset: an object, or a file in a plain version's payload. */
char *damage_id(const char *key);
bool damage_is_of_object(const char *id);

/* `ids` may be NULL. */
bool damage_covers(const struct strlist *ids, const char *key);
bool damage_covers_object(const struct strlist *ids, const char *name);
/* Is a plain file of this path on record? A shared object may be a link to it, or a copy. */
bool damage_covers_path(const struct strlist *ids, const char *path);
bool damage_covers_any_object(const struct strlist *ids);

/* The version in which damage was found. `token` is its manifest's, or NULL to record nothing. */
struct witness {
	const char *version, *token;
};

/*
 * Records these keys of a version as damaged, unless a prune has removed the version and so
 * explains the loss. A reader may not be allowed to write, so a failure is passed over.
 */
void damage_record(struct dataset *dataset, struct witness witness, const struct strlist *keys);
void damage_record_object(struct dataset *dataset, struct witness witness, const char *name);

/* Deletes the records of what is sound, or gone. A record that stays costs only some copying. */
void damage_forget(struct dataset *dataset, const struct strlist *ids);
