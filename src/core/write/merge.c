#include "core/write/merge.h"

#include "base/path.h"
#include "base/unicode.h"
#include "core/write/merge_check.h"

void partition_plan_release(struct partition_plan *plan)
{
	strlist_release(&plan->replaced);
	strlist_release(&plan->added);
	strlist_release(&plan->kept);
}

/* `except` may be NULL. The files that it has do not count. */
static void partitions_of(const struct filelist *files, const struct filelist *except,
			  struct strlist *out)
{
	for (size_t i = 0; i < files->count; i++) {
		const struct file *file = &files->items[i];
		if (!file_is_table_data(file) || (except && filelist_find(except, file->path)))
			continue;
		SCOPED(str_drop) char *dir = path_dir(file->path);
		if (!(out->count && str_equal(dir, out->items[out->count - 1])))
			strlist_take(out, TAKE(dir));
	}
	strlist_sort(out);
}

static const char *shown(const char *partition)
{
	return str_equal(partition, "") ? "the top level" : partition;
}

/* Data belongs at the parent's deepest level; a README higher up does not change that. */
static struct error *check_depths(const struct strlist *old, const struct strlist *new)
{
	const struct strlist *standard = old->count ? old : new;
	const char *model = NULL;
	for (size_t i = 0; i < standard->count; i++)
		if (!model || path_depth(standard->items[i]) > path_depth(model))
			model = standard->items[i];
	for (size_t i = 0; model && i < new->count; i++)
		if (path_depth(new->items[i]) != path_depth(model))
			return error_hint(
				error_new(
					ERR_FAILED,
					"the new data in %s is at partition depth %zu, but %s data "
					"is at depth %zu, as in %s",
					shown(new->items[i]), path_depth(new->items[i]),
					old->count ? "the dataset's" : "other new",
					path_depth(model), shown(model)),
				"'dsver save --to' gives the data its path in the table");
	return NULL;
}

static struct error *check_named(const struct strlist *named, const struct strlist *new)
{
	for (size_t i = 0; named->count && i < new->count; i++)
		if (!path_lies_in(named, new->items[i]))
			return error_new(ERR_FAILED,
					 "the new data in %s is outside every --partition",
					 shown(new->items[i]));
	return NULL;
}

static void keep_other_partitions(const struct filelist *parent, const struct strlist *replaced,
				  const struct subset *kept)
{
	SCOPED(str_drop) char *previous = NULL;
	bool inside = false;
	EACH_FILE (file, parent) {
		SCOPED(str_drop)
		char *dir = file->is_dir ? str_copy(file->path) : path_dir(file->path);
		if (!str_equal(dir, previous))
			inside = path_lies_in(replaced, dir);
		subset_set(kept, file, !inside);
		str_replace(&previous, TAKE(dir));
	}
}

/* A partition overwrite is no advice here: it would drop all the other files of the directory. */
struct error *partition_path_taken(const struct file *file)
{
	return error_hint(
		error_new(ERR_CONFLICT, "%s is there already", file->path), "%s",
		file_side_kind(file) == SIDE_INDEX
			? "a new one would hide the old data from readers: save the whole table"
			: "give the new file another path; or 'dsver load --include' the old one, "
			  "replace it in that folder, and save the folder");
}

static struct error *drop_same_paths(const struct filelist *parent, const struct filelist *fresh,
				     bool may_replace, const struct subset *kept)
{
	for (size_t i = 0; i < fresh->count; i++) {
		const struct file *file = &fresh->items[i];
		const struct file *old = filelist_find(parent, file->path);
		if (!old || file->is_dir)
			continue;
		if (!may_replace && !old->is_dir && file_side_kind(file) != SIDE_RECEIPT)
			return partition_path_taken(file);
		subset_set(kept, old, false);
	}
	return NULL;
}

/* A partition that is replaced by new data stays, so its keys count as much as the kept ones'. */
static struct error *check_keys(const struct partition_plan *plan, const struct strlist *new)
{
	SCOPED(strlist_release) struct strlist staying = { 0 };
	for (size_t i = 0; i < plan->kept.count; i++)
		strlist_add(&staying, plan->kept.items[i]);
	for (size_t i = 0; i < plan->replaced.count; i++)
		if (strlist_find(new, plan->replaced.items[i]) >= 0)
			strlist_add(&staying, plan->replaced.items[i]);
	return merge_check_keys(&staying, new);
}

