/* Writing a file as one request if it fits a block, and otherwise as parts, several at once. */
#include "base/ring.h"
#include "store/internal.h"
#include "store/kept.h"

/*
 * A kept upload starts with the smallest parts that S3 allows, so that an early failure loses
 * little.
 */
#define SMALL_PART (5 * MIB)
#define SMALL_PARTS 16

struct slot {
	struct upload *upload;
	struct backend_part part;
	struct buffer bytes;
	size_t borrowed;
	char *state; /* as in struct store_part */
};

struct upload {
	struct sink sink;
	struct backend *backend;
	char *path;
	struct store_write how;
	struct backend_upload remote;
	bool begun, completed;
	struct buffer filling;
	struct slot slots[BLOCKS_AT_ONCE];
	struct ring ring;
	uint64_t offset;
	/* For a kept upload: the path of the earlier one, and the hasher if states are wanted. */
	char *earlier_path;
	struct hasher *hasher;
	unsigned skipped;
};

static unsigned sent(const struct upload *upload)
{
	return upload->skipped + (unsigned)upload->ring.started;
}

/*
 * Some stores limit the number of parts. A file of known size is spread over four fifths of that
 * number, in case it grows. A file of unknown size uses small parts for the first fifth, and then
 * doubles their size with every tenth, unless the store wants them equal.
 */
static size_t usual_part_size(const struct upload *upload)
{
	unsigned limit = upload->backend->max_parts;
	if (!limit)
		return BLOCK_SIZE;
	uint64_t size = upload->how.size;
	size_t equal = upload->backend->part_size;
	if (size != SIZE_UNKNOWN && (equal || upload->offset < size))
		return GREATER(equal ? equal : BLOCK_SIZE,
			       (size_t)(size / (limit * 4 / 5) / MIB + 1) * MIB);
	if (equal)
		return equal;
	unsigned tenth = LESSER(sent(upload) * 10 / limit, 9);
	return tenth < 2 ? BLOCK_SIZE : BLOCK_SIZE << (tenth - 1);
}

static size_t part_size(const struct upload *upload)
{
	const struct backend *backend = upload->backend;
	size_t usual = usual_part_size(upload);
	bool is_small = upload->how.kept && sent(upload) < SMALL_PARTS && usual == BLOCK_SIZE &&
			!backend->part_size && backend->max_parts >= 10 * SMALL_PARTS;
	return is_small ? SMALL_PART : usual;
}

static unsigned parts_at_once(const struct upload *upload)
{
	const struct store_kept *kept = upload->how.kept;
	if (!upload->backend->parallel_parts)
		return 1;
	if (!kept)
		return BLOCKS_AT_ONCE;
	uint64_t affordable = kept->most_at_risk(kept->arg) / part_size(upload);
	return (unsigned)GREATER(LESSER(affordable, BLOCKS_AT_ONCE), 1);
}

/* `known` has a receipt if the upload has these bytes already. */
static struct error *send_kept(struct upload *upload, struct backend_part part,
			       struct store_part known)
{
	const struct store_kept *kept = upload->how.kept;
	SCOPED(str_drop) char *receipt = str_copy(known.receipt);
	bool is_old = receipt != NULL;
	part.receipt = &receipt;
	TRY(upload->backend->ops->upload_part(upload->backend, &upload->remote, &part));
	known.receipt = receipt;
	return kept->landed(kept->arg, part.number, &known, is_old);
}

static struct error *send_slot(void *arg)
{
	struct slot *slot = arg;
	struct upload *upload = slot->upload;
	const struct store_kept *kept = upload->how.kept;
	if (!kept)
		return upload->backend->ops->upload_part(upload->backend, &upload->remote,
							 &slot->part);
	struct span bytes = slot->part.bytes;
	struct store_part part = { bytes.size, hash_of(bytes.data, bytes.size), NULL, slot->state };
	const struct store_part *old =
		slot->part.number <= kept->count ? &kept->parts[slot->part.number - 1] : NULL;
	if (old && old->size == part.size && hash_equal(old->hash, part.hash))
		part.receipt = old->receipt;
	return send_kept(upload, slot->part, part);
}

