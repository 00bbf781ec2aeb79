#include "core/layout/patch.h"

#include <unistd.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/report.h"
#include "core/pool/replace.h"
#include "core/version/privacy.h"

#define RESTARTS 4

/*
 * Adds what the stored file withholds beyond what its entry says: the owner may have closed the
 * file, or saved it under a stricter umask. If the file is missing, the manifest's mode shows that
 * umask.
 */
static struct error *learn_privacy(const struct mending *mending, const char *key,
				   unsigned *withheld)
{
	struct store *store = mending->dataset->store;
	const struct version *version = mending->version;
	struct store_info info;
	if (!store_traits(store)->permissions)
		return NULL;
	struct error *err = privacy_stat_within(mending->dataset, key, &info);
	if (error_catch(&err, ERR_NOT_FOUND)) {
		SCOPED(str_drop) char *manifest = dataset_outcome_key(version->name);
		err = privacy_stat_within(mending->dataset, manifest, &info);
		if (!err)
			info.withheld &= (uint8_t) ~(filelist_withheld(&version->files) |
						     pages_withheld(&version->pages));
	}
	TRY(err);
	*withheld |= info.withheld;
	if (!store_traits(store)->local)
		return NULL;
	*withheld = store_withheld_in_group(*withheld, info.group);
	if (*withheld & 070 && info.owner != geteuid())
		return error_hint(
			error_new(ERR_DENIED,
				  "cannot mend %s/%s: its owner could not read it any more",
				  mending->dataset->url, key),
			"run the repair as the owner of the dataset");
	return NULL;
}

static void forget_damage(const struct mending *mending, const char *key)
{
	SCOPED(str_drop) char *id = damage_id(key);
	if (!mending->dry_run)
		damage_forget(mending->dataset, &(struct strlist){ &id, 1 });
}

struct error *patch_object(struct mending *mending, const char *name, struct span bytes,
			   unsigned withheld, bool is_sound)
{
	SCOPED(str_drop) char *key = object_key(name);
	TRY(learn_privacy(mending, key, &withheld));
	if (!mending->dry_run)
		TRY(object_replace(mending->dataset, name, bytes, withheld, mending->turn));
	if (is_sound)
		forget_damage(mending, key);
	mending->written(mending, key);
	return NULL;
}

struct error *patch_from_copy(struct mending *mending, const char *name, unsigned withheld,
			      object_test_fn *is_right, const void *arg, bool *done)
{
	const struct dataset *source;
	*done = false;
	for (size_t i = 0; (source = mending->spares->dataset(mending->spares, i)); i++) {
		SCOPED(buffer_release) struct buffer bytes = { 0 };
		struct error *err = object_read(source, name, 0, STORE_MAX_RANGE, &bytes);
		if (error_catch_cold(&err) || error_catch(&err, ERR_NOT_FOUND) ||
		    error_catch(&err, ERR_DAMAGED))
			continue;
		TRY(err);
		*done = bytes.size && is_right(name, buffer_span(&bytes), arg);
		if (*done)
			return patch_object(mending, name, buffer_span(&bytes), withheld, true);
	}
	return NULL;
}

struct replacement {
	struct mending *mending;
	struct place place;
	const struct file *file;
	char *key;	/* in the place */
	char *full_key; /* below the dataset */
	unsigned withheld;
	bool is_done;
	struct spare pick; /* tried first, along with those of other files */
};

static void replacement_release(struct replacement *replacement)
{
	free(replacement->key);
	free(replacement->full_key);
}

static struct error *may_write(const struct replacement *replacement)
{
	return object_at_key(replacement->full_key)
		       ? NULL
		       : replacement->mending->may_write(replacement->mending);
}

/* Only the directory that holds the file is known to withhold so much, so others are left open. */
static struct error *prepare(const struct replacement *replacement)
{
	struct store *store = replacement->place.store;
	SCOPED(str_drop) char *dir = path_dir(replacement->key);
	TRY(may_write(replacement));
	if (!replacement->file->dir_withheld || !store_traits(store)->permissions)
		return NULL;
	struct error *err = store_stat(store, dir, &(struct store_info){ 0 });
	return error_catch(&err, ERR_NOT_FOUND)
		       ? store_make_private_dir(store, dir, replacement->file->dir_withheld)
		       : err;
}

/* `spare` is NULL for an empty file. */
static struct error *write_replacement(const struct replacement *replacement,
				       const struct spare *spare)
{
	const struct file *file = replacement->file;
	struct store_write how = { WRITE_REPLACE, file->size, file->executable,
				   .withheld = replacement->withheld, .is_bulk = true };
	SCOPED(sink_drop) struct sink *sink = NULL;
	TRY(prepare(replacement));
	TRY(store_write(replacement->place.store, replacement->key, &how, &sink));
	if (spare)
		TRY(spare_read(*spare, file, sink));
	TRY(may_write(replacement));
	return sink_finish(sink);
}

/*
 * Plain versions that shared a file by a hard link should not come to have a copy each. So each is
 * linked to the first that was mended. Other sound copies stay apart, as they may be meant to.
 */
static struct error *link_to_mended(const struct replacement *replacement, const char *first,
				    bool *done)
{
	struct store *store = replacement->place.store;
	struct store_original original = { store, first, replacement->file->size,
					   .executable = replacement->file->executable,
					   .withheld = replacement->withheld };
	TRY(prepare(replacement));
	struct error *err = store_copy(store, replacement->key, &original, &(struct stamp){ 0 });
	*done = !err;
	if (err)
		return error_ignore(err, ERR_UNSUPPORTED, ERR_NOT_FOUND, ERR_CHANGED);
	return store_flush_scattered(store, &(struct strlist){ (char *[]){ replacement->key }, 1 });
}

