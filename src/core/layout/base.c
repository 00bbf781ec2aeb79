#include "core/layout/base.h"

#include "base/interrupt.h"
#include "core/pool/damage.h"

const struct file *base_counterpart(const struct layout_target *to, const struct file *file)
{
	const struct file *old =
		to->shares_base ? filelist_find(to->base->files, file->path) : NULL;
	return old && !old->is_dir && old->hashed && old->size == file->size &&
			       old->withheld == file->withheld
		       ? old
		       : NULL;
}

static const struct file *lookalike(const struct layout_target *to, const struct file *file)
{
	const struct file *old = to->base && !to->rewrite && !file->is_dir && !file->excluded
					 ? filelist_find(to->base->files, file->path)
					 : NULL;
	return old && !old->is_dir && old->hashed && old->size == file->size ? old : NULL;
}

struct error *base_ask_hashes(const struct layout_target *to, struct content *content)
{
	struct filelist *files = content->files;
	if (!content_is_far(content))
		return NULL;
	for (size_t i = 0; i < files->count; i++)
		files->items[i].spared = !lookalike(to, &files->items[i]);
	struct error *err = content->ops->ask_hashes(content);
	filelist_spare_none(files);
	return err;
}

struct sparing {
	struct layout_writer *writer;
	struct content *content;
	base_reuse_fn *reuse;
};

static struct error *spare_if_equal(size_t index, void *arg)
{
	const struct sparing *sparing = arg;
	struct file *file = &sparing->content->files->items[index];
	const struct file *old = file->hashed ? lookalike(&sparing->writer->to, file) : NULL;
	if (!old || !hash_equal(old->hash, file->hash))
		return NULL;
	TRY(interrupt_check());
	return sparing->reuse(sparing->writer, sparing->content, file, &file->spared);
}

struct error *base_spare_equal(struct layout_writer *writer, struct content *content,
			       base_reuse_fn *reuse)
{
	return pool_for(content->files->count, store_traits(writer->to.dataset->store)->width,
			spare_if_equal, &(struct sparing){ writer, content, reuse });
}

static struct error *want_if_shunned(const struct stored *stored, void *arg)
{
	struct content *base = arg;
	struct file *file = &base->files->items[stored->file - base->files->items];
	if (file->spared && !file->excluded && damage_covers(base->shunned, stored->key)) {
		file->spared = false;
		pages_outdate_path(&base->version->pages, file->path);
	}
	return NULL;
}

struct error *base_spare_sound(const struct layout_target *to, const struct layout *layout,
			       bool *any)
{
	struct filelist *files = to->base->files;
	*any = false;
	if (!damage_covers_any_object(to->base->shunned))
		return NULL;
	for (size_t i = 0; i < files->count; i++)
		files->items[i].spared = true;
	TRY(layout->each_stored(to->dataset, NULL, files, want_if_shunned, to->base));
	for (size_t i = 0; i < files->count; i++)
		*any |= !files->items[i].spared;
	return NULL;
}

struct error *base_find_written(struct dataset *dataset, const struct version *version,
				int64_t *out)
{
	SCOPED(str_drop) char *key = dataset_outcome_key(version->name);
	struct store_info manifest = { .modified = INT64_MAX };
	struct error *err = store_stat(dataset->store, key, &manifest);
	*out = manifest.modified;
	return error_ignore(error_ignore(err, ERR_NOT_FOUND), ERR_DENIED);
}

struct error *base_find_checked(struct dataset *dataset, const struct version *version,
				int64_t *out)
{
	*out = (int64_t)record_number(version->manifest, "checked");
	return *out ? NULL : base_find_written(dataset, version, out);
}
