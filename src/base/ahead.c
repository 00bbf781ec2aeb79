#include "base/ahead.h"

#include <errno.h>
#include <unistd.h>

#include "base/pool.h"

/* A block of this size is still in the processor's cache when it is hashed and written. */
#define BLOCK_SIZE (512 * KIB)
/* With only two blocks the caller sleeps for each, and waking can take longer than the read. */
#define BLOCKS 4

struct block {
	char *data;
	ssize_t size; /* as read() returned it */
	int failure;
};

struct ahead {
	int fd;
	size_t block_size;
	struct block ring[BLOCKS];
	struct async reader;
	size_t lent; /* this, `filled` and `returned` count blocks from the file's start */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t moved;
	size_t filled, returned;
	bool stopped;
};

static void fill(const struct ahead *ahead, struct block *block)
{
	if (!block->data)
		block->data = memory_check(malloc(ahead->block_size));
	block->size = read(ahead->fd, block->data, ahead->block_size);
	block->failure = errno;
}

/* Hands over what is filled, and waits for a block to fill next: NULL if there is no need. */
static struct block *next_empty(struct ahead *ahead, size_t filled, bool ended)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->filled = filled;
	pthread_cond_signal(&ahead->moved);
	while (!ended && !ahead->stopped && filled == ahead->returned + BLOCKS)
		pthread_cond_wait(&ahead->moved, &ahead->lock);
	bool wanted = !ended && !ahead->stopped;
	pthread_mutex_unlock(&ahead->lock);
	return wanted ? &ahead->ring[filled % BLOCKS] : NULL;
}

static struct error *keep_filling(void *arg)
{
	struct ahead *ahead = arg;
	struct block *block = ahead->ring;
	for (size_t filled = 1; block; filled++) {
		fill(ahead, block);
		block = next_empty(ahead, filled, block->size <= 0);
	}
	return NULL;
}

/* Hands back what was lent, and waits for the block after it. */
static struct block *next_full(struct ahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->returned = ahead->lent;
	pthread_cond_signal(&ahead->moved);
	while (ahead->filled == ahead->lent)
		pthread_cond_wait(&ahead->moved, &ahead->lock);
	pthread_mutex_unlock(&ahead->lock);
	return &ahead->ring[ahead->lent % BLOCKS];
}

struct ahead *ahead_new(int fd, uint64_t size)
{
	struct ahead *ahead = NEW(struct ahead);
	ahead->fd = fd;
	ahead->block_size = (size_t)LESSER(size + 1, BLOCK_SIZE);
	pthread_mutex_init(&ahead->lock, NULL);
	pthread_cond_init(&ahead->moved, NULL);
	if (size > BLOCKS * BLOCK_SIZE)
		async_try_start(&ahead->reader, keep_filling, ahead);
	return ahead;
}

int ahead_read(struct ahead *ahead, struct span *out)
{
	struct block *block = ahead->ring;
	if (ahead->reader.threaded)
		block = next_full(ahead);
	else
		fill(ahead, block);
	if (block->size < 0) {
		errno = block->failure;
		return -1;
	}
	/* No block follows the end or a failure, so a further call gets this block again. */
	if (block->size > 0)
		ahead->lent++;
	*out = (struct span){ block->data, (size_t)block->size };
	return 0;
}

void ahead_free(struct ahead *ahead)
{
	if (!ahead)
		return;
	pthread_mutex_lock(&ahead->lock);
	ahead->stopped = true;
	pthread_cond_signal(&ahead->moved);
	pthread_mutex_unlock(&ahead->lock);
	error_free(async_wait(&ahead->reader));
	pthread_cond_destroy(&ahead->moved);
	pthread_mutex_destroy(&ahead->lock);
	for (size_t i = 0; i < BLOCKS; i++)
		free(ahead->ring[i].data);
	free(ahead);
}
