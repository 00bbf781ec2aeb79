#include "core/delta/log.h"

#include <inttypes.h>

#include "base/path.h"
#include "core/delta/checkpoint.h"

/* The file that shows a log to be dsver's. It is written before any other file. */
#define SIGN "_kept-by-dsver"
#define DIGITS 20
#define FIRST_READ (256 * KIB)
#define LARGEST_COMMIT ((size_t)UINT32_MAX)
#define MOST_LOOKS 20

static const char *const suffixes[] = { ".json", ".checkpoint.parquet" };

char *delta_log_key(int64_t number, unsigned kind)
{
	return str_format(DELTA_LOG_DIR "/%0*" PRId64 "%s", DIGITS, number, suffixes[kind]);
}

static char *key_of(const struct delta_entry *entry)
{
	return path_join(DELTA_LOG_DIR, entry->name);
}

static void forget_entries(struct delta_log *log)
{
	while (log->count)
		free(log->items[--log->count].name);
}

void delta_log_release(struct delta_log *log)
{
	forget_entries(log);
	free(log->items);
	free(log->damage);
	delta_commit_release(&log->head);
	*log = (struct delta_log){ log->dataset };
}

const struct delta_entry *delta_log_find(const struct delta_log *log, int64_t number, unsigned kind)
{
	SCOPED(str_drop) char *key = delta_log_key(number, kind);
	size_t at = STR_LOWER_BOUND(log->items, log->count, name, path_base(key));
	return at < log->count && str_equal(log->items[at].name, path_base(key)) ? &log->items[at]
										 : NULL;
}

static struct delta_entry entry_for(const char *name, const struct store_info *info)
{
	struct delta_entry entry = { str_copy(name), NO_COMMIT, ENTRY_OTHER, info->size,
				     info->modified };
	SCOPED(str_drop) char *digits = str_slice(name, strspn(name, "0123456789"));
	uint64_t number;
	if (strlen(digits) != DIGITS || !str_to_u64(digits, &number) || number >= INT64_MAX / 2)
		return entry;
	entry.number = (int64_t)number;
	if (str_equal(name + DIGITS, suffixes[ENTRY_COMMIT]))
		entry.kind = ENTRY_COMMIT;
	else if (str_equal(name + DIGITS, suffixes[ENTRY_CHECKPOINT]))
		entry.kind = ENTRY_CHECKPOINT;
	else if (str_after(name + DIGITS, ".checkpoint."))
		entry.kind = ENTRY_OTHER_CHECKPOINT;
	return entry;
}

static struct error *note_entry(const char *name, const struct store_info *info, void *arg)
{
	struct delta_log *log = arg;
	struct delta_entry entry = entry_for(name, info);
	ARRAY_PUSH(log, entry);
	if (entry.kind != ENTRY_OTHER)
		log->last = GREATER(log->last, entry.number);
	if (entry.kind == ENTRY_CHECKPOINT || entry.kind == ENTRY_OTHER_CHECKPOINT)
		log->checkpoint = GREATER(log->checkpoint, entry.number);
	if (str_equal(name, SIGN)) {
		log->kind = LOG_OURS;
		log->birth = info->stamp;
	} else if (log->kind == LOG_NONE && !str_after(name, STORE_TEMP_PREFIX)) {
		log->kind = LOG_FOREIGN;
	}
	return NULL;
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct delta_entry *)a)->name, ((const struct delta_entry *)b)->name);
}

static struct error *list(struct delta_log *log)
{
	forget_entries(log);
	log->kind = LOG_NONE;
	log->last = log->checkpoint = NO_COMMIT;
	TRY(store_list(log->dataset->store, DELTA_LOG_DIR, &(struct store_query){ .details = true },
		       note_entry, log));
	ARRAY_SORT(log, compare_entries);
	return NULL;
}

static struct error *read_commit(const struct delta_log *log, const struct delta_entry *entry,
				 bool *is_ours, struct delta_commit *out, struct buffer *whole)
{
	struct store *store = log->dataset->store;
	SCOPED(str_drop) char *key = key_of(entry);
	SCOPED(buffer_release) struct buffer start = { 0 };
	struct buffer *text = whole ? whole : &start;
	if (!whole && entry->size)
		TRY(store_read_range(store, key, 0, LESSER(entry->size, FIRST_READ), text));
	if (text->size < entry->size && !strchr(buffer_text(text), '\n')) {
		SCOPED(source_drop) struct source *source = NULL;
		buffer_clear(text);
		TRY(store_read(store, key, entry->size, NULL, &source));
		TRY(source_collect(source, LARGEST_COMMIT, text));
	}
	return error_wrap(delta_commit_decode(text, entry->size, is_ours, out), "cannot use %s/%s",
			  log->dataset->url, key);
}