static struct error *replace_with(struct spare spare, void *arg)
{
	const struct replacement *replacement = arg;
	const struct mending *mending = replacement->mending;
	if (spare_is_itself(spare, mending->version, replacement->file))
		return spare_unfit();
	/* Where a write cannot be called off, wrong bytes would ruin what is left of the file. */
	if (mending->dry_run || store_traits(mending->dataset->store)->torn_records)
		TRY(spare_read(spare, replacement->file, NULL));
	if (mending->dry_run)
		return NULL;
	/* A collector takes an unfinished write in the pool for a leftover, so try once more. */
	struct error *err = WITH_RESTARTS(RESTARTS, write_replacement(replacement, &spare));
	return object_at_key(replacement->full_key) && error_catch(&err, ERR_FAILED)
		       ? write_replacement(replacement, &spare)
		       : err;
}

/* Under this id the key of the first mended file is noted. NULL if no link will be made. */
static char *link_id(const struct replacement *replacement)
{
	const struct mending *mending = replacement->mending;
	const struct file *file = replacement->file;
	char hash[HASH_TEXT_SIZE];
	if (!file->hashed || !file->size || mending->dry_run ||
	    object_at_key(replacement->full_key) || !store_traits(mending->dataset->store)->local)
		return NULL;
	hash_format(file->hash, hash);
	return str_format("%s %s", hash, file->path);
}

static const char *first_mended(const struct replacement *replacement)
{
	SCOPED(str_drop) char *id = link_id(replacement);
	return id ? record_text(replacement->mending->settled, id) : NULL;
}

static void mark_done(struct replacement *replacement)
{
	replacement->is_done = true;
	if (object_at_key(replacement->full_key))
		forget_damage(replacement->mending, replacement->full_key);
}

static struct error *replace_with_pick(size_t index, void *replacements)
{
	struct replacement *replacement = (struct replacement *)replacements + index;
	if (!replacement->pick.lot)
		return NULL;
	TRY(interrupt_check());
	TRY(learn_privacy(replacement->mending, replacement->full_key, &replacement->withheld));
	struct error *err = replace_with(replacement->pick, replacement);
	if (!err)
		mark_done(replacement);
	return spare_unless_unusable(err);
}

static struct error *replace_together(struct mending *mending, struct replacement items[],
				      size_t count)
{
	unsigned width = store_traits(mending->dataset->store)->width;
	/* Files with the same bytes share an object, which must not have two writers at once. */
	json_auto_t *keys = json_object();
	for (struct replacement *item = items; item < items + count; item++) {
		if (!item->file->size || first_mended(item) || json_object_get(keys, item->key))
			continue;
		json_object_set_new_nocheck(keys, item->key, json_true());
		TRY(spares_pick(mending->spares, mending->version, item->file, &item->pick,
				&width));
	}
	return pool_for(count, width, replace_with_pick, items);
}

static struct error *replace_alone(struct replacement *replacement)
{
	struct mending *mending = replacement->mending;
	const struct file *file = replacement->file;
	const char *first = first_mended(replacement);
	bool done = !file->size;
	TRY(learn_privacy(mending, replacement->full_key, &replacement->withheld));
	if (!file->size && !mending->dry_run)
		TRY(write_replacement(replacement, NULL));
	if (first)
		TRY(link_to_mended(replacement, first, &done));
	if (!done)
		TRY(spares_try(mending->spares, file, replace_with, replacement, &done));
	if (done)
		mark_done(replacement);
	else if (!file->hashed)
		report_warning(
			"cannot mend %s/%s: it has no checksum by which to know a sound copy",
			mending->dataset->url, replacement->full_key);
	return NULL;
}

static void note_done(const struct replacement *replacement)
{
	struct mending *mending = replacement->mending;
	SCOPED(str_drop) char *id = link_id(replacement);
	if (id)
		record_set(mending->settled, id, replacement->key);
	mending->written(mending, replacement->full_key);
}

/* Releases the items. What has been written is told even after a failure. */
static struct error *patch_batch(struct mending *mending, struct replacement items[], size_t count)
{
	struct error *err = replace_together(mending, items, count);
	for (struct replacement *item = items; item < items + count; item++) {
		if (!err && !item->is_done)
			err = replace_alone(item);
		if (item->is_done)
			note_done(item);
		replacement_release(item);
	}
	return err;
}

static struct error *patch_files(struct mending *mending, struct place place,
				 const struct subset *files)
{
	struct replacement batch[SPARES_AT_ONCE];
	bool are_objects = place.store != mending->dataset->store;
	size_t count = 0;
	EACH_FILE (file, &mending->version->files) {
		if (!content_wants(files, file))
			continue;
		char *key = place_key(&place, file);
		batch[count++] = (struct replacement){
			mending,       place, file, key, (are_objects ? object_key : str_copy)(key),
			file->withheld
		};
		if (count < SPARES_AT_ONCE)
			continue;
		TRY(patch_batch(mending, batch, count));
		count = 0;
	}
	return patch_batch(mending, batch, count);
}

struct error *plain_mend(struct mending *mending, struct harm harm)
{
	SCOPED(str_drop) char *key = dataset_payload_key(mending->dataset, mending->version->name);
	return patch_files(mending, (struct place){ mending->dataset->store, key }, harm.files);
}

struct error *shared_mend(struct mending *mending, struct harm harm)
{
	SCOPED(store_drop) struct store *objects = objects_in_place(mending->dataset);
	return patch_files(mending, (struct place){ objects, "" }, harm.files);
}
