#include "core/mount/slots.h"

#include <pthread.h>
#include <sys/queue.h>

/* A block that is on its way takes as much again for its stored bytes, which is not counted. */
#define BUDGET (96 * MIB)
/* Blocks that were fetched ahead outlast all others, until so many show that nobody wants them. */
#define MOST_UNREAD (READ_AHEAD_BUDGET * 3 / 2)
/* More than a slot takes, so that tiny blocks cannot crowd the buckets. */
#define OVERHEAD KIB
#define BUCKETS 32768

struct slot {
	struct slots *slots;
	struct sha256 key;
	size_t size;
	char *bytes;
	struct error *err;
	unsigned users;
	bool is_coming, is_unread, is_listed;
	LIST_ENTRY(slot) in_bucket; /* while it `is_listed` */
	TAILQ_ENTRY(slot) in_queue; /* while it has no users */
};

struct slots {
	pthread_mutex_t lock;
	pthread_cond_t settled;
	size_t held, coming, unread;
	TAILQ_HEAD(queue, slot) idle[2]; /* by `is_unread`, and the least recently used first */
	LIST_HEAD(bucket, slot) buckets[BUCKETS];
};

struct slots *slots_new(void)
{
	struct slots *slots = NEW(struct slots);
	pthread_mutex_init(&slots->lock, NULL);
	pthread_cond_init(&slots->settled, NULL);
	TAILQ_INIT(&slots->idle[false]);
	TAILQ_INIT(&slots->idle[true]);
	return slots;
}

static struct bucket *bucket_of(struct slots *slots, struct sha256 key)
{
	return &slots->buckets[(key.bytes[0] << 8 | key.bytes[1]) % BUCKETS];
}

static struct slot *look_up(struct slots *slots, struct sha256 key)
{
	struct slot *slot = LIST_FIRST(bucket_of(slots, key));
	while (slot && memcmp(&slot->key, &key, sizeof(key)) != 0)
		slot = LIST_NEXT(slot, in_bucket);
	return slot;
}

static void mark_read(struct slot *slot)
{
	slot->slots->unread -= slot->is_unread ? slot->size + OVERHEAD : 0;
	slot->is_unread = false;
}

static void unlist(struct slot *slot)
{
	if (slot->is_listed)
		LIST_REMOVE(slot, in_bucket);
	slot->is_listed = false;
}

static void use(struct slot *slot)
{
	if (!slot->users++)
		TAILQ_REMOVE(&slot->slots->idle[slot->is_unread], slot, in_queue);
}

static void let_go(struct slot *slot)
{
	if (--slot->users)
		return;
	if (slot->is_listed) {
		TAILQ_INSERT_TAIL(&slot->slots->idle[slot->is_unread], slot, in_queue);
		return;
	}
	mark_read(slot);
	slot->slots->held -= slot->size + OVERHEAD;
	error_free(slot->err);
	free(slot->bytes);
	free(slot);
}

static void evict(struct slot *slot)
{
	use(slot);
	unlist(slot);
	let_go(slot);
}

static void shrink_to(struct slots *slots, size_t bytes)
{
	while (slots->held > bytes) {
		struct slot *read = TAILQ_FIRST(&slots->idle[false]);
		struct slot *unread = TAILQ_FIRST(&slots->idle[true]);
		if (!read && !unread)
			return;
		evict(!read || (unread && slots->unread > MOST_UNREAD) ? unread : read);
	}
}

void slots_free(struct slots *slots)
{
	shrink_to(slots, 0);
	pthread_cond_destroy(&slots->settled);
	free(slots);
}

static struct slot *add(struct slots *slots, struct sha256 key, size_t size, bool is_unread)
{
	struct slot *slot = NEW(struct slot);
	*slot = (struct slot){
		slots, key, size, .users = 1, .is_coming = true, is_unread, .is_listed = true
	};
	LIST_INSERT_HEAD(bucket_of(slots, key), slot, in_bucket);
	slots->held += size + OVERHEAD;
	slots->coming += size;
	slots->unread += is_unread ? size + OVERHEAD : 0;
	shrink_to(slots, BUDGET);
	return slot;
}

struct slot *slots_claim(struct slots *slots, struct sha256 key, size_t size, bool *is_new)
{
	pthread_mutex_lock(&slots->lock);
	struct slot *slot = look_up(slots, key);
	*is_new = !slot;
	if (slot) {
		use(slot);
		mark_read(slot);
	} else {
		slot = add(slots, key, size, false);
	}
	pthread_mutex_unlock(&slots->lock);
	return slot;
}

struct slot *slots_claim_ahead(struct slots *slots, struct sha256 key, size_t size)
{
	pthread_mutex_lock(&slots->lock);
	struct slot *there = look_up(slots, key), *slot = NULL;
	if (there) {
		/* It is about to be read, so it must not be the next to go. */
		use(there);
		let_go(there);
	} else if (slots->coming < MOST_UNREAD) {
		slot = add(slots, key, size, true);
	}
	pthread_mutex_unlock(&slots->lock);
	return slot;
}

struct slot *slots_find(struct slots *slots, struct sha256 key)
{
	pthread_mutex_lock(&slots->lock);
	struct slot *slot = look_up(slots, key);
	if (slot && slot->is_coming)
		slot = NULL;
	if (slot)
		use(slot);
	pthread_mutex_unlock(&slots->lock);
	return slot;
}

void slot_release(struct slot *slot)
{
	struct slots *slots = slot->slots;
	pthread_mutex_lock(&slots->lock);
	let_go(slot);
	pthread_mutex_unlock(&slots->lock);
}

void slots_remove(struct slots *slots, struct sha256 key)
{
	pthread_mutex_lock(&slots->lock);
	struct slot *slot = look_up(slots, key);
	if (slot)
		evict(slot);
	pthread_mutex_unlock(&slots->lock);
}

static void settle(struct slot *slot, char *bytes, const struct error *err)
{
	struct slots *slots = slot->slots;
	pthread_mutex_lock(&slots->lock);
	slot->bytes = bytes;
	slot->err = error_copy(err);
	slot->is_coming = false;
	slots->coming -= slot->size;
	if (!bytes)
		unlist(slot);
	pthread_cond_broadcast(&slots->settled);
	pthread_mutex_unlock(&slots->lock);
}

void slot_fill(struct slot *slot, char *bytes)
{
	settle(slot, bytes, NULL);
}

void slot_fail(struct slot *slot, const struct error *err)
{
	settle(slot, NULL, err);
}

struct error *slot_await(struct slot *slot, struct span *out)
{
	struct slots *slots = slot->slots;
	pthread_mutex_lock(&slots->lock);
	while (slot->is_coming)
		pthread_cond_wait(&slots->settled, &slots->lock);
	pthread_mutex_unlock(&slots->lock);
	*out = (struct span){ slot->bytes, slot->size };
	return error_copy(slot->err);
}
