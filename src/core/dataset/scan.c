#include "core/dataset/scan.h"

#include <stdio.h>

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
	if (scan->review.ignore && ignore_is_file(name))
		TRY(ignore_add_file(scan->review.ignore,
				    (struct ignore_file){ name, scan->store, name, info }));
	if (scan->review.see && !scan->review.see(scan->review.arg, name, info, &file)) {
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

static int compare_depths(const void *a, const void *b)
{
	size_t one = path_depth(((const struct file *)a)->path);
	size_t other = path_depth(((const struct file *)b)->path);
	return (one > other) - (one < other);
}

struct error *scan_read_ignore_files(const struct filelist *list, struct store *store,
				     const char *key, struct ignore *ignore)
{
	SCOPED(filelist_release) struct filelist found = { 0 };
	EACH_FILE (file, list)
		if (!file->is_dir && ignore_is_file(file->path))
			ARRAY_PUSH(&found, *file);
	ARRAY_SORT(&found, compare_depths);
	EACH_FILE (file, &found) {
		SCOPED(str_drop)
		char *at = file->at.text ? str_copy(file->at.text) : path_join(key, file->path);
		struct store_info info = { STORE_FILE, file->size };
		TRY(ignore_add_file(ignore, (struct ignore_file){ file->path, store, at, &info }));
	}
	return NULL;
}

/* A bucket's listing gives only names, stamps and sizes, so nothing is lost by holding these. */
static struct error *hold_entry(const char *name, const struct store_info *info, void *arg)
{
	struct filelist *held = arg;
	/* MAX_FILES is for the files that stay, so leave room for ignored files. */
	if (held->count == (size_t)2 * MAX_FILES)
		return filelist_too_long();
	ARRAY_PUSH(held,
		   (struct file){ filelist_keep(held, name), filelist_keep(held, info->stamp.text),
				  .size = info->size, .is_dir = info->kind == STORE_DIR });
	return interrupt_check();
}

/* A bucket's listing may show an ignore file after the files that it is about. */
static struct error *walk_bucket(struct scan *scan)
{
	SCOPED(filelist_release) struct filelist held = { 0 };
	TRY(store_walk(scan->store, scan->key, hold_entry, &held));
	TRY(scan_read_ignore_files(&held, scan->store, scan->key, scan->review.ignore));
	EACH_FILE (file, &held) {
		struct store_info info = { file->is_dir ? STORE_DIR : STORE_FILE, file->size };
		snprintf(info.stamp.text, sizeof(info.stamp.text), "%s", file->stamp);
		TRY(error_ignore(scan_entry(file->path, &info, scan), ERR_SKIP));
	}
	return NULL;
}

static struct error *run_scan(struct scan *scan, const struct store_info *top)
{
	struct filelist *list = scan->list;
	if (top->kind != STORE_DIR || *scan->prefix)
		TRY(scan_entry("", top, scan));
	if (top->kind == STORE_DIR)
		TRY(scan->review.ignore && !store_traits(scan->store)->directories
			    ? walk_bucket(scan)
			    : store_walk(scan->store, scan->key, scan_entry, scan));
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

void scan_drop_dirs(struct filelist *list, struct strlist *dirs)
{
	SUBSET(others, list);
	strlist_sort(dirs);
	EACH_FILE (file, list)
		subset_set(&others, file, !file->is_dir || strlist_find(dirs, file->path) < 0);
	filelist_keep_only(list, &others);
}

struct error *scan_reviewed(struct filelist *list, struct store *store,
			    const struct store_info *top, const char *prefix,
			    struct scan_review review)
{
	struct scan scan = { list, store, "", prefix, review };
	struct error *err = run_scan(&scan, top);
	if (review.thinned) {
		strlist_sort(&scan.thinned);
		*review.thinned = scan.thinned;
		return err;
	}
	scan_drop_dirs(list, &scan.thinned);
	strlist_release(&scan.thinned);
	return err;
}

void scan_drop_left_out(struct filelist *list, bool (*leaves_out)(void *, const struct file *),
			void *arg)
{
	SCOPED(strlist_release) struct strlist thinned = { 0 };
	SUBSET(held, list);
	EACH_FILE (file, list) {
		subset_set(&held, file, !leaves_out(arg, file));
		if (!subset_has(&held, file))
			path_add_parents(&thinned, file->path);
	}
	filelist_keep_only(list, &held);
	scan_drop_dirs(list, &thinned);
}

static const char *find_unfinished(const struct filelist *list, bool trust_success)
{
	EACH_FILE (file, list) {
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
