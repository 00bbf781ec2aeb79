#include "core/dataset/scan.h"

#include "base/interrupt.h"
#include "base/path.h"

struct scan {
	struct filelist *list;
	struct store *store;
	const char *key, *prefix;
	struct scan_review review;
	struct strlist thinned; /* the directories from which something was left out */
};

static struct error *scan_entry(const char *name, const struct store_info *info, void *arg)
{
	struct scan *scan = arg;
	TRY(interrupt_check());
	SCOPED(str_drop) char *prefixed = *scan->prefix ? path_join(scan->prefix, name) : NULL;
	struct file file = { .path = prefixed ? prefixed : name,
			     .size = info->kind == STORE_SPECIAL ? SIZE_UNKNOWN : info->size,
			     .is_dir = info->kind == STORE_DIR,
			     .executable = info->executable,
			     .symlinked = info->symlinked,
			     .hardlinked = info->hardlinked,
			     .withheld = info->withheld,
			     .dir_withheld = info->kind == STORE_DIR ? info->withheld : 0 };
	if (scan->review.see)
		scan->review.see(scan->review.arg, name, info, &file);
	if (file.excluded) {
		path_add_parents(&scan->thinned, file.path);
		return file.is_dir ? error_new(ERR_SKIP, "left out") : NULL;
	}
	file.stamp = info->stamp.text;
	if (scan->review.takes_anything)
		return filelist_add_any(scan->list, file);
	if (info->kind != STORE_SPECIAL)
		return filelist_add(scan->list, file);
	SCOPED(str_drop) char *key = path_join(scan->key, name);
	SCOPED(str_drop) char *url = store_key_url(scan->store, key);
	return error_new(ERR_FAILED, "%s is %s", url, info->problem);
}

static struct error *run_scan(struct scan *scan, const struct store_info *top)
{
	struct filelist *list = scan->list;
	if (top->kind != STORE_DIR || *scan->prefix)
		TRY(scan_entry("", top, scan));
	if (top->kind == STORE_DIR)
		TRY(store_walk(scan->store, scan->key, scan_entry, scan));
	for (size_t i = 0; i < list->count; i++)
		list->items[i].symlinked |= top->symlinked;
	filelist_sort(list);
	filelist_spread_privacy(list, top->kind == STORE_DIR ? top->withheld : 0);
	return NULL;
}

struct error *scan_files(struct filelist *list, struct store *store, const char *key,
			 const struct store_info *top, const char *prefix)
{
	return run_scan(&(struct scan){ list, store, key, prefix }, top);
}

struct error *scan_reviewed(struct filelist *list, struct store *store,
			    const struct store_info *top, const char *prefix,
			    struct scan_review review)
{
	struct scan scan = { list, store, "", prefix, review };
	struct error *err = run_scan(&scan, top);
	for (size_t i = 0; !err && i < scan.thinned.count; i++) {
		struct file *dir = filelist_find(list, scan.thinned.items[i]);
		if (dir && dir->is_dir)
			dir->excluded = true;
	}
	strlist_release(&scan.thinned);
	return err;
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
