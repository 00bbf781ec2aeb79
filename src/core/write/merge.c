#include "core/write/merge.h"

#include <jansson.h>

#include "base/path.h"
#include "base/unicode.h"
#include "core/dataset/filelist.h"

/*
 * A partition's shape is its path without the values: "year=/day=/" for year=2026/day=61. For each
 * start of a shape, the table's levels say what follows there: a key, OTHER or, at the end of a
 * partition, nothing.
 */
#define OTHER "/"

/* Adds one component to a shape, and gives its key with the "=", or OTHER if it has none. */
static char *extend_shape(struct buffer *shape, const char **path)
{
	size_t length = strcspn(*path, "/"), key = strcspn(*path, "=/");
	bool is_key = key && key < length;
	char *component = is_key ? str_slice(*path, key + 1) : str_copy(OTHER);
	buffer_format(shape, "%.*s/", (int)(is_key ? key + 1 : length), *path);
	*path += length + ((*path)[length] == '/');
	return component;
}

static json_t *level_at(json_t *levels, const struct buffer *shape)
{
	if (!json_object_get(levels, buffer_text(shape)))
		json_object_set_new_nocheck(levels, buffer_text(shape), json_object());
	return json_object_get(levels, buffer_text(shape));
}

/* Each key that follows a shape is noted with a partition that has the key, for the message. */
static void note_levels(json_t *levels, const char *partition)
{
	SCOPED(buffer_release) struct buffer shape = { 0 };
	for (const char *rest = partition; *rest;) {
		json_t *level = level_at(levels, &shape);
		SCOPED(str_drop) char *next = extend_shape(&shape, &rest);
		if (!json_object_get(level, next))
			json_object_set_new_nocheck(level, next, json_string_nocheck(partition));
	}
	if (str_ends_with(buffer_text(&shape), "=/"))
		level_at(levels, &shape);
}

/* `next` is NULL at the end of the new partition. Gives an example of what is expected instead. */
static const char *misfit(json_t *level, const char *next)
{
	size_t keys = json_object_size(level) - (json_object_get(level, OTHER) != NULL);
	bool only_keys = keys == json_object_size(level), is_key = next && !str_equal(next, OTHER);
	if (keys != 1 || (next && json_object_get(level, next)) || !(only_keys || is_key))
		return NULL;
	const char *key;
	json_t *example;
	json_object_foreach (level, key, example) {
		if (!str_equal(key, OTHER))
			return json_string_value(example);
	}
	return NULL;
}

static const char *shown(const char *partition)
{
	return str_equal(partition, "") ? "the top level" : partition;
}

static struct error *check_partition(json_t *levels, const char *partition)
{
	SCOPED(buffer_release) struct buffer shape = { 0 };
	for (const char *rest = partition;;) {
		json_t *level = json_object_get(levels, buffer_text(&shape));
		SCOPED(str_drop) char *next = *rest ? extend_shape(&shape, &rest) : NULL;
		const char *example = misfit(level, next);
		if (example)
			return error_hint(
				error_new(ERR_FAILED,
					  "the new data in %s does not have the table's partition "
					  "keys, as in %s, so readers would lose its partition",
					  shown(partition), example),
				"--to gives a file its place in the tree, with its name: --to "
				"KEY=VALUE/NAME");
		if (level && next && !json_object_size(level))
			return error_new(
				ERR_FAILED,
				"the new data in %s lies deeper than the table's partitions",
				partition);
		if (!level || !next)
			return NULL;
	}
}

/* The first data file below a directory that is, or is not, in the subset. */
static const struct file *data_below(const struct filelist *files, const char *dir,
				     const struct subset *subset, bool is_in)
{
	SCOPED(str_drop) char *prefix = *dir ? str_format("%s/", dir) : str_copy("");
	for (size_t i = filelist_lower_bound(files, prefix);
	     i < files->count && str_after(files->items[i].path, prefix); i++)
		if (subset_has(subset, &files->items[i]) == is_in &&
		    file_is_table_data(&files->items[i]))
			return &files->items[i];
	return NULL;
}

