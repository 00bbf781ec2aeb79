#include "store/sealed.h"

#include "base/age/age.h"
#include "base/names.h"
#include "base/path.h"
#include "base/pool.h"
#include "store/internal.h"

/* Reading through this many pieces costs less than a request of its own for the head. */
#define PIECES_TO_READ_THROUGH 2

struct sealed {
	struct backend backend;
	struct store *inner; /* the top of the view */
	const struct identity *identity;

	/*
	 * The keys of the files that have been read in ranges, which saves a request for each
	 * range. Each is allocated by itself, so that growing the array leaves no copy unwiped.
	 */
	struct key **items;
	size_t count, capacity;
	struct names files;
	pthread_mutex_t lock;
};

uint64_t sealed_size_of(const char *key, uint64_t clear)
{
	return clear == SIZE_UNKNOWN ? clear
				     : age_head_size(path_base(key)) + age_sealed_size(clear);
}

uint64_t sealed_size_inside(const char *key, uint64_t stored)
{
	return age_clear_size(stored - LESSER(stored, age_head_size(path_base(key))));
}

/* A file of the view. */
struct within {
	struct sealed *sealed;
	struct store *store;
	const char *key;
	struct age_lock lock;
};

static struct within within(struct backend *backend, const char *path)
{
	struct sealed *sealed = (struct sealed *)backend;
	return (struct within){ sealed,
				sealed->inner,
				path_below(path, sealed->inner->path),
				{ sealed->identity, path_base(path) } };
}

static struct error *require_identity(const struct within *file)
{
	return file->lock.identity ? NULL
				   : error_new(ERR_DENIED, "%s is encrypted, and is not unlocked",
					       store_url(file->store));
}

/* Ranges */

static bool recall_key(const struct within *file, struct key *out)
{
	struct sealed *sealed = file->sealed;
	pthread_mutex_lock(&sealed->lock);
	uint32_t number = names_find(&sealed->files, file->key);
	if (number != NO_NAME)
		*out = *sealed->items[number];
	pthread_mutex_unlock(&sealed->lock);
	return number != NO_NAME;
}

static void remember_key(const struct within *file, const struct key *key)
{
	struct sealed *sealed = file->sealed;
	pthread_mutex_lock(&sealed->lock);
	uint32_t number = names_add(&sealed->files, file->key);
	if (number == sealed->count)
		ARRAY_PUSH(sealed, NEW(struct key));
	*sealed->items[number] = *key;
	pthread_mutex_unlock(&sealed->lock);
}

/* One try at a range. */
struct reading {
	const struct within *file;
	uint64_t offset;
	size_t length;
	bool has_key;
	struct key key;
	struct buffer head;
	/* The caller's buffer gets the sealed bytes from `start` on, and then their clear ones. */
	struct buffer *out;
	size_t start;
	size_t skipped; /* the sealed bytes before the first piece that is wanted */
	bool has_ended; /* the file ends with the bytes */
	struct hole hole;
};

static void reading_release(struct reading *reading)
{
	key_wipe(&reading->key);
	buffer_release(&reading->head);
}

static size_t fetched(const struct reading *reading)
{
	return reading->out->size - reading->start;
}

static struct error *fetch_head(void *arg)
{
	struct reading *reading = arg;
	const struct within *file = reading->file;
	return store_read_range(file->store, file->key, 0, age_head_size(file->lock.name),
				&reading->head);
}

static struct error *fetch_between(struct reading *reading, uint64_t from, uint64_t to)
{
	const struct within *file = reading->file;
	while (!reading->has_ended && from + fetched(reading) < to) {
		uint64_t at = from + fetched(reading);
		size_t length = (size_t)LESSER(to - at, STORE_MAX_RANGE);
		TRY(store_read_range(file->store, file->key, at, length, reading->out));
		reading->has_ended = from + fetched(reading) < at + length;
	}
	return NULL;
}

