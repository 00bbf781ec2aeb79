#include "core/write/publish.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/report.h"
#include "core/dataset/author.h"
#include "core/dataset/discover.h"
#include "core/dataset/trial.h"
#include "core/layout/layouts.h"
#include "core/read/open.h"
#include "core/read/resolve.h"
#include "core/version/manifest.h"
#include "core/version/privacy.h"
#include "core/version/tag.h"
#include "core/write/draft.h"
#include "core/write/settle.h"

#define MAX_DESCRIPTION_BYTES (64 * KIB)

void publish_result_release(struct publish_result *result)
{
	version_release(&result->version);
	partition_plan_release(&result->plan);
	strlist_release(&result->moved_tags);
	filelist_release(&result->changed);
	free(result->changes.items);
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
	if (json_array_size(options->inputs))
		json_object_set(header, "inputs", options->inputs);
	if (options->origin)
		json_object_set(header, "origin", options->origin);
}

struct error *publish_check(const struct dataset *dataset, const struct publish_options *options)
{
	if (options->version && options->merge == MERGE_PART)
		return error_new(ERR_USAGE,
				 "--version cannot go with a folder that holds only a part of "
				 "its dataset, since the rest comes from the latest version");
	if (options->version && is_derived(options))
		return error_new(ERR_USAGE, "--version cannot go with --append, --if-latest or a "
					    "partition overwrite, which follow the latest version");
	if (options->message && !str_is_utf8(options->message))
		return error_new(ERR_USAGE, "the message is not UTF-8");
	SCOPED(str_drop) char *author = NULL;
	TRY(author_get(&author));
	json_auto_t *description = json_object();
	describe(description, options);
	if (json_dumpb(description, NULL, 0, JSON_COMPACT) > MAX_DESCRIPTION_BYTES)
		return error_new(ERR_USAGE,
				 "the message, metadata and inputs are over the limit of %zu KiB",
				 MAX_DESCRIPTION_BYTES / KIB);
	for (size_t i = 0; i < options->tags.count; i++)
		TRY(tag_check_name(dataset, options->tags.items[i]));
	enum layout_id layout;
	if (options->layout && !layout_parse(options->layout, &layout))
		return error_new(ERR_USAGE, "there is no layout '%s'", options->layout);
	TRY(discover_check_outside(dataset->store));
	return options->origin ? NULL : discover_check_no_partition(dataset->store);
}

struct error *publish_tags(struct dataset *dataset, const struct publish_options *options,
			   struct publish_result *result)
{
	const char *version = result->version.name;
	for (size_t i = 0; version && !options->dry_run && i < options->tags.count; i++) {
		const char *tag = options->tags.items[i];
		SCOPED(str_drop) char *before = NULL;
		TRY(error_wrap(tag_set(dataset,
				       (struct tag_change){ tag, version, true, options->message },
				       &before),
			       "version %s is there, but did not get the tag %s", version, tag));
		if (before && !str_equal(before, version)) {
			strlist_add(&result->moved_tags, tag);
			strlist_take(&result->moved_tags, TAKE(before));
		}
	}
	return NULL;
}

/* A save that builds on nothing must work even if the version before it cannot be read. */
static struct error *do_without_parent(struct draft *draft, struct error *err)
{
	const struct publish_options *options = draft->options;
	if (is_derived(options) || draft->dataset->is_renamed)
		return err;
	if (error_is(err, ERR_DAMAGED))
		report_warning("%s", err->message);
	bool compares = options->if_changed || options->max_shrink.given ||
			(options->basis && options->basis->loaded && !options->force);
	if (error_catch(&err, ERR_DAMAGED) || (!compares && error_catch(&err, ERR_DENIED)))
		version_release(&draft->parent);
	return err;
}

static struct error *open_original(struct draft *draft)
{
	if (draft->content)
		return NULL;
	TRY(content_of_version(draft->dataset, draft->original, &draft->content));
	draft->content->shunned = &draft->shunned;
	/* If its objects are named again, they keep the permissions that they have. */
	return draft_can_share(draft, draft->original)
		       ? NULL
		       : privacy_of_version(draft->dataset, draft->original);
}

/* With the parent known, plans the version and sees whether it would be any different. */
static struct error *review(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	if (draft_has_parent(draft) && (!is_derived(options) || options->dry_run))
		resolve_warn(&draft->writer.history, draft->parent.name);
	TRY(draft_open_parent(draft));
	if (options->if_changed)
		TRY(open_original(draft));
	if (options->dry_run && !draft->content->listed)
		TRY(content_hash_all(draft->content));
	TRY(draft_plan(draft));
	TRY(draft_check_stale(draft));
	TRY(draft_check_shrink(draft));
	if (options->dry_run && options->lists_changes)
		TRY(draft_list_changes(draft));
	return draft_compare(draft);
}

