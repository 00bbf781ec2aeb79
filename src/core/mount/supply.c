#include "core/mount/supply.h"

#include "core/mount/cells.h"
#include "core/mount/sealed_stash.h"
#include "core/mount/strides.h"

#define ERRANDS 64
#define HEAVIEST_ERRAND (5 * MIB)

/* Blocks whose cells one thread has to fill. */
struct errand {
	struct block_origin origin;
	struct wanted {
		struct block block;
		struct sha256 key;
		struct cell *cell;
	} * items;
	size_t count, capacity;
};

struct supply {
	struct object_memo memo;
	struct cells *cells;
	struct stash *stash; /* or NULL */

	pthread_mutex_t lock;
	pthread_cond_t returned;
	struct runner {
		struct async async;
		struct errand errand;
		bool is_busy;
	} runners[ERRANDS];
};

static struct sha256 digest_of_dataset(const struct dataset *dataset)
{
	SCOPED(str_drop) char *url = store_canonical_url(dataset->store);
	return sha256_of(url, strlen(url));
}

static struct sha256 key_of(struct sha256 dataset, struct hash id, uint64_t size)
{
	struct {
		struct sha256 dataset;
		struct hash id;
		uint64_t size;
	} all = { dataset, id, size };
	return sha256_of(&all, sizeof(all));
}

static struct sha256 key_of_block(const struct block_origin *origin, const struct block *block)
{
	return key_of(origin->dataset, block->id, block->size);
}

/* An object's name has its writer's random token, and so is never used again. */
static struct sha256 key_of_object(const struct dataset *dataset, const char *name)
{
	return key_of(digest_of_dataset(dataset), hash_of(name, strlen(name)), SIZE_UNKNOWN);
}

static void hold_copy(struct supply *supply, struct sha256 key, struct span bytes)
{
	bool is_new;
	cells_remove(supply->cells, key);
	struct cell *cell = cells_claim(supply->cells, key, bytes.size, &is_new);
	if (is_new)
		cell_fill(cell, memcpy(memory_zeroed(bytes.size, 1), bytes.data, bytes.size));
	cell_release(cell);
}

static bool recall(struct object_memo *memo, const struct dataset *dataset, const char *name,
		   struct buffer *out)
{
	struct supply *supply = CONTAINER_OF(memo, struct supply, memo);
	struct sha256 key = key_of_object(dataset, name);
	struct span bytes;
	struct cell *cell = cells_find(supply->cells, key, &bytes);
	if (cell) {
		buffer_add(out, bytes.data, bytes.size);
		cell_release(cell);
		return true;
	}
	if (!sealed_stash_get(supply->stash, dataset, key, out))
		return false;
	hold_copy(supply, key, buffer_span(out));
	return true;
}

static void remember(struct object_memo *memo, const struct dataset *dataset, const char *name,
		     struct span bytes)
{
	struct supply *supply = CONTAINER_OF(memo, struct supply, memo);
	struct sha256 key = key_of_object(dataset, name);
	hold_copy(supply, key, bytes);
	if (bytes.size)
		sealed_stash_put(supply->stash, dataset, key, bytes);
}

struct error *supply_new(const char *cache_dir, uint64_t cache_size, struct supply **out)
{
	struct stash *stash = NULL;
	if (cache_dir)
		TRY(stash_open(cache_dir, cache_size, &stash));
	*out = NEW(struct supply);
	**out = (struct supply){ { recall, remember },
				 cells_new(),
				 stash,
				 PTHREAD_MUTEX_INITIALIZER,
				 PTHREAD_COND_INITIALIZER };
	return NULL;
}

void supply_finish(struct supply *supply, const struct content *content)
{
	pthread_mutex_lock(&supply->lock);
	for (struct runner *runner = supply->runners; runner < supply->runners + ERRANDS; runner++)
		while (runner->is_busy && runner->errand.origin.content == content)
			pthread_cond_wait(&supply->returned, &supply->lock);
	pthread_mutex_unlock(&supply->lock);
}

void supply_free(struct supply *supply)
{
	for (size_t i = 0; i < ERRANDS; i++)
		error_free(async_wait(&supply->runners[i].async));
	cells_free(supply->cells);
	stash_drop(&supply->stash);
	free(supply);
}

struct object_memo *supply_memo(struct supply *supply)
{
	return &supply->memo;
}

struct block_origin supply_origin(struct supply *supply, struct content *content)
{
	return (struct block_origin){ supply, content, digest_of_dataset(content->dataset) };
}

static bool fill_from_stash(const struct block_origin *origin, const struct wanted *wanted)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	if (!sealed_stash_get(origin->supply->stash, origin->content->dataset, wanted->key,
			      &bytes) ||
	    bytes.size != wanted->block.size)
		return false;
	cell_fill(wanted->cell, buffer_take(&bytes));
	return true;
}

/*
 * Fills or fails every cell. When reading ahead, an error may be about another file than the one
 * that a reader waits for, so it is not passed on.
 */
