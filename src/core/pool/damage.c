#include "core/pool/damage.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/pool.h"
#include "core/dataset/claim.h"
#include "core/dataset/record.h"

#define FILE_PREFIX "file."
/*
 * Each record lengthens every listing of the claims. More damaged objects than this are found at
 * once only by listing the pool, and any one record makes the next writer list the pool too.
 */
#define MOST_AT_ONCE 100

/* The hash is short, since a private file's name must not be guessed from it. */
static char *id_of_path(const char *path)
{
	return str_format(FILE_PREFIX "%04" PRIx64, hash_short(path, strlen(path)) & 0xffff);
}

char *damage_id(const char *key)
{
	if (object_at_key(key)) {
		struct span identity = inventory_identity(key);
		return str_slice(identity.data, identity.size);
	}
	const char *payload = key + strcspn(key, "/");
	const char *path = *payload ? payload + 1 + strcspn(payload + 1, "/") : payload;
	return id_of_path(*path ? path + 1 : path);
}

bool damage_is_of_object(const char *id)
{
	return !str_after(id, FILE_PREFIX);
}

bool damage_covers(const struct strlist *ids, const char *key)
{
	SCOPED(str_drop) char *id = ids && ids->count ? damage_id(key) : NULL;
	return id && strlist_find(ids, id) >= 0;
}

bool damage_covers_object(const struct strlist *ids, const char *name)
{
	SCOPED(str_drop) char *key = ids && ids->count ? object_key(name) : NULL;
	return key && damage_covers(ids, key);
}

bool damage_covers_path(const struct strlist *ids, const char *path)
{
	SCOPED(str_drop) char *id = ids && ids->count ? id_of_path(path) : NULL;
	return id && strlist_find(ids, id) >= 0;
}

bool damage_covers_any_object(const struct strlist *ids)
{
	for (size_t i = 0; i < ids->count; i++)
		if (damage_is_of_object(ids->items[i]))
			return true;
	return false;
}

static bool is_still_there(struct dataset *dataset, struct witness witness)
{
	SCOPED(record_release) struct record now = { 0 };
	SCOPED(str_drop) char *key = dataset_outcome_key(witness.version);
	error_free(record_read(dataset->store, key, RECORD_HEADER, &now));
	return record_is(now.header, "manifest") &&
	       str_equal(record_text(now.header, "token"), witness.token);
}

/* If root made the directory of claims, the dataset's owner could not save any more. */
static bool would_lock_owner_out(struct store *store)
{
	struct store_info info = { 0 };
	if (!store_traits(store)->local)
		return false;
	struct error *err = store_stat(store, CLAIMS_DIR, &info);
	bool is_missing = error_catch(&err, ERR_NOT_FOUND);
	error_free(is_missing ? store_stat(store, RECORDS_DIR, &info) : err);
	return is_missing && info.owner != geteuid();
}

struct recording {
	struct store *store;
	struct strlist keys;
};

static struct error *write_record(size_t index, void *arg)
{
	const struct recording *recording = arg;
	return store_touch(recording->store, recording->keys.items[index]);
}

void damage_record(struct dataset *dataset, struct witness witness, const struct strlist *keys)
{
	if (!keys->count || !witness.token || !is_still_there(dataset, witness) ||
	    would_lock_owner_out(dataset->store))
		return;
	struct recording recording = { dataset->store };
	for (size_t i = 0; i < keys->count; i++) {
		SCOPED(str_drop) char *id = damage_id(keys->items[i]);
		strlist_take(&recording.keys, claim_key_of_damage(id));
	}
	strlist_sort(&recording.keys);
	size_t count = LESSER(recording.keys.count, MOST_AT_ONCE);
	struct error *err =
		pool_for(count, store_traits(dataset->store)->width, write_record, &recording);
	error_free(err ? err : store_flush(dataset->store, recording.keys.items, count));
	strlist_release(&recording.keys);
}

void damage_record_object(struct dataset *dataset, struct witness witness, const char *name)
{
	SCOPED(str_drop) char *key = object_key(name);
	damage_record(dataset, witness, &(struct strlist){ &key, 1 });
}

void damage_forget(struct dataset *dataset, const struct strlist *ids)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	for (size_t i = 0; i < ids->count; i++)
		strlist_take(&keys, claim_key_of_damage(ids->items[i]));
	error_free(store_remove_files(dataset->store, &keys));
}
