#include "core/write/merge_check.h"

#include <jansson.h>

#include "base/path.h"
#include "base/unicode.h"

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

/* Each thing that follows is noted with a partition that shows it, for the message. */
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
	json_object_foreach(level, key, example)
	{
		if (!str_equal(key, OTHER))
			return json_string_value(example);
	}
	return NULL;
}

static struct error *check_partition(json_t *levels, const char *partition)
{
	SCOPED(buffer_release) struct buffer shape = { 0 };
	for (const char *rest = partition;;) {
		json_t *level = json_object_get(levels, buffer_text(&shape));
		SCOPED(str_drop) char *next = *rest ? extend_shape(&shape, &rest) : NULL;
		const char *example = misfit(level, next);
		if (example)
			return error_hint(error_new(ERR_FAILED,
						    "the new data in %s does not have the table's "
						    "partition keys, "
						    "as in %s, so readers would lose its partition",
						    *partition ? partition : "the top level",
						    example),
					  "--to gives a file its place in the tree");
		if (level && next && !json_object_size(level))
			return error_new(
				ERR_FAILED,
				"the new data in %s lies deeper than the table's partitions",
				partition);
		if (!level || !next)
			return NULL;
	}
}

struct error *merge_check_keys(const struct strlist *kept_partitions,
			       const struct strlist *new_partitions)
{
	json_auto_t *levels = json_object();
	for (size_t i = 0; i < kept_partitions->count; i++)
		note_levels(levels, kept_partitions->items[i]);
	for (size_t i = 0; i < new_partitions->count; i++)
		TRY(check_partition(levels, new_partitions->items[i]));
	return NULL;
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

static struct error *check_indexes_of(const struct filelist *side, const struct filelist *parent,
				      const struct subset *kept, const struct filelist *fresh)
{
	SCOPED(str_drop) char *previous = NULL;
	for (size_t i = 0; i < side->count; i++) {
		const struct file *file = &side->items[i];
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

struct error *merge_check_indexes(const struct filelist *parent, const struct subset *kept,
				  const struct filelist *fresh)
{
	TRY(check_indexes_of(fresh, parent, kept, fresh));
	return check_indexes_of(parent, parent, kept, fresh);
}

/* The paths that are not ASCII, with each directory above them that is not either. */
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
	for (size_t i = 0; i < files->count; i++) {
		if (!subset_has(subset, &files->items[i]) || unicode_is_ascii(files->items[i].path))
			continue;
		add_spellings(out, files->items[i].path, previous);
		previous = files->items[i].path;
	}
	strlist_sort(out);
}

struct error *merge_check_twins(const struct filelist *parent, const struct subset *kept,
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
		SCOPED(str_drop) char *composed = unicode_compose(new.items[i]);
		if (strlist_find(&old, new.items[i]) < 0)
			json_object_set_new(unmatched, composed, json_string(new.items[i]));
	}
	for (size_t i = 0; json_object_size(unmatched) && i < old.count; i++) {
		SCOPED(str_drop) char *composed = unicode_compose(old.items[i]);
		const char *twin = json_string_value(json_object_get(unmatched, composed));
		if (twin)
			return error_hint(
				error_new(ERR_FAILED,
					  "%s differs from the dataset's %s only in Unicode "
					  "composition, so it would land beside it",
					  twin, old.items[i]),
				"rename it to the same bytes, as 'convmv --%s' does",
				str_equal(composed, old.items[i]) ? "nfc" : "nfd");
	}
	return NULL;
}