/* Waits for the oldest part, and reuses its memory if the next part has none yet. */
static struct error *land_oldest(struct upload *upload)
{
	struct slot *slot = ring_oldest(&upload->ring);
	struct error *err = ring_land(&upload->ring);
	budget_return(slot->borrowed);
	free(slot->state);
	if (upload->filling.data) {
		buffer_release(&slot->bytes);
	} else {
		upload->filling = slot->bytes;
		buffer_clear(&upload->filling);
	}
	*slot = (struct slot){ 0 };
	return err;
}

static struct error *land_until(struct upload *upload, unsigned still_busy)
{
	while (ring_busy(&upload->ring) > still_busy)
		TRY(land_oldest(upload));
	return NULL;
}

static struct error *begin(struct upload *upload)
{
	struct store_kept *kept = upload->how.kept;
	if (upload->earlier_path) {
		upload->remote.path = upload->earlier_path;
		upload->remote.id = kept->id;
		kept->went_on = true;
	}
	TRY(upload->backend->ops->upload_begin(upload->backend, &upload->remote));
	upload->begun = true;
	return kept && !kept->went_on ? kept->begun(kept->arg, upload->remote.id) : NULL;
}

static struct error *skip_parts(struct upload *upload)
{
	const struct store_kept *kept = upload->how.kept;
	if (kept->wants_states)
		upload->hasher = kept->skipped
					 ? hasher_restore(kept->parts[kept->skipped - 1].state)
					 : hasher_new();
	if (kept->skipped)
		TRY(begin(upload));
	while (upload->skipped < LESSER(kept->skipped, upload->backend->max_parts)) {
		struct store_part old = kept->parts[upload->skipped++];
		TRY(send_kept(upload, (struct backend_part){ upload->skipped, upload->offset },
			      old));
		upload->offset += old.size;
	}
	return NULL;
}

static struct error *send_part(struct upload *upload, bool last)
{
	struct backend *backend = upload->backend;
	if (!upload->begun)
		TRY(begin(upload));
	if (backend->max_parts && sent(upload) == backend->max_parts)
		return error_hint(
			error_new(ERR_FAILED, "cannot write %s%s: it is too large for this store",
				  backend->url_prefix, upload->path),
			"it takes %u parts; 'man dsver-stores' tells how to make them larger",
			backend->max_parts);
	TRY(land_until(upload, parts_at_once(upload) - 1));

	struct slot *slot = ring_next(&upload->ring);
	size_t size = upload->filling.size;
	*slot = (struct slot){
		.upload = upload,
		.part = { sent(upload) + 1, upload->offset, { upload->filling.data, size }, last },
		.bytes = upload->filling,
	};
	if (upload->hasher) {
		hasher_add(upload->hasher, upload->filling.data, size);
		slot->state = hasher_save(upload->hasher);
	}
	upload->filling = (struct buffer){ 0 };
	upload->offset += size;
	bool within_budget = budget_borrow(size);
	slot->borrowed = within_budget ? size : 0;
	ring_start(&upload->ring, send_slot);
	/* If the budget is spent, the next part must wait and reuse an earlier part's memory. */
	return within_budget ? NULL : land_oldest(upload);
}

static struct error *upload_write(struct sink *sink, struct span span)
{
	struct upload *upload = (struct upload *)sink;
	for (const char *at = span.data, *end = at + span.size; at < end;) {
		/*
		 * A full part is sent only when another byte comes, because the back end must be
		 * told which part is the last.
		 */
		if (upload->filling.size >= part_size(upload))
			TRY(send_part(upload, false));
		size_t room = part_size(upload) - upload->filling.size;
		if (!upload->filling.size && (sent(upload) || upload->how.size != SIZE_UNKNOWN))
			buffer_reserve(&upload->filling,
				       sent(upload) ? room
						    : (size_t)LESSER(room, upload->how.size));
		size_t size = LESSER(room, (size_t)(end - at));
		buffer_add(&upload->filling, at, size);
		at += size;
	}
	return NULL;
}

