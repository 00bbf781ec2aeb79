#include "core/write/stale.h"

#include "base/path.h"

/*
 * A folder that was loaded has to have seen the latest version. The output of a program is meant to
 * replace whatever is there, so a folder that was only saved has to have seen only the last edit.
 */
static const char *find_unseen(const struct lineup *lineup)
{
	const struct basis *basis = lineup->options->basis;
	const char *name = basis->loaded ? lineup->parent.name
					 : record_text(lineup->parent.manifest, "edited");
	return name && strcmp(name, basis->newest) > 0 ? name : NULL;
}

static bool same_file(const struct file *a, const struct file *b)
{
	enum change change;
	return a && b && !file_change(a, b, &change);
}

/* A file in a replaced partition is in danger unless the folder has had it, or has it now. */
static struct error *find_overwritten(struct lineup *lineup, const char **out)
{
	const struct filelist *had = &lineup->options->basis->files,
			      *theirs = &lineup->parent.files;
	const struct filelist *fresh = lineup->content->files;
	TRY(content_hash_all(lineup->content));
	EACH_FILE (file, theirs) {
		if (subset_has(&lineup->kept, file) || file->is_dir ||
		    file_side_kind(file) == SIDE_RECEIPT)
			continue;
		if (!file->hashed)
			TRY(content_hash(lineup->old, file));
		if (!same_file(file, filelist_find(had, file->path)) &&
		    !same_file(file, filelist_find(fresh, file->path)))
			*out = file->path;
	}
	/* The overwrite would bring back what somebody has deleted. */
	for (const struct file *file = fresh->items; file < fresh->items + fresh->count; file++)
		if (!file->is_dir && filelist_find(had, file->path) &&
		    !filelist_find(theirs, file->path))
			*out = file->path;
	return NULL;
}

/* A save that was killed just after its commit point finds its own version, and undoes nothing. */
static struct error *repeats_parent(struct lineup *lineup, bool *out)
{
	const struct filelist *files;
	TRY(lineup_files(lineup, &files));
	*out = lineup->old && !filelist_totals(&lineup->parent.files).unhashed &&
	       filelist_equal(files, &lineup->parent.files, false);
	if (!*out)
		return NULL;
	TRY(content_hash_all(lineup->content));
	TRY(lineup_files(lineup, &files));
	*out = filelist_equal(files, &lineup->parent.files, true);
	return NULL;
}

static struct error *check_seen(struct lineup *lineup, bool *is_stale)
{
	const struct publish_options *options = lineup->options;
	const char *unseen = find_unseen(lineup), *path = NULL, *source = lineup->content->label;
	bool is_harmless = true;
	if (unseen && options->merge == MERGE_PARTITIONS)
		TRY(find_overwritten(lineup, &path));
	else if (unseen && options->merge != MERGE_APPEND)
		TRY(repeats_parent(lineup, &is_harmless));
	if (is_harmless && !path)
		return NULL;
	*is_stale = true;
	return error_hint(
		error_new(ERR_CONFLICT,
			  "cannot save %s: it is from version %s, and would undo the changes to %s "
			  "up to version %s",
			  source, options->basis->version, path ? path : lineup->dataset->url,
			  unseen),
		"'dsver load --update DATASET SOURCE' brings those in and keeps yours, as "
		"'dsver pin --update' and 'dsver pull' do for a pinned folder; --force saves all "
		"the "
		"same");
}

/* The length of the start of a path that ends with its last key=value component, or 0. */
static size_t partition_length(const char *dir)
{
	const char *equals = strrchr(dir, '=');
	return equals ? (size_t)(equals - dir) + strcspn(equals, "/") : 0;
}

/* Whoever gives new data a place in a table seldom means it to be all of the table. */
static struct error *check_keeps_partitions(struct lineup *lineup)
{
	const char *dir = lineup->options->placed_in;
	SCOPED(str_drop) char *partition = str_slice(dir, partition_length(dir));
	if (!*partition || !lineup->parent.tree)
		return NULL;
	TRY(version_list_files(lineup->dataset, &lineup->parent));
	for (size_t i = 0; i < lineup->parent.files.count; i++) {
		const struct file *file = &lineup->parent.files.items[i];
		SCOPED(str_drop) char *other = path_dir(file->path);
		if (file_is_table_data(file) && partition_length(other) &&
		    !path_below(other, partition))
			return error_hint(error_new(ERR_CONFLICT,
						    "cannot save to %s: the version would have "
						    "only %s, and drop "
						    "other partitions, such as %s",
						    lineup->dataset->url, partition, other),
					  "--append or --overwrite-partitions keeps them; --force "
					  "drops them");
	}
	return NULL;
}

struct error *stale_check(struct lineup *lineup, bool *is_stale)
{
	const struct publish_options *options = lineup->options;
	if (options->force || !lineup_has_parent(lineup) ||
	    (options->version && strcmp(options->version, lineup->parent.name) <= 0))
		return NULL;
	if (options->placed_in && options->merge == MERGE_NONE)
		TRY(check_keeps_partitions(lineup));
	return options->basis ? check_seen(lineup, is_stale) : NULL;
}

const char *stale_last_edit(const struct lineup *lineup, const char *name,
			    const struct filelist *files)
{
	const struct publish_options *options = lineup->options;
	if (options->origin)
		return options->edited;
	if (!lineup_has_parent(lineup) || strcmp(lineup->parent.name, name) > 0)
		return NULL;
	bool is_edit = options->basis && options->basis->loaded && options->merge != MERGE_APPEND &&
		       !filelist_equal(files, &lineup->parent.files, true);
	return is_edit ? name : record_text(lineup->parent.manifest, "edited");
}
