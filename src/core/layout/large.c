#include "core/layout/large.h"

#include "base/path.h"
#include "base/report.h"
#include "core/dataset/fields.h"
#include "core/layout/echo.h"
#include "core/layout/rerun.h"

#define RESTARTS 4
/* More parts, and larger ones, than any store takes. */
#define MOST_PARTS 100000
#define LARGEST_PART (1024 * MIB)

/* The parts that one writer has noted for one object. Borrows from the lines. */
struct account {
	const json_t *line; /* of the upload, or of the finished file */
	struct store_part *items;
	size_t count, capacity;
	uint64_t bytes;
};

/* One try at sending the file. */
struct large {
	struct detour detour;
	struct logbook *logbook;
	struct content *content;
	const struct file *file;
	const char *name; /* our own for the object */
	json_t *lines;	  /* what the earlier runs say of the file's path */

	struct store_kept kept;
	struct account upload, finished;
	_Atomic uint64_t in_parts, reused;
};

static void large_release(struct large *large)
{
	hasher_drop(&large->detour.head.hasher);
	json_decref(large->lines);
	free(large->upload.items);
	free(large->finished.items);
}

static struct store *pool_of(const struct large *large)
{
	return large->logbook->deposit->store;
}

static bool can_skip(const struct content *content)
{
	return logbook_is_download(content) && content_can_resume(content);
}

bool large_can_resume(const struct logbook *logbook, const struct content *content,
		      const struct file *file)
{
	struct store *pool = logbook->deposit->store;
	return file->size > store_part_size(pool) &&
	       (store_resumes_uploads(pool) ||
		(store_traits(pool)->local && file->hashed && can_skip(content)));
}

bool large_was_begun(const struct logbook *logbook, const struct content *content,
		     const struct file *file)
{
	if (!can_skip(content) || !large_can_resume(logbook, content, file))
		return false;
	json_auto_t *lines = notes_about(&logbook->earlier, file->path);
	const json_t *line;
	for (size_t i = 0; (line = json_array_get(lines, i)); i++)
		if (record_is(line, "upload") && logbook_is_of(line, content, file))
			return true;
	return false;
}

/* Writing notes */

/* The note goes at once: an upload that no note has would stay until the grace period is over. */
static struct error *note_upload(struct large *large, const char *name, const char *id)
{
	json_auto_t *line = logbook_line("upload", large->content, large->file);
	record_set(line, "at", name);
	record_set(line, "id", id);
	if (id)
		logbook_hold_upload(large->logbook, name, id);
	logbook_add(large->logbook, large->file, line, 0);
	return logbook_write_note(large->logbook);
}

static struct error *note_begun(void *arg, const char *id)
{
	struct large *large = arg;
	return note_upload(large, large->name, id);
}

static struct error *note_part(void *arg, unsigned number, const struct store_part *part,
			       bool is_old)
{
	struct large *large = arg;
	json_auto_t *line =
		memory_check(json_pack("{ss ss}", "path", large->file->path, "type", "part"));
	record_set(line, "at", large->kept.went_on ? large->kept.key : large->name);
	record_set_number(line, "number", number);
	record_set_number(line, "size", part->size);
	record_set_hash(line, part->hash);
	record_set(line, "receipt", part->receipt);
	record_set(line, "state", part->state);
	large->in_parts += part->size;
	large->reused += is_old ? part->size : 0;
	logbook_add(large->logbook, large->file, line, part->size);
	return logbook_write_if_due(large->logbook);
}

static uint64_t most_at_risk(void *arg)
{
	return logbook_most_at_risk(((struct large *)arg)->logbook);
}

/* Going on from an earlier run */

static bool has_same(const json_t *a, const json_t *b, const char *field)
{
	return str_equal(record_text(a, field), record_text(b, field));
}

