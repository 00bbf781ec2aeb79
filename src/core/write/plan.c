/* What a new version will hold: the new data, and what a merge keeps of the parent. */
#include "core/layout/layouts.h"
#include "core/write/draft.h"

/* The merged list borrows the strings of the two that it is made from. */
struct error *draft_files(struct draft *draft, const struct filelist **out)
{
	if (draft->options->merge == MERGE_NONE) {
		*out = draft->repeats_base ? &draft->base->files : draft->content->files;
		return NULL;
	}
	const struct filelist *fresh = draft->content->files, *old = &draft->parent.files;
	struct filelist *merged = &draft->merged;
	*out = merged;
	merged->count = 0;
	for (size_t i = 0, j = 0; i < fresh->count || j < old->count;) {
		if (j == old->count ||
		    (i < fresh->count && strcmp(fresh->items[i].path, old->items[j].path) < 0))
			ARRAY_PUSH(merged, fresh->items[i++]);
		else if (!old->items[j++].excluded)
			ARRAY_PUSH(merged, old->items[j - 1]);
	}
	return merged->count > MAX_FILES ? filelist_too_long() : filelist_normalize(merged, NULL);
}

static struct error *is_repeat(struct draft *draft, struct file *file, struct file *old, bool *out)
{
	enum change change;
	*out = false;
	if (file_change(old, file, &change))
		return NULL;
	if (!file->hashed)
		TRY(content_hash_all(draft->content));
	if (!old->hashed)
		TRY(content_hash(draft->base_content, old));
	*out = !file_change(old, file, &change);
	return NULL;
}

/* An append with --if-changed may bring files that are there already, but only the same ones. */
static struct error *check_repeats(struct draft *draft)
{
	struct content *content = draft->content;
	for (size_t i = 0; i < content->files->count; i++) {
		struct file *file = &content->files->items[i];
		struct file *old = filelist_find(&draft->parent.files, file->path);
		bool repeats;
		if (!old || old->is_dir || file->is_dir || file_side_kind(file) == SIDE_RECEIPT)
			continue;
		TRY(is_repeat(draft, file, old, &repeats));
		if (!repeats)
			return partition_path_taken(file);
	}
	return NULL;
}

/* A file of the user's own may happen to have the path of one that the folder never had. */
static struct error *replace_namesake(struct draft *draft, struct file *file)
{
	struct file *old = filelist_find(&draft->parent.files, file->path);
	bool may_replace = draft->options->force;
	if (!old || old->excluded || file->is_dir || old->is_dir)
		return NULL;
	if (!may_replace)
		TRY(is_repeat(draft, file, old, &may_replace));
	old->excluded = may_replace;
	return may_replace
		       ? NULL
		       : error_hint(error_new(ERR_CONFLICT,
					      "it has another %s, which was never loaded into %s",
					      file->path, draft->content->label),
				    "give yours another name; --force replaces the dataset's");
}

/* Excludes from the parent what the folder stands for. */
static struct error *merge_part(struct draft *draft)
{
	const struct basis *basis = draft->options->basis;
	struct version *parent = &draft->parent;
	struct filelist *fresh = draft->content->files;
	if (!draft_has_parent(draft))
		return NULL;
	scope_want_pages(&basis->scope, &parent->pages);
	for (size_t i = 0; i < basis->exceptions.count; i++)
		pages_want_path(&parent->pages, basis->exceptions.items[i]);
	merge_want_pages(&parent->pages, fresh, MERGE_PART, &(struct strlist){ 0 });
	TRY(version_list_wanted(draft->dataset, parent));
	for (size_t i = 0; i < parent->files.count; i++)
		parent->files.items[i].excluded = basis_covers(basis, &parent->files.items[i]);
	for (size_t i = 0; i < fresh->count; i++)
		TRY(replace_namesake(draft, &fresh->items[i]));
	return NULL;
}

