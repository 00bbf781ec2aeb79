#include "core/mount/strides.h"

#include "core/content/blocks.h"
#include "core/mount/cells.h"

#define STRIDES 64
/* The kernel reads up to this much for one touch of a mapped file, which shows no order yet. */
#define SHORTEST_RUN (128 * KIB)
#define FEWEST_FILES 2
#define GROWTH 4
#define LONGEST_LEAD (32 * MIB)
#define LARGEST_STEP (4 * MIB)
/* How far out of order the reads of a long stride may come. */
#define MOST_BYTES_ASTRAY (4 * MIB)
#define MOST_FILES_ASTRAY 16
/* A stride that none of so many reads belonged to has no more claim to a share. */
#define IDLE_READS 1024

struct stride {
	const struct filelist *list; /* NULL if it is unused */
	struct position read, asked; /* how far it has come, and how far its forecasts have */
	uint64_t run;		     /* the weight of what it has read */
	size_t files;		     /* how often it has gone on to another file */
	uint64_t last_read;
};

struct strides {
	pthread_mutex_t lock;
	uint64_t reads;
	struct stride items[STRIDES];
};

struct strides *strides_new(void)
{
	struct strides *strides = NEW(struct strides);
	pthread_mutex_init(&strides->lock, NULL);
	return strides;
}

void strides_free(struct strides *strides)
{
	free(strides);
}

static bool is_before(struct position a, struct position b)
{
	return a.file != b.file ? a.file < b.file : a.offset < b.offset;
}

static uint64_t difference(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static bool goes_on_in_file(const struct stride *stride, struct position at, size_t length)
{
	return at.file == stride->read.file &&
	       (file_is_one_block(at.file) ||
		difference(at.offset, stride->read.offset) <=
			LESSER(stride->run + length, MOST_BYTES_ASTRAY));
}

static bool goes_on_to_file(const struct stride *stride, const struct filelist *list,
			    struct position at)
{
	const struct file *last = stride->read.file;
	if (at.offset || (!file_is_one_block(last) && stride->read.offset < last->size))
		return false;
	size_t from = (size_t)(last - stride->list->items), to = (size_t)(at.file - list->items);
	size_t astray = LESSER(stride->files * stride->files, MOST_FILES_ASTRAY);
	if (list == stride->list)
		return to + astray > from && to <= from + 2 + astray;
	/* The end of one page leads to the start of another. */
	return stride->list->count - from + to <= astray;
}

static bool is_active(const struct strides *strides, const struct stride *stride)
{
	return stride->list && stride->run > SHORTEST_RUN &&
	       strides->reads - stride->last_read < IDLE_READS;
}

/* Scattered reads take each other's places, and leave the strides that have proved themselves. */
static struct stride *least_useful(struct strides *strides)
{
	struct stride *least = strides->items;
	for (struct stride *stride = least; stride < strides->items + STRIDES; stride++) {
		int order = is_active(strides, stride) - is_active(strides, least);
		if (order ? order < 0 : stride->last_read < least->last_read)
			least = stride;
	}
	return least;
}

static struct stride *find(struct strides *strides, const struct filelist *list, struct position at,
			   size_t length)
{
	struct stride *best = NULL;
	for (struct stride *stride = strides->items; stride < strides->items + STRIDES; stride++)
		if (stride->list &&
		    (goes_on_in_file(stride, at, length) || goes_on_to_file(stride, list, at)) &&
		    (!best || stride->run > best->run))
			best = stride;
	return best;
}

static struct stride *follow(struct strides *strides, const struct filelist *list,
			     struct position at, size_t length)
{
	struct stride *stride = find(strides, list, at, length);
	struct position end = { at.file, at.offset + length };
	if (!stride) {
		stride = least_useful(strides);
		*stride = (struct stride){ list, end, at };
	} else if (stride->list != list) {
		*stride = (struct stride){ list, end, at, stride->run, stride->files + 1 };
	} else if (at.file != stride->read.file) {
		stride->files++;
		stride->read = end;
	} else if (is_before(stride->read, end)) {
		stride->read = end;
	}
	if (is_before(stride->asked, at))
		stride->asked = at;
	stride->run += at.file->size < LEAST_WEIGHT ? LEAST_WEIGHT : length;
	stride->last_read = ++strides->reads;
	return stride;
}

static uint64_t lead_for(const struct strides *strides, const struct stride *stride)
{
	size_t active = 0;
	for (size_t i = 0; i < STRIDES; i++)
		active += is_active(strides, &strides->items[i]);
	uint64_t share = LESSER(READ_AHEAD_BUDGET / GREATER(active, 1), LONGEST_LEAD);
	return LESSER(stride->run * GROWTH, share);
}

/* The position that lies so much weight ahead of the stride, or else the last that it may reach. */
static struct position ahead_of(const struct stride *stride, uint64_t weight)
{
	struct position at = stride->read;
	const struct file *last = stride->files < FEWEST_FILES
					  ? at.file
					  : &stride->list->items[stride->list->count - 1];
	while (at.file < last && weight > GREATER(at.file->size - at.offset, LEAST_WEIGHT)) {
		weight -= GREATER(at.file->size - at.offset, LEAST_WEIGHT);
		at = (struct position){ at.file + 1 };
	}
	at.offset = LESSER(at.offset + weight, at.file->size);
	return at;
}

/* The lead is made up in steps, so that each is worth a request. */
static struct forecast forecast(const struct strides *strides, struct stride *stride)
{
	uint64_t lead = lead_for(strides, stride);
	if (!is_before(stride->asked, ahead_of(stride, lead - LESSER(lead / 2, LARGEST_STEP))))
		return (struct forecast){ 0 };
	struct forecast forecast = { stride->asked, ahead_of(stride, lead) };
	stride->asked = forecast.to;
	return forecast;
}

struct forecast strides_note(struct strides *strides, const struct filelist *list,
			     struct position at, size_t length)
{
	pthread_mutex_lock(&strides->lock);
	struct stride *stride = follow(strides, list, at, length);
	bool is_in_order = stride->run > GREATER(SHORTEST_RUN, length);
	struct forecast next = is_in_order ? forecast(strides, stride) : (struct forecast){ 0 };
	pthread_mutex_unlock(&strides->lock);
	return next;
}

void strides_note_miss(struct strides *strides, struct position at)
{
	pthread_mutex_lock(&strides->lock);
	for (struct stride *stride = strides->items; stride < strides->items + STRIDES; stride++)
		if (stride->list && goes_on_in_file(stride, at, 0))
			stride->asked = stride->read;
	pthread_mutex_unlock(&strides->lock);
}

void strides_forget(struct strides *strides, const struct filelist *list)
{
	pthread_mutex_lock(&strides->lock);
	for (struct stride *stride = strides->items; stride < strides->items + STRIDES; stride++)
		if (stride->list == list)
			*stride = (struct stride){ 0 };
	pthread_mutex_unlock(&strides->lock);
}