/* With `present`, leaves out the parts whose receipts are not among those. */
static struct account collect_parts(const json_t *lines, const json_t *about,
				    const struct strlist *present)
{
	struct account account = { about };
	const json_t *line;
	for (size_t i = 0; (line = json_array_get(lines, i)); i++) {
		uint64_t number = record_number(line, "number");
		struct store_part part = { record_number(line, "size"),
					   .receipt = record_text(line, "receipt"),
					   record_text(line, "state") };
		if (!record_is(line, "part") || !has_same(line, about, "at") ||
		    !has_same(line, about, "token") || !number || number > MOST_PARTS ||
		    !part.size || part.size > LARGEST_PART || !part.receipt ||
		    !record_hash(line, &part.hash) ||
		    (present && strlist_find(present, part.receipt) < 0))
			continue;
		while (account.count < number)
			ARRAY_PUSH(&account, (struct store_part){ 0 });
		account.bytes += part.size - account.items[number - 1].size;
		account.items[number - 1] = part;
	}
	return account;
}

static void keep_fuller(struct account *best, struct account other)
{
	bool is_fuller = other.bytes > best->bytes;
	free(is_fuller ? best->items : other.items);
	if (is_fuller)
		*best = other;
}

static bool is_open_upload(const struct large *large, const json_t *line)
{
	const char *id = record_text(line, "id");
	return logbook_fits(line, "upload", large->file) && id && *id &&
	       notes_token_among(large->logbook->writer->to.resumed, record_text(line, "at"));
}

/*
 * Several runs may have sent parts to one upload. Only one run's account is used, because the state
 * that comes with a part holds only for the parts that the same run had before it.
 */
static struct error *weigh_upload(struct large *large, const json_t *line)
{
	SCOPED(strlist_release) struct strlist present = { 0 };
	TRY(error_ignore(store_list_parts(pool_of(large), record_text(line, "at"),
					  record_text(line, "id"), &present),
			 ERR_DENIED, ERR_UNSUPPORTED, ERR_FAILED));
	keep_fuller(&large->upload, collect_parts(large->lines, line, &present));
	return NULL;
}

/* The last part is always read, since an upload cannot end without one. */
static void skip_known_parts(struct large *large)
{
	struct head *head = &large->detour.head;
	const struct account *upload = &large->upload;
	if (!can_skip(large->content) || !logbook_is_of(upload->line, large->content, large->file))
		return;
	for (const struct store_part *part = upload->items;
	     part < upload->items + upload->count && head->size + part->size < large->file->size;
	     part++) {
		struct hasher *hasher = hasher_restore(part->state);
		if (!hasher)
			break;
		hasher_free(head->hasher);
		*head = (struct head){ head->size + part->size, hasher };
		large->kept.skipped++;
	}
	report_progress(head->size);
}

static struct error *take_upload(struct large *large)
{
	struct logbook *logbook = large->logbook;
	const struct layout_target *to = &logbook->writer->to;
	const json_t *line;
	for (size_t i = 0; (line = json_array_get(large->lines, i)); i++)
		if (is_open_upload(large, line))
			TRY(weigh_upload(large, line));
	if (!(line = large->upload.line))
		return NULL;
	const char *name = record_text(line, "at"), *id = record_text(line, "id");
	SCOPED(str_drop) char *handover = NULL;
	/* If we fail from here on, the next run can take the upload only from a suspended save. */
	layout_allow_resuming(logbook->writer);
	TRY(notes_take_upload(to->dataset, to->resumed, to->token, name, &handover));
	if (!handover)
		return NULL;
	logbook_add_object(logbook, handover);
	large->kept.key = name;
	large->kept.id = id;
	large->kept.parts = large->upload.items;
	large->kept.count = large->upload.count;
	skip_known_parts(large);
	return note_upload(large, name, id);
}

static void find_finished(struct large *large)
{
	const json_t *line;
	for (size_t i = 0; (line = json_array_get(large->lines, i)); i++)
		if (rerun_has_file(large->logbook, line, large->file))
			keep_fuller(&large->finished, collect_parts(large->lines, line, NULL));
	/* Only the parts before the first gap can be compared. */
	for (size_t i = 0; i < large->finished.count; i++)
		if (!large->finished.items[i].receipt)
			large->finished.count = i;
}

/*
 * On local disk an earlier run has left the start of the file. That is copied and not added to,
 * since its writer may only be asleep. The file's checksum will show whether it was right.
 */
