/* Refusing a save that would undo somebody's work. --force skips all of this. */
#include "base/path.h"
#include "core/content/diff.h"
#include "core/write/draft.h"

/*
 * A folder that was loaded has to have seen the latest version. The output of a program is meant to
 * replace whatever is there, so a folder that was only saved has to have seen only the last edit.
 */
static const char *find_unseen(const struct draft *draft)
{
	const struct basis *basis = draft->options->basis;
	const char *name =
		basis->loaded ? draft->parent.name : record_text(draft->parent.manifest, "edited");
	return name && strcmp(name, basis->newest) > 0 ? name : NULL;
}

static bool same_file(const struct file *a, const struct file *b)
{
	enum change change;
	return a && b && !file_change(a, b, &change);
}

/* A file in a replaced partition is in danger unless the folder has had it, or has it now. */
static struct error *find_overwritten(struct draft *draft, const char **out)
{
	const struct filelist *had = &draft->options->basis->files, *theirs = &draft->parent.files;
	const struct filelist *fresh = draft->content->files;
	TRY(content_hash_all(draft->content));
	for (struct file *file = theirs->items; file < theirs->items + theirs->count; file++) {
		if (!file->excluded || file->is_dir || file_side_kind(file) == SIDE_RECEIPT)
			continue;
		if (!file->hashed)
			TRY(content_hash(draft->base_content, file));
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
static struct error *repeats_parent(struct draft *draft, bool *out)
{
	const struct filelist *files;
	TRY(draft_files(draft, &files));
	*out = draft->base == &draft->parent && !filelist_totals(&draft->parent.files).unhashed &&
	       filelist_equal(files, &draft->parent.files, false);
	if (!*out)
		return NULL;
	TRY(content_hash_all(draft->content));
	TRY(draft_files(draft, &files));
	*out = filelist_equal(files, &draft->parent.files, true);
	return NULL;
}

static struct error *check_seen(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	const char *unseen = find_unseen(draft), *path = NULL, *source = draft->content->label;
	bool is_harmless = true;
	if (unseen && options->merge == MERGE_PARTITIONS)
		TRY(find_overwritten(draft, &path));
	else if (unseen && options->merge != MERGE_APPEND)
		TRY(repeats_parent(draft, &is_harmless));
	if (is_harmless && !path)
		return NULL;
	return error_hint(
		error_new(ERR_CONFLICT,
			  "cannot save %s: it is from version %s, and would undo the changes to %s "
			  "up "
			  "to version %s",
			  source, options->basis->version, path ? path : draft->dataset->url,
			  unseen),
		"'dsver load --update DATASET SOURCE' brings those in and keeps yours, as 'dsver "
		"pin "
		"--update' and 'dsver pull' do for a pinned folder; --force saves all the same");
}

/* The length of the start of a path that ends with its last key=value component, or 0. */
static size_t partition_length(const char *dir)
{
	const char *equals = strrchr(dir, '=');
	return equals ? (size_t)(equals - dir) + strcspn(equals, "/") : 0;
}

/* Whoever gives new data a place in a table seldom means it to be all of the table. */
static struct error *check_keeps_partitions(struct draft *draft)
{
	const char *dir = draft->options->placed_in;
	SCOPED(str_drop) char *partition = str_slice(dir, partition_length(dir));
	if (!*partition || !draft->parent.tree)
		return NULL;
	TRY(version_list_files(draft->dataset, &draft->parent));
	for (size_t i = 0; i < draft->parent.files.count; i++) {
		const struct file *file = &draft->parent.files.items[i];
		SCOPED(str_drop) char *other = path_dir(file->path);
		if (file_is_table_data(file) && partition_length(other) &&
		    !path_below(other, partition))
			return error_hint(error_new(ERR_CONFLICT,
						    "cannot save to %s: the version would have "
						    "only %s, and drop "
						    "other partitions, such as %s",
						    draft->dataset->url, partition, other),
					  "--append or --overwrite-partitions keeps them; --force "
					  "drops them");
	}
	return NULL;
}

struct error *draft_check_stale(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	if (options->force || !draft_has_parent(draft) ||
	    (options->version && strcmp(options->version, draft->parent.name) <= 0))
		return NULL;
	if (options->placed_in && options->merge == MERGE_NONE)
		TRY(check_keeps_partitions(draft));
	return options->basis ? check_seen(draft) : NULL;
}

const char *draft_last_edit(const struct draft *draft, const struct filelist *files)
{
	const struct publish_options *options = draft->options;
	if (options->origin)
		return options->edited;
	if (!draft_has_parent(draft) || strcmp(draft->parent.name, draft->writer.name) > 0)
		return NULL;
	bool is_edit = options->basis && options->basis->loaded && options->merge != MERGE_APPEND &&
		       !filelist_equal(files, &draft->parent.files, true);
	return is_edit ? draft->writer.name : record_text(draft->parent.manifest, "edited");
}
