#include "core/layout/whole.h"

#include "base/report.h"

struct putting {
	struct whole_writer *whole;
	const struct plan *plan;
	struct placings *placings;
};

static struct error *may_write(void *arg)
{
	const struct layout_target *to = &((struct putting *)arg)->whole->writer.to;
	return to->may_write(to->arg);
}

static struct transfer transfer_for(struct putting *putting)
{
	return (struct transfer){ putting->whole->place.store, .may_write = may_write, putting };
}

static void place(const struct putting *putting, const struct file *file, const char *key,
		  const struct stamp *stamp)
{
	struct whole_writer *whole = putting->whole;
	placings_set(putting->placings, file, stamp->text,
		     whole->note_key ? whole->note_key(whole, key) : (struct address){ 0 });
}

/* Where the store is local, a copy is a link and takes no space. */
static void count_stored(const struct putting *putting, const struct file *file, bool is_copy)
{
	if (!is_copy || !store_traits(putting->whole->place.store)->local)
		putting->whole->writer.stored += file->size;
}

static bool find_inode(const struct content *content, const struct file *file,
		       struct store_info *out)
{
	if (!content->place.store || !store_traits(content->place.store)->local)
		return false;
	SCOPED(str_drop) char *key = place_key(&content->place, file);
	SCOPED(error_drop) struct error *err = store_stat(content->place.store, key, out);
	return !err && out->hardlinked;
}

/* Release 2.0 linked a mirror's files to their originals. Reuse would keep that tie. */
static bool would_tie(const struct content *content, const struct file *file, struct choice choice)
{
	struct store_info theirs, ours;
	return content->stays_apart && find_inode(content, file, &theirs) &&
	       find_inode(choice.base->content, choice.twin, &ours) &&
	       theirs.file_id == ours.file_id;
}

static struct error *name_again(const struct putting *putting, const struct file *file,
				struct choice choice, bool *done)
{
	struct address at = { 0 };
	struct stamp stamp = { 0 };
	TRY(putting->whole->name_again(putting->whole, choice, &at, &stamp));
	*done = at.text;
	if (*done)
		placings_set(putting->placings, file, stamp.text, at);
	return NULL;
}

/* A twin only saves a transfer. Whatever is wrong with the twin, the file is written after all. */
static struct error *copy_twin(struct putting *putting, const struct file *file,
			       struct choice choice, const char *key, struct stamp *out, bool *done)
{
	struct transfer transfer = transfer_for(putting);
	struct content *base = choice.base->content;
	struct file twin = *choice.twin;
	twin.withheld = file->withheld;
	twin.executable = file->executable;
	struct error *err = transfer_copy(&transfer, key, base, &twin, true, out);
	bool is_copy = !err;
	if (is_copy)
		report_progress(file->size);
	if (content_is_far(putting->plan->content) &&
	    (error_catch(&err, ERR_UNSUPPORTED) || error_catch(&err, ERR_DENIED)))
		err = transfer_send(&transfer, key, base, &twin, out);
	*done = !err;
	if (*done)
		count_stored(putting, file, is_copy);
	if (!err || err->kind == ERR_INTERRUPTED || err->kind == ERR_TRANSIENT)
		return err;
	return error_ignore_any(err);
}

static struct error *reuse(void *arg, const struct file *file, struct choice choice, bool *done)
{
	struct putting *putting = arg;
	if (would_tie(putting->plan->content, file, choice))
		return NULL;
	if (choice.base->is_shared) {
		TRY(name_again(putting, file, choice, done));
		report_progress(*done ? file->size : 0);
		return NULL;
	}
	SCOPED(str_drop) char *key = NULL;
	struct stamp stamp = { 0 };
	TRY(putting->whole->new_key(putting->whole, file, &key));
	struct error *err = copy_twin(putting, file, choice, key, &stamp, done);
	if (*done || err)
		place(putting, file, key, &stamp);
	return err;
}

struct streaming {
	struct putting putting;
	struct choice choice;
	bool is_needless;
};

static struct error *decide_late(void *arg, const struct file *file, bool *is_needless)
{
	struct streaming *streaming = arg;
	const struct choice *choice = &streaming->choice;
	TRY(plan_late(streaming->putting.plan, file, &streaming->choice));
	streaming->is_needless = choice->fate == FATE_DROPPED;
	if (choice->twin && choice->base->is_shared)
		TRY(name_again(&streaming->putting, file, *choice, &streaming->is_needless));
	*is_needless = streaming->is_needless;
	return NULL;
}

/* A streamed file that a base turns out to have is dropped unfinished, or replaced by a link. */
static struct error *send_streamed(struct putting *putting, const struct file *file,
				   const char *key)
{
	struct streaming streaming = { *putting };
	struct transfer transfer = transfer_for(&streaming.putting);
	struct stamp stamp = { 0 }, linked = { 0 };
	bool is_linked = false;
	transfer.is_needless = decide_late;
	struct error *err = transfer_send(&transfer, key, putting->plan->content, file, &stamp);
	if (streaming.is_needless)
		return err;
	if (!err && streaming.choice.twin && !streaming.choice.base->is_shared &&
	    store_traits(transfer.store)->local)
		err = copy_twin(putting, file, streaming.choice, key, &linked, &is_linked);
	if (!err && !is_linked)
		count_stored(putting, file, false);
	place(putting, file, key, is_linked ? &linked : &stamp);
	return err;
}

static struct error *copy_or_send(struct putting *putting, const struct file *file, const char *key,
				  struct stamp *out)
{
	const struct plan *plan = putting->plan;
	struct transfer transfer = transfer_for(putting);
	if (plan->means != MEANS_SEND) {
		struct error *err = transfer_copy(&transfer, key, plan->content, file,
						  plan->means == MEANS_READ_AND_COPY, out);
		report_progress(err ? 0 : file->size);
		if (!err)
			count_stored(putting, file, true);
		/* The server may not be allowed to read the original, even though we are. */
		if (!error_catch(&err, ERR_UNSUPPORTED) && !error_catch(&err, ERR_DENIED))
			return err;
	}
	TRY(transfer_send(&transfer, key, plan->content, file, out));
	count_stored(putting, file, false);
	return NULL;
}

static struct error *write_file(struct content *content, const struct file *file, void *arg)
{
	struct putting *putting = arg;
	SCOPED(str_drop) char *key = NULL;
	struct stamp stamp = { 0 };
	TRY(putting->whole->new_key(putting->whole, file, &key));
	if (!content->listed)
		return send_streamed(putting, file, key);
	struct error *err = copy_or_send(putting, file, key, &stamp);
	place(putting, file, key, &stamp);
	return err;
}

struct error *whole_put(struct whole_writer *whole, const struct plan *plan, struct placings *out)
{
	struct putting putting = { whole, plan, out };
	SCOPED(subset_release) struct subset left = { 0 };
	plan->content->taken = whole->place;
	TRY(plan_carry_out(plan, reuse, &putting, out, &left));
	return content_each(plan->content, &left, store_traits(whole->place.store)->width,
			    write_file, &putting);
}