/* Without a key, the head is fetched too: with the pieces if they lie near, or else beside them. */
static struct error *fetch_pieces(struct reading *reading)
{
	const struct within *file = reading->file;
	size_t head_size = age_head_size(file->lock.name);
	uint64_t first = reading->offset / PIECE_SIZE;
	uint64_t end = (reading->offset + reading->length - 1) / PIECE_SIZE + 1;
	uint64_t from = head_size + first * SEALED_PIECE_SIZE;
	bool is_local = store_traits(file->store)->local;
	bool reads_through = !reading->has_key && !is_local && first <= PIECES_TO_READ_THROUGH;
	struct async head = { 0 };
	if (!reading->has_key && is_local)
		TRY(fetch_head(reading));
	else if (!reading->has_key && !reads_through)
		async_start(&head, fetch_head, reading);
	struct error *err = fetch_between(reading, reads_through ? 0 : from,
					  head_size + end * SEALED_PIECE_SIZE);
	TRY(error_first(err, async_wait(&head)));
	if (reads_through) {
		buffer_add(&reading->head, buffer_text(reading->out) + reading->start,
			   LESSER(head_size, fetched(reading)));
		reading->skipped = (size_t)LESSER(from, fetched(reading));
	}
	if (reading->has_key)
		return NULL;
	err = age_head_open(&file->lock, buffer_span(&reading->head), &reading->key);
	reading->has_key = !err;
	if (reading->has_key)
		remember_key(file, &reading->key);
	return error_ignore(err, ERR_DAMAGED);
}

static void note_hole(struct hole *hole, uint64_t from, uint64_t to)
{
	*hole = (struct hole){ true, hole->is_there ? hole->from : from, to };
}

/* Nothing but the piece itself tells whether a full one, with which the bytes end, is the last. */
static void open_piece(struct reading *reading, uint64_t number, struct span sealed,
		       bool ends_bytes, char *out)
{
	const struct key *key = &reading->key;
	size_t size = sealed.size - LESSER(sealed.size, TAG_SIZE);
	uint64_t start = number * PIECE_SIZE;
	if (reading->has_key && age_open_piece(key, number, false, sealed, out)) {
		if (ends_bytes && reading->has_ended)
			note_hole(&reading->hole, start + size, start + size);
	} else if (!reading->has_key || !ends_bytes ||
		   !age_open_piece(key, number, true, sealed, out)) {
		memset(out, 0, size);
		note_hole(&reading->hole, start, start + size);
	}
}

/* The clear bytes are fewer, so they never overtake the pieces that have yet to be opened. */
static void open_pieces(struct reading *reading)
{
	SCOPED(memory_drop) char *piece = memory_check(malloc(PIECE_SIZE));
	struct buffer *out = reading->out;
	uint64_t number = reading->offset / PIECE_SIZE, end = reading->offset + reading->length;
	size_t filled = reading->start;
	buffer_reserve(out, 0);
	for (size_t at = filled + reading->skipped; at < out->size;
	     at += SEALED_PIECE_SIZE, number++) {
		struct span sealed = { out->data + at, LESSER(out->size - at, SEALED_PIECE_SIZE) };
		uint64_t start = number * PIECE_SIZE, from = GREATER(start, reading->offset);
		uint64_t to = GREATER(LESSER(start + age_clear_size(sealed.size), end), from);
		open_piece(reading, number, sealed, at + sealed.size == out->size, piece);
		memcpy(out->data + filled, piece + (from - start), (size_t)(to - from));
		filled += (size_t)(to - from);
	}
	buffer_truncate(out, filled);
	if (!reading->has_key)
		note_hole(&reading->hole, 0, end);
	/* Even an empty file has a piece. */
	else if (!number)
		note_hole(&reading->hole, 0, 0);
}

/* A repair gives a file a new key, perhaps between two requests. So a failure gets a second try. */
static struct error *read_around(const struct within *file, uint64_t offset, size_t length,
				 struct buffer *out, struct hole *hole)
{
	size_t start = out->size;
	TRY(require_identity(file));
	for (int tries = 0; tries < 2; tries++) {
		SCOPED(reading_release)
		struct reading reading = { file, offset, length, .out = out, start };
		reading.has_key = !tries && recall_key(file, &reading.key);
		if (tries)
			buffer_truncate(out, start);
		struct error *err = fetch_pieces(&reading);
		if (err && fetched(&reading))
			buffer_truncate(out, start);
		TRY(err);
		open_pieces(&reading);
		*hole = reading.hole;
		if (!hole->is_there)
			break;
	}
	return NULL;
}