/* Whoever adds the next numbered entries to a log, and replaces none, has described the merge. */
static bool continues_log(const struct filelist *parent, const struct filelist *fresh,
			  const char *index)
{
	SCOPED(str_drop) char *start = str_format("%s/0", index), *end = str_format("%s/:", index);
	size_t first_new = filelist_lower_bound(fresh, start),
	       past_old = filelist_lower_bound(parent, end);
	return first_new < filelist_lower_bound(fresh, end) &&
	       past_old > filelist_lower_bound(parent, start) &&
	       strcmp(parent->items[past_old - 1].path, fresh->items[first_new].path) < 0;
}

static struct error *check_index(const struct filelist *parent, const struct subset *staying,
				 const struct filelist *fresh, const char *index, bool is_new)
{
	SCOPED(str_drop) char *dir = path_dir(index);
	const struct file *kept = is_new ? data_below(parent, dir, staying, true) : NULL;
	const struct file *added = is_new ? NULL : data_below(fresh, dir, NULL, true);
	const struct file *dropped = is_new ? NULL : data_below(parent, dir, staying, false);
	if ((!kept && !added && !dropped) || continues_log(parent, fresh, index))
		return NULL;
	struct error *err =
		kept ? error_new(ERR_FAILED,
				 "the new %s would hide %s, which is kept, from readers", index,
				 kept->path)
		     : error_new(ERR_FAILED,
				 "readers go by the table's %s, which would not know that %s is %s",
				 index, added ? added->path : dropped->path,
				 added ? "new" : "gone");
	return error_hint(err, "save the whole table, or one without %s", path_base(index));
}

/* An index such as _delta_log lists the files of one side only, and so hides the other side's. */
static struct error *check_indexes_of(const struct filelist *side, const struct filelist *parent,
				      const struct subset *kept, const struct filelist *fresh)
{
	SCOPED(str_drop) char *previous = NULL;
	EACH_FILE (file, side) {
		if ((side == parent && !subset_has(kept, file)) || file->is_dir ||
		    file_side_kind(file) != SIDE_INDEX)
			continue;
		SCOPED(str_drop)
		char *index = str_slice(file->path, side_file_index_length(file->path));
		if (!str_equal(index, previous))
			TRY(check_index(parent, kept, fresh, index, side == fresh));
		str_replace(&previous, TAKE(index));
	}
	return NULL;
}

/* Adds a path that is not ASCII, and each directory above it that is not ASCII either. */
static void add_spellings(struct strlist *out, const char *path, const char *previous)
{
	SCOPED(str_drop) char *part = str_copy(path);
	for (; !unicode_is_ascii(part) && !path_below(previous, part);
	     str_replace(&part, path_dir(part)))
		strlist_add(out, part);
}

static void list_spellings(const struct filelist *files, const struct subset *subset,
			   struct strlist *out)
{
	const char *previous = "";
	EACH_FILE (file, files) {
		if (!subset_has(subset, file) || unicode_is_ascii(file->path))
			continue;
		add_spellings(out, file->path, previous);
		previous = file->path;
	}
	strlist_sort(out);
}