static void add_samples(const struct pages *pages, struct strlist *partitions)
{
	for (size_t i = 0; i < pages->count; i++) {
		const struct page *page = &pages->items[i];
		/* If it has as many files as entries, the first is no directory. */
		if (!page->listed && page->totals.files == page->entries &&
		    file_is_table_data(&(struct file){ page->first }))
			strlist_take(partitions, path_dir(page->first));
	}
	strlist_sort(partitions);
}

struct error *partition_merge(const struct filelist *parent, const struct pages *pages,
			      const struct filelist *fresh, enum merge_mode mode,
			      const struct strlist *named, bool may_repeat, struct subset *kept,
			      struct partition_plan *out)
{
	SCOPED(strlist_release) struct strlist old = { 0 }, new = { 0 };
	partitions_of(parent, NULL, &old);
	add_samples(pages, &old);
	partitions_of(fresh, NULL, &new);
	const struct strlist *replaced = named->count ? named : &new;
	if (mode == MERGE_PARTITIONS) {
		TRY(check_depths(&old, &new));
		TRY(check_named(named, &new));
	}
	subset_release(kept);
	*kept = subset_none(parent);
	keep_other_partitions(parent, mode == MERGE_PARTITIONS ? replaced : &(struct strlist){ 0 },
			      kept);
	TRY(drop_same_paths(parent, fresh, mode != MERGE_APPEND || may_repeat, kept));

	partition_plan_release(out);
	for (size_t i = 0; i < old.count; i++) {
		bool goes = mode == MERGE_PARTITIONS && path_lies_in(replaced, old.items[i]);
		strlist_add(goes ? &out->replaced : &out->kept, old.items[i]);
	}
	for (size_t i = 0; i < new.count; i++)
		if (strlist_find(&out->replaced, new.items[i]) < 0)
			strlist_add(&out->added, new.items[i]);

	/* Where a repeated append brings the table's own README, that is nothing new. */
	if (may_repeat && mode == MERGE_APPEND) {
		strlist_release(&new);
		partitions_of(fresh, parent, &new);
	}
	TRY(merge_check_twins(parent, kept, fresh, named));
	TRY(check_keys(out, &new));
	return merge_check_indexes(parent, kept, fresh);
}

static void want_below(struct pages *pages, const char *dir)
{
	SCOPED(str_drop) char *prefix = str_format("%s%s", dir, *dir ? "/" : "");
	pages_want_path(pages, dir);
	pages_want_prefix(pages, prefix);
}

/* A path may clash with a file or a directory in the parent, or differ from one in composition. */
static bool want_namesakes(struct pages *pages, const char *path)
{
	pages_want_path(pages, path);
	if (unicode_is_ascii(path))
		return false;
	SCOPED(str_drop) char *composed = unicode_compose(path);
	SCOPED(str_drop) char *inside = str_format("%s/", composed);
	pages_want_path(pages, composed);
	pages_want_path(pages, inside);
	return true;
}

void merge_want_pages(struct pages *pages, const struct filelist *fresh, enum merge_mode mode,
		      const struct strlist *named)
{
	SCOPED(strlist_release) struct strlist dirs = { 0 }, partitions = { 0 };
	bool has_twins = false;
	for (size_t i = 0; pages->count && i < fresh->count; i++) {
		const struct file *file = &fresh->items[i];
		want_below(pages, file_side_kind(file) == SIDE_INDEX ? "" : file->path);
		has_twins |= want_namesakes(pages, file->path);
		path_add_parents(&dirs, file->path);
	}
	for (size_t i = 0; i < dirs.count; i++)
		want_namesakes(pages, dirs.items[i]);
	if (mode == MERGE_PARTITIONS && !named->count)
		partitions_of(fresh, NULL, &partitions);
	const struct strlist *replaced = named->count ? named : &partitions;
	for (size_t i = 0; i < replaced->count; i++) {
		want_below(pages, replaced->items[i]);
		has_twins |= want_namesakes(pages, replaced->items[i]);
	}
	for (struct page *page = pages->items; page < pages->items + pages->count; page++)
		page->wanted |= page->has_index || (has_twins && page->has_decomposed_name);
}
