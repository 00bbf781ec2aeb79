#include "core/write/storing.h"

#include "core/layout/plan.h"
#include "core/read/verify.h"

void built_payload_release(struct built_payload *built)
{
	placings_release(&built->kept);
	pages_release(&built->manifest.pages);
	free(built->payload);
}

static struct error *compare_stream(void *arg, bool *unchanged)
{
	const struct storing *storing = arg;
	TRY(storing->compare(storing->arg));
	*unchanged = storing->result->unchanged;
	return NULL;
}

static struct error *look_back(void *arg, const struct content *content,
			       const struct subset *unmatched)
{
	struct storing *storing = arg;
	return footing_look_back(storing->footing, storing->writer, content, unmatched);
}

static struct plan_request begin_payload(struct storing *storing, struct built_payload *out)
{
	const struct publish_options *options = storing->footing->options;
	struct footing *footing = storing->footing;
	bool merges = options->merge != MERGE_NONE;
	footing_line_up(footing, merges || storing->repeated ? &storing->lineup->kept : NULL);
	out->payload = writer_start_payload(storing->writer);
	out->layout_writer =
		stint_begin(storing->stint, out->payload, &footing->bases, &footing->shunned);
	return (struct plan_request){ footing->layout,
				      footing->dataset,
				      &footing->bases,
				      .rewrites = options->rewrite,
				      .is_job = storing->job != NULL,
				      .can_move = storing->job && storing->job->can_move,
				      .is_merged = merges,
				      .is_unchanged = compare_stream,
				      .look_back =
					      footing_can_look_back(footing) ? look_back : NULL,
				      storing };
}

static struct error *announce_files(struct storing *storing, struct layout_writer *writer)
{
	const struct layout *layout = storing->footing->layout;
	const struct filelist *files;
	if (!layout->expect)
		return NULL;
	TRY(lineup_files(storing->lineup, &files));
	return layout->expect(writer, files);
}

/* A stream can be lined up and compared only once it has been read, and so stored. */
static struct error *put_new_files(struct storing *storing, struct plan_request request,
				   struct built_payload *out)
{
	struct content *content = storing->lineup->content;
	struct publish_result *result = storing->result;
	SCOPED(plan_release) struct plan plan = { 0 };
	bool is_stream = !content->listed;
	if (!is_stream)
		TRY(announce_files(storing, out->layout_writer));
	content_announce(content, storing->job ? "committing" : "saving");
	TRY(plan_new_files(request, content, &plan));
	out->is_moved = plan.means == MEANS_MOVE;
	result->placings = placings_for(content);
	TRY(request.layout->put(out->layout_writer, &plan, &result->placings));
	if (!is_stream)
		return NULL;
	TRY(lineup_make(storing->lineup, storing->job, result));
	TRY(lineup_check_shrink(storing->lineup, result->whole.bytes));
	if (lineup_can_compare(storing->lineup))
		TRY(storing->compare(storing->arg));
	return result->unchanged ? NULL : announce_files(storing, out->layout_writer);
}

/*
 * Listing the objects costs more the larger the table is, so a merge does it only while damage is
 * on record. A restore always does: its objects may not have been needed for a long time.
 */
static struct error *put_kept_files(struct storing *storing, struct plan_request request,
				    struct built_payload *out)
{
	struct footing *footing = storing->footing;
	SCOPED(plan_release) struct plan plan = { 0 };
	if (footing->base.is_shared &&
	    (storing->repeated || (footing->version->listed && footing->shunned.count)))
		TRY(verify_kept(footing->dataset, footing->version, footing->base.kept,
				&footing->shunned));
	TRY(plan_kept_files(request, &footing->base, &plan));
	out->kept = placings_for(plan.content);
	return request.layout->put(out->layout_writer, &plan, &out->kept);
}

static struct error *explain_kept(const struct version *base, struct error *err)
{
	if (!error_is(err, ERR_DAMAGED))
		return err;
	return error_hint(error_wrap(err, "cannot keep the files of version %s", base->name),
			  "'dsver verify --all --repair' mends it; or save the whole from a good "
			  "copy, or restore a version that is sound");
}

struct error *storing_write(struct storing *storing, struct built_payload *out)
{
	struct plan_request request = begin_payload(storing, out);
	const struct version *base = storing->footing->version;
	struct record *manifest = &out->manifest;
	if (!storing->repeated)
		TRY(put_new_files(storing, request, out));
	if (storing->result->unchanged)
		return NULL;
	if (!storing->repeated)
		TRY(tabling_check_stream(storing->tabling, storing->lineup,
					 storing->result->placings.items));
	if (base && storing->footing->base.kept)
		TRY(explain_kept(base, put_kept_files(storing, request, out)));
	if (storing->repeated)
		*manifest = (struct record){ .files = storing->repeated->files,
					     .placings = out->kept.items };
	else
		TRY(lineup_place(storing->lineup, storing->result->placings.items, out->kept.items,
				 manifest));
	if (base)
		storing->result->stored_again = layout_stored_again(request.layout, request.dataset,
								    &manifest->files, &base->files);
	return request.layout->finish(out->layout_writer, manifest);
}