static struct error *sealed_get(struct backend *backend, const char *path,
				struct backend_range *range, struct buffer *out)
{
	struct within file = within(backend, path);
	struct hole hole;
	size_t start = out->size;
	TRY(read_around(&file, range->offset, range->length, out, &hole));
	if (!hole.is_there)
		return NULL;
	buffer_truncate(out, start);
	return error_new(ERR_DAMAGED, "%s%s is not as it was encrypted", backend->url_prefix, path);
}

struct error *store_read_around(struct store *store, const char *key, uint64_t offset,
				size_t length, struct buffer *out, struct hole *hole)
{
	*hole = (struct hole){ 0 };
	if (!store_is_sealed(store))
		return store_read_range(store, key, offset, length, out);
	SCOPED(str_drop) char *path = store_path(store, key);
	struct within file = within(store->backend, path);
	return read_around(&file, offset, length, out, hole);
}

/* Streams */

static struct error *sealed_read(struct backend *backend, const char *path, const char *stamp,
				 struct source **out)
{
	struct within file = within(backend, path);
	TRY(require_identity(&file));
	TRY(store_read(file.store, file.key, SIZE_UNKNOWN, stamp, out));
	*out = age_source(*out, file.lock);
	return NULL;
}

static struct error *sealed_write(struct backend *backend, const char *path,
				  const struct store_write *how, struct sink **out)
{
	struct within file = within(backend, path);
	struct store_write inner = *how;
	inner.size = sealed_size_of(path, how->size);
	inner.kept = NULL;
	TRY(require_identity(&file));
	TRY(store_write(file.store, file.key, &inner, out));
	*out = age_sink(*out, file.lock);
	return NULL;
}

/* Sizes */

static void convert_size(const char *name, struct store_info *info)
{
	if (info->kind == STORE_FILE)
		info->size = sealed_size_inside(name, info->size);
}

static struct error *sealed_stat(struct backend *backend, const char *path, struct store_info *out)
{
	struct within file = within(backend, path);
	TRY(store_stat(file.store, file.key, out));
	convert_size(path, out);
	return NULL;
}

struct listing {
	store_visit_fn *visit;
	void *arg;
};

static struct error *show_entry(const char *name, const struct store_info *stored, void *arg)
{
	const struct listing *listing = arg;
	struct store_info info = *stored;
	convert_size(name, &info);
	return listing->visit(name, &info, listing->arg);
}

static struct error *sealed_list(struct backend *backend, const char *path,
				 struct store_query *query, store_visit_fn *visit, void *arg)
{
	struct backend *inner = ((struct sealed *)backend)->inner->backend;
	return inner->ops->list(inner, path, query, show_entry, &(struct listing){ visit, arg });
}

/* What goes to the store as it is */

static struct error *sealed_remove(struct backend *backend, const char *path)
{
	struct within file = within(backend, path);
	return store_remove(file.store, file.key);
}

static void sealed_free(struct backend *backend)
{
	struct sealed *sealed = (struct sealed *)backend;
	for (size_t i = 0; i < sealed->count; i++) {
		key_wipe(sealed->items[i]);
		free(sealed->items[i]);
	}
	free(sealed->items);
	names_release(&sealed->files);
	store_free(sealed->inner);
	free(sealed);
}

static struct error *sealed_flush(struct backend *backend, char *const paths[], size_t count,
				  const char *top)
{
	struct backend *inner = ((struct sealed *)backend)->inner->backend;
	return inner->ops->flush ? inner->ops->flush(inner, paths, count, top) : NULL;
}

static const struct backend_ops sealed_ops = {
	sealed_stat, sealed_list, sealed_remove, sealed_free,
	sealed_get,  sealed_read, sealed_write,	 .flush = sealed_flush,
};

struct store *store_sealed(struct store *store, const struct identity *identity)
{
	const struct backend *inner = store->backend;
	struct sealed *sealed = NEW(struct sealed);
	*sealed = (struct sealed){ { &sealed_ops, inner->traits, str_copy(inner->url_prefix),
				     str_copy(inner->identity), str_copy(inner->server) },
				   store_child(store, ""),
				   identity,
				   .lock = PTHREAD_MUTEX_INITIALIZER };
	sealed->backend.traits.copies = sealed->backend.traits.renames = false;
	return store_new(&sealed->backend, store->path);
}

bool store_is_sealed(const struct store *store)
{
	return store->backend->ops == &sealed_ops;
}
