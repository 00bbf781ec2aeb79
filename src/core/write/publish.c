#include "core/write/publish.h"

#include "base/interrupt.h"
#include "base/report.h"
#include "core/dataset/author.h"
#include "core/dataset/trial.h"
#include "core/layout/layout.h"
#include "core/read/open.h"
#include "core/read/resolve.h"
#include "core/read/verify.h"
#include "core/version/manifest.h"
#include "core/version/privacy.h"
#include "core/version/tag.h"
#include "core/write/footing.h"
#include "core/write/key_proof.h"
#include "core/write/lineup.h"
#include "core/write/sealing.h"
#include "core/write/stint.h"
#include "core/write/storing.h"
#include "core/write/tabling.h"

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

/* A version in the making. */
struct draft {
	struct dataset *dataset;
	const struct publish_options *options;
	struct publish_result *result;
	const struct publish_job *job; /* or NULL */
	struct version *original;      /* the version that is being restored, or NULL */
	bool repeats_original;	       /* the restore names all the original's objects again */
	bool parent_is_damaged;

	struct writer writer;
	struct stint stint;
	struct lineup lineup;
	struct footing footing;
	struct tabling tabling;
	struct built_payload built;
};

void publish_result_release(struct publish_result *result)
{
	version_release(&result->version);
	placings_release(&result->placings);
	partition_plan_release(&result->plan);
	strlist_release(&result->moved_tags);
	filelist_release(&result->changed);
	free(result->changes.items);
	free(result->cost.wasteful);
	*result = (struct publish_result){ 0 };
}

/* A save that builds on nothing must work even if the version before it cannot be read. */
static struct error *do_without_parent(struct draft *draft, struct error *err)
{
	const struct publish_options *options = draft->options;
	if (publish_is_derived(options) || draft->dataset->is_renamed)
		return err;
	struct error *misfit =
		error_is(err, ERR_DAMAGED) ? key_proof_require(draft->dataset) : NULL;
	if (misfit)
		return error_first(misfit, err);
	if (error_is(err, ERR_DAMAGED))
		report_warning("%s", err->message);
	bool compares = options->if_changed || options->max_shrink.given ||
			(options->basis && options->basis->loaded && !options->force);
	if (error_catch(&err, ERR_DAMAGED) || (!compares && error_catch(&err, ERR_DENIED)))
		version_release(&draft->lineup.parent);
	return err;
}

static struct error *open_original(struct draft *draft)
{
	if (draft->lineup.content)
		return NULL;
	TRY(content_of_version(draft->dataset, draft->original, &draft->lineup.content));
	draft->lineup.content->shunned = &draft->footing.shunned;
	/* Objects that are named again keep the permissions that they have. */
	return footing_can_share(&draft->footing, draft->original)
		       ? NULL
		       : privacy_of_version(draft->dataset, draft->original);
}

/* A parent that is damaged or in cold storage is not the same, whatever its manifest says. */
static struct error *compare(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	struct lineup *lineup = &draft->lineup;
	/* Whoever asks for another layout, or for new bytes, is asking for a change. */
	bool converts = options->rewrite ||
			(options->layout && draft->footing.layout->id != lineup->parent.layout);
	bool same = !draft->result->unchanged && options->if_changed && lineup->old && !converts;
	if (same)
		TRY(lineup_matches_parent(lineup, false, &same));
	/* A version that a prune has claimed can get no tag. */
	if (!same || (options->tags.count && !options->version &&
		      claims_have(&draft->writer.claims, lineup->parent.name, CLAIM_REMOVE)))
		return NULL;
	if (content_can_hash(lineup->content))
		TRY(content_hash_all(lineup->content));
	enum soundness soundness;
	struct trust trust = { lineup->content->files, &draft->footing.shunned, options->rechecks };
	TRY(verify_compared(draft->dataset, &lineup->parent, trust, &soundness));
	if (soundness == VERSION_IS_SOUND)
		return lineup_matches_parent(lineup, true, &draft->result->unchanged);
	if (soundness == VERSION_IS_COLD)
		return NULL;
	if (!draft->parent_is_damaged)
		report_warning("version %s of %s is damaged, so a new one is made",
			       lineup->parent.name, draft->dataset->url);
	draft->parent_is_damaged = draft->footing.base.is_suspect = true;
	return NULL;
}

