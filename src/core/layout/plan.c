#include "core/layout/plan.h"

#include "base/interrupt.h"
#include "base/report.h"

/* A choice, small enough for a million files. */
struct step {
	uint8_t fate, base;
	bool was_read;
	uint32_t twin;
};

static const struct store_traits *traits_of(const struct plan *plan)
{
	return store_traits(plan->request.dataset->store);
}

/*
 * A shared base's file is named again, and so has to be just as private as the new file. The file
 * of any other base is linked or copied, which gains nothing if the new file can be copied as well.
 * For content from another host, even sending the base's bytes is a gain.
 */
static bool can_serve(const struct plan *plan, const struct base *base, const struct file *old,
		      const struct file *file)
{
	if (!file_same_size(old, file) || !old->hashed)
		return false;
	if (base->is_shared)
		return old->withheld == file->withheld;
	return plan->request.layout->keeps_files_whole && plan->means == MEANS_SEND &&
	       (content_is_far(plan->content) ||
		(base->content->place.store && traits_of(plan)->copies));
}

/*
 * For a file that has no hash yet, the twin may turn out to have other bytes. `cursor` is for the
 * first of all bases, in which most twins are.
 */
static struct choice find_twin(const struct plan *plan, size_t first_base, const struct file *file,
			       size_t *cursor)
{
	const struct bases *bases = plan->request.bases;
	for (size_t i = first_base; i < bases->count; i++) {
		const struct base *base = &bases->items[i];
		const struct file *old = filelist_find_next(base->content->files, file->path,
							    i ? &(size_t){ 0 } : cursor);
		if (can_serve(plan, base, old, file) &&
		    (!file->hashed || file_same_bytes(old, file)))
			return (struct choice){ FATE_REUSED, base, old };
	}
	return (struct choice){ FATE_WRITTEN };
}

static enum means choose_means(const struct plan *plan)
{
	const struct plan_request *request = &plan->request;
	const struct content *content = plan->content;
	if (!plan->keeps && request->can_move && request->layout->moved_key)
		return MEANS_MOVE;
	/* On disk a copy is a hard link. That is harmless for staged files, which soon go. */
	bool must_not_link =
		content->stays_apart || (request->rewrites && content->custody != CUSTODY_STAGED);
	if (!content->stored || !content->place.store || !traits_of(plan)->copies ||
	    (traits_of(plan)->local && must_not_link))
		return MEANS_SEND;
	/* A commit, and a merge into a plain table, must not cost a reading of all the files. */
	return request->is_job || (plan->keeps && !request->layout->has_objects)
		       ? MEANS_COPY
		       : MEANS_READ_AND_COPY;
}

/*
 * A layout that cuts files up finds their bytes itself as it reads. But in a distant store that
 * takes a request for each pack, and a further base would first have to be surveyed.
 */
static bool is_worth_hashing(const struct plan *plan, size_t first_base)
{
	const struct content *content = plan->content;
	if (content_is_far(content))
		return true;
	/* An engine's file would have to be downloaded to be compared, which a commit avoids. */
	if (plan->request.layout->keeps_files_whole)
		return content->rereadable && !(plan->request.is_job && content->slow_to_open);
	return content->rereadable && !content->slow_to_open &&
	       (first_base || (content->files->count > 1 && !traits_of(plan)->local));
}

static struct step *step_of(const struct plan *plan, const struct file *file)
{
	return &plan->steps[file - plan->content->files->items];
}

static struct error *hash_candidates(const struct plan *plan, size_t first_base)
{
	SUBSET(candidates, plan->content->files);
	size_t cursor = 0;
	EACH_FILE (file, plan->content->files) {
		bool is_candidate =
			!file->hashed && find_twin(plan, first_base, file, &cursor).twin;
		subset_set(&candidates, file, is_candidate);
		step_of(plan, file)->was_read |= is_candidate;
	}
	return content_hash_some(plan->content, &candidates);
}

/* The bases before `first_base` have been tried already. */
static struct error *match_files(struct plan *plan, size_t first_base)
{
	if (is_worth_hashing(plan, first_base))
		TRY(hash_candidates(plan, first_base));
	size_t cursor = 0;
	EACH_FILE (file, plan->content->files) {
		struct step *step = step_of(plan, file);
		struct choice choice = file->hashed && step->fate == FATE_WRITTEN
					       ? find_twin(plan, 0, file, &cursor)
					       : (struct choice){ 0 };
		if (!choice.twin)
			continue;
		step->fate = FATE_REUSED;
		step->base = (uint8_t)(choice.base - plan->request.bases->items);
		step->twin = (uint32_t)(choice.twin - choice.base->content->files->items);
		plan->reused++;
	}
	return NULL;
}

/* Looking back takes a few requests, so the files must be large, or much of the version. */
#define ALWAYS_WORTH_A_LOOK (256 * KIB)
#define NEVER_WORTH_A_LOOK (16 * KIB)