/* A new name that differs from a kept name only in Unicode composition would land beside it. */
static struct error *check_twins(const struct filelist *parent, const struct subset *kept,
				 const struct filelist *fresh,
				 const struct strlist *named_partitions)
{
	SCOPED(strlist_release) struct strlist old = { 0 }, new = { 0 };
	json_auto_t *unmatched = json_object();
	list_spellings(fresh, NULL, &new);
	for (size_t i = 0; i < named_partitions->count; i++)
		add_spellings(&new, named_partitions->items[i], "");
	if (new.count)
		list_spellings(parent, kept, &old);
	for (size_t i = 0; old.count && i < new.count; i++) {
		SCOPED(str_drop) char *normal = unicode_normalize(new.items[i]);
		if (strlist_find(&old, new.items[i]) < 0)
			json_object_set_new(unmatched, normal, json_string(new.items[i]));
	}
	for (size_t i = 0; json_object_size(unmatched) && i < old.count; i++) {
		SCOPED(str_drop) char *normal = unicode_normalize(old.items[i]);
		const char *twin = json_string_value(json_object_get(unmatched, normal));
		if (twin)
			return error_hint(
				error_new(ERR_FAILED,
					  "%s differs from the dataset's %s only in Unicode "
					  "composition, so it would land beside it",
					  twin, old.items[i]),
				"rename it to the same bytes, as 'convmv --%s' does",
				str_equal(normal, old.items[i]) == unicode_composes() ? "nfc"
										      : "nfd");
	}
	return NULL;
}

void partition_plan_release(struct partition_plan *plan)
{
	strlist_release(&plan->replaced);
	strlist_release(&plan->added);
	strlist_release(&plan->kept);
}

/* Files whose paths are in `except` do not count. `except` may be NULL. */
static void partitions_of(const struct filelist *files, const struct filelist *except,
			  struct strlist *out)
{
	EACH_FILE (file, files) {
		if (!file_is_table_data(file) || (except && filelist_find(except, file->path)))
			continue;
		SCOPED(str_drop) char *dir = path_dir(file->path);
		if (!(out->count && str_equal(dir, out->items[out->count - 1])))
			strlist_take(out, TAKE(dir));
	}
	strlist_sort(out);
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
			return error_hint(error_new(ERR_FAILED,
						    "the new data in %s is at partition depth %zu, "
						    "but %s data is at depth %zu, as in %s",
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
			  "replace it in that folder, and save the folder; with --if-changed, the "
			  "same bytes are no error");
}

static struct error *drop_same_paths(const struct filelist *parent, const struct filelist *fresh,
				     bool may_replace, const struct subset *kept)
{
	EACH_FILE (file, fresh) {
		const struct file *old = filelist_find(parent, file->path);
		if (!old || file->is_dir)
			continue;
		if (!may_replace && !old->is_dir && file_side_kind(file) != SIDE_RECEIPT)
			return partition_path_taken(file);
		subset_set(kept, old, false);
	}
	return NULL;
}

/*
 * In a table of key=value folders, new data needs the same keys, in the same order. A partition
 * that is replaced by new data stays in the table, so its keys count as a kept partition's do.
 */
static struct error *check_keys(const struct partition_plan *plan, const struct strlist *new)
{
	json_auto_t *levels = json_object();
	for (size_t i = 0; i < plan->kept.count; i++)
		note_levels(levels, plan->kept.items[i]);
	for (size_t i = 0; i < plan->replaced.count; i++)
		if (strlist_find(new, plan->replaced.items[i]) >= 0)
			note_levels(levels, plan->replaced.items[i]);
	for (size_t i = 0; i < new->count; i++)
		TRY(check_partition(levels, new->items[i]));
	return NULL;
}

static void add_samples(const struct pages *pages, struct strlist *partitions)
{
	for (size_t i = 0; i < pages->count; i++) {
		const struct page *page = &pages->items[i];
		/* If a page has as many files as entries, its first entry is no directory. */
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
	TRY(check_twins(parent, kept, fresh, named));
	TRY(check_keys(out, &new));
	TRY(check_indexes_of(fresh, parent, kept, fresh));
	return check_indexes_of(parent, parent, kept, fresh);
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
	SCOPED(str_drop) char *normal = unicode_normalize(path);
	SCOPED(str_drop) char *inside = str_format("%s/", normal);
	pages_want_path(pages, normal);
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
	/* Without a name's composed form there is no telling which page would hold it. */
	bool anywhere = has_twins && !unicode_composes();
	for (struct page *page = pages->items; page < pages->items + pages->count; page++)
		page->wanted |=
			anywhere || page->has_index || (has_twins && page->has_decomposed_name);
}