/* With the parent known, lines the version up and sees whether it would be any different. */
static struct error *review(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	struct lineup *lineup = &draft->lineup;
	if (lineup_has_parent(lineup) && (!publish_is_derived(options) || options->dry_run))
		resolve_warn(&draft->writer.history, lineup->parent.name);
	TRY(footing_choose(&draft->footing, &draft->writer, &lineup->parent, draft->original));
	lineup->old =
		draft->footing.version == &lineup->parent ? draft->footing.base.content : NULL;
	if (options->if_changed)
		TRY(open_original(draft));
	if (options->dry_run && !lineup->content->listed)
		TRY(content_hash_all(lineup->content));
	TRY(lineup_make(lineup, draft->job, draft->result));
	TRY(lineup_check_stale(lineup, &draft->result->is_stale));
	TRY(lineup_check_shrink(lineup, draft->result->whole.bytes));
	if (options->dry_run && options->lists_changes)
		TRY(lineup_list_changes(lineup, draft->result));
	return lineup_can_compare(lineup) ? compare(draft) : NULL;
}

/* The records of damage come with each listing of the claims. */
static void note_damage(struct draft *draft)
{
	const struct strlist *ids = &draft->writer.claims.damaged;
	for (size_t i = 0; i < ids->count; i++)
		strlist_add(&draft->footing.shunned, ids->items[i]);
	strlist_sort(&draft->footing.shunned);
}

/* A dry run, and a save that finds nothing changed, write nothing at all: not even a claim. */
static bool looks_before_claiming(const struct publish_options *options)
{
	return options->dry_run || (options->if_changed && !publish_is_derived(options));
}

static struct error *preview(struct draft *draft)
{
	note_damage(draft);
	if (!looks_before_claiming(draft->options))
		return publish_is_derived(draft->options)
			       ? NULL
			       : lineup_make(&draft->lineup, draft->job, draft->result);
	TRY(do_without_parent(draft, resolve_newest(&draft->writer.history, RECORD_WHOLE,
						    &draft->lineup.parent)));
	return review(draft);
}

/*
 * Two edits of one version must not both pass for the first, so an edit waits its turn as a derived
 * commit does. Where the store cannot fence a dead writer, an edit only checks the latest version.
 */
static struct error *choose_kind(struct draft *draft, enum claim_kind *out)
{
	const struct publish_options *options = draft->options;
	bool is_guarded = options->basis && !options->version;
	*out = publish_is_derived(options) ? CLAIM_DERIVE : CLAIM_WRITE;
	draft->writer.heeds_derived = is_guarded && !options->force;
	if (publish_is_derived(options) || !is_guarded || !options->basis->loaded)
		return NULL;
	struct error *err = trial_require_create(draft->dataset, "waiting");
	*out = err ? CLAIM_WRITE : CLAIM_DERIVE;
	return error_ignore(err, ERR_UNSUPPORTED);
}

static struct error *claim(struct draft *draft, bool *won)
{
	struct writer *writer = &draft->writer;
	bool derived = publish_is_derived(draft->options);
	enum claim_kind kind;
	TRY(choose_kind(draft, &kind));
	if (draft->options->version)
		TRY(resume_free_name(writer, draft->options->version));
	TRY(writer_enter(writer, kind, draft->options->version));
	TRY(sealing_confirm(draft->dataset, &writer->claims));
	note_damage(draft);
	if (derived)
		TRY(trial_require_create(draft->dataset, "a commit that follows the latest"));
	*won = !draft->job;
	if (*won)
		return NULL;
	/* If a power cut lost the claim, the job's binding would seem to have been given up. */
	TRY(store_flush_one(draft->dataset->store, writer->claim));
	return draft->job->bind(draft->job->arg, writer->name, writer->token, won);
}

static void drop_base(struct draft *draft)
{
	footing_set_base(&draft->footing, NULL);
	draft->lineup.old = NULL;
}