static void run_errand(const struct errand *errand, bool is_ahead)
{
	struct stash *stash = errand->origin.supply->stash;
	SCOPED(memory_drop)
	struct block **lacking = memory_zeroed(errand->count, sizeof(struct block *));
	size_t count = 0;
	for (size_t i = 0; i < errand->count; i++)
		if (!fill_from_stash(&errand->origin, &errand->items[i]))
			lacking[count++] = &errand->items[i].block;
	SCOPED(error_drop)
	struct error *err = count ? blocks_fetch(errand->origin.content, lacking, count) : NULL;
	for (size_t i = 0; i < count; i++) {
		struct cell *cell = CONTAINER_OF(lacking[i], struct wanted, block)->cell;
		if (lacking[i]->bytes)
			cell_fill(cell, lacking[i]->bytes);
		else
			cell_fail(cell, is_ahead ? NULL : err);
	}
	for (size_t i = 0; i < count; i++)
		if (lacking[i]->bytes)
			sealed_stash_put(stash, errand->origin.content->dataset,
					 CONTAINER_OF(lacking[i], struct wanted, block)->key,
					 (struct span){ lacking[i]->bytes, lacking[i]->size });
}

static void errand_release(struct errand *errand)
{
	for (size_t i = 0; i < errand->count; i++)
		cell_release(errand->items[i].cell);
	free(TAKE(errand->items));
	errand->count = errand->capacity = 0;
}

/* Lends the blocks from `*done` on, but stops at one that another thread has given up on. */
static struct error *try_get(const struct block_origin *origin, const struct blocks *blocks,
			     size_t *done, supply_fn *take, void *arg, bool *missed)
{
	SCOPED(errand_release) struct errand all = { *origin };
	struct errand own = { *origin };
	for (size_t i = *done; i < blocks->count; i++) {
		struct wanted wanted = { blocks->items[i],
					 key_of_block(origin, &blocks->items[i]) };
		bool is_new;
		wanted.cell =
			cells_claim(origin->supply->cells, wanted.key, wanted.block.size, &is_new);
		ARRAY_PUSH(&all, wanted);
		if (is_new)
			ARRAY_PUSH(&own, wanted);
	}
	*missed |= own.count > 0;
	if (own.count)
		run_errand(&own, false);
	free(own.items);
	for (size_t i = 0; i < all.count; i++, ++*done) {
		struct span bytes;
		TRY(cell_await(all.items[i].cell, &bytes));
		if (!bytes.data)
			break;
		take(&all.items[i].block, bytes.data, arg);
	}
	return NULL;
}

struct error *supply_get(const struct block_origin *origin, const struct blocks *blocks,
			 supply_fn *take, void *arg, bool *missed)
{
	for (size_t done = 0; done < blocks->count;)
		TRY(try_get(origin, blocks, &done, take, arg, missed));
	return NULL;
}

bool supply_peek(const struct block_origin *origin, const struct block *block, supply_fn *take,
		 void *arg)
{
	struct span bytes;
	struct cell *cell = cells_find(origin->supply->cells, key_of_block(origin, block), &bytes);
	if (!cell)
		return false;
	take(block, bytes.data, arg);
	cell_release(cell);
	return true;
}

static struct error *run_ahead(void *arg)
{
	struct runner *runner = arg;
	struct supply *supply = runner->errand.origin.supply;
	run_errand(&runner->errand, true);
	errand_release(&runner->errand);
	pthread_mutex_lock(&supply->lock);
	runner->is_busy = false;
	pthread_cond_broadcast(&supply->returned);
	pthread_mutex_unlock(&supply->lock);
	return NULL;
}

static bool start_runner(struct supply *supply, const struct errand *errand)
{
	bool has_started = false;
	pthread_mutex_lock(&supply->lock);
	struct runner *runner = supply->runners;
	while (runner < supply->runners + ERRANDS && runner->is_busy)
		runner++;
	if (runner < supply->runners + ERRANDS) {
		error_free(async_wait(&runner->async));
		runner->errand = *errand;
		async_try_start(&runner->async, run_ahead, runner);
		has_started = runner->is_busy = runner->async.threaded;
	}
	pthread_mutex_unlock(&supply->lock);
	return has_started;
}

/* Leaves the errand empty. Without a thread for it, the readers fetch its blocks themselves. */
static void dispatch(struct errand *errand)
{
	if (errand->count && start_runner(errand->origin.supply, errand))
		*errand = (struct errand){ errand->origin };
	for (size_t i = 0; i < errand->count; i++)
		cell_fail(errand->items[i].cell, NULL);
	errand_release(errand);
}

void supply_ahead(const struct block_origin *origin, const struct blocks *blocks)
{
	struct errand errand = { *origin };
	size_t weight = 0;
	for (size_t i = 0; i < blocks->count; i++) {
		struct wanted wanted = { blocks->items[i],
					 key_of_block(origin, &blocks->items[i]) };
		wanted.cell =
			cells_claim_ahead(origin->supply->cells, wanted.key, wanted.block.size);
		if (!wanted.cell)
			continue;
		ARRAY_PUSH(&errand, wanted);
		weight += GREATER(wanted.block.size, LEAST_WEIGHT);
		if (weight >= HEAVIEST_ERRAND) {
			dispatch(&errand);
			weight = 0;
		}
	}
	dispatch(&errand);
}

void supply_discard(const struct block_origin *origin, const struct blocks *blocks)
{
	for (size_t i = 0; i < blocks->count; i++) {
		struct sha256 key = key_of_block(origin, &blocks->items[i]);
		cells_remove(origin->supply->cells, key);
		sealed_stash_remove(origin->supply->stash, origin->content->dataset, key);
	}
}
