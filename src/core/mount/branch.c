#include "core/mount/branch.h"

#include <pthread.h>
#include <string.h>

struct branches {
	pthread_mutex_t lock;
	struct branch **items; /* sorted by number */
	size_t count, capacity;
	uint32_t last_number;
};

struct branches *branches_new(void)
{
	struct branches *all = NEW(struct branches);
	pthread_mutex_init(&all->lock, NULL);
	return all;
}

void branches_free(struct branches *all)
{
	for (size_t i = 0; i < all->count; i++)
		branch_leave(all->items[i]);
	pthread_mutex_destroy(&all->lock);
	free(all->items);
	free(all);
}

void branch_add(struct branches *all, struct branch *branch, const struct branch_ops *ops)
{
	pthread_mutex_lock(&all->lock);
	*branch = (struct branch){ ops, all, ++all->last_number, clock_now(), 1 };
	ARRAY_PUSH(all, branch);
	pthread_mutex_unlock(&all->lock);
}

static int compare_number(const void *number, const void *branch)
{
	uint32_t one = *(const uint32_t *)number, other = (*(struct branch *const *)branch)->number;
	return (one > other) - (one < other);
}

static struct branch **find(const struct branches *all, uint32_t number)
{
	return bsearch(&number, all->items, all->count, sizeof(struct branch *), compare_number);
}

void branch_retire(struct branch *branch)
{
	if (!branch)
		return;
	struct branches *all = branch->all;
	pthread_mutex_lock(&all->lock);
	struct branch **place = find(all, branch->number);
	size_t after = --all->count - (size_t)(place - all->items);
	memmove(place, place + 1, after * sizeof(struct branch *));
	pthread_mutex_unlock(&all->lock);
	branch_leave(branch);
}

struct error *branch_of_node(struct branches *all, uint64_t node, struct branch **out)
{
	pthread_mutex_lock(&all->lock);
	struct branch **place = find(all, (uint32_t)(node >> 32));
	*out = place ? *place : NULL;
	if (*out)
		(*out)->users++;
	pthread_mutex_unlock(&all->lock);
	return *out ? NULL
		    : error_new(ERR_NOT_FOUND, "a version was removed while it was being read");
}

void branch_leave(struct branch *branch)
{
	if (!--branch->users)
		branch->ops->free(branch);
}

struct entry branch_entry(const struct branch *branch, uint32_t spot, enum entry_kind kind)
{
	return (struct entry){ kind,
			       (uint64_t)branch->number << 32 | spot,
			       .permissions = kind == ENTRY_FILE ? 0644 : 0755,
			       .modified = branch->appeared,
			       .appeared = branch->appeared,
			       .lasts = LASTS_FOR_EVER };
}
