#include "core/dataset/scan.h"

#include "base/interrupt.h"
#include "base/path.h"

struct scan {
	struct filelist *list;
	struct store *store;
	const char *key, *prefix;
};

static struct error *scan_entry(const char *name, const struct store_info *info, void *arg)
{
	const struct scan *scan = arg;
	TRY(interrupt_check());
	if (info->kind == STORE_SPECIAL) {
		SCOPED(str_drop) char *key = path_join(scan->key, name);
		SCOPED(str_drop) char *url = store_key_url(scan->store, key);
		return error_new(ERR_FAILED, "%s is %s", url, info->problem);
	}
	SCOPED(str_drop) char *path = path_join(scan->prefix, name);
	return filelist_add(
		scan->list,
		(struct file){ .path = path,
			       .stamp = info->stamp.text,
			       .size = info->size,
			       .is_dir = info->kind == STORE_DIR,
			       .executable = info->executable,
			       .symlinked = info->symlinked,
			       .hardlinked = info->hardlinked,
			       .withheld = info->withheld,
			       .dir_withheld = info->kind == STORE_DIR ? info->withheld : 0 });
}

struct error *scan_files(struct filelist *list, struct store *store, const char *key,
			 const struct store_info *top, const char *prefix)
{
	struct scan scan = { list, store, key, prefix };
	if (top->kind != STORE_DIR || *prefix)
		TRY(scan_entry("", top, &scan));
	if (top->kind == STORE_DIR)
		TRY(store_walk(store, key, scan_entry, &scan));
	for (size_t i = 0; i < list->count; i++)
		list->items[i].symlinked |= top->symlinked;
	filelist_sort(list);
	filelist_spread_privacy(list, top->kind == STORE_DIR ? top->withheld : 0);
	return NULL;
}

static const char *find_unfinished(const struct filelist *list, bool trust_success)
{
	for (const struct file *file = list->items; file < list->items + list->count; file++) {
		enum side_kind kind = file_side_kind(file);
		if (file->is_dir || (kind != SIDE_STARTED && kind != SIDE_SCRATCH))
			continue;
		SCOPED(str_drop) char *proof = side_file_that_ends(file->path);
		if ((kind == SIDE_SCRATCH && !trust_success) || !filelist_find(list, proof))
			return file->path;
	}
	return NULL;
}

const char *scan_drop_scratch(struct filelist *list, bool trust_success)
{
	const char *unfinished = list->count ? find_unfinished(list, trust_success) : NULL;
	size_t kept = 0;
	for (size_t i = 0; i < list->count; i++)
		if (file_side_kind(&list->items[i]) != SIDE_SCRATCH)
			list->items[kept++] = list->items[i];
	list->count = kept;
	return unfinished;
}