struct error *delta_log_read(const struct delta_log *log, const struct delta_entry *entry,
			     struct delta_commit *out, struct buffer *text)
{
	return read_commit(log, entry, &(bool){ false }, out, text);
}

/* Where a write can be left half done, the next writer makes the head's checkpoint again. */
static struct error *doubt_checkpoint(struct delta_log *log)
{
	const struct delta_entry *entry = delta_log_find(log, log->last, ENTRY_CHECKPOINT);
	if (!entry || !store_traits(log->dataset->store)->torn_records)
		return NULL;
	SCOPED(str_drop) char *key = key_of(entry);
	SCOPED(buffer_release) struct buffer end = { 0 };
	if (entry->size > 4)
		TRY(store_read_range(log->dataset->store, key, entry->size - 4, 4, &end));
	if (!str_equal(buffer_text(&end), "PAR1"))
		log->checkpoint = NO_COMMIT;
	return NULL;
}

/* A reader needs every commit after the last checkpoint. A closed head needs none before it. */
static void find_gap(struct delta_log *log)
{
	if (log->damage || delta_commit_is_closed(&log->head))
		return;
	for (int64_t number = log->last; number > NO_COMMIT; number--) {
		if (number == log->checkpoint && number < log->last)
			return;
		if (!delta_log_find(log, number, ENTRY_COMMIT)) {
			SCOPED(str_drop) char *key = delta_log_key(number, ENTRY_COMMIT);
			log->damage = str_format("%s/%s is missing", log->dataset->url, key);
		}
		if (log->damage || number == log->checkpoint)
			return;
	}
}

/* ERR_NOT_FOUND if the listing is out of date. */
static struct error *read_head(struct delta_log *log)
{
	const struct delta_entry *entry = delta_log_find(log, log->last, ENTRY_COMMIT);
	bool is_ours = false;
	SCOPED(error_drop)
	struct error *err = entry ? read_commit(log, entry, &is_ours, &log->head, NULL) : NULL;
	if (log->kind == LOG_FOREIGN && is_ours) {
		/* A listing may miss a sign that is written while it runs. */
		SCOPED(error_drop)
		struct error *absent = store_stat(log->dataset->store, DELTA_LOG_DIR "/" SIGN,
						  &(struct store_info){ 0 });
		if (!error_is(absent, ERR_NOT_FOUND))
			return absent ? TAKE(absent) : error_new(ERR_NOT_FOUND, "it is new");
		log->kind = LOG_REMAINS;
	}
	if (log->kind != LOG_OURS)
		return error_ignore(TAKE(err), ERR_DAMAGED, ERR_DENIED);
	if (err && err->kind != ERR_DAMAGED)
		return TAKE(err);
	log->damage = err ? str_copy(err->message) : NULL;
	find_gap(log);
	return doubt_checkpoint(log);
}

/* A listing that overlaps a clean-up can show a gap, so damage counts only when seen twice. */
struct error *delta_log_open(struct delta_log *log)
{
	SCOPED(str_drop) char *suspicion = NULL;
	for (int looks = 0; looks < MOST_LOOKS; looks++) {
		delta_log_release(log);
		TRY(list(log));
		struct error *err = read_head(log);
		if (error_catch(&err, ERR_NOT_FOUND) || error_catch(&err, ERR_CHANGED))
			continue;
		if (err || !log->damage || str_equal(log->damage, suspicion))
			return err;
		str_replace(&suspicion, str_copy(log->damage));
	}
	return error_new(ERR_CONFLICT, "%s/" DELTA_LOG_DIR " keeps changing", log->dataset->url);
}

struct error *delta_log_refresh(struct delta_log *log, bool *is_same)
{
	int64_t last = log->last;
	TRY(list(log));
	find_gap(log);
	*is_same = log->kind == LOG_OURS && log->last == last && !log->damage;
	return *is_same ? NULL : delta_log_open(log);
}

struct error *delta_log_start(struct delta_log *log)
{
	static const char text[] = "dsver writes this log. See dsver-delta-lake(7).\n";
	struct error *err = store_put(log->dataset->store, DELTA_LOG_DIR "/" SIGN, text,
				      sizeof(text) - 1, WRITE_CREATE);
	TRY(error_ignore(err, ERR_CONFLICT));
	return delta_log_open(log);
}

