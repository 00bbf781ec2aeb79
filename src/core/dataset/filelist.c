#include "core/dataset/filelist.h"

#include "base/path.h"

/* A million paths take half the memory in blocks that they would one by one. */
struct string_block {
	struct string_block *previous;
	size_t used, size;
	char text[];
};

static pthread_mutex_t strings_lock = PTHREAD_MUTEX_INITIALIZER;

void filelist_release(struct filelist *list)
{
	while (list->strings) {
		struct string_block *block = list->strings;
		list->strings = block->previous;
		free(block);
	}
	free(list->items);
	*list = (struct filelist){ 0 };
}

const char *filelist_keep(struct filelist *list, const char *text)
{
	if (!text)
		return NULL;
	size_t size = strlen(text) + 1;
	pthread_mutex_lock(&strings_lock);
	struct string_block *block = list->strings;
	if (!block || block->size - block->used < size) {
		size_t room = size + (block ? LESSER(2 * block->size, MIB) : 128);
		block = memory_check(malloc(sizeof(*block) + room));
		*block = (struct string_block){ .previous = list->strings, .size = room };
		list->strings = block;
	}
	char *kept = memcpy(block->text + block->used, text, size);
	block->used += size;
	pthread_mutex_unlock(&strings_lock);
	return kept;
}

struct error *filelist_check_path(const char *path)
{
	if (strlen(path) > MAX_PATH_BYTES)
		return error_new(ERR_FAILED,
				 "the path %.60s... is longer than the limit of %d bytes", path,
				 MAX_PATH_BYTES);
	if (path_depth(path) > MAX_PATH_DEPTH)
		return error_new(ERR_FAILED,
				 "the path %.60s... is deeper than the limit of %d levels", path,
				 MAX_PATH_DEPTH);
	if (!path_is_contained(path))
		return error_new(ERR_FAILED, "the path '%s' does not stay inside the tree", path);
	if (!str_is_utf8(path))
		return error_new(ERR_FAILED, "the name of %s is not UTF-8", path);
	return NULL;
}

struct error *filelist_too_long(void)
{
	return error_new(ERR_FAILED, "there are more files than the limit of %d", MAX_FILES);
}

struct error *filelist_add(struct filelist *list, struct file file)
{
	if (*file.path || file.is_dir)
		TRY(filelist_check_path(file.path));
	return filelist_add_any(list, file);
}

struct error *filelist_add_any(struct filelist *list, struct file file)
{
	if (list->count == MAX_FILES)
		return filelist_too_long();
	file.path = filelist_keep(list, file.path);
	file.stamp = filelist_keep(list, file.stamp && *file.stamp ? file.stamp : NULL);
	file.at.text = filelist_keep(list, file.at.text);
	ARRAY_PUSH(list, file);
	return NULL;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct file *)a)->path, ((const struct file *)b)->path);
}

void filelist_absorb(struct filelist *into, struct filelist *from)
{
	for (size_t i = 0; i < from->count; i++)
		ARRAY_PUSH(into, from->items[i]);
	while (from->strings) {
		struct string_block *block = from->strings;
		from->strings = block->previous;
		block->previous = into->strings;
		into->strings = block;
	}
	filelist_release(from);
}

void filelist_sort(struct filelist *list)
{
	size_t in_order = 1;
	while (in_order < list->count &&
	       compare_paths(&list->items[in_order - 1], &list->items[in_order]) <= 0)
		in_order++;
	if (in_order < list->count)
		ARRAY_SORT(list, compare_paths);
}

void filelist_keep_only(struct filelist *list, const struct subset *subset)
{
	size_t kept = 0;
	EACH_FILE (file, list)
		if (subset_has(subset, file))
			list->items[kept++] = *file;
	list->count = kept;
}

void filelist_pick(const struct filelist *list, const struct subset *subset, struct filelist *out)
{
	EACH_FILE (file, list)
		if (subset_has(subset, file))
			ARRAY_PUSH(out, *file);
}

struct file filelist_placed(const struct filelist *list, const struct placing *placings,
			    const struct file *file)
{
	struct file entry = *file;
	if (placings) {
		entry.stamp = placings[file - list->items].stamp;
		entry.at = placings[file - list->items].at;
	}
	return entry;
}

size_t filelist_lower_bound(const struct filelist *list, const char *path)
{
	return STR_LOWER_BOUND(list->items, list->count, path, path);
}

const struct file *filelist_find(const struct filelist *list, const char *path)
{
	size_t index = filelist_lower_bound(list, path);
	return index < list->count && str_equal(list->items[index].path, path) ? &list->items[index]
									       : NULL;
}

const struct file *filelist_find_next(const struct filelist *list, const char *path, size_t *cursor)
{
	const struct file *found =
		*cursor < list->count && str_equal(list->items[*cursor].path, path)
			? &list->items[*cursor]
			: filelist_find(list, path);
	if (found)
		*cursor = (size_t)(found - list->items) + 1;
	return found;
}

/* The first entry after this one that has its path or lies below it, or NULL. */
static const struct file *overlap_of(const struct filelist *list, size_t index)
{
	const char *path = list->items[index].path;
	if (index + 1 == list->count || !str_after(list->items[index + 1].path, path))
		return NULL;
	if (path_below(list->items[index + 1].path, path))
		return &list->items[index + 1];
	/* "a-b" and "a.b" sort between "a" and "a/b". */
	SCOPED(str_drop) char *as_dir = str_format("%s/", path);
	struct filelist rest = { .items = list->items + index, .count = list->count - index };
	size_t at = filelist_lower_bound(&rest, as_dir);
	return at < rest.count && str_after(rest.items[at].path, as_dir) ? &rest.items[at] : NULL;
}