static struct error *look_back(struct plan *plan)
{
	const struct plan_request *request = &plan->request;
	const struct filelist *files = plan->content->files;
	size_t tried = request->bases->count;
	uint64_t bytes = 0;
	SUBSET(unmatched, files);
	EACH_FILE (file, files) {
		subset_set(&unmatched, file,
			   file->size && step_of(plan, file)->fate == FATE_WRITTEN);
		bytes += subset_has(&unmatched, file) ? file->size : 0;
	}
	if (bytes < NEVER_WORTH_A_LOOK ||
	    bytes < LESSER(filelist_totals(files).bytes / 16, ALWAYS_WORTH_A_LOOK))
		return NULL;
	TRY(request->look_back(request->arg, plan->content, &unmatched));
	return request->bases->count > tried ? match_files(plan, tried) : NULL;
}

struct error *plan_new_files(struct plan_request request, struct content *content, struct plan *out)
{
	*out = (struct plan){ request, content };
	out->means = choose_means(out);
	if (!content->listed)
		return request.look_back ? request.look_back(request.arg, content, NULL) : NULL;
	out->steps = memory_zeroed(content->files->count, sizeof(struct step));
	if (out->means == MEANS_MOVE)
		return NULL;
	TRY(match_files(out, 0));
	return request.look_back ? look_back(out) : NULL;
}

static struct error *write_if_shunned(const struct stored *stored, void *arg)
{
	const struct plan *plan = arg;
	struct step *step = step_of(plan, stored->file);
	if (step->fate == FATE_KEPT && damage_covers(plan->content->shunned, stored->key))
		step->fate = FATE_WRITTEN;
	return NULL;
}

struct error *plan_kept_files(struct plan_request request, const struct base *base,
			      struct plan *out)
{
	const struct filelist *files = base->content->files;
	*out = (struct plan){ request, base->content, base,
			      .steps = memory_zeroed(files->count, sizeof(struct step)) };
	out->means = choose_means(out);
	EACH_FILE (file, files)
		out->steps[file - files->items].fate = !subset_has(base->kept, file) ? FATE_DROPPED
						       : base->is_shared	     ? FATE_KEPT
										     : FATE_WRITTEN;
	if (base->is_shared && damage_covers_any_object(base->content->shunned))
		TRY(request.layout->each_stored(request.dataset, NULL, files, write_if_shunned,
						out));
	uint64_t written = 0;
	EACH_FILE (file, files)
		written += plan_choice(out, file).fate == FATE_WRITTEN ? file->size : 0;
	if (written)
		report_transfer("keeping", written);
	return NULL;
}

void plan_release(struct plan *plan)
{
	free(TAKE(plan->steps));
}

struct choice plan_choice(const struct plan *plan, const struct file *file)
{
	struct step step = plan->steps ? *step_of(plan, file) : (struct step){ 0 };
	if (step.fate != FATE_REUSED)
		return (struct choice){ step.fate, .was_read = step.was_read };
	const struct base *base = &plan->request.bases->items[step.base];
	return (struct choice){ FATE_REUSED, base, &base->content->files->items[step.twin],
				step.was_read };
}

struct error *plan_late(const struct plan *plan, const struct file *file, struct choice *out)
{
	bool is_unchanged = false;
	if (!plan->content->tree && plan->request.is_unchanged)
		TRY(plan->request.is_unchanged(plan->request.arg, &is_unchanged));
	*out = is_unchanged ? (struct choice){ FATE_DROPPED }
			    : find_twin(plan, 0, file, &(size_t){ 0 });
	return NULL;
}

struct reusing {
	const struct plan *plan;
	plan_reuse_fn *reuse;
	void *arg;
	const struct subset *left;
};

static struct error *reuse_file(size_t index, void *arg)
{
	const struct reusing *reusing = arg;
	const struct file *file = &reusing->plan->content->files->items[index];
	struct choice choice = plan_choice(reusing->plan, file);
	bool done = false;
	if (choice.fate != FATE_REUSED)
		return NULL;
	TRY(interrupt_check());
	TRY(reusing->reuse(reusing->arg, file, choice, &done));
	subset_set(reusing->left, file, !done);
	return NULL;
}

struct error *plan_carry_out(const struct plan *plan, plan_reuse_fn *reuse, void *arg,
			     struct placings *placings, struct subset *left)
{
	const struct filelist *files = plan->content->files;
	if (!plan->steps)
		return NULL;
	*left = subset_none(files);
	EACH_FILE (file, files) {
		enum fate fate = plan_choice(plan, file).fate;
		subset_set(left, file, fate == FATE_WRITTEN);
		if (fate == FATE_KEPT)
			placings->items[file - files->items] =
				(struct placing){ file->stamp, file->at };
	}
	return pool_for(plan->reused ? files->count : 0, traits_of(plan)->width, reuse_file,
			&(struct reusing){ plan, reuse, arg, left });
}
