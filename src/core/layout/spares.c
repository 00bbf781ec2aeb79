#include "core/layout/spares.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/report.h"

struct search {
	const struct file *wanted;
	spare_fn *use;
	void *arg;
	json_t *tried; /* by identity_of() */
	bool *served;
};

struct error *spare_unfit(void)
{
	return error_new(ERR_DAMAGED, "it has other bytes");
}

struct error *spare_read(struct spare spare, const struct file *wanted, struct sink *to)
{
	TRY(content_read(spare.lot->content, spare.file, to));
	return file_same_bytes(spare.file, wanted) ? NULL : spare_unfit();
}

struct error *spare_unless_unusable(struct error *err)
{
	return error_catch_cold(&err) ? NULL
				      : error_ignore(err, ERR_DAMAGED, ERR_CHANGED, ERR_NOT_FOUND);
}

/* A text that is equal for files with the same stored bytes, and so the same damage; or NULL. */
static char *identity_of(struct spare spare)
{
	const struct content *content = spare.lot->content;
	const char *at = spare.file->at.text;
	if (at && content->dataset)
		return str_format("%s %s", content->dataset->url, at);
	if (!content->place.store || !store_traits(content->place.store)->local)
		return NULL;
	struct store_info info = { 0 };
	SCOPED(str_drop) char *key = place_key(&content->place, spare.file);
	error_free(store_stat(content->place.store, key, &info));
	return info.hardlinked ? str_format("%" PRIu64, info.file_id) : NULL;
}

static struct error *try_spare(const struct search *search, struct spare spare)
{
	SCOPED(str_drop) char *identity = identity_of(spare);
	const char *at = search->wanted ? search->wanted->at.text : NULL;
	if ((at && spare.lot->is_own && str_equal(at, spare.file->at.text)) ||
	    (identity && json_object_get(search->tried, identity)))
		return NULL;
	if (identity)
		json_object_set_new_nocheck(search->tried, identity, json_true());
	TRY(interrupt_check());
	struct error *err = search->use(spare, search->arg);
	*search->served = !err;
	return spare_unless_unusable(err);
}

/* Among files of one size, those without a hash come first. */
static int compare_files(const struct file *one, const struct file *other)
{
	if (one->size != other->size)
		return one->size < other->size ? -1 : 1;
	if (!one->hashed || !other->hashed)
		return one->hashed - other->hashed;
	return memcmp(&one->hash, &other->hash, sizeof(one->hash));
}

static int compare_sorted(const void *a, const void *b)
{
	return compare_files(*(const struct file *const *)a, *(const struct file *const *)b);
}

static size_t lower_bound(const struct lot *lot, const struct file *wanted)
{
	size_t low = 0, high = lot->content->files->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (compare_files(lot->sorted[middle], wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void sort_lot(struct lot *lot)
{
	const struct filelist *files = lot->content->files;
	lot->sorted = memory_zeroed(files->count, sizeof(struct file *));
	for (size_t i = 0; i < files->count; i++)
		lot->sorted[i] = &files->items[i];
	qsort(lot->sorted, files->count, sizeof(struct file *), compare_sorted);
	lot->was_unhashed = memory_zeroed(files->count, sizeof(bool));
	for (size_t i = 0; i < files->count; i++)
		lot->was_unhashed[i] = !lot->sorted[i]->hashed;
}

/* A folder's files have no checksums, so those of the wanted size are read, once for all. */
static struct error *hash_size(struct lot *lot, uint64_t size)
{
	size_t first = lower_bound(lot, &(struct file){ .size = size }), end = first;
	if (first == lot->content->files->count || !lot->was_unhashed[first])
		return NULL;
	for (; end < lot->content->files->count && lot->sorted[end]->size == size; end++) {
		const struct file *file = lot->sorted[end];
		lot->was_unhashed[end] = false;
		struct error *err =
			file->hashed || file->is_dir ? NULL : content_hash(lot->content, file);
		if (err && err->kind == ERR_DENIED)
			report_warning("%s", err->message);
		TRY(error_ignore(spare_unless_unusable(err), ERR_DENIED));
	}
	qsort(lot->sorted + first, end - first, sizeof(struct file *), compare_sorted);
	return NULL;
}

static struct error *search_lot(const struct search *search, struct lot *lot)
{
	const struct filelist *files = lot->content->files;
	const struct file *wanted = search->wanted, *twin = filelist_find(files, wanted->path);
	if (!files->count)
		return NULL;
	if (file_same_size(twin, wanted) && (!twin->hashed || file_same_bytes(twin, wanted)))
		TRY(try_spare(search, (struct spare){ lot, twin }));
	if (*search->served)
		return NULL;
	if (!lot->sorted)
		sort_lot(lot);
	TRY(hash_size(lot, wanted->size));
	for (size_t i = lower_bound(lot, wanted);
	     !*search->served && i < files->count && file_same_bytes(lot->sorted[i], wanted); i++)
		if (lot->sorted[i] != twin)
			TRY(try_spare(search, (struct spare){ lot, lot->sorted[i] }));
	return NULL;
}

static struct error *search_lots(struct spares *spares, struct search search, const char *path)
{
	json_auto_t *tried = json_object();
	search.tried = tried;
	for (size_t i = 0; !*search.served; i++) {
		struct lot *lot = NULL;
		TRY(spares->lot(spares, i, &lot));
		if (!lot)
			break;
		const struct file *file = path ? filelist_find(lot->content->files, path) : NULL;
		if (search.wanted)
			TRY(search_lot(&search, lot));
		else if (file && !file->is_dir)
			TRY(try_spare(&search, (struct spare){ lot, file }));
	}
	return NULL;
}

struct error *spares_try(struct spares *spares, const struct file *wanted, spare_fn *use, void *arg,
			 bool *served)
{
	*served = false;
	if (!wanted->hashed)
		return NULL;
	return search_lots(spares, (struct search){ wanted, use, arg, .served = served }, NULL);
}

struct error *spares_try_path(struct spares *spares, const char *path, spare_fn *use, void *arg,
			      bool *served)
{
	*served = false;
	return search_lots(spares, (struct search){ NULL, use, arg, .served = served }, path);
}

bool spare_is_itself(struct spare spare, const struct version *version, const struct file *file)
{
	const struct version *its = spare.lot->content->version;
	return spare.lot->is_own && !its->archive && str_equal(its->name, version->name) &&
	       str_equal(spare.file->path, file->path);
}

struct picking {
	const struct version *version;
	const struct file *wanted;
	struct spare spare;
};

static struct error *pick(struct spare spare, void *arg)
{
	struct picking *picking = arg;
	if (spare_is_itself(spare, picking->version, picking->wanted))
		return spare_unfit();
	picking->spare = spare;
	return NULL;
}

struct error *spares_pick(struct spares *spares, const struct version *version,
			  const struct file *wanted, struct spare *out, unsigned *width)
{
	struct picking picking = { version, wanted };
	*out = (struct spare){ 0 };
	TRY(spares_try(spares, wanted, pick, &picking, &(bool){ false }));
	const struct content *content = picking.spare.lot ? picking.spare.lot->content : NULL;
	if (!content || (content->version && content->version->archive))
		return NULL;
	const struct store *store =
		content->dataset ? content->dataset->store : content->place.store;
	*width = GREATER(*width, store ? store_traits(store)->width : 1);
	*out = picking.spare;
	return NULL;
}
