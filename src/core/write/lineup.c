#include "core/write/lineup.h"

#include <inttypes.h>

#include "base/path.h"
#include "core/dataset/hint.h"
#include "core/layout/layout.h"

void lineup_release(struct lineup *lineup)
{
	version_release(&lineup->parent);
	subset_release(&lineup->kept);
	filelist_release(&lineup->merged);
}

/* The merged list borrows the strings of the two lists that it is made from. */
static struct error *merge_lists(struct lineup *lineup, const struct placing *fresh_placings,
				 const struct placing *kept_placings)
{
	const struct filelist *fresh = lineup->content->files, *old = &lineup->parent.files;
	struct filelist *merged = &lineup->merged;
	merged->count = 0;
	for (size_t i = 0, j = 0; i < fresh->count || j < old->count;) {
		if (j == old->count ||
		    (i < fresh->count && strcmp(fresh->items[i].path, old->items[j].path) < 0))
			ARRAY_PUSH(merged,
				   filelist_placed(fresh, fresh_placings, &fresh->items[i++]));
		else if (subset_has(&lineup->kept, &old->items[j++]))
			ARRAY_PUSH(merged, filelist_placed(old, kept_placings, &old->items[j - 1]));
	}
	return merged->count > MAX_FILES ? filelist_too_long() : filelist_normalize(merged, NULL);
}

struct error *lineup_files(struct lineup *lineup, const struct filelist **out)
{
	bool merges = lineup->options->merge != MERGE_NONE;
	*out = merges ? &lineup->merged : lineup->content->files;
	return merges ? merge_lists(lineup, NULL, NULL) : NULL;
}

struct error *lineup_place(struct lineup *lineup, const struct placing *fresh,
			   const struct placing *kept, struct record *manifest)
{
	bool merges = lineup->options->merge != MERGE_NONE;
	if (merges)
		TRY(merge_lists(lineup, fresh, kept));
	manifest->files = merges ? lineup->merged : *lineup->content->files;
	manifest->placings = merges ? NULL : fresh;
	return NULL;
}

static struct error *is_repeat(struct lineup *lineup, const struct file *file,
			       const struct file *old, bool *out)
{
	enum change change;
	*out = false;
	if (file_change(old, file, &change))
		return NULL;
	if (!file->hashed)
		TRY(content_hash_all(lineup->content));
	if (!old->hashed)
		TRY(content_hash(lineup->old, old));
	*out = !file_change(old, file, &change);
	return NULL;
}

/* An append with --if-changed may bring a path again, but only with the same bytes. */
static struct error *check_repeats(struct lineup *lineup)
{
	EACH_FILE (file, lineup->content->files) {
		const struct file *old = filelist_find(&lineup->parent.files, file->path);
		bool repeats;
		if (!old || old->is_dir || file->is_dir || file_side_kind(file) == SIDE_RECEIPT)
			continue;
		TRY(is_repeat(lineup, file, old, &repeats));
		if (!repeats)
			return partition_path_taken(file);
	}
	return NULL;
}

/* A new file may happen to have the path of a dataset's file that the folder never had. */
static struct error *replace_namesake(struct lineup *lineup, const struct file *file)
{
	const struct file *old = filelist_find(&lineup->parent.files, file->path);
	bool may_replace = lineup->options->force;
	if (!old || !subset_has(&lineup->kept, old) || file->is_dir || old->is_dir)
		return NULL;
	if (!may_replace)
		TRY(is_repeat(lineup, file, old, &may_replace));
	subset_set(&lineup->kept, old, !may_replace);
	return may_replace
		       ? NULL
		       : error_hint(error_new(ERR_CONFLICT,
					      "it has another %s, which was never loaded into %s",
					      file->path, lineup->content->label),
				    "give yours another name; --force replaces the dataset's");
}

/* Keeps the parent's files that lie outside the folder's scope. */
static struct error *merge_part(struct lineup *lineup)
{
	const struct basis *basis = lineup->options->basis;
	struct version *parent = &lineup->parent;
	struct filelist *fresh = lineup->content->files;
	if (!lineup_has_parent(lineup))
		return NULL;
	scope_want_pages(&basis->scope, &parent->pages);
	for (size_t i = 0; i < basis->exceptions.count; i++)
		pages_want_path(&parent->pages, basis->exceptions.items[i]);
	merge_want_pages(&parent->pages, fresh, MERGE_PART, &(struct strlist){ 0 });
	TRY(version_list_wanted(lineup->dataset, parent));
	lineup->kept = subset_none(&parent->files);
	EACH_FILE (file, &parent->files)
		subset_set(&lineup->kept, file, !basis_covers(basis, file));
	EACH_FILE (file, fresh)
		TRY(replace_namesake(lineup, file));
	return NULL;
}