/* A restore in the original's own layout names all of its objects again. */
static struct error *take_original(struct draft *draft)
{
	struct version *original = draft->original;
	if (!footing_can_share(&draft->footing, original))
		return open_original(draft);
	drop_base(draft);
	TRY(writer_take_base(&draft->writer, 0, original));
	if (original->state != VERSION_VISIBLE)
		return error_new(ERR_NOT_FOUND, "version %s of %s was removed meanwhile",
				 original->name, draft->dataset->url);
	TRY(version_list_files(draft->dataset, original));
	footing_set_base(&draft->footing, original);
	draft->repeats_original = true;
	return NULL;
}

/* The latest version that was seen before the claim may not be the latest any more. */
static struct error *take_parent_again(struct draft *draft, int64_t deadline)
{
	SCOPED(version_release) struct version latest = { 0 };
	struct error *err = writer_take_base(&draft->writer, deadline, &latest);
	if (!err && str_equal(latest.name, draft->lineup.parent.name) &&
	    json_equal(latest.manifest, draft->lineup.parent.manifest))
		return NULL;
	drop_base(draft);
	version_move(&latest, &draft->lineup.parent);
	TRY(do_without_parent(draft, err));
	return review(draft);
}

static struct error *take_base(struct draft *draft, int64_t deadline)
{
	bool reviewed = looks_before_claiming(draft->options);
	if (reviewed && draft->options->basis && !draft->options->version)
		return take_parent_again(draft, deadline);
	if (!reviewed || draft->footing.version)
		TRY(do_without_parent(
			draft, writer_take_base(&draft->writer, deadline, &draft->lineup.parent)));
	if (!lineup_has_parent(&draft->lineup))
		drop_base(draft);
	if (!reviewed)
		TRY(review(draft));
	return draft->original && !draft->result->unchanged ? take_original(draft) : NULL;
}

static struct error *compare_stream(void *draft)
{
	return compare(draft);
}

static struct error *write_payload(struct draft *draft)
{
	struct storing storing = { .writer = &draft->writer,
				   .stint = &draft->stint,
				   .lineup = &draft->lineup,
				   .footing = &draft->footing,
				   .tabling = &draft->tabling,
				   .result = draft->result,
				   .job = draft->job,
				   .repeated = draft->repeats_original ? draft->original : NULL,
				   .compare = compare_stream,
				   .arg = draft };
	return storing_write(&storing, &draft->built);
}

static struct error *decide(struct draft *draft)
{
	struct writer *writer = &draft->writer;
	const struct lineup *lineup = &draft->lineup;
	enum layout_id layout = draft->footing.layout->id;
	bool tree = draft->original ? draft->original->tree : lineup->content->tree;
	struct record manifest = draft->built.manifest;
	if (manifest.pages.count)
		manifest.files.count = 0;
	manifest_complete(&manifest, draft->dataset, writer->token, tree, layout);
	json_auto_t *header = manifest.header;
	bool follows = lineup_has_parent(lineup) && strcmp(lineup->parent.name, writer->name) < 0;
	record_set(header, "parent",
		   follows		  ? lineup->parent.name
		   : writer->saw_versions ? NULL
					  : draft->options->first_parent);
	SCOPED(str_drop) char *author = NULL;
	TRY(author_get(&author));
	record_set(header, "author", draft->options->author ? draft->options->author : author);
	record_set(header, "edited",
		   lineup_last_edit(lineup, writer->name, &draft->built.manifest.files));
	publish_describe(header, draft->options);
	draft->result->is_latest = follows || !lineup_has_parent(lineup);
	draft->result->is_first = !writer->saw_versions;
	layout_conclude(draft->built.layout_writer, header, &draft->result->cost);
	if (draft->job) {
		json_object_set_new(draft->job->account, "moves",
				    json_boolean(draft->built.is_moved));
		json_object_set(header, "job", draft->job->account);
	}
	TRY(interrupt_check());
	TRY(writer_decide(writer, &manifest));
	draft->result->version = (struct version){ .name = str_copy(writer->name),
						   .state = VERSION_VISIBLE,
						   .tree = tree,
						   .layout = layout,
						   .manifest = json_incref(header),
						   .pages = manifest.pages };
	draft->built.manifest.pages = (struct pages){ 0 };
	for (size_t i = 0; i < manifest.pages.count; i++)
		manifest.pages.items[i].listed = false;
	return error_hint(writer_finish_job(writer, header),
			  "nothing is lost: commit again to finish version %s", writer->name);
}

