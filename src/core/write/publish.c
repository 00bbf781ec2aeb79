#include "core/write/publish.h"

#include "base/interrupt.h"
#include "base/report.h"
#include "core/content/transfer.h"
#include "core/dataset/discover.h"
#include "core/read/resolve.h"
#include "core/read/verify.h"
#include "core/version/privacy.h"
#include "core/version/tag.h"
#include "core/write/settle.h"

#define MAX_DESCRIPTION_BYTES (64 * KIB)

void publish_result_release(struct publish_result *result)
{
	version_release(&result->version);
	partition_plan_release(&result->plan);
	*result = (struct publish_result){ 0 };
}

static bool is_derived(const struct publish_options *options)
{
	return options->merge != MERGE_NONE || options->if_latest;
}

static void describe(json_t *header, const struct publish_options *options)
{
	record_set(header, "message", options->message);
	if (json_object_size(options->meta))
		json_object_set(header, "meta", options->meta);
	if (options->origin)
		json_object_set(header, "origin", options->origin);
}

struct error *publish_check(const struct dataset *dataset, const struct publish_options *options)
{
	if (options->version && is_derived(options))
		return error_new(ERR_USAGE, "--version cannot go with --append, --if-latest or a "
					    "partition overwrite, which follow the latest version");
	if (options->message && !str_is_utf8(options->message))
		return error_new(ERR_USAGE, "the message is not UTF-8");
	json_auto_t *description = json_object();
	describe(description, options);
	if (json_dumpb(description, NULL, 0, JSON_COMPACT) > MAX_DESCRIPTION_BYTES)
		return error_new(ERR_USAGE,
				 "the message and metadata are over the limit of %zu KiB",
				 MAX_DESCRIPTION_BYTES / KIB);
	for (size_t i = 0; i < options->tags.count; i++)
		TRY(tag_check_name(dataset, options->tags.items[i]));
	return discover_check_outside(dataset->store);
}

int64_t publish_deadline(int64_t wait)
{
	return wait == WAIT_FOREVER ? wait : clock_elapsed() + wait;
}

static bool has_parent(const struct draft *draft)
{
	return draft->parent.state == VERSION_VISIBLE;
}

static struct error *check_if_latest(const struct draft *draft)
{
	const char *expected = draft->options->if_latest;
	const char *actual = has_parent(draft) ? draft->parent.name : "none";
	if (!expected || str_equal(expected, actual))
		return NULL;
	return error_new(ERR_CONFLICT, "the latest version of %s is %s, not %s",
			 draft->dataset->url, actual, expected);
}

/* Only a manifest's hashes can spare a transfer, so a foreign parent is listed only if needed. */
static struct error *take_parent(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	TRY(check_if_latest(draft));
	bool needed = options->merge != MERGE_NONE || options->if_changed;
	if (!has_parent(draft) || (!needed && !draft->parent.manifest))
		return NULL;
	TRY(content_of_version(draft->dataset, &draft->parent, &draft->parent_content));
	return options->merge == MERGE_NONE ? NULL
					    : privacy_of_version(draft->dataset, &draft->parent);
}

/* A plain save must work even when the version before it cannot be read. */
static struct error *take_latest_for_parent(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	struct error *err = resolve_newest(&draft->writer.history, RECORD_WHOLE, &draft->parent);
	if (!is_derived(options) && error_is(err, ERR_DAMAGED))
		report_warning("%s", err->message);
	if (!is_derived(options) && (error_catch(&err, ERR_DAMAGED) ||
				     (!options->if_changed && error_catch(&err, ERR_DENIED))))
		version_release(&draft->parent);
	TRY(err);
	if (has_parent(draft))
		resolve_warn(&draft->writer.history, draft->parent.name);
	return take_parent(draft);
}

/* The new version's list. It borrows the strings of the two that it is made from. */
static struct error *merge_lists(const struct draft *draft, struct filelist *out)
{
	const struct filelist *fresh = draft->content->files, *old = &draft->parent.files;
	for (size_t i = 0; i < fresh->count; i++) {
		ARRAY_PUSH(out, fresh->items[i]);
		out->items[i].staged = NULL;
	}
	if (draft->options->merge == MERGE_NONE)
		return NULL;
	for (size_t i = 0; i < old->count; i++)
		if (!old->items[i].excluded)
			ARRAY_PUSH(out, old->items[i]);
	if (out->count > MAX_FILES)
		return filelist_too_long();
	return filelist_normalize(out, NULL);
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
			TRY(content_hash(draft->parent_content, old));
		if (!hash_equal(old->hash, file->hash))
			return partition_path_taken(file);
	}
	return NULL;
}

