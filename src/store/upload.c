/* Writing a file as one request if it fits a block, and otherwise as parts, several at once. */
#include "base/ring.h"
#include "store/internal.h"

struct slot {
	struct upload *upload;
	struct backend_part part;
	struct buffer bytes;
	size_t borrowed;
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
};

static unsigned sent(const struct upload *upload)
{
	return (unsigned)upload->ring.started;
}

/*
 * Some stores limit the number of parts. A file of known size is spread over four fifths of that
 * number, in case it grows. A file of unknown size uses small parts for the first fifth, and then
 * doubles their size with every tenth, unless the store wants them equal.
 */
static size_t part_size(const struct upload *upload)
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

static struct error *send_slot(void *arg)
{
	struct slot *slot = arg;
	struct upload *upload = slot->upload;
	return upload->backend->ops->upload_part(upload->backend, &upload->remote, &slot->part);
}

/* Waits for the oldest part, and reuses its memory if the next part has none yet. */
static struct error *land_oldest(struct upload *upload)
{
	struct slot *slot = ring_oldest(&upload->ring);
	struct error *err = ring_land(&upload->ring);
	budget_return(slot->borrowed);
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

static struct error *send_part(struct upload *upload, bool last)
{
	struct backend *backend = upload->backend;
	if (!upload->begun)
		TRY(backend->ops->upload_begin(backend, &upload->remote));
	upload->begun = true;
	if (backend->max_parts && sent(upload) == backend->max_parts)
		return error_hint(
			error_new(ERR_FAILED, "cannot write %s%s: it is too large for this store",
				  backend->url_prefix, upload->path),
			"it takes %u parts; 'man dsver-stores' tells how to make them larger",
			backend->max_parts);
	TRY(land_until(upload, backend->parallel_parts ? BLOCKS_AT_ONCE - 1 : 0));

	struct slot *slot = ring_next(&upload->ring);
	size_t size = upload->filling.size;
	*slot = (struct slot){
		.upload = upload,
		.part = { sent(upload) + 1, upload->offset, { upload->filling.data, size }, last },
		.bytes = upload->filling,
	};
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
						 upload->completed);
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
	*out = &upload->sink;
	return NULL;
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
