#include "core/layout/packed/models.h"

#include "base/path.h"
#include "core/layout/packed/extent.h"

/* Nobody knows yet what a stream will bring, so it gets the latest few files of a few series. */
#define SERIES_FOR_A_STREAM 4
#define MODELS_FOR_A_STREAM 3

struct models {
	const struct file **items;
	size_t count, capacity;
};

/* Files whose paths differ only in their digits, such as a model's, or its optimizer's. */
struct model_series {
	uint64_t hash;
	uint64_t fresh, taken; /* bytes of its new files, and of the chosen ones */
	size_t chosen;
};

struct all_series {
	struct model_series *items;
	size_t count, capacity;
	struct index by_hash;
};

uint64_t model_hash_without_digits(const char *text, const char *spared)
{
	SCOPED(buffer_release) struct buffer rest = { 0 };
	for (; *text; text++)
		if (text >= spared || *text < '0' || *text > '9')
			buffer_add(&rest, text, 1);
	return index_hash(buffer_text(&rest), rest.size);
}

uint64_t model_series(const char *path)
{
	return model_hash_without_digits(path, path + strlen(path));
}

static struct model_series *series_of(struct all_series *all, const char *path)
{
	uint64_t hash = model_series(path);
	const uint32_t *at;
	for (size_t tried = 0; all->count && (at = index_next(&all->by_hash, hash, &tried));)
		if (all->items[*at].hash == hash)
			return &all->items[*at];
	index_add(&all->by_hash, hash, (uint32_t)all->count);
	ARRAY_PUSH(all, (struct model_series){ hash });
	return &all->items[all->count - 1];
}

static int compare_latest_first(const void *a, const void *b)
{
	return str_compare_numbered((*(const struct file *const *)b)->path,
				    (*(const struct file *const *)a)->path);
}

/* Takes about twice the new bytes. A log or a note that is added beside a checkpoint is none. */
static void offer(struct model_series *series, const struct file *old, struct subset *out)
{
	if (series->taken >= 2 * series->fresh || old->size / 16 > series->fresh)
		return;
	subset_set(out, old, true);
	series->taken += old->size;
}

static void choose_for_files(const struct models *models, const struct filelist *fresh,
			     struct all_series *all, struct subset *out)
{
	EACH_FILE (file, fresh)
		series_of(all, file->path)->fresh += file->size;
	for (size_t i = 0; i < models->count; i++)
		offer(series_of(all, models->items[i]->path), models->items[i], out);

	/* A file with a new kind of name may follow any model. */
	struct model_series strays = { 0 };
	for (size_t i = 0; i < all->count; i++)
		strays.fresh += all->items[i].taken ? 0 : all->items[i].fresh;
	for (size_t i = 0; i < models->count; i++)
		offer(&strays, models->items[i], out);
}

static void choose_for_stream(const struct models *models, struct all_series *all,
			      struct subset *out)
{
	for (size_t i = 0; i < models->count; i++) {
		struct model_series *series = series_of(all, models->items[i]->path);
		if (series - all->items < SERIES_FOR_A_STREAM &&
		    series->chosen++ < MODELS_FOR_A_STREAM)
			subset_set(out, models->items[i], true);
	}
}

struct subset models_choose(const struct base *base, const struct content *fresh)
{
	struct subset chosen = subset_none(base->content->files);
	struct models models = { 0 };
	struct all_series all = { 0 };
	EACH_FILE (old, base->content->files)
		if (subset_has(base->kept, old) && extents_first_width(old->at.text))
			ARRAY_PUSH(&models, old);
	ARRAY_SORT(&models, compare_latest_first);
	if (!fresh->listed)
		choose_for_stream(&models, &all, &chosen);
	else if (models.count)
		choose_for_files(&models, fresh->files, &all, &chosen);
	free(models.items);
	free(all.items);
	index_release(&all.by_hash);
	return chosen;
}