static struct error *try_merge(struct lineup *lineup, struct partition_plan *plan)
{
	const struct publish_options *options = lineup->options;
	struct version *parent = &lineup->parent;
	if (lineup_has_parent(lineup))
		TRY(version_list_wanted(lineup->dataset, parent));
	return partition_merge(&parent->files, &parent->pages, lineup->content->files,
			       options->merge, &options->partitions, options->if_changed,
			       &lineup->kept, plan);
}

/* A sample of the table is enough to accept a merge. A refusal needs the whole list. */
static struct error *merge_with_parent(struct lineup *lineup, struct partition_plan *plan)
{
	const struct publish_options *options = lineup->options;
	struct pages *pages = &lineup->parent.pages;
	if (pages->count && !options->whole_plan && !options->dry_run) {
		merge_want_pages(pages, lineup->content->files, options->merge,
				 &options->partitions);
		struct error *err = try_merge(lineup, plan);
		if (!error_catch(&err, ERR_FAILED))
			return err;
	}
	pages_want_prefix(pages, "");
	return try_merge(lineup, plan);
}

static struct error *make_merge(struct lineup *lineup, struct publish_result *result)
{
	const struct publish_options *options = lineup->options;
	if (!lineup->content->tree)
		return error_new(ERR_FAILED, "the new data is one file with no path in the tree");
	if (lineup_has_parent(lineup) && !lineup->parent.tree)
		return error_hint(
			error_new(ERR_FAILED, "its version %s is one file, not a tree",
				  lineup->parent.name),
			"first save that file again, with --to PATH to give it a place in a tree");
	TRY(options->merge == MERGE_PART ? merge_part(lineup)
					 : merge_with_parent(lineup, &result->plan));
	if (options->merge == MERGE_APPEND && options->if_changed)
		TRY(check_repeats(lineup));
	const struct filelist *merged;
	TRY(lineup_files(lineup, &merged));
	result->whole = filelist_totals(merged);
	for (size_t i = 0; i < lineup->parent.pages.count; i++)
		if (!lineup->parent.pages.items[i].listed)
			totals_add(&result->whole, lineup->parent.pages.items[i].totals);
	if (!result->whole.files && !options->allow_empty)
		return error_hint(error_new(ERR_FAILED, "no file would be left"),
				  "--allow-empty makes the version all the same");
	return NULL;
}

struct error *lineup_make(struct lineup *lineup, bool may_be_empty, struct publish_result *result)
{
	const struct publish_options *options = lineup->options;
	struct content *content = lineup->content;
	if (lineup->is_made || !content || !content->listed)
		return NULL;
	lineup->is_made = true;
	result->whole = result->fresh = filelist_totals(content->files);
	result->tree = content->tree;
	if (!result->fresh.files && !options->allow_empty && !may_be_empty &&
	    options->merge != MERGE_PART)
		return error_hint(
			error_new(ERR_FAILED, "nothing to save: %s is empty", content->label),
			"--allow-empty saves it all the same");
	if (options->merge == MERGE_NONE)
		return NULL;
	return error_wrap(make_merge(lineup, result), "cannot %s %s",
			  options->merge == MERGE_APPEND ? "append to"
			  : options->merge == MERGE_PART ? "save to"
							 : "overwrite partitions of",
			  lineup->dataset->url);
}

struct error *lineup_check_shrink(struct lineup *lineup, uint64_t bytes)
{
	struct shrink_limit limit = lineup->options->max_shrink;
	struct version *parent = &lineup->parent;
	struct totals old;
	if (!limit.given || !lineup->is_made || !lineup_has_parent(lineup))
		return NULL;
	if (!parent->manifest)
		TRY(version_list_files(lineup->dataset, parent));
	version_totals(parent, &old);
	if (bytes >= old.bytes)
		return NULL;
	double lost = (double)(old.bytes - bytes);
	if (lost * 100 <= limit.percent * (double)old.bytes)
		return NULL;
	return error_hint(
		error_new(ERR_CONFLICT,
			  "the new version of %s would have %" PRIu64 " bytes, and %s has %" PRIu64
			  ": it would shrink by more than %g%%",
			  lineup->dataset->url, bytes, parent->name, old.bytes, limit.percent),
		"if that is meant, leave out --max-shrink this once");
}