/* The records of damage come with each listing of the claims. */
static void note_damage(struct draft *draft)
{
	const struct strlist *ids = &draft->writer.claims.damaged;
	for (size_t i = 0; i < ids->count; i++)
		strlist_add(&draft->shunned, ids->items[i]);
	strlist_sort(&draft->shunned);
}

/* A dry run, and a save that finds nothing changed, write nothing at all: not even a claim. */
static bool looks_before_claiming(const struct publish_options *options)
{
	return options->dry_run || (options->if_changed && !is_derived(options));
}

static struct error *preview(struct draft *draft)
{
	note_damage(draft);
	if (!looks_before_claiming(draft->options))
		return is_derived(draft->options) ? NULL : draft_plan(draft);
	TRY(do_without_parent(
		draft, resolve_newest(&draft->writer.history, RECORD_WHOLE, &draft->parent)));
	return review(draft);
}

/*
 * Two edits of one version must not both pass for the first, so an edit waits its turn as a derived
 * commit does. Where the store cannot fence a dead writer, it only looks at what is there.
 */
static struct error *choose_kind(struct draft *draft, enum claim_kind *out)
{
	const struct publish_options *options = draft->options;
	bool is_guarded = options->basis && !options->version;
	*out = is_derived(options) ? CLAIM_DERIVE : CLAIM_WRITE;
	draft->writer.heeds_derived = is_guarded && !options->force;
	if (is_derived(options) || !is_guarded || !options->basis->loaded)
		return NULL;
	struct error *err = trial_require_create(draft->dataset, "waiting");
	*out = err ? CLAIM_WRITE : CLAIM_DERIVE;
	return error_ignore(err, ERR_UNSUPPORTED);
}

static struct error *claim(struct draft *draft, bool *won)
{
	struct writer *writer = &draft->writer;
	bool derived = is_derived(draft->options);
	enum claim_kind kind;
	TRY(choose_kind(draft, &kind));
	TRY(writer_enter(writer, kind, draft->options->version));
	note_damage(draft);
	if (derived)
		TRY(trial_require_create(draft->dataset, "a commit that follows the latest"));
	*won = !draft->job;
	if (*won)
		return NULL;
	/* Were the claim lost in a power cut, the binding would pass for one that was given up. */
	TRY(store_flush_one(draft->dataset->store, writer->claim));
	return draft->job->bind(draft->job->arg, writer->name, writer->token, won);
}

static void drop_base(struct draft *draft)
{
	content_drop(&draft->base_content);
	draft->base_content = NULL;
	draft->base = NULL;
}

/* A restore in the original's own layout names all of its objects again. */
static struct error *take_original(struct draft *draft)
{
	struct version *original = draft->original;
	if (!draft_can_share(draft, original))
		return open_original(draft);
	drop_base(draft);
	TRY(writer_take_base(&draft->writer, 0, original));
	if (original->state != VERSION_VISIBLE)
		return error_new(ERR_NOT_FOUND, "version %s of %s was removed meanwhile",
				 original->name, draft->dataset->url);
	TRY(version_list_files(draft->dataset, original));
	draft_set_base(draft, original);
	draft->repeats_base = true;
	return NULL;
}

/* The latest version that was seen before the claim may not be the latest any more. */
static struct error *take_parent_again(struct draft *draft, int64_t deadline)
{
	SCOPED(version_release) struct version latest = { 0 };
	struct error *err = writer_take_base(&draft->writer, deadline, &latest);
	if (!err && str_equal(latest.name, draft->parent.name) &&
	    json_equal(latest.manifest, draft->parent.manifest))
		return NULL;
	drop_base(draft);
	version_move(&latest, &draft->parent);
	TRY(do_without_parent(draft, err));
	return review(draft);
}

static struct error *take_base(struct draft *draft, int64_t deadline)
{
	bool reviewed = looks_before_claiming(draft->options);
	if (reviewed && draft->options->basis && !draft->options->version)
		return take_parent_again(draft, deadline);
	if (!reviewed || draft->base)
		TRY(do_without_parent(draft,
				      writer_take_base(&draft->writer, deadline, &draft->parent)));
	if (!draft_has_parent(draft))
		drop_base(draft);
	if (!reviewed)
		TRY(review(draft));
	return draft->original && !draft->result->unchanged ? take_original(draft) : NULL;
}

/* A collector takes a fenced writer for dead, so objects are safe only where fences hold. */
static struct error *check_layout(const struct draft *draft)
{
	if (!draft->layout->has_objects)
		return NULL;
	SCOPED(str_drop) char *what = str_format("the %s layout", layout_name(draft->layout->id));
	if (str_equal(draft->dataset->name, path_base(OBJECTS_DIR)))
		return error_new(ERR_USAGE, "%s cannot have %s: dsver uses that name itself",
				 draft->dataset->url, what);
	return trial_require_create(draft->dataset, what);
}