static struct error *plan_merge(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	if (!draft->content->tree)
		return error_new(ERR_FAILED, "the new data is one file with no path in the tree");
	if (has_parent(draft) && !draft->parent.tree)
		return error_new(ERR_FAILED, "its version %s is one file, not a tree",
				 draft->parent.name);
	TRY(partition_merge(&draft->parent.files, draft->content->files, options->merge,
			    &options->partitions, options->if_changed, &draft->result->plan));
	if (options->merge == MERGE_APPEND && options->if_changed)
		TRY(check_repeats(draft));
	SCOPED(filelist_release) struct filelist merged = { 0 };
	TRY(merge_lists(draft, &merged));
	draft->result->whole = filelist_totals(&merged);
	if (!draft->result->whole.files && !options->allow_empty)
		return error_hint(error_new(ERR_FAILED, "no file would be left"),
				  "--allow-empty makes the version all the same");
	return NULL;
}

/* Runs as soon as the content is listed: before anything is written, unless it is streamed. */
static struct error *plan(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	struct content *content = draft->content;
	if (draft->planned || !content->listed)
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

static struct error *matches_parent(struct draft *draft, bool by_hash, bool *out)
{
	SCOPED(filelist_release) struct filelist merged = { 0 };
	TRY(merge_lists(draft, &merged));
	*out = draft->content->tree == draft->parent.tree &&
	       filelist_equal(&merged, &draft->parent.files, by_hash);
	return NULL;
}

/* A parent that has been damaged is not the same any more, whatever its manifest says. */
static struct error *check_unchanged(void *arg, bool *out)
{
	struct draft *draft = arg;
	*out = draft->result->unchanged;
	if (*out || !draft->options->if_changed || !has_parent(draft))
		return NULL;
	bool same;
	TRY(matches_parent(draft, false, &same));
	if (!same)
		return NULL;
	if (draft->content->place.store)
		TRY(content_hash_all(draft->content));
	TRY(verify_compared(draft->dataset, &draft->parent, draft->content->files, &same));
	if (same)
		TRY(matches_parent(draft, true, &same));
	draft->ended = draft->result->unchanged = *out = same;
	return NULL;
}

/* Plans, and ends the draft if nothing has changed, as far as either can be done yet. */
static struct error *review(struct draft *draft)
{
	TRY(plan(draft));
	struct content *content = draft->content;
	bool comparable = content->listed &&
			  (content->place.store || !filelist_totals(content->files).unhashed);
	bool unchanged = false;
	if (comparable)
		TRY(check_unchanged(draft, &unchanged));
	if (unchanged)
		version_move(&draft->parent, &draft->result->version);
	return NULL;
}

struct error *draft_start(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	TRY(writer_scout(&draft->writer, draft->dataset));
	if (is_derived(options) && !options->dry_run)
		return NULL;
	TRY(take_latest_for_parent(draft));
	if (options->dry_run && !draft->content->listed)
		TRY(content_hash_all(draft->content));
	draft->ended = options->dry_run;
	return review(draft);
}

struct error *draft_enter(struct draft *draft)
{
	bool derived = is_derived(draft->options);
	TRY(writer_enter(&draft->writer, derived ? CLAIM_DERIVE : CLAIM_WRITE,
			 draft->options->version));
	return derived ? dataset_require_create(draft->dataset, "a commit that follows the latest")
		       : NULL;
}

static struct error *check_claim(void *draft)
{
	return writer_check_claim(&((struct draft *)draft)->writer);
}

static struct error *fill_fresh(struct draft *draft, struct place target)
{
	struct content *content = draft->content;
	if (draft->moved_later)
		return NULL;
	struct fill fill = { target,
			     draft->parent_content,
			     .recheck = !draft->job,
			     .may_write = check_claim,
			     .arg = draft,
			     .whole_tree = draft->options->merge == MERGE_NONE };
	if (!content->tree && !content->listed)
		fill.is_needless = check_unchanged;
	content_announce(content, draft->job ? "committing" : "saving");
	return fill_files(&fill, content);
}

/* Calls fn with the list of the whole new tree. */
static struct error *with_tree(struct draft *draft, struct place target,
			       struct error *(*fn)(struct place, const struct filelist *))
{
	SCOPED(filelist_release) struct filelist merged = { 0 };
	if (!draft->content->tree)
		return NULL;
	if (draft->options->merge == MERGE_NONE)
		return fn(target, draft->content->files);
	TRY(merge_lists(draft, &merged));
	return fn(target, &merged);
}

static struct error *fill_payload(struct draft *draft)
{
	SCOPED(str_drop) char *key = writer_payload_key(&draft->writer);
	struct place target = { draft->dataset->store, key };
	bool listed_ahead = draft->content->listed;
	if (listed_ahead)
		TRY(with_tree(draft, target, fill_dirs));
	TRY(fill_fresh(draft, target));
	if (!listed_ahead) {
		TRY(review(draft));
		if (draft->ended)
			return NULL;
		TRY(with_tree(draft, target, fill_dirs));
	}
	if (draft->options->merge != MERGE_NONE && has_parent(draft)) {
		content_announce(draft->parent_content, "keeping");
		TRY(fill_files(&(struct fill){ target, .may_write = check_claim, .arg = draft },
			       draft->parent_content));
	}
	return with_tree(draft, target, fill_check_names);
}

static struct error *decide(struct draft *draft)
{
	struct writer *writer = &draft->writer;
	bool as_listed = draft->options->merge == MERGE_NONE && !draft->job;
	SCOPED(filelist_release) struct filelist merged = { 0 };
	if (!as_listed)
		TRY(merge_lists(draft, &merged));
	const struct filelist *files = as_listed ? draft->content->files : &merged;

	json_auto_t *header =
		manifest_header(draft->dataset, writer->token, draft->content->tree, files);
	bool follows = has_parent(draft) && strcmp(draft->parent.name, writer->name) < 0;
	record_set(header, "parent", follows ? draft->parent.name : NULL);
	describe(header, draft->options);
	if (draft->job)
		json_object_set(header, "job", draft->job);
	TRY(interrupt_check());
	TRY(writer_decide(writer, header, files));
	draft->result->version = (struct version){ .name = str_copy(writer->name),
						   .state = VERSION_VISIBLE,
						   .tree = draft->content->tree,
						   .manifest = json_incref(header) };
	return NULL;
}

struct error *draft_publish(struct draft *draft)
{
	if (is_derived(draft->options)) {
		TRY(writer_await(&draft->writer, draft->deadline, &draft->parent));
		TRY(take_parent(draft));
		TRY(review(draft));
	}
	if (!draft->ended)
		TRY(writer_explain(&draft->writer, fill_payload(draft)));
	if (draft->ended)
		return NULL;
	if (!draft->moved_later)
		TRY(writer_explain(&draft->writer, writer_place(&draft->writer)));
	return decide(draft);
}

void draft_release(struct draft *draft)
{
	writer_release(&draft->writer);
	content_drop(&draft->parent_content);
	version_release(&draft->parent);
	json_decref(draft->job);
	*draft = (struct draft){ 0 };
}

struct error *publish_tags(struct dataset *dataset, const struct publish_options *options,
			   const struct publish_result *result)
{
	const char *version = result->version.name;
	for (size_t i = 0; version && !options->dry_run && i < options->tags.count; i++)
		TRY(error_wrap(tag_set(dataset, options->tags.items[i], version, true),
			       "version %s is there, but did not get the tag %s", version,
			       options->tags.items[i]));
	return NULL;
}

struct error *publish(struct dataset *dataset, struct content *content,
		      const struct publish_options *options, struct publish_result *out)
{
	SCOPED(draft_release)
	struct draft draft = { dataset, content, options, out,
			       .deadline = publish_deadline(options->wait) };
	TRY(publish_check(dataset, options));
	TRY(draft_start(&draft));
	if (!draft.ended) {
		TRY(draft_enter(&draft));
		TRY(draft_publish(&draft));
	}
	/* While the claim stands, no prune can come between the version and its tags. */
	return publish_tags(dataset, options, out);
}
