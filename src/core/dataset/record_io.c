/* Reading, writing and creating records in a store. */
#include "core/dataset/record.h"

static struct error *read_once(struct store *store, const char *key, enum record_depth depth,
			       struct record *out, bool *torn)
{
	SCOPED(buffer_release) struct buffer start = { 0 };
	SCOPED(source_drop) struct source *source = NULL;
	/* Where records can be torn, only the end says that the header counts. */
	if (depth == RECORD_HEADER && !store_traits(store)->torn_records) {
		TRY(store_read_range(store, key, 0, MAX_LINE_BYTES, &start));
		source = source_from_memory(start.data, start.size);
	} else {
		TRY(store_read(store, key, SIZE_UNKNOWN, NULL, &source));
		depth = RECORD_WHOLE;
	}
	struct error *err = record_decode(source, depth, out, torn);
	if (!error_is(err, ERR_DAMAGED) && !error_is(err, ERR_UNSUPPORTED))
		return err;
	SCOPED(str_drop) char *url = store_key_url(store, key);
	return error_wrap(err, "cannot use the record %s", url);
}

struct error *record_read_torn(struct store *store, const char *key, enum record_depth depth,
			       struct record *out, bool *torn)
{
	*torn = false;
	struct error *err = read_once(store, key, depth, out, torn);
	/* A tombstone may replace a long manifest between two ranges of it. */
	for (int tries = 0; tries < 3 && error_catch(&err, ERR_CHANGED); tries++)
		err = read_once(store, key, depth, out, torn);
	if (*torn && store_traits(store)->torn_records)
		return error_ignore(err, ERR_DAMAGED);
	return error_ignore(err, ERR_NOT_FOUND);
}

struct error *record_read(struct store *store, const char *key, enum record_depth depth,
			  struct record *out)
{
	bool torn;
	return record_read_torn(store, key, depth, out, &torn);
}

static struct error *write_once(struct store *store, const char *key, const struct record *record,
				enum write_mode mode)
{
	SCOPED(sink_drop) struct sink *sink = NULL;
	struct store_write how = { mode, SIZE_UNKNOWN,
				   .withheld = filelist_withheld(&record->files) |
					       pages_withheld(&record->pages) };
	TRY(store_write(store, key, &how, &sink));
	TRY(record_encode(record, sink));
	return sink_finish(sink);
}

struct error *record_write(struct store *store, const char *key, const struct record *record,
			   enum write_mode mode)
{
	return WITH_RESTARTS(3, write_once(store, key, record, mode));
}

/*
 * Waits while the record is torn. One that stays the same for a lease was left by a dead writer,
 * and is removed so that it does not block the name for ever.
 */
static struct error *read_settled(struct dataset *dataset, const char *key, struct record *out)
{
	struct store_info seen = { .size = SIZE_UNKNOWN }, now;
	for (int64_t since = 0;;) {
		bool torn;
		TRY(record_read_torn(dataset->store, key, RECORD_HEADER, out, &torn));
		if (!torn)
			return NULL;
		struct error *err = store_stat(dataset->store, key, &now);
		if (err)
			return error_ignore(err, ERR_NOT_FOUND);
		if (now.size != seen.size || !str_equal(now.stamp.text, seen.stamp.text))
			since = clock_elapsed();
		else if (clock_elapsed() - since > dataset->lease)
			return store_remove(dataset->store, key);
		seen = now;
		TRY(clock_sleep(LESSER(dataset->lease / 4, SECOND / 4)));
	}
}

/* One that was torn for a lease may have been removed under us, so it has to be read back. */
static struct error *create_once(struct dataset *dataset, const char *key,
				 const struct record *record)
{
	int64_t began = clock_elapsed();
	TRY(record_write(dataset->store, key, record, WRITE_CREATE));
	if (store_traits(dataset->store)->torn_records && clock_elapsed() - began >= dataset->lease)
		return error_new(ERR_CONFLICT, "writing %s took longer than the lease", key);
	return NULL;
}

struct error *record_create(struct dataset *dataset, const char *key, const struct record *record,
			    json_t **standing)
{
	json_t *header = record->header;
	const char *token = record_text(header, "token");
	for (int tries = 0;; tries++) {
		SCOPED(error_drop) struct error *err = create_once(dataset, key, record);
		if (!err) {
			*standing = json_incref(header);
			return NULL;
		}
		SCOPED(record_release) struct record found = { 0 };
		bool taken = err->kind == ERR_CONFLICT;
		struct error *unreadable =
			taken ? read_settled(dataset, key, &found)
			      : record_read(dataset->store, key, RECORD_HEADER, &found);
		if (unreadable)
			return taken ? unreadable : error_first(TAKE(err), unreadable);
		if (found.header) {
			bool ours = token && str_equal(token, record_text(found.header, "token"));
			/* Whoever made it may have failed just before making it durable. */
			TRY(store_flush_one(dataset->store, key));
			*standing = json_incref(ours ? header : found.header);
			return NULL;
		}
		if (!taken || tries == 3)
			return TAKE(err);
	}
}

void record_note_home(json_t *header, const struct dataset *dataset)
{
	SCOPED(str_drop) char *home = store_canonical_url(dataset->store);
	record_set(header, "stamped_in", home);
}

void record_drop_stamps_from_elsewhere(struct record *record, const struct dataset *dataset)
{
	const char *home = record_text(record->header, "stamped_in");
	SCOPED(str_drop) char *here = home && dataset ? store_canonical_url(dataset->store) : NULL;
	for (size_t i = 0; !str_equal(home, here) && i < record->files.count; i++)
		record->files.items[i].stamp = NULL;
}
