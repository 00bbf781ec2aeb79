#include "core/layout/logbook.h"

#include "base/interrupt.h"
#include "core/dataset/record.h"
#include "store/kept.h"

/* A note is due after this share of the work, within the bounds below. */
#define NOTES_PER_SAVE 25
#define SHORTEST_STEP (512 * KIB)
#define LONGEST_STEP (256 * MIB)
#define LONGEST_TEXT (4 * MIB)
/* Up to this size, a save is not slowed down for the sake of a rerun. */
#define SMALL_SAVE (4 * RESUMABLE_BYTES)

void logbook_start(struct logbook *logbook, struct layout_writer *writer, struct deposit *deposit)
{
	*logbook =
		(struct logbook){ writer, deposit, .lock = PTHREAD_MUTEX_INITIALIZER,
				  .has_room = PTHREAD_COND_INITIALIZER, .uploads = json_object() };
}

struct error *logbook_read(struct logbook *logbook)
{
	const struct layout_target *to = &logbook->writer->to;
	if (logbook->has_read)
		return NULL;
	logbook->has_read = true;
	return notes_read(to->dataset, to->resumed, &logbook->earlier);
}

void logbook_expect(struct logbook *logbook, const struct content *content,
		    const struct subset *left)
{
	logbook->expected = content->listed ? logbook->done : 0;
	EACH_FILE (file, content->files)
		logbook->expected += content->listed && content_wants(left, file) ? file->size : 0;
}

/* A store that has stopped answering would only keep the user waiting for as long again. */
struct error *logbook_stop(struct logbook *logbook, struct error *err)
{
	INTERRUPT_HOLD_OFF();
	if (err && err->kind != ERR_TRANSIENT && logbook->writer->is_resumable)
		error_free(logbook_write_note(logbook));
	return err;
}

void logbook_end(struct logbook *logbook, bool discard)
{
	INTERRUPT_HOLD_OFF();
	const char *object;
	json_t *id;
	if (discard || logbook->writer->is_committed)
		json_object_foreach (logbook->uploads, object, id)
			store_drop_upload(logbook->deposit->store, object, json_string_value(id));
	/* What cannot be deleted is named by no version, so the collector will take it. */
	if (logbook->writer->is_committed)
		error_free(store_remove_files(logbook->deposit->store, &logbook->written));
	notes_release(&logbook->earlier);
	buffer_release(&logbook->lines);
	strlist_release(&logbook->written);
	json_decref(logbook->uploads);
}

bool logbook_is_download(const struct content *content)
{
	return content->rereadable &&
	       (content->slow_to_open ||
		(content->dataset && !store_traits(content->dataset->store)->local));
}

/* Tells a remote file that has no checksum yet from every other, and from itself after a change. */
static bool identify_by_stamp(const struct content *content, const struct file *file,
			      char out[HASH_TEXT_SIZE])
{
	if (!content->place.store || !file->stamp || !logbook_is_download(content))
		return false;
	SCOPED(str_drop) char *key = place_key(&content->place, file);
	SCOPED(str_drop) char *url = store_key_url(content->place.store, key);
	SCOPED(str_drop) char *both = str_format("%s %s", url, file->stamp);
	hash_format(hash_of(both, strlen(both)), out);
	return true;
}

static json_t *entry_without_place(const struct file *file)
{
	struct file bare = *file;
	bare.stamp = NULL;
	bare.dir_withheld = 0;
	json_t *entry = entry_of_file(&bare, ADDRESS_NONE);
	json_object_del(entry, "mode");
	if (file->size == SIZE_UNKNOWN)
		json_object_del(entry, "size");
	return entry;
}

json_t *logbook_line(const char *type, const struct content *content, const struct file *file)
{
	json_t *line = entry_without_place(file);
	char source[HASH_TEXT_SIZE];
	record_set(line, "type", type);
	if (identify_by_stamp(content, file, source))
		record_set(line, "source", source);
	return line;
}

bool logbook_fits(const json_t *line, const char *type, const struct file *file)
{
	json_auto_t *own = entry_without_place(file);
	return record_is(line, type) &&
	       str_equal(record_text(line, "umask"), record_text(own, "umask")) &&
	       str_equal(record_text(line, "group"), record_text(own, "group"));
}

bool logbook_is_of(const json_t *line, const struct content *content, const struct file *file)
{
	struct hash hash;
	char source[HASH_TEXT_SIZE];
	if (record_number(line, "size") != file->size)
		return false;
	if (file->hashed && record_hash(line, &hash))
		return hash_equal(hash, file->hash);
	return identify_by_stamp(content, file, source) &&
	       str_equal(record_text(line, "source"), source);
}

void logbook_learn_hash(struct content *content, const struct file *file, struct hash hash)
{
	struct file *entry = &content->files->items[file - content->files->items];
	entry->hash = hash;
	entry->hashed = true;
}

void logbook_take(struct logbook *logbook, const char *object, uint64_t bytes)
{
	layout_note_resumed(logbook->writer, object, bytes);
	deposit_adopt(logbook->deposit, object);
}

