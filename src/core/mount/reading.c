#include "core/mount/reading.h"

#include "base/portable.h"
#include "core/dataset/claim.h"
#include "core/layout/layout.h"
#include "core/mount/strides.h"
#include "core/mount/supply.h"

#define DEFAULT_CACHE_SIZE ((uint64_t)10 * 1024 * MIB)
/* A read is served in pieces, so that one reader holds little memory however much it asks for. */
#define LARGEST_PIECE (2 * MIB)
/* How much of what a reader has skipped is fetched all the same, to go on with the file's hash. */
#define WIDEST_GAP (16 * MIB)

/* What all who read a file of many blocks share. It outlasts them, as the kernel's pages do. */
struct large_file {
	pthread_mutex_t chart_lock;
	struct chart *chart; /* NULL until it is needed */

	pthread_mutex_t hash_lock;
	struct hasher *hasher; /* has had the bytes up to `hashed` */
	uint64_t hashed, furthest_read;
	uint64_t asked_for;   /* the sum of all reads */
	struct error *damage; /* once the hash has proved wrong */
	bool is_screened;     /* by screen() */
};

/* A content that is being read. */
struct served {
	struct reading *reading;
	struct block_origin origin;
	struct large_file **large; /* for each entry, or NULL; under the reading's lock */

	pthread_mutex_t claims_lock;
	struct claims claims; /* listed at most once, for the records of damage */
	bool has_claims;
};

struct reading {
	struct supply *supply;
	struct strides *strides;
	pthread_mutex_t lock;
	struct served **items;
	size_t count, capacity;
	/*
	 * Files that have failed their hash. The kernel may keep all but their last bytes for
	 * longer than their content lasts, so those must never be given out.
	 */
	struct strlist condemned;
};

struct open_file {
	struct served *served;
	const struct file *file;
};

struct error *reading_new(struct reading_options options, struct reading **out)
{
	struct supply *supply = NULL;
	TRY(supply_new(options.cache_dir,
		       options.cache_size ? options.cache_size : DEFAULT_CACHE_SIZE, &supply));
	/* Any thread may allocate any block, so each of malloc's heaps would grow to the budget. */
	portable_limit_arenas(1);
	*out = NEW(struct reading);
	**out = (struct reading){ supply, strides_new(), PTHREAD_MUTEX_INITIALIZER };
	return NULL;
}

/* Nobody knows which block is wrong, so none may be left for a mount after the repair to find. */
static void discard_blocks(const struct served *served, struct chart *chart)
{
	uint64_t size = chart->file->size;
	for (uint64_t at = 0; at < size; at += WIDEST_GAP) {
		SCOPED(blocks_release) struct blocks blocks = { 0 };
		error_free(chart_locate(chart, at, LESSER(size, at + WIDEST_GAP), &blocks));
		supply_discard(&served->origin, &blocks);
	}
}

static void served_free(struct served *served)
{
	const struct content *content = served->origin.content;
	supply_finish(served->reading->supply, content);
	strides_forget(served->reading->strides, content->files);
	for (size_t i = 0; served->large && i < content->files->count; i++) {
		struct large_file *large = served->large[i];
		if (!large)
			continue;
		/* Reads that were under way when the damage showed may have kept more. */
		if (large->damage && large->chart)
			discard_blocks(served, large->chart);
		if (large->chart)
			chart_free(large->chart);
		hasher_drop(&large->hasher);
		error_free(large->damage);
		free(large);
	}
	free(served->large);
	claims_release(&served->claims);
	free(served);
}

void reading_free(struct reading *reading)
{
	for (size_t i = 0; i < reading->count; i++)
		served_free(reading->items[i]);
	supply_free(reading->supply);
	strides_free(reading->strides);
	strlist_release(&reading->condemned);
	free(reading->items);
	free(reading);
}

void reading_adopt(struct reading *reading, struct dataset *dataset)
{
	dataset->memo = supply_memo(reading->supply);
}

/* Gives the count if the content is not being read. */
static size_t find_served(const struct reading *reading, const struct content *content)
{
	size_t i = 0;
	while (i < reading->count && reading->items[i]->origin.content != content)
		i++;
	return i;
}

struct open_file *reading_open(struct reading *reading, struct content *content,
			       const struct file *file)
{
	pthread_mutex_lock(&reading->lock);
	size_t at = find_served(reading, content);
	if (at == reading->count) {
		ARRAY_PUSH(reading, NEW(struct served));
		*reading->items[at] =
			(struct served){ reading, supply_origin(reading->supply, content),
					 .claims_lock = PTHREAD_MUTEX_INITIALIZER };
	}
	struct open_file *opened = NEW(struct open_file);
	*opened = (struct open_file){ reading->items[at], file };
	pthread_mutex_unlock(&reading->lock);
	return opened;
}

void reading_close(struct open_file *file)
{
	free(file);
}