struct error *filelist_normalize(struct filelist *list, const char *clash[2])
{
	filelist_sort(list);
	size_t kept = 0;
	for (size_t i = 0; i < list->count; i++) {
		const struct file *file = &list->items[i], *other = overlap_of(list, i);
		bool twice = other && str_equal(file->path, other->path);
		if (!other)
			list->items[kept++] = *file;
		if (!other || (file->is_dir && (other->is_dir || !twice)))
			continue;
		if (clash) {
			clash[0] = file->path;
			clash[1] = other->path;
		}
		if (twice)
			return error_new(ERR_FAILED, "%s is there twice", file->path);
		return error_new(ERR_FAILED, "%s is not a directory, so there can be no %s",
				 file->path, other->path);
	}
	list->count = kept;
	return NULL;
}

bool file_same_size(const struct file *a, const struct file *b)
{
	return a && b && !a->is_dir && !b->is_dir && a->size == b->size;
}

bool file_same_bytes(const struct file *a, const struct file *b)
{
	return file_same_size(a, b) && a->hashed && b->hashed && hash_equal(a->hash, b->hash);
}

bool file_equal(const struct file *a, const struct file *b)
{
	return str_equal(a->path, b->path) && a->is_dir == b->is_dir && a->size == b->size &&
	       a->hashed == b->hashed && (!a->hashed || hash_equal(a->hash, b->hash)) &&
	       a->executable == b->executable && a->withheld == b->withheld &&
	       a->dir_withheld == b->dir_withheld && str_equal(a->at.text, b->at.text) &&
	       str_equal(a->stamp, b->stamp);
}

bool filelist_equal(const struct filelist *a, const struct filelist *b, bool by_hash)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++) {
		const struct file *x = &a->items[i], *y = &b->items[i];
		if (!str_equal(x->path, y->path) || x->is_dir != y->is_dir || x->size != y->size ||
		    x->executable != y->executable)
			return false;
		/* A file that one list has taken over from the other shares its very strings. */
		if (by_hash && !x->is_dir && x->path != y->path && !hash_equal(x->hash, y->hash))
			return false;
	}
	return a->count == b->count;
}

struct totals filelist_totals(const struct filelist *list)
{
	struct totals totals = { 0 };
	EACH_FILE (file, list) {
		if (file->is_dir)
			continue;
		totals.files++;
		totals.bytes += file->size;
		totals.unhashed += !file->hashed;
		totals.data_files += side_file_is_data(file_side_kind(file));
	}
	return totals;
}

void totals_add(struct totals *sum, struct totals more)
{
	sum->files += more.files;
	sum->bytes += more.bytes;
	sum->unhashed += more.unhashed;
	sum->data_files += more.data_files;
}

/* In bytes, '0' comes right after '/'. */
struct filelist filelist_below(const struct filelist *list, const char *dir)
{
	if (!*dir || !list->count)
		return (struct filelist){ list->items, list->count };
	SCOPED(str_drop) char *inside = str_format("%s/", dir), *past = str_format("%s0", dir);
	size_t first = filelist_lower_bound(list, inside);
	return (struct filelist){ list->items + first, filelist_lower_bound(list, past) - first };
}

void filelist_withhold_below(struct filelist *list, const char *dir, unsigned withheld)
{
	struct filelist below = withheld ? filelist_below(list, dir) : (struct filelist){ 0 };
	for (size_t i = 0; below.items && i < below.count; i++)
		file_withhold_by_dir(&below.items[i], withheld);
}

void filelist_spread_privacy(struct filelist *list, unsigned top_withheld)
{
	EACH_FILE (file, list)
		if (file->is_dir)
			filelist_withhold_below(list, file->path,
						file->dir_withheld & ~top_withheld);
	filelist_withhold_below(list, "", top_withheld);
}

unsigned filelist_withheld(const struct filelist *list)
{
	unsigned withheld = 0;
	EACH_FILE (file, list)
		withheld |= file->withheld;
	return withheld;
}

/* A list has no entry for a directory that holds something, so this goes by what it holds. */
static struct error *visit_if_private(const struct filelist *list, const char *dir,
				      unsigned withheld, filelist_dir_fn *visit, void *arg)
{
	struct filelist below = filelist_below(list, dir);
	for (size_t i = 0; withheld && i < below.count; i++)
		withheld &= below.items[i].dir_withheld;
	return withheld ? visit(dir, withheld, arg) : NULL;
}

struct error *filelist_each_private_dir(const struct filelist *list, const struct filelist *whole,
					filelist_dir_fn *visit, void *arg)
{
	const char *previous = NULL;
	EACH_FILE (file, list) {
		if (!file->dir_withheld || !*file->path)
			continue;
		for (size_t end = 0, length = strlen(file->path); end <= length; end++) {
			if (end && (end < length ? file->path[end] != '/' : !file->is_dir))
				continue;
			SCOPED(str_drop) char *dir = str_slice(file->path, end);
			if (!previous || !path_below(previous, dir))
				TRY(visit_if_private(whole, dir, file->dir_withheld, visit, arg));
		}
		previous = file->path;
	}
	return NULL;
}
