/* What a new version will hold: the new data, and what a merge keeps of the parent. */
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

/* An append with --if-changed may bring files that are there already, but only the same ones. */
static struct error *check_repeats(struct draft *draft)
{
	struct content *content = draft->content;
	for (size_t i = 0; i < content->files->count; i++) {
		struct file *file = &content->files->items[i];
		struct file *old = filelist_find(&draft->parent.files, file->path);
		if (!old || old->is_dir || file->is_dir || file_side_kind(file) == SIDE_RECEIPT)
			continue;
		if (old->size != file->size || old->executable != file->executable)
			return partition_path_taken(file);
		if (!file->hashed)
			TRY(content_hash_all(content));
		if (!old->hashed)
			TRY(content_hash(draft->base_content, old));
		if (!hash_equal(old->hash, file->hash))
			return partition_path_taken(file);
	}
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
	TRY(merge_with_parent(draft));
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
	if (!draft->result->fresh.files && !options->allow_empty && !draft->job)
		return error_hint(
			error_new(ERR_FAILED, "nothing to save: %s is empty", content->label),
			"--allow-empty saves it all the same");
	if (options->merge == MERGE_NONE)
		return NULL;
	return error_wrap(plan_merge(draft), "cannot %s %s",
			  options->merge == MERGE_APPEND ? "append to" : "overwrite partitions of",
			  draft->dataset->url);
}