static struct error *put(struct delta_log *log, const char *key, enum write_mode mode,
			 const struct buffer *bytes, unsigned withheld)
{
	struct store_write how = { mode, bytes->size, .withheld = withheld };
	return WITH_RESTARTS(3,
			     store_write_bytes(log->dataset->store, key, &how, buffer_span(bytes)));
}

struct error *delta_log_append(struct delta_log *log, struct delta_commit *commit,
			       const struct delta_files *changes)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(str_drop) char *key = delta_log_key(log->last + 1, ENTRY_COMMIT);
	TRY(delta_commit_encode(commit, &log->head, changes, &text));
	/* The commit names the files that it removes too. */
	TRY(put(log, key, WRITE_CREATE, &text, commit->withheld | log->head.withheld));
	log->last++;
	free(TAKE(log->damage));
	delta_commit_release(&log->head);
	log->head = *commit;
	*commit = (struct delta_commit){ 0 };
	return NULL;
}

static struct error *encode_checkpoint(const struct delta_commit *commit,
				       const struct delta_files *files, struct buffer *out)
{
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(out);
	SCOPED(checkpoint_writer_drop)
	struct checkpoint_writer *writer = checkpoint_writer_new(sink);
	json_auto_t *protocol = memory_check(json_pack("{sO}", "protocol", commit->protocol));
	json_auto_t *metadata = memory_check(json_pack("{sO}", "metaData", commit->metadata));
	TRY(checkpoint_write(writer, protocol));
	TRY(checkpoint_write(writer, metadata));
	EACH_DELTA_FILE (file, files) {
		json_auto_t *action = NULL;
		if (file->is_removed)
			continue;
		TRY(delta_file_to_action(file, &action));
		TRY(checkpoint_write(writer, action));
	}
	return checkpoint_finish(writer);
}

struct error *delta_log_put_checkpoint(struct delta_log *log, int64_t number,
				       const struct delta_commit *commit,
				       const struct delta_files *files)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 }, pointer = { 0 };
	SCOPED(str_drop) char *key = delta_log_key(number, ENTRY_CHECKPOINT);
	TRY(encode_checkpoint(commit, files, &bytes));
	TRY(put(log, key, WRITE_REPLACE, &bytes, commit->withheld));
	if (number < log->checkpoint)
		return NULL;
	log->checkpoint = number;
	buffer_format(&pointer, "{\"version\":%" PRId64 ",\"size\":%" PRIu64 "}\n", number,
		      commit->digest.count + 2);
	return put(log, DELTA_LAST_CHECKPOINT, WRITE_REPLACE, &pointer, commit->withheld);
}

struct error *delta_log_cut(const struct delta_log *log, int64_t checkpoint)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	const struct delta_entry *head = delta_log_find(log, log->last, ENTRY_COMMIT);
	for (size_t i = 0; i < log->count; i++) {
		const struct delta_entry *entry = &log->items[i];
		bool is_left = head && str_after(entry->name, STORE_TEMP_PREFIX) &&
			       entry->modified < head->modified - log->dataset->grace;
		if (is_left || (entry->number != NO_COMMIT && entry->number < checkpoint))
			strlist_take(&keys, key_of(entry));
	}
	return store_remove_files(log->dataset->store, &keys);
}

/*
 * The sign goes first and the head last. Until then the head shows whose the remains are, and keeps
 * readers from taking an older commit for the latest. Without a sound head, the sign goes last.
 */
struct error *delta_log_remove(const struct delta_log *log)
{
	struct store *store = log->dataset->store;
	const struct delta_entry *head = delta_log_find(log, log->last, ENTRY_COMMIT);
	SCOPED(strlist_release) struct strlist keys = { 0 };
	bool shows_owner = log->head.metadata || log->kind == LOG_REMAINS;
	if (shows_owner)
		TRY(store_remove(store, DELTA_LOG_DIR "/" SIGN));
	for (size_t i = 0; i < log->count; i++)
		if (&log->items[i] != head && !str_equal(log->items[i].name, SIGN))
			strlist_take(&keys, key_of(&log->items[i]));
	TRY(store_remove_files(store, &keys));
	SCOPED(str_drop) char *head_key = head ? key_of(head) : NULL;
	if (head_key)
		TRY(store_remove(store, head_key));
	if (!shows_owner)
		TRY(store_remove(store, DELTA_LOG_DIR "/" SIGN));
	store_tidy(store, DELTA_LOG_DIR);
	return NULL;
}
