#include "core/mirror/outgrown.h"

#include "base/interrupt.h"
#include "core/mirror/ledger.h"
#include "core/prune/archive_make.h"
#include "core/read/open.h"
#include "core/version/outcome.h"
#include "core/write/settle.h"

struct replacing {
	struct dataset *target;
	const char *name;
	mirror_take_fn *copy;
	void *arg;
	struct version old;
	atomic_bool differs;
	char *digest; /* of the source's version, once that is known to contain the old copy */
};

static void replacing_release(struct replacing *replacing)
{
	version_release(&replacing->old);
	free(replacing->digest);
}

struct prefix {
	struct sink sink;
	struct hasher *hasher;
	uint64_t left;
};

static struct error *hash_prefix(struct sink *sink, struct span span)
{
	struct prefix *prefix = (struct prefix *)sink;
	size_t size = (size_t)LESSER((uint64_t)span.size, prefix->left);
	hasher_add(prefix->hasher, span.data, size);
	prefix->left -= size;
	return NULL;
}

static struct error *compare_start(struct content *content, const struct file *file, void *arg)
{
	struct replacing *replacing = arg;
	const struct file *old = filelist_find(&replacing->old.files, file->path);
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	struct prefix prefix = { { hash_prefix }, hasher, old ? old->size : 0 };
	TRY(content_read(content, file, &prefix.sink));
	if (old && !old->is_dir && !hash_equal(old->hash, hasher_result(hasher)))
		replacing->differs = true;
	return NULL;
}

static bool has_room_for(const struct filelist *files, const struct filelist *old)
{
	for (const struct file *file = old->items; file < old->items + old->count; file++) {
		const struct file *now = filelist_find(files, file->path);
		if (!file->is_dir && (!now || now->is_dir || now->size < file->size))
			return false;
	}
	return true;
}

static bool is_copy_of_foreign(const struct version *old, const struct original *original)
{
	const json_t *origin = json_object_get(old->manifest, "origin");
	const json_t *manifest = original->manifest;
	bool is_foreign =
		!manifest ||
		str_equal(record_text(json_object_get(manifest, "origin"), "how"), "record");
	return is_foreign && old->state == VERSION_VISIBLE &&
	       str_equal(record_text(origin, "how"), "copy") &&
	       str_equal(record_text(origin, "dataset"), original->dataset);
}

static struct error *check_grown(void *arg, const struct original *original,
				 struct content *content)
{
	struct replacing *replacing = arg;
	SCOPED(content_drop) struct content *old = NULL;
	if (!is_copy_of_foreign(&replacing->old, original))
		return NULL;
	TRY(content_of_version(replacing->target, &replacing->old, &old));
	if (!has_room_for(content->files, old->files))
		return NULL;
	TRY(content_hash_all(old));
	TRY(content_each(content, NULL, 2, compare_start, replacing));
	replacing->digest =
		replacing->differs ? NULL : ledger_digest(replacing->target, content->files);
	return NULL;
}

/* Removes the version as a prune does, but keeps its tags, since the name is about to be reused. */
static struct error *remove_old(struct dataset *target, const char *name)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	SCOPED(str_drop) char *own_name = str_copy(name);
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *claim = claim_key(name, token, CLAIM_REMOVE);
	INTERRUPT_HOLD_OFF();
	TRY(store_touch(target->store, claim));
	TRY(store_flush_one(target->store, claim));
	TRY(claims_list(target, &claims));
	if (claims_on(&claims, name).count > 1)
		return error_first(store_remove(target->store, claim),
				   error_new(ERR_CONFLICT,
					     "version %s of %s is in use by another command", name,
					     target->url));
	TRY(outcome_revoke(target, name, false));
	return settle_clear(target, &(struct strlist){ &own_name, 1 }, &claims);
}

/* The source may vanish once the old copy is gone, so a spare of that copy stays until the end. */
static struct error *swap(void *arg, const struct original *original, struct content *content)
{
	const struct replacing *replacing = arg;
	struct dataset *target = replacing->target;
	const char *name = replacing->name;
	TRY(content_hash_all(content));
	SCOPED(str_drop) char *digest = ledger_digest(replacing->target, content->files);
	if (!str_equal(digest, replacing->digest))
		return error_new(ERR_CONFLICT, "%s is still being written", content->label);
	SCOPED(str_drop)
	char *spare_key = str_format(RECORDS_DIR "/_outgrown.%s", name),
	     *pointer = str_format(ARCHIVE_DIR "/%s" POINTER_SUFFIX, name);
	SCOPED(store_drop) struct store *spare = store_child(target->store, spare_key);
	/* An earlier run's spare can go, since the present copy has all that the spare has. */
	TRY(store_remove_tree(target->store, spare_key));
	TRY(archive_make(target, name, spare));
	/* The dataset's pointer to the spare would keep the name taken. */
	TRY(store_remove(target->store, pointer));
	TRY(remove_old(target, name));
	TRY(error_wrap(replacing->copy(replacing->arg, original, content),
		       "cannot replace the incomplete copy of %s, which is kept in %s", name,
		       store_url(spare)));
	return store_remove_tree(target->store, spare_key);
}

struct error *outgrown_replace(struct dataset *target, const struct mirror_source *source,
			       const char *name, mirror_take_fn *copy, void *arg, bool *replaced)
{
	SCOPED(replacing_release) struct replacing replacing = { target, name, copy, arg };
	*replaced = false;
	TRY(version_look(target, name, (struct look){ RECORD_WHOLE }, &replacing.old));
	/* Content from another host streams by once, so the source is asked twice. */
	TRY(source->with_version(source->arg, name, check_grown, &replacing));
	*replaced = replacing.digest != NULL;
	return *replaced ? source->with_version(source->arg, name, swap, &replacing) : NULL;
}