struct listing {
	const struct lineup *lineup;
	struct publish_result *result;
};

static void note_change(enum change change, const struct file *file, void *arg)
{
	const struct lineup *lineup = ((struct listing *)arg)->lineup;
	struct publish_result *result = ((struct listing *)arg)->result;
	struct filelist below = { 0 };
	/* An empty directory is no change where a merge keeps files. */
	if (file->is_dir && change == CHANGE_ADDED && lineup->options->merge != MERGE_NONE)
		below = filelist_below(&lineup->parent.files, file->path);
	EACH_FILE (old, &below)
		if (subset_has(&lineup->kept, old))
			return;
	ARRAY_PUSH(&result->changes, change);
	ARRAY_PUSH(&result->changed, (struct file){ filelist_keep(&result->changed, file->path),
						    .is_dir = file->is_dir });
}

/* Of a merge's parent, only the files that it replaces can differ. */
struct error *lineup_list_changes(struct lineup *lineup, struct publish_result *result)
{
	struct version *parent = &lineup->parent;
	struct listing listing = { lineup, result };
	bool merges = lineup->options->merge != MERGE_NONE;
	if (!lineup_has_parent(lineup)) {
		diff_with_nothing(lineup->content->files, CHANGE_ADDED, note_change, &listing);
		return NULL;
	}
	if (!merges)
		TRY(version_list_files(lineup->dataset, parent));
	SUBSET(replaced, &parent->files);
	EACH_FILE (file, &parent->files)
		subset_set(&replaced, file, !merges || !subset_has(&lineup->kept, file));
	SCOPED(content_drop) struct content *old = layout_open(lineup->dataset, parent);
	content_narrow(old, &replaced);
	return diff(old, lineup->content, note_change, &listing);
}

struct error *lineup_matches_parent(struct lineup *lineup, bool by_hash, bool *out)
{
	const struct filelist *files, *old = &lineup->parent.files;
	TRY(lineup_files(lineup, &files));
	*out = lineup->content->tree == lineup->parent.tree && filelist_equal(files, old, by_hash);
	/* Whoever has closed a file wants a version that is closed too. */
	for (size_t i = 0; *out && i < files->count; i++)
		*out = !(files->items[i].withheld & ~old->items[i].withheld) &&
		       !(files->items[i].dir_withheld & ~old->items[i].dir_withheld);
	return NULL;
}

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

/* A file in a replaced partition would be lost, unless the folder has or had the same file. */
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
	EACH_FILE (file, fresh)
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
	SCOPED(str_drop) char *url = hint_operand(lineup->dataset->url);
	return error_hint(error_new(ERR_CONFLICT,
				    "cannot save %s: it is from version %s, and would undo the "
				    "changes to %s up to version %s",
				    source, options->basis->version,
				    path ? path : lineup->dataset->url, unseen),
			  "'dsver load --update %s SOURCE' brings those in and keeps yours, "
			  "as 'dsver pin --update' and 'dsver pull' do for a pinned folder; "
			  "--force saves all the same",
			  url);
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
	EACH_FILE (file, &lineup->parent.files) {
		SCOPED(str_drop) char *other = path_dir(file->path);
		if (file_is_table_data(file) && partition_length(other) &&
		    !path_below(other, partition))
			return error_hint(
				error_new(ERR_CONFLICT,
					  "cannot save to %s: the version would have only %s, and "
					  "drop other partitions, such as %s",
					  lineup->dataset->url, partition, other),
				"--append or --overwrite-partitions keeps them; "
				"--force drops them");
	}
	return NULL;
}

struct error *lineup_check_stale(struct lineup *lineup, bool *is_stale)
{
	const struct publish_options *options = lineup->options;
	if (options->force || !lineup_has_parent(lineup) ||
	    (options->version && strcmp(options->version, lineup->parent.name) <= 0))
		return NULL;
	if (options->placed_in && options->merge == MERGE_NONE)
		TRY(check_keeps_partitions(lineup));
	return options->basis ? check_seen(lineup, is_stale) : NULL;
}

const char *lineup_last_edit(const struct lineup *lineup, const char *name,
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
