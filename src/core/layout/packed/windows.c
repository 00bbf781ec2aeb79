#include "core/layout/packed/windows.h"

#define WINDOW_SIZE MAX_EXTENT_SIZE
/* Small extents can have large anchors, so what is fetched has a limit of its own. */
#define MOST_FETCHED (6 * MIB)
#define MOST_PIECES 4096

struct windows *windows_new(const struct dataset *dataset, const struct file *const files[],
			    size_t count)
{
	struct windows *windows = NEW(struct windows);
	windows->dataset = dataset;
	windows->files = files;
	windows->file_count = count;
	windows->to = UINT64_MAX;
	size_t width = pool_busy_width(RING_WIDEST, !store_traits(dataset->store)->local);
	windows->ring = RING_OVER(windows->slots, width);
	return windows;
}

static char *describe(const struct fetched *item)
{
	return item->problem ? str_format("the pack %s %s", item->range.object, item->problem)
			     : str_format("the pack %s has wrong bytes after offset %u",
					  item->range.object, item->range.offset);
}

/* Returns what has kept it from being decoded, or NULL. */
static const struct fetched *decode(struct window *window, const struct piece *piece, char *out)
{
	const struct fetched *frames = &window->fetch.items[piece->frames];
	const struct fetched *anchor = &window->fetch.items[piece->anchor];
	if (piece->anchor &&
	    (anchor->problem || !decompress_frame(window->decompressor, anchor->bytes,
						  MAX_EXTENT_SIZE, &window->anchor)))
		return anchor;
	struct span prefix = { window->anchor.data, piece->anchor ? window->anchor.size : 0 };
	return !frames->problem && decompress_exactly(window->decompressor, frames->bytes, prefix,
						      out, piece->bytes.size)
		       ? NULL
		       : frames;
}

static struct error *fill(void *arg)
{
	struct window *window = arg;
	TRY(fetch_run(&window->fetch, window->dataset));
	if (!window->decompressor)
		window->decompressor = decompressor_new();
	char *out = window->bytes.data;
	for (size_t i = 0; i < window->count; i++) {
		struct piece *piece = &window->items[i];
		const struct fetched *fault = piece->damage ? NULL : decode(window, piece, out);
		if (fault) {
			piece->damage = describe(fault);
			piece->culprit = str_copy(fault->range.object);
		}
		piece->bytes.data = out;
		out += piece->bytes.size;
	}
	return NULL;
}

static void empty(struct window *window)
{
	for (size_t i = 0; i < window->count; i++) {
		free(window->items[i].damage);
		free(window->items[i].culprit);
	}
	window->count = 0;
	fetch_clear(&window->fetch);
}

/* Finds the next extent of the file that is being planned, or else goes on to the next file. */
static struct error *step(struct windows *windows, struct window *window)
{
	const struct file *file = windows->files[windows->planned];
	if (!windows->walking) {
		extent_walk_start(&windows->walk, windows->dataset, file);
		windows->walking = windows->next_starts_file = true;
		windows->passed = 0;
	}
	struct error *err = windows->passed < windows->to
				    ? extent_walk_next(&windows->walk, &windows->next)
				    : NULL;
	if (error_is(err, ERR_DAMAGED))
		ARRAY_PUSH(window,
			   (struct piece){ file, windows->next_starts_file,
					   .damage = str_copy(err->message),
					   .culprit = str_copy(extent_is_list(&windows->next)
								       ? windows->next.frames.object
								       : NULL) });
	if (err || !windows->next.size) {
		windows->walking = false;
		windows->planned++;
	}
	if (err || extent_is_list(&windows->next))
		windows->next.size = 0;
	windows->passed += windows->next.size;
	if (windows->passed <= windows->from) {
		windows->start = windows->passed;
		windows->next.size = 0;
	}
	return error_ignore(err, ERR_DAMAGED);
}

static void take_next(struct windows *windows, struct window *window)
{
	const struct extent *next = &windows->next;
	struct piece piece = { windows->files[windows->planned],
			       windows->next_starts_file,
			       { .size = (size_t)next->size } };
	piece.frames = fetch_add(&window->fetch, &next->frames);
	if (next->anchor.length)
		piece.anchor = fetch_add(&window->fetch, &next->anchor);
	ARRAY_PUSH(window, piece);
	windows->next.size = 0;
	windows->next_starts_file = false;
}

static struct error *plan(struct windows *windows, struct window *window)
{
	const struct extent *next = &windows->next;
	size_t size = 0, fetched = 0;
	empty(window);
	while (windows->planned < windows->file_count) {
		if (!next->size) {
			TRY(step(windows, window));
			continue;
		}
		fetched += next->frames.length + next->anchor.length;
		if (size && (size + next->size > WINDOW_SIZE || fetched > MOST_FETCHED ||
			     window->count >= MOST_PIECES))
			break;
		size += (size_t)next->size;
		take_next(windows, window);
	}
	window->files_ended = windows->planned;
	window->dataset = windows->dataset;
	buffer_reserve(&window->bytes, size);
	return NULL;
}

struct error *windows_advance(struct windows *windows)
{
	struct ring *ring = &windows->ring;
	windows->current = NULL;
	while (windows->planned < windows->file_count && ring_busy(ring) < ring->width) {
		TRY(plan(windows, ring_next(ring)));
		ring_start(ring, fill);
	}
	struct window *next = ring_oldest(ring);
	TRY(ring_land(ring));
	windows->current = next;
	return NULL;
}

void windows_free(struct windows *windows)
{
	error_free(ring_drain(&windows->ring));
	for (size_t i = 0; i < windows->ring.width; i++) {
		struct window *window = &windows->slots[i];
		empty(window);
		free(window->items);
		fetch_release(&window->fetch);
		buffer_release(&window->bytes);
		buffer_release(&window->anchor);
		decompressor_drop(&window->decompressor);
	}
	extent_walk_release(&windows->walk);
	free(windows);
}
