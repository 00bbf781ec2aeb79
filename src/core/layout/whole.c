#include "core/layout/whole.h"

#include "base/report.h"
#include "core/dataset/series.h"
#include "core/layout/large.h"
#include "core/layout/rerun.h"

/* A larger file goes in parts, and the store sends only so much of it at once. */
#define MOST_OF_A_FILE_UNDER_WAY (80 * MIB)
#define BEGUN_AT_ONCE 4

struct putting {
	struct whole_writer *whole;
	const struct plan *plan;
	struct placings *placings;
	/* The content that the pass gives with a file, which may have read ahead. */
	struct content *content;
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

static bool copies_are_links(const struct putting *putting)
{
	return store_traits(putting->whole->place.store)->local;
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
	if (*done && !(is_copy && copies_are_links(putting)))
		layout_note_stored(&putting->whole->writer, file->size);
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
	const struct putting *putting = &streaming->putting;
	if (!streaming->is_needless && putting->whole->logbook)
		TRY(rerun_take_file(putting->whole->logbook, putting->plan->content, file,
				    putting->placings, &streaming->is_needless));
	*is_needless = streaming->is_needless;
	return NULL;
}

/* `sent` starts with the key that the file is to have. */
static struct error *send_file(struct putting *putting, const struct transfer *transfer,
			       const struct file *file, struct large_result *sent)
{
	struct logbook *logbook = putting->whole->logbook;
	struct content *content = putting->content;
	return logbook && large_can_resume(logbook, content, file)
		       ? large_send(logbook, *transfer, content, file, sent)
		       : transfer_send(transfer, sent->name, content, file, &sent->stamp);
}

/* Follows a file that has been sent, or copied on the server. */
static struct error *note_stored(struct putting *putting, const struct file *file,
				 const struct large_result *sent)
{
	struct logbook *logbook = putting->whole->logbook;
	layout_note_stored(&putting->whole->writer, file->size - sent->reused);
	if (!logbook)
		return NULL;
	TRY(rerun_note_file(logbook, putting->content, file, sent->name, sent->stamp.text,
			    file->size - sent->in_parts));
	/* Its parts have been noted, but they went with the upload when that was completed. */
	return sent->in_parts && logbook_is_much(logbook, file->size) ? logbook_write_note(logbook)
								      : NULL;
}

/* A streamed file that a base turns out to have is dropped unfinished, or replaced by a link. */
static struct error *send_streamed(struct putting *putting, const struct file *file,
				   struct large_result *sent)
{
	struct streaming streaming = { *putting };
	struct transfer transfer = transfer_for(&streaming.putting);
	struct stamp linked = { 0 };
	bool is_linked = false;
	transfer.is_needless = decide_late;
	struct error *err = send_file(putting, &transfer, file, sent);
	if (streaming.is_needless)
		return err;
	if (!err && streaming.choice.twin && !streaming.choice.base->is_shared &&
	    store_traits(transfer.store)->local)
		err = copy_twin(putting, file, streaming.choice, sent->name, &linked, &is_linked);
	place(putting, file, sent->name, is_linked ? &linked : &sent->stamp);
	return err || is_linked ? err : note_stored(putting, file, sent);
}

/* What is on a network when a save is cut off is lost, so a file waits until it may set out. */
static struct error *send_in_turn(struct putting *putting, const struct file *file,
				  struct large_result *sent)
{
	struct logbook *logbook = putting->whole->logbook;
	struct transfer transfer = transfer_for(putting);
	bool waits = logbook && (!store_traits(transfer.store)->local ||
				 logbook_is_download(putting->content));
	uint64_t at_risk = LESSER(file->size, MOST_OF_A_FILE_UNDER_WAY);
	if (waits && !logbook_enter(logbook, at_risk))
		return error_stop();
	struct error *err = send_file(putting, &transfer, file, sent);
	if (!err)
		err = note_stored(putting, file, sent);
	if (waits)
		logbook_leave(logbook, at_risk, err);
	return err;
}

static struct error *copy_or_send(struct putting *putting, const struct file *file,
				  struct large_result *sent)
{
	const struct plan *plan = putting->plan;
	struct series *series = plan->request.dataset->series;
	struct transfer transfer = transfer_for(putting);
	transfer.saw_stale_stamp = series ? &series->saw_stale_stamp : NULL;
	if (plan->means != MEANS_SEND) {
		struct error *err = transfer_copy(&transfer, sent->name, putting->content, file,
						  plan->means == MEANS_READ_AND_COPY, &sent->stamp);
		report_progress(err ? 0 : file->size);
		if (!err && !copies_are_links(putting))
			return note_stored(putting, file, sent);
		/* The server may not be allowed to read the original, even though we are. */
		if (!error_catch(&err, ERR_UNSUPPORTED) && !error_catch(&err, ERR_DENIED))
			return err;
	}
	return send_in_turn(putting, file, sent);
}

static struct error *write_file(struct content *content, const struct file *file, void *arg)
{
	struct putting own = *(struct putting *)arg, *putting = &own;
	own.content = content;
	struct large_result sent = { 0 };
	struct error *err = putting->whole->new_key(putting->whole, file, &sent.name);
	if (!err && !content->listed) {
		err = send_streamed(putting, file, &sent);
	} else if (!err) {
		err = copy_or_send(putting, file, &sent);
		place(putting, file, sent.name, &sent.stamp);
	}
	free(sent.name);
	return err;
}

static struct error *write_left(struct putting *putting, const struct subset *left)
{
	return content_each(putting->plan->content, left,
			    store_traits(putting->whole->place.store)->width, write_file, putting);
}

static struct error *finish_begun(struct putting *putting, const struct subset *left)
{
	struct content *content = putting->plan->content;
	const struct logbook *logbook = putting->whole->logbook;
	if (!logbook->earlier.count || !content->rereadable)
		return NULL;
	SUBSET(begun, content->files);
	EACH_FILE (file, content->files) {
		if (!content_wants(left, file) || !large_was_begun(logbook, content, file))
			continue;
		subset_set(&begun, file, true);
		subset_set(left, file, false);
	}
	return content_each_apart(content, &begun, BEGUN_AT_ONCE, write_file, putting);
}

struct error *whole_put(struct whole_writer *whole, const struct plan *plan, struct placings *out)
{
	struct putting putting = { whole, plan, out };
	struct logbook *logbook = whole->logbook;
	SCOPED(subset_release) struct subset left = { 0 };
	plan->content->taken = whole->place;
	TRY(plan_carry_out(plan, reuse, &putting, out, &left));
	if (!logbook)
		return write_left(&putting, &left);
	TRY(logbook_read(logbook));
	TRY(rerun_take_files(logbook, plan->content, &left, out));
	logbook_expect(logbook, plan->content, &left);
	struct error *err = finish_begun(&putting, &left);
	return logbook_stop(logbook, err ? err : write_left(&putting, &left));
}