static struct error *decide(struct draft *draft, const struct filelist *files)
{
	struct writer *writer = &draft->writer;
	bool tree = draft->original ? draft->original->tree : draft->content->tree;
	struct record manifest = { .pages = draft->pages };
	if (!manifest.pages.count)
		manifest.files = *files;
	manifest_complete(&manifest, draft->dataset, writer->token, tree, draft->layout->id);
	json_auto_t *header = manifest.header;
	bool follows = draft_has_parent(draft) && strcmp(draft->parent.name, writer->name) < 0;
	record_set(header, "parent",
		   follows		  ? draft->parent.name
		   : writer->saw_versions ? NULL
					  : draft->options->first_parent);
	SCOPED(str_drop) char *author = NULL;
	TRY(author_get(&author));
	record_set(header, "author", draft->options->author ? draft->options->author : author);
	record_set(header, "edited", draft_last_edit(draft, files));
	describe(header, draft->options);
	draft->result->is_latest = follows || !draft_has_parent(draft);
	draft->result->is_first = !writer->saw_versions;
	if (draft->layout_writer->checked && draft->layout_writer->checked != INT64_MAX)
		record_set_number(header, "checked", (uint64_t)draft->layout_writer->checked);
	if (draft->job) {
		json_object_set_new(draft->job->account, "moves",
				    json_boolean(draft->layout_writer->to.moved_later));
		json_object_set(header, "job", draft->job->account);
	}
	TRY(interrupt_check());
	TRY(writer_decide(writer, &manifest));
	draft->result->version = (struct version){ .name = str_copy(writer->name),
						   .state = VERSION_VISIBLE,
						   .tree = tree,
						   .layout = draft->layout->id,
						   .manifest = json_incref(header),
						   .pages = draft->pages };
	draft->pages = (struct pages){ 0 };
	for (size_t i = 0; i < manifest.pages.count; i++)
		manifest.pages.items[i].listed = false;
	return error_hint(writer_finish_job(writer, header),
			  "nothing is lost: commit again to finish version %s", writer->name);
}

/* The steps of every commit, in their order. Each may find that nothing has changed. */
static struct error *take_steps(struct draft *draft)
{
	struct writer *writer = &draft->writer;
	const bool *unchanged = &draft->result->unchanged;
	int64_t deadline = settle_deadline(draft->options->wait);
	const struct filelist *files = NULL;
	bool won = false;

	TRY(writer_scout(writer, draft->dataset));
	TRY(preview(draft));
	if (*unchanged || draft->options->dry_run)
		return NULL;
	TRY(claim(draft, &won));
	if (won)
		TRY(take_base(draft, deadline));
	if (!won || *unchanged)
		return NULL;
	TRY(check_layout(draft));
	TRY(writer_explain(writer, draft_write_payload(draft, &files)));
	if (*unchanged)
		return NULL;
	if (!draft->layout_writer->to.moved_later)
		TRY(writer_explain(writer, writer_place(writer)));
	return decide(draft, files);
}

static void draft_release(struct draft *draft)
{
	if (draft->layout_writer)
		draft->layout->end(draft->layout_writer, writer_has_failed(&draft->writer));
	writer_release(&draft->writer);
	drop_base(draft);
	if (draft->original)
		content_drop(&draft->content);
	pages_release(&draft->pages);
	version_release(&draft->parent);
	version_release(&draft->neighbour);
	strlist_release(&draft->shunned);
	filelist_release(&draft->merged);
	free(draft->payload);
}

static struct error *carry_out(struct draft *draft)
{
	struct publish_result *result = draft->result;
	TRY(take_steps(draft));
	if (result->unchanged)
		version_move(&draft->parent, &result->version);
	result->is_latest |= result->unchanged;
	if (result->unchanged && json_array_size(draft->options->inputs) &&
	    !json_equal(draft->options->inputs,
			json_object_get(result->version.manifest, "inputs")))
		report_warning("nothing has changed, so these inputs are not recorded: version %s "
			       "keeps its own",
			       result->version.name);
	if (!result->version.name || draft->options->dry_run)
		return NULL;
	/* While the claim stands, no prune can come between the version and its tags. */
	return draft->job ? draft->job->conclude(draft->job->arg)
			  : publish_tags(draft->dataset, draft->options, result);
}

struct error *publish_job(struct dataset *dataset, struct content *content,
			  const struct publish_options *options, const struct publish_job *job,
			  struct publish_result *out)
{
	SCOPED(draft_release) struct draft draft = { dataset, content, options, out, job };
	return carry_out(&draft);
}

struct error *publish_again(struct dataset *dataset, struct version *original,
			    const struct publish_options *options, struct publish_result *out)
{
	SCOPED(draft_release)
	struct draft draft = { dataset, NULL, options, out, .original = original };
	TRY(publish_check(dataset, options));
	return carry_out(&draft);
}

struct error *publish(struct dataset *dataset, struct content *content,
		      const struct publish_options *options, struct publish_result *out)
{
	struct publish_options own = *options;
	if (own.basis && basis_is_partial(own.basis))
		own.merge = MERGE_PART;
	TRY(publish_check(dataset, &own));
	return publish_job(dataset, content, &own, NULL, out);
}