void reading_forget(struct reading *reading, struct content *content)
{
	pthread_mutex_lock(&reading->lock);
	size_t at = find_served(reading, content);
	struct served *served = at < reading->count ? reading->items[at] : NULL;
	if (served)
		reading->items[at] = reading->items[--reading->count];
	pthread_mutex_unlock(&reading->lock);
	if (served)
		served_free(served);
}

static char *describe(const struct served *served, const struct file *file)
{
	const struct content *content = served->origin.content;
	return str_format("%s%sversion %s of %s", file->path, *file->path ? " in " : "",
			  content->version->name, content->dataset->url);
}

static void condemn(struct served *served, const struct file *file)
{
	pthread_mutex_lock(&served->reading->lock);
	strlist_take(&served->reading->condemned, describe(served, file));
	strlist_sort(&served->reading->condemned);
	pthread_mutex_unlock(&served->reading->lock);
}

static struct error *earlier_damage(const struct served *served, const struct file *file)
{
	SCOPED(str_drop) char *name = describe(served, file);
	return strlist_find(&served->reading->condemned, name) < 0
		       ? NULL
		       : error_new(ERR_DAMAGED, "%s has been found damaged", name);
}

static struct large_file *large_file_of(struct served *served, const struct file *file)
{
	const struct filelist *files = served->origin.content->files;
	pthread_mutex_lock(&served->reading->lock);
	if (!served->large)
		served->large = memory_zeroed(files->count, sizeof(struct large_file *));
	struct large_file **large = &served->large[file - files->items];
	if (!*large) {
		*large = NEW(struct large_file);
		**large = (struct large_file){ PTHREAD_MUTEX_INITIALIZER,
					       .hash_lock = PTHREAD_MUTEX_INITIALIZER,
					       .damage = earlier_damage(served, file) };
	}
	pthread_mutex_unlock(&served->reading->lock);
	return *large;
}

/* Appends the blocks that overlap a range within a file. */
static struct error *locate(struct served *served, const struct file *file, uint64_t from,
			    uint64_t to, struct blocks *out)
{
	if (from >= to)
		return NULL;
	if (file_is_one_block(file)) {
		ARRAY_PUSH(out, block_of_file(file));
		return NULL;
	}
	struct large_file *large = large_file_of(served, file);
	pthread_mutex_lock(&large->chart_lock);
	struct error *err =
		large->chart ? NULL : chart_new(served->origin.content, file, &large->chart);
	pthread_mutex_unlock(&large->chart_lock);
	return err ? err : chart_locate(large->chart, from, to, out);
}

/* A failure is left for the reader who gets there to find. */
static void read_ahead(struct served *served, struct forecast forecast)
{
	SCOPED(blocks_release) struct blocks blocks = { 0 };
	struct error *err = NULL;
	for (struct position at = forecast.from; !err && at.file && at.file <= forecast.to.file;
	     at = (struct position){ at.file + 1 })
		if (!at.file->is_dir)
			err = locate(served, at.file, at.offset,
				     at.file == forecast.to.file ? forecast.to.offset
								 : at.file->size,
				     &blocks);
	error_free(err);
	supply_ahead(&served->origin, &blocks);
}

static struct error *get_range(const struct open_file *opened, uint64_t from, uint64_t to,
			       supply_fn *take, void *arg)
{
	struct served *served = opened->served;
	SCOPED(blocks_release) struct blocks blocks = { 0 };
	bool missed = false;
	TRY(locate(served, opened->file, from, to, &blocks));
	TRY(supply_get(&served->origin, &blocks, take, arg, &missed));
	if (missed)
		strides_note_miss(served->reading->strides, (struct position){ opened->file, to });
	return NULL;
}

/* The hash of a large file */

static void add_to_hash(const struct block *block, const char *bytes, void *arg)
{
	struct large_file *large = arg;
	size_t skipped = (size_t)(large->hashed - block->offset);
	if (!large->hasher)
		large->hasher = hasher_new();
	hasher_add(large->hasher, bytes + skipped, block->size - skipped);
	large->hashed = block->offset + block->size;
}

/*
 * Skipped bytes are fetched for the hash only if at least as many have been hashed already, so that
 * scattered reads fetch nothing extra.
 */
static bool is_within_reach(const struct large_file *large, uint64_t offset)
{
	return offset <= large->hashed + LESSER(large->hashed, WIDEST_GAP);
}

static struct error *hash_up_to(const struct open_file *opened, struct large_file *large,
				uint64_t end)
{
	while (large->hashed < end)
		TRY(get_range(opened, large->hashed, LESSER(end, large->hashed + LARGEST_PIECE),
			      add_to_hash, large));
	return NULL;
}

static struct error *hash_rest(const struct open_file *opened, struct large_file *large)
{
	const struct file *file = opened->file;
	while (large->hashed < file->size) {
		uint64_t end = LESSER(file->size, large->hashed + WIDEST_GAP);
		read_ahead(opened->served,
			   (struct forecast){ { file, large->hashed }, { file, end } });
		TRY(hash_up_to(opened, large, end));
	}
	return NULL;
}

