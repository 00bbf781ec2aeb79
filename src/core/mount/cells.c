#include "core/mount/cells.h"

#include <pthread.h>
#include <sys/queue.h>

/* A block that is on its way takes as much again for its stored bytes, which is not counted. */
#define BUDGET (96 * MIB)
/* Blocks that were fetched ahead and not yet read are evicted last, up to this many bytes. */
#define MOST_UNREAD (READ_AHEAD_BUDGET * 3 / 2)
/* More than a cell takes, so that tiny blocks cannot crowd the buckets. */
#define OVERHEAD KIB
#define BUCKETS 32768

struct cell {
	struct cells *cells;
	struct sha256 key;
	size_t size;
	char *bytes;
	struct error *err;
	unsigned users;
	bool is_coming, is_unread, is_listed;
	LIST_ENTRY(cell) in_bucket; /* while it `is_listed` */
	TAILQ_ENTRY(cell) in_queue; /* while it has no users */
};

struct cells {
	pthread_mutex_t lock;
	pthread_cond_t settled;
	size_t held, in_use, unread;
	TAILQ_HEAD(queue, cell) idle[2]; /* by `is_unread`, and the least recently used first */
	LIST_HEAD(bucket, cell) buckets[BUCKETS];
};

struct cells *cells_new(void)
{
	struct cells *cells = NEW(struct cells);
	pthread_mutex_init(&cells->lock, NULL);
	pthread_cond_init(&cells->settled, NULL);
	TAILQ_INIT(&cells->idle[false]);
	TAILQ_INIT(&cells->idle[true]);
	return cells;
}

static struct bucket *bucket_of(struct cells *cells, struct sha256 key)
{
	return &cells->buckets[(key.bytes[0] << 8 | key.bytes[1]) % BUCKETS];
}

static struct cell *look_up(struct cells *cells, struct sha256 key)
{
	struct cell *cell = LIST_FIRST(bucket_of(cells, key));
	while (cell && memcmp(&cell->key, &key, sizeof(key)) != 0)
		cell = LIST_NEXT(cell, in_bucket);
	return cell;
}

static void mark_read(struct cell *cell)
{
	cell->cells->unread -= cell->is_unread ? cell->size + OVERHEAD : 0;
	cell->is_unread = false;
}

static void unlist(struct cell *cell)
{
	if (cell->is_listed)
		LIST_REMOVE(cell, in_bucket);
	cell->is_listed = false;
}

static void use(struct cell *cell)
{
	if (cell->users++)
		return;
	TAILQ_REMOVE(&cell->cells->idle[cell->is_unread], cell, in_queue);
	cell->cells->in_use += cell->size;
}

static void let_go(struct cell *cell)
{
	if (--cell->users)
		return;
	cell->cells->in_use -= cell->size;
	if (cell->is_listed) {
		TAILQ_INSERT_TAIL(&cell->cells->idle[cell->is_unread], cell, in_queue);
		return;
	}
	mark_read(cell);
	cell->cells->held -= cell->size + OVERHEAD;
	error_free(cell->err);
	free(cell->bytes);
	free(cell);
}

static void evict(struct cell *cell)
{
	use(cell);
	unlist(cell);
	let_go(cell);
}

static void shrink_to(struct cells *cells, size_t bytes)
{
	while (cells->held > bytes) {
		struct cell *read = TAILQ_FIRST(&cells->idle[false]);
		struct cell *unread = TAILQ_FIRST(&cells->idle[true]);
		if (!read && !unread)
			return;
		evict(!read || (unread && cells->unread > MOST_UNREAD) ? unread : read);
	}
}

void cells_free(struct cells *cells)
{
	shrink_to(cells, 0);
	pthread_cond_destroy(&cells->settled);
	free(cells);
}

static struct cell *add(struct cells *cells, struct sha256 key, size_t size, bool is_unread)
{
	struct cell *cell = NEW(struct cell);
	*cell = (struct cell){
		cells, key, size, .users = 1, .is_coming = true, is_unread, .is_listed = true
	};
	LIST_INSERT_HEAD(bucket_of(cells, key), cell, in_bucket);
	cells->held += size + OVERHEAD;
	cells->in_use += size;
	cells->unread += is_unread ? size + OVERHEAD : 0;
	shrink_to(cells, BUDGET);
	return cell;
}

struct cell *cells_claim(struct cells *cells, struct sha256 key, size_t size, bool *is_new)
{
	pthread_mutex_lock(&cells->lock);
	struct cell *cell = look_up(cells, key);
	*is_new = !cell;
	if (cell) {
		use(cell);
		mark_read(cell);
	} else {
		cell = add(cells, key, size, false);
	}
	pthread_mutex_unlock(&cells->lock);
	return cell;
}

struct cell *cells_claim_ahead(struct cells *cells, struct sha256 key, size_t size)
{
	pthread_mutex_lock(&cells->lock);
	struct cell *there = look_up(cells, key), *cell = NULL;
	if (there) {
		/* It is about to be read, so it must not be the next to go. */
		use(there);
		let_go(there);
	} else if (cells->in_use < MOST_UNREAD) {
		cell = add(cells, key, size, true);
	}
	pthread_mutex_unlock(&cells->lock);
	return cell;
}

struct cell *cells_find(struct cells *cells, struct sha256 key, struct span *out)
{
	pthread_mutex_lock(&cells->lock);
	struct cell *cell = look_up(cells, key);
	if (cell && cell->is_coming)
		cell = NULL;
	if (cell) {
		use(cell);
		*out = (struct span){ cell->bytes, cell->size };
	}
	pthread_mutex_unlock(&cells->lock);
	return cell;
}

void cell_release(struct cell *cell)
{
	struct cells *cells = cell->cells;
	pthread_mutex_lock(&cells->lock);
	let_go(cell);
	pthread_mutex_unlock(&cells->lock);
}

void cells_remove(struct cells *cells, struct sha256 key)
{
	pthread_mutex_lock(&cells->lock);
	struct cell *cell = look_up(cells, key);
	if (cell)
		evict(cell);
	pthread_mutex_unlock(&cells->lock);
}

static void settle(struct cell *cell, char *bytes, const struct error *err)
{
	struct cells *cells = cell->cells;
	pthread_mutex_lock(&cells->lock);
	cell->bytes = bytes;
	cell->err = error_copy(err);
	cell->is_coming = false;
	if (!bytes)
		unlist(cell);
	pthread_cond_broadcast(&cells->settled);
	pthread_mutex_unlock(&cells->lock);
}

void cell_fill(struct cell *cell, char *bytes)
{
	settle(cell, bytes, NULL);
}

void cell_fail(struct cell *cell, const struct error *err)
{
	settle(cell, NULL, err);
}

struct error *cell_await(struct cell *cell, struct span *out)
{
	struct cells *cells = cell->cells;
	pthread_mutex_lock(&cells->lock);
	while (cell->is_coming)
		pthread_cond_wait(&cells->settled, &cells->lock);
	pthread_mutex_unlock(&cells->lock);
	*out = (struct span){ cell->bytes, cell->size };
	return error_copy(cell->err);
}
