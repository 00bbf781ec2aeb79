/* Reading a file as ranges: several are fetched at once, and handed on in order. */
#include "base/ring.h"
#include "store/internal.h"

/*
 * A cloud limits the speed of each connection, so in the same memory many short ranges are faster
 * than a few long ones. Writing each range to its place and hashing the file behind them is no
 * faster, and takes more CPU.
 */
#define RANGE_SIZE (4 * MIB)
#define RANGES_AT_ONCE 10
#define FEWEST_AT_ONCE 2
/* A file of so few ranges is cheap to fetch again, and gains most from a single round trip. */
#define FEW_RANGES 3

struct block {
	struct download *download;
	struct backend_range range;
	struct buffer bytes;
};

struct download {
	struct source source;
	struct backend *backend;
	char *path;
	struct stamp stamp;
	bool stamp_given;
	uint64_t start; /* the offset of the first block */
	uint64_t size;	/* of the file, as far as it is known; fetching ahead stops there */
	bool size_certain;
	struct block blocks[RANGES_AT_ONCE];
	struct ring ring;
	bool ended;
};

static struct error *fetch_block(void *arg)
{
	struct block *block = arg;
	struct download *download = block->download;
	buffer_clear(&block->bytes);
	return download->backend->ops->get(download->backend, download->path, &block->range,
					   &block->bytes);
}

static void prepare_block(struct download *download)
{
	size_t number = download->ring.started;
	struct block *block = ring_next(&download->ring);
	block->download = download;
	uint64_t offset = download->start + (uint64_t)number * RANGE_SIZE;
	uint64_t end = download->size == SIZE_UNKNOWN ? offset : GREATER(download->size, offset);
	block->range = (struct backend_range){
		.offset = offset,
		.length = RANGE_SIZE,
		.expected = (size_t)LESSER(end - offset, RANGE_SIZE),
		.stamp = *download->stamp.text ? download->stamp.text : NULL,
		.continues = number > 0,
		.file_size = SIZE_UNKNOWN,
	};
}

static uint64_t count_blocks(const struct download *download)
{
	if (download->size == SIZE_UNKNOWN || download->size < download->start)
		return 0;
	return (download->size - download->start + RANGE_SIZE - 1) / RANGE_SIZE;
}

static void borrow_slots(struct download *download)
{
	unsigned most = LESSER(download->backend->traits.width, RANGES_AT_ONCE);
	size_t wanted = (size_t)LESSER(count_blocks(download), most);
	while (download->ring.width < wanted && budget_borrow(RANGE_SIZE))
		download->ring.width++;
}

static uint64_t most_at_once(const struct download *download)
{
	uint64_t blocks = count_blocks(download);
	uint64_t left = blocks - LESSER(blocks, download->ring.landed);
	return blocks <= FEW_RANGES ? blocks : GREATER(ring_share_ahead(left), FEWEST_AT_ONCE);
}

static void fetch_ahead(struct download *download, size_t free_slots)
{
	struct ring *ring = &download->ring;
	uint64_t most = LESSER(free_slots, most_at_once(download));
	while (ring_busy(ring) < most && ring->started < count_blocks(download)) {
		prepare_block(download);
		ring_start(ring, fetch_block);
	}
}

static struct error *fetch_next(struct download *download, struct block **out)
{
	struct ring *ring = &download->ring;
	if (!ring_busy(ring))
		borrow_slots(download);
	if (ring->width > 1)
		fetch_ahead(download, ring->width);
	*out = ring_oldest(ring);
	if (ring_busy(ring))
		return ring_land(ring);
	/* With no other block to fetch meanwhile, a thread would gain nothing. */
	prepare_block(download);
	ring->landed = ++ring->started;
	return fetch_block(*out);
}

static struct error *changed(const struct download *download)
{
	return backend_changed_meanwhile(download->backend, download->path);
}

/*
 * All blocks must come from the same file, so later requests carry the first block's stamp. A block
 * that was requested before that stamp was known is compared with it here.
 */
static struct error *check_same_stamp(struct download *download, const struct backend_range *range)
{
	if (range->continues)
		return range->stamp || str_equal(range->file_stamp.text, download->stamp.text)
			       ? NULL
			       : changed(download);
	if (!download->stamp_given)
		download->stamp = range->file_stamp;
	download->size_certain = range->file_size != SIZE_UNKNOWN;
	if (download->size_certain)
		download->size = range->file_size;
	return NULL;
}

static struct error *check_unchanged(struct download *download)
{
	struct backend *backend = download->backend;
	if (backend->pins_reads || !download->stamp_given)
		return NULL;
	struct store_info now = { 0 };
	TRY(backend->ops->stat(backend, download->path, &now));
	return str_equal(now.stamp.text, download->stamp.text) ? NULL : changed(download);
}

static struct error *download_read(struct source *source, struct span *out)
{
	struct download *download = (struct download *)source;
	if (download->ended)
		return NULL;
	struct block *block;
	TRY(fetch_next(download, &block));
	TRY(check_same_stamp(download, &block->range));
	*out = buffer_span(&block->bytes);
	download->ended =
		out->size < RANGE_SIZE ||
		(download->size_certain && download->ring.landed >= count_blocks(download));
	if (download->ended)
		return check_unchanged(download);
	/* One slot is not free, because the caller is still reading its bytes. */
	fetch_ahead(download, download->ring.width - 1);
	return NULL;
}

static void download_free(struct source *source)
{
	struct download *download = (struct download *)source;
	error_free(ring_drain(&download->ring));
	for (size_t i = 0; i < download->ring.width; i++)
		buffer_release(&download->blocks[i].bytes);
	budget_return((download->ring.width - 1) * RANGE_SIZE);
	free(download->path);
	free(download);
}

struct error *store_read(struct store *store, const char *key, uint64_t size, const char *stamp,
			 struct source **out)
{
	return store_read_from(store, key, size, stamp, 0, out);
}

struct error *store_read_from(struct store *store, const char *key, uint64_t size,
			      const char *stamp, uint64_t offset, struct source **out)
{
	struct backend *backend = store->backend;
	SCOPED(str_drop) char *path = store_path(store, key);
	if (stamp && !*stamp)
		stamp = NULL;
	if (backend->ops->read && !offset)
		return backend->ops->read(backend, path, stamp, out);
	struct download *download = NEW(struct download);
	download->source = (struct source){ download_read, download_free };
	download->backend = backend;
	download->path = TAKE(path);
	download->start = offset;
	download->size = size;
	download->ring = RING_OVER(download->blocks, 1);
	download->stamp_given = stamp != NULL;
	stamp_set(&download->stamp, "%s", stamp ? stamp : "");
	*out = &download->source;
	return NULL;
}

struct error *store_read_range(struct store *store, const char *key, uint64_t offset, size_t length,
			       struct buffer *out)
{
	SCOPED(str_drop) char *path = store_path(store, key);
	struct backend_range range = { offset, length, length, .file_size = SIZE_UNKNOWN };
	return store->backend->ops->get(store->backend, path, &range, out);
}

struct error *store_read_stamped(struct store *store, const char *key, uint64_t offset,
				 size_t length, struct buffer *out, struct store_info *seen)
{
	SCOPED(str_drop) char *path = store_path(store, key);
	struct backend_range range = { offset, length, length, .file_size = SIZE_UNKNOWN };
	TRY(store->backend->ops->get(store->backend, path, &range, out));
	*seen = (struct store_info){ STORE_FILE, range.file_size, .stamp = range.file_stamp };
	return *seen->stamp.text ? NULL : store->backend->ops->stat(store->backend, path, seen);
}