static uint64_t step_of(const struct logbook *logbook)
{
	uint64_t share = GREATER(logbook->expected, logbook->done) / NOTES_PER_SAVE;
	return LESSER(GREATER(share, SHORTEST_STEP), LONGEST_STEP);
}

bool logbook_is_much(struct logbook *logbook, uint64_t bytes)
{
	pthread_mutex_lock(&logbook->lock);
	bool is_much = bytes >= step_of(logbook);
	pthread_mutex_unlock(&logbook->lock);
	return is_much;
}

static bool is_note_due(const struct logbook *logbook)
{
	if (logbook->done < RESUMABLE_BYTES || logbook->done == logbook->expected)
		return false;
	return logbook->lines.size >= LONGEST_TEXT ||
	       logbook->done - logbook->noted >= step_of(logbook);
}

/* Is called with the lock, and lets go of it before it makes a request. */
static struct error *write_and_unlock(struct logbook *logbook)
{
	SCOPED(buffer_release) struct buffer lines = logbook->lines, note = { 0 };
	unsigned withheld = logbook->withheld;
	logbook->lines = (struct buffer){ 0 };
	logbook->withheld = 0;
	logbook->noted = logbook->done;
	pthread_mutex_unlock(&logbook->lock);
	if (!lines.size)
		return NULL;
	const struct layout_target *to = &logbook->writer->to;
	SCOPED(str_drop) char *name = deposit_new_name(logbook->deposit, "", NOTE_SUFFIX);
	note_encode(to->dataset, &lines, &note);
	layout_allow_resuming(logbook->writer);
	TRY(to->may_write(to->arg));
	logbook_add_object(logbook, name);
	return deposit_put(logbook->deposit, name, &note, withheld, false);
}

struct error *logbook_write_note(struct logbook *logbook)
{
	pthread_mutex_lock(&logbook->lock);
	return write_and_unlock(logbook);
}

void logbook_add(struct logbook *logbook, const struct file *file, const json_t *line,
		 uint64_t bytes)
{
	SCOPED(str_drop) char *text = memory_check(json_dumps(line, JSON_COMPACT));
	pthread_mutex_lock(&logbook->lock);
	buffer_format(&logbook->lines, "%s\n", text);
	logbook->withheld |= file->withheld;
	logbook->done += bytes;
	pthread_mutex_unlock(&logbook->lock);
}

struct error *logbook_write_if_due(struct logbook *logbook)
{
	pthread_mutex_lock(&logbook->lock);
	if (is_note_due(logbook))
		return write_and_unlock(logbook);
	pthread_mutex_unlock(&logbook->lock);
	return NULL;
}

void logbook_add_object(struct logbook *logbook, const char *name)
{
	pthread_mutex_lock(&logbook->lock);
	strlist_add(&logbook->written, name);
	pthread_mutex_unlock(&logbook->lock);
}

void logbook_hold_upload(struct logbook *logbook, const char *object, const char *id)
{
	pthread_mutex_lock(&logbook->lock);
	record_set(logbook->uploads, object, id);
	pthread_mutex_unlock(&logbook->lock);
}

void logbook_let_go(struct logbook *logbook, const char *object, bool drops)
{
	pthread_mutex_lock(&logbook->lock);
	SCOPED(str_drop) char *id = str_copy(record_text(logbook->uploads, object));
	json_object_del(logbook->uploads, object);
	pthread_mutex_unlock(&logbook->lock);
	if (id && drops)
		store_drop_upload(logbook->deposit->store, object, id);
}

/* A stream may end at any moment, so only what has passed says how large it is. */
static uint64_t most_at_risk(const struct logbook *logbook)
{
	uint64_t left = logbook->expected - LESSER(logbook->done, logbook->expected);
	if (!logbook->expected)
		return logbook->done / 8;
	return logbook->expected <= SMALL_SAVE ? UINT64_MAX
					       : GREATER(left / 4, logbook->expected / 16);
}

uint64_t logbook_most_at_risk(struct logbook *logbook)
{
	pthread_mutex_lock(&logbook->lock);
	uint64_t most = most_at_risk(logbook);
	pthread_mutex_unlock(&logbook->lock);
	return most;
}

bool logbook_enter(struct logbook *logbook, uint64_t bytes)
{
	pthread_mutex_lock(&logbook->lock);
	while (logbook->under_way && logbook->under_way + bytes > most_at_risk(logbook))
		pthread_cond_wait(&logbook->has_room, &logbook->lock);
	bool enters = !logbook->has_failed;
	logbook->under_way += enters ? bytes : 0;
	pthread_mutex_unlock(&logbook->lock);
	return enters;
}

void logbook_leave(struct logbook *logbook, uint64_t bytes, bool has_failed)
{
	pthread_mutex_lock(&logbook->lock);
	logbook->under_way -= bytes;
	logbook->has_failed |= has_failed;
	pthread_cond_broadcast(&logbook->has_room);
	pthread_mutex_unlock(&logbook->lock);
}