static struct error *upload_finish(struct sink *sink)
{
	struct upload *upload = (struct upload *)sink;
	struct backend *backend = upload->backend;
	if (!upload->begun) {
		struct span whole = { buffer_text(&upload->filling), upload->filling.size };
		return backend->ops->put(backend, upload->path, &upload->how, whole);
	}
	TRY(send_part(upload, true));
	TRY(land_until(upload, 0));
	TRY(backend->ops->upload_complete(backend, &upload->remote, sent(upload), upload->offset));
	upload->completed = true;
	return NULL;
}

static void upload_free(struct sink *sink)
{
	struct upload *upload = (struct upload *)sink;
	while (ring_busy(&upload->ring))
		error_free(land_oldest(upload));
	if (upload->begun)
		upload->backend->ops->upload_end(upload->backend, &upload->remote,
						 upload->completed || upload->how.kept);
	hasher_drop(&upload->hasher);
	free(upload->earlier_path);
	buffer_release(&upload->filling);
	free(upload->path);
	free(upload);
}

struct error *store_write(struct store *store, const char *key, const struct store_write *how,
			  struct sink **out)
{
	struct backend *backend = store->backend;
	SCOPED(str_drop) char *path = store_path(store, key);
	if (how->stamp)
		*how->stamp = (struct stamp){ 0 };
	if (backend->ops->write)
		return backend->ops->write(backend, path, how, out);
	struct upload *upload = NEW(struct upload);
	upload->sink = (struct sink){ upload_write, upload_finish, upload_free };
	upload->backend = backend;
	upload->path = TAKE(path);
	upload->how = *how;
	upload->ring = RING_OVER(upload->slots, BLOCKS_AT_ONCE);
	upload->remote = (struct backend_upload){ .path = upload->path, .how = &upload->how };
	SCOPED(sink_drop) struct sink *sink = &upload->sink;
	if (!store_resumes_uploads(store))
		upload->how.kept = NULL;
	if (upload->how.kept && how->kept->id)
		upload->earlier_path = store_path(store, how->kept->key);
	if (upload->how.kept)
		TRY(skip_parts(upload));
	*out = TAKE(sink);
	return NULL;
}

bool store_resumes_uploads(const struct store *store)
{
	return store->backend->ops->list_parts != NULL;
}

struct error *store_list_parts(struct store *store, const char *key, const char *id,
			       struct strlist *out)
{
	SCOPED(str_drop) char *path = store_path(store, key);
	struct error *err = store->backend->ops->list_parts(store->backend, path, id, out);
	strlist_sort(out);
	return error_ignore(err, ERR_NOT_FOUND, ERR_RESTART);
}

void store_drop_upload(struct store *store, const char *key, const char *id)
{
	struct backend *backend = store->backend;
	SCOPED(str_drop) char *path = store_path(store, key);
	struct backend_upload upload = { path, &(struct store_write){ WRITE_DATA }, .id = id };
	SCOPED(error_drop) struct error *err = backend->ops->upload_begin(backend, &upload);
	if (!err)
		backend->ops->upload_end(backend, &upload, false);
}

struct error *store_write_bytes(struct store *store, const char *key, const struct store_write *how,
				struct span bytes)
{
	struct backend *backend = store->backend;
	/* What fits one request goes from the caller's memory, with no copy. */
	if (!backend->ops->write && bytes.size && bytes.size <= BLOCK_SIZE && !how->stamp) {
		SCOPED(str_drop) char *path = store_path(store, key);
		return backend->ops->put(backend, path, how, bytes);
	}
	SCOPED(sink_drop) struct sink *sink = NULL;
	TRY(store_write(store, key, how, &sink));
	TRY(sink_write(sink, bytes.data, bytes.size));
	return sink_finish(sink);
}

struct error *store_put(struct store *store, const char *key, const void *data, size_t size,
			enum write_mode mode)
{
	return store_write_bytes(store, key, &(struct store_write){ .mode = mode, .size = size },
				 (struct span){ data, size });
}

size_t store_part_size(const struct store *store)
{
	return store->backend->part_size ? store->backend->part_size : BLOCK_SIZE;
}