/* The steps of every commit, in their order. Each step may find that nothing has changed. */
static struct error *take_steps(struct draft *draft)
{
	struct writer *writer = &draft->writer;
	struct tabling *tabling = &draft->tabling;
	const struct lineup *lineup = &draft->lineup;
	const struct footing *footing = &draft->footing;
	const bool *unchanged = &draft->result->unchanged;
	int64_t deadline = settle_deadline(draft->options->wait);
	bool won = false;

	TRY(writer_scout(writer, draft->dataset));
	TRY(sealing_admit(draft->dataset, &writer->claims, writer->saw_versions, draft->options));
	for (size_t i = 0; i < draft->options->tags.count; i++)
		TRY(tag_check_movable(draft->dataset, draft->options->tags.items[i],
				      &writer->claims));
	TRY(preview(draft));
	if (*unchanged)
		return NULL;
	if (draft->options->dry_run)
		return tabling_preview(tabling, lineup, footing->layout, draft->options->version);
	TRY(claim(draft, &won));
	if (won)
		TRY(take_base(draft, deadline));
	if (!won || *unchanged)
		return NULL;
	TRY(layout_check(footing->layout, draft->dataset));
	TRY(tabling_preview(tabling, lineup, footing->layout, writer->name));
	TRY(stint_prepare(&draft->stint, writer, footing->layout, lineup->content,
			  draft->options->rewrite, deadline));
	TRY(writer_explain(writer, write_payload(draft)));
	if (*unchanged)
		return NULL;
	TRY(writer_explain(
		writer, tabling_prepare(tabling, lineup, footing->layout, &draft->built.manifest)));
	if (!draft->built.is_moved)
		TRY(writer_explain(writer, writer_place(writer)));
	return decide(draft);
}

static void draft_release(struct draft *draft)
{
	stint_end(&draft->stint, draft->result->unchanged || draft->tabling.has_refused);
	writer_release(&draft->writer);
	tabling_release(&draft->tabling);
	footing_release(&draft->footing);
	if (draft->original)
		content_drop(&draft->lineup.content);
	lineup_release(&draft->lineup);
	built_payload_release(&draft->built);
}

static struct error *make_version(struct draft *draft, struct content *content)
{
	struct publish_result *result = draft->result;
	draft->lineup = (struct lineup){ draft->dataset, draft->options, content };
	draft->footing = (struct footing){ draft->dataset, draft->options };
	draft->tabling.update = delta_update_for(draft->dataset, draft->options->delta_lake);
	if (draft->options->merge == MERGE_NONE)
		recall_start(&draft->footing.recall, draft->dataset, content);
	TRY(take_steps(draft));
	if (result->unchanged)
		version_move(&draft->lineup.parent, &result->version);
	result->is_latest |= result->unchanged;
	if (result->unchanged && json_array_size(draft->options->inputs) &&
	    !json_equal(draft->options->inputs,
			json_object_get(result->version.manifest, "inputs")))
		report_warning("nothing has changed, so these inputs are not recorded: version %s "
			       "keeps its own",
			       result->version.name);
	if (!result->version.name || draft->options->dry_run)
		return NULL;
	recall_remember(&draft->footing.recall, &result->version);
	/* While the claim stands, no prune can come between the version and its tags. */
	struct error *err = draft->job ? draft->job->conclude(draft->job->arg)
				       : publish_tags(draft->dataset, draft->options, result);
	return error_first(err, tabling_conclude(&draft->tabling, &draft->lineup, result,
						 &draft->built.manifest));
}

static struct error *carry_out(struct draft *draft, struct content *content)
{
	struct error *err = make_version(draft, content);
	bool has_started_log = !err && draft->tabling.update.has_started;
	draft_release(draft);
	return has_started_log ? tabling_await_others(draft->dataset, draft->options->wait) : err;
}

struct error *publish_job(struct dataset *dataset, struct content *content,
			  const struct publish_options *options, const struct publish_job *job,
			  struct publish_result *out)
{
	return carry_out(&(struct draft){ dataset, options, out, job }, content);
}

struct error *publish_again(struct dataset *dataset, struct version *original,
			    const struct publish_options *options, struct publish_result *out)
{
	TRY(publish_check(dataset, options));
	return carry_out(&(struct draft){ dataset, options, out, .original = original }, NULL);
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