/*
 * The kernel does not ask again for what it has. Once it may have all of a file, in whatever order,
 * a program can read that through unseen. So if only the hash vouches for the bytes, it is due now,
 * which at worst fetches as much again as has been read.
 */
static bool is_rest_due(const struct open_file *opened, const struct large_file *large)
{
	uint64_t size = opened->file->size;
	return (large->furthest_read == size && is_within_reach(large, size)) ||
	       (large->asked_for >= size &&
		!opened->served->origin.content->ops->blocks->has_checksums);
}

/* The kernel sends several reads at once, and a later one may have been served first. */
static struct error *hash_overtakers(const struct open_file *opened, struct large_file *large)
{
	for (bool is_there = true; is_there && large->hashed < large->furthest_read;) {
		SCOPED(blocks_release) struct blocks next = { 0 };
		TRY(locate(opened->served, opened->file, large->hashed, large->hashed + 1, &next));
		is_there = supply_peek(&opened->served->origin, next.items, add_to_hash, large);
	}
	return NULL;
}

static struct error *advance_hash(const struct open_file *opened, struct large_file *large,
				  uint64_t from, uint64_t to)
{
	const struct file *file = opened->file;
	large->furthest_read = GREATER(large->furthest_read, to);
	large->asked_for += to - from;
	if (large->damage || large->hashed == file->size)
		return NULL;
	if (is_within_reach(large, from)) {
		TRY(hash_up_to(opened, large, to));
		TRY(hash_overtakers(opened, large));
	}
	if (is_rest_due(opened, large))
		TRY(hash_rest(opened, large));
	if (large->hashed < file->size)
		return NULL;
	if (!hash_equal(hasher_result(large->hasher), file->hash)) {
		large->damage = blocks_do_not_add_up(opened->served->origin.content, file);
		condemn(opened->served, file);
		discard_blocks(opened->served, large->chart);
	}
	hasher_drop(&large->hasher);
	return NULL;
}

/* Reading must not need more access than a load does, so a failed listing counts as empty. */
static const struct strlist *recorded_damage(struct served *served)
{
	pthread_mutex_lock(&served->claims_lock);
	if (!served->has_claims)
		error_free(claims_list(served->origin.content->dataset, &served->claims));
	served->has_claims = true;
	pthread_mutex_unlock(&served->claims_lock);
	return &served->claims.damaged;
}

/*
 * If blocks have no checksums, a program that reads only a part of a file would never meet its
 * damage. So a file that is on record as damaged is hashed whole before any of it is given out.
 */
static struct error *screen(const struct open_file *opened, struct large_file *large)
{
	struct content *content = opened->served->origin.content;
	if (large->is_screened || large->damage || content->ops->blocks->has_checksums)
		return NULL;
	if (layout_is_suspect(content, opened->file, recorded_damage(opened->served))) {
		struct error *err = content_hash(content, opened->file);
		if (!error_is(err, ERR_DAMAGED))
			TRY(TAKE(err));
		large->damage = err;
	}
	large->is_screened = true;
	return NULL;
}

/* Fails the read that completes a damaged file, and all reads after it. */
static struct error *check_so_far(const struct open_file *opened, uint64_t from, uint64_t to)
{
	if (!opened->file->hashed || file_is_one_block(opened->file))
		return NULL;
	struct large_file *large = large_file_of(opened->served, opened->file);
	pthread_mutex_lock(&large->hash_lock);
	struct error *err = screen(opened, large);
	if (!err)
		err = advance_hash(opened, large, from, to);
	if (!err)
		err = error_copy(large->damage);
	pthread_mutex_unlock(&large->hash_lock);
	return err;
}

/* Reading */

struct target {
	uint64_t from, to;
	char *bytes;
};

static void copy_out(const struct block *block, const char *bytes, void *arg)
{
	const struct target *target = arg;
	uint64_t from = GREATER(target->from, block->offset);
	uint64_t to = LESSER(target->to, block->offset + block->size);
	memcpy(target->bytes + (from - target->from), bytes + (from - block->offset),
	       (size_t)(to - from));
}

static struct error *read_piece(const struct open_file *opened, struct target target)
{
	struct served *served = opened->served;
	read_ahead(served, strides_note(served->reading->strides, served->origin.content->files,
					(struct position){ opened->file, target.from },
					(size_t)(target.to - target.from)));
	TRY(get_range(opened, target.from, target.to, copy_out, &target));
	return check_so_far(opened, target.from, target.to);
}

struct error *reading_read(struct open_file *file, uint64_t offset, size_t length, char *out,
			   size_t *got)
{
	uint64_t size = file->file->size;
	length = (size_t)LESSER(length, size - LESSER(offset, size));
	*got = 0;
	for (size_t done = 0; done < length; done += LARGEST_PIECE)
		TRY(read_piece(file, (struct target){ offset + done,
						      offset + LESSER(length, done + LARGEST_PIECE),
						      out + done }));
	*got = length;
	return NULL;
}