static struct error *copy_start(struct large *large, struct sink *to)
{
	struct head *head = &large->detour.head;
	const struct inventory_item *longest = NULL;
	const json_t *line;
	for (size_t i = 0; (line = json_array_get(large->lines, i)); i++) {
		const struct inventory_item *item = rerun_find_object(large->logbook, line);
		if (item && record_is(line, "upload") && item->size <= large->file->size &&
		    logbook_is_of(line, large->content, large->file) &&
		    (!longest || item->size > longest->size))
			longest = item;
	}
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	while (longest && head->size < longest->size) {
		const char *name = object_at_key(longest->key);
		buffer_clear(&bytes);
		SCOPED(error_drop)
		struct error *err =
			store_read_range(pool_of(large), name, head->size,
					 (size_t)LESSER(longest->size - head->size, MIB), &bytes);
		if (err || !bytes.size)
			break;
		TRY(sink_write(to, bytes.data, bytes.size));
		hasher_add(head->hasher, bytes.data, bytes.size);
		head->size += bytes.size;
		report_progress(bytes.size);
		layout_note_resumed(large->logbook->writer, name, bytes.size);
	}
	return NULL;
}

static struct error *open_large(struct detour *detour, struct store_write how, struct sink **out)
{
	struct large *large = (struct large *)detour;
	bool in_parts = store_resumes_uploads(pool_of(large));
	TRY(in_parts ? take_upload(large) : note_upload(large, large->name, NULL));
	if (!large->content->listed)
		find_finished(large);
	how.kept = &large->kept;
	TRY(store_write(pool_of(large), large->name, &how, out));
	if (large->finished.count)
		*out = echo_sink(pool_of(large), record_text(large->finished.line, "at"),
				 large->finished.items, large->finished.count, *out);
	return in_parts ? NULL : copy_start(large, *out);
}

/* Gives ERR_RESTART also if what was taken from an earlier run does not fit the rest. */
static struct error *try_once(struct large *large, struct transfer transfer,
			      struct large_result *result)
{
	struct logbook *logbook = large->logbook;
	large->detour = (struct detour){ open_large, { 0, hasher_new() } };
	large->kept = (struct store_kept){ .most_at_risk = most_at_risk,
					   .wants_states = can_skip(large->content),
					   .begun = note_begun,
					   .landed = note_part,
					   .arg = large };
	transfer.detour = &large->detour;
	struct error *err =
		transfer_send(&transfer, large->name, large->content, large->file, &result->stamp);
	if (large->detour.was_ahead)
		err = error_recast(err, ERR_CHANGED, ERR_RESTART);
	if (large->kept.went_on)
		str_replace(&result->name, str_copy(large->kept.key));
	if (large->detour.is_finished)
		logbook_let_go(logbook, result->name, false);
	else if (error_is(err, ERR_RESTART))
		logbook_let_go(logbook, result->name, true);
	result->in_parts = large->in_parts;
	result->reused = large->reused;
	if (!err && large->kept.went_on)
		layout_note_resumed(logbook->writer, result->name, result->reused);
	return err;
}

/* The same name with our own token and a new number. */
static char *another_name(struct deposit *deposit, const char *name)
{
	SCOPED(str_drop) char *dir = path_dir(name);
	SCOPED(str_drop) char *key = object_key(name);
	struct span identity = inventory_identity(key);
	return deposit_new_name(deposit, dir, (const char *)identity.data + identity.size);
}

struct error *large_send(struct logbook *logbook, struct transfer transfer, struct content *content,
			 const struct file *file, struct large_result *result)
{
	for (int tries = 0;; tries++) {
		SCOPED(str_drop) char *name = str_copy(result->name);
		SCOPED(large_release)
		struct large large = { .logbook = logbook, content, file, name };
		large.lines = tries ? NULL : notes_about(&logbook->earlier, file->path);
		struct error *err = try_once(&large, transfer, result);
		if (tries == RESTARTS || !content->rereadable || !error_catch(&err, ERR_RESTART))
			return err;
		/* Our upload may be gone because a rerun has finished it, so its name is spent. */
		if (!store_resumes_uploads(pool_of(&large)))
			TRY(store_remove(pool_of(&large), name));
		str_replace(&result->name, another_name(logbook->deposit, name));
	}
}