static struct error *try_merge(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	struct version *parent = &draft->parent;
	if (draft_has_parent(draft))
		TRY(version_list_wanted(draft->dataset, parent));
	for (size_t i = 0; i < parent->files.count; i++)
		parent->files.items[i].excluded = false;
	return partition_merge(&parent->files, &parent->pages, draft->content->files,
			       options->merge, &options->partitions, options->if_changed,
			       &draft->result->plan);
}

/* A sample of the table is enough to accept a merge. To refuse one takes the whole list. */
static struct error *merge_with_parent(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	struct pages *pages = &draft->parent.pages;
	if (pages->count && !options->whole_plan && !options->dry_run) {
		merge_want_pages(pages, draft->content->files, options->merge,
				 &options->partitions);
		struct error *err = try_merge(draft);
		if (!error_catch(&err, ERR_FAILED))
			return err;
	}
	pages_want_prefix(pages, "");
	return try_merge(draft);
}

static struct error *plan_merge(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	if (!draft->content->tree)
		return error_new(ERR_FAILED, "the new data is one file with no path in the tree");
	if (draft_has_parent(draft) && !draft->parent.tree)
		return error_new(ERR_FAILED, "its version %s is one file, not a tree",
				 draft->parent.name);
	TRY(options->merge == MERGE_PART ? merge_part(draft) : merge_with_parent(draft));
	if (options->merge == MERGE_APPEND && options->if_changed)
		TRY(check_repeats(draft));
	const struct filelist *merged;
	TRY(draft_files(draft, &merged));
	draft->result->whole = filelist_totals(merged);
	for (size_t i = 0; i < draft->parent.pages.count; i++)
		if (!draft->parent.pages.items[i].listed)
			totals_add(&draft->result->whole, draft->parent.pages.items[i].totals);
	if (!draft->result->whole.files && !options->allow_empty)
		return error_hint(error_new(ERR_FAILED, "no file would be left"),
				  "--allow-empty makes the version all the same");
	return NULL;
}

struct error *draft_plan(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	struct content *content = draft->content;
	if (draft->planned || !content || !content->listed)
		return NULL;
	draft->planned = true;
	draft->result->whole = draft->result->fresh = filelist_totals(content->files);
	draft->result->tree = content->tree;
	if (!draft->result->fresh.files && !options->allow_empty && !draft->job &&
	    options->merge != MERGE_PART)
		return error_hint(
			error_new(ERR_FAILED, "nothing to save: %s is empty", content->label),
			"--allow-empty saves it all the same");
	if (options->merge == MERGE_NONE)
		return NULL;
	return error_wrap(plan_merge(draft), "cannot %s %s",
			  options->merge == MERGE_APPEND ? "append to"
			  : options->merge == MERGE_PART ? "save to"
							 : "overwrite partitions of",
			  draft->dataset->url);
}

static void note_change(enum change change, const struct file *file, void *arg)
{
	struct publish_result *result = arg;
	ARRAY_PUSH(&result->changes, change);
	ARRAY_PUSH(&result->changed, (struct file){ filelist_keep(&result->changed, file->path),
						    .is_dir = file->is_dir });
}

/* Of a merge's parent, only the files that it replaces can differ. */
struct error *draft_list_changes(struct draft *draft)
{
	struct version *parent = &draft->parent;
	bool merges = draft->options->merge != MERGE_NONE;
	if (!draft_has_parent(draft)) {
		diff_with_nothing(draft->content->files, CHANGE_ADDED, note_change, draft->result);
		return NULL;
	}
	if (!merges)
		TRY(version_list_files(draft->dataset, parent));
	SCOPED(filelist_release) struct filelist replaced = { 0 };
	for (size_t i = 0; i < parent->files.count; i++) {
		if (merges && !parent->files.items[i].excluded)
			continue;
		ARRAY_PUSH(&replaced, parent->files.items[i]);
		replaced.items[replaced.count - 1].excluded = false;
	}
	SCOPED(content_drop) struct content *old = layout_open(draft->dataset, parent);
	old->files = &replaced;
	return diff(old, draft->content, note_change, draft->result);
}
