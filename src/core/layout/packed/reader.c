/*
 * A packed version as content. A pass over the files reads their bytes in order, in windows of a
 * few MiB. Other threads meanwhile fetch and decompress the windows that come next.
 */
#include "core/layout/packed/packed.h"

#include "base/ring.h"
#include "core/layout/packed/fetch.h"

/* What one extent has given. */
struct piece {
	const struct file *file;
	bool starts_file;
	struct span bytes;
	char *damage;  /* why the extent has given nothing, or NULL */
	char *culprit; /* the damaged object, if that is known */
	struct fetched_extent fetched;
};

struct window {
	struct piece *items;
	size_t count, capacity;
	size_t files_ended; /* how many files have ended, in this window or earlier */

	const struct dataset *dataset;
	struct fetch fetch;
	struct buffer bytes, anchor;
	struct codec codec;
};

struct windows {
	const struct dataset *dataset;
	const struct file *const *files;
	size_t file_count;
	/* Only extents that overlap `from` to `to` are read. The first of them is at `start`. */
	uint64_t from, to, start;
	struct window *current; /* NULL before the first */
	struct hoard *hoard;	/* or NULL */

	struct window slots[RING_WIDEST];
	struct ring ring;

	/* How far the planning has come: the file, and an extent of it that is in no window yet. */
	size_t planned;
	uint64_t unplanned; /* the bytes that are in no window yet */
	struct extent_walk walk;
	struct extent next;
	uint64_t passed; /* the bytes of the file up to the end of `next` */
	bool walking, next_starts_file;
};

#define WINDOW_SIZE MAX_EXTENT_SIZE
/* Anchors can make what is fetched larger than what it gives, so that has a limit of its own. */
#define MOST_FETCHED (WINDOW_SIZE + 64 * KIB)
#define MOST_PIECES 4096
#define FEWEST_AT_ONCE 2

/* Borrows its arguments, and reads nothing yet. */
static struct windows *windows_new(const struct dataset *dataset, const struct file *const files[],
				   size_t count)
{
	struct windows *windows = NEW(struct windows);
	*windows = (struct windows){ dataset, files, count, .to = UINT64_MAX };
	size_t width = pool_busy_width(RING_WIDEST, !store_traits(dataset->store)->local);
	windows->ring = RING_OVER(windows->slots, width);
	for (size_t i = 0; i < count; i++)
		windows->unplanned += files[i]->size;
	return windows;
}

static char *describe(const struct fetched *item)
{
	return item->problem ? str_format("the pack %s %s", item->range.object, item->problem)
			     : str_format("the pack %s has wrong bytes after offset %u",
					  item->range.object, item->range.offset);
}

/* Returns the range that has kept the piece from being decoded, or NULL. */
static const struct fetched *decode(struct window *window, const struct piece *piece, char *out)
{
	return fetch_decode(&window->fetch, piece->fetched, &window->codec, &window->anchor, out,
			    piece->bytes.size);
}

static struct error *fill(void *arg)
{
	struct window *window = arg;
	TRY(fetch_run(&window->fetch, window->dataset));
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
	if (err && err->kind == ERR_DAMAGED)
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
	piece.fetched = fetch_add_extent(&window->fetch, next);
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
	windows->unplanned -= LESSER(windows->unplanned, size);
	window->files_ended = windows->planned;
	window->dataset = windows->dataset;
	window->fetch.hoard = windows->hoard;
	/* A mirror reads the next version too, which lies mostly in the same ranges. */
	window->fetch.keeps = true;
	buffer_reserve(&window->bytes, size);
	return NULL;
}

static bool may_fetch_more(const struct windows *windows)
{
	size_t busy = ring_busy(&windows->ring);
	return busy < windows->ring.width &&
	       (busy < FEWEST_AT_ONCE || store_traits(windows->dataset->store)->local ||
		busy < ring_share_ahead(busy + windows->unplanned / WINDOW_SIZE));
}

/* Makes the next window current. Some file must not have ended yet. */
static struct error *windows_advance(struct windows *windows)
{
	struct ring *ring = &windows->ring;
	windows->current = NULL;
	while (windows->planned < windows->file_count && may_fetch_more(windows)) {
		TRY(plan(windows, ring_next(ring)));
		ring_start(ring, fill);
	}
	struct window *next = ring_oldest(ring);
	TRY(ring_land(ring));
	windows->current = next;
	return NULL;
}

static void windows_free(struct windows *windows)
{
	error_free(ring_drain(&windows->ring));
	for (size_t i = 0; i < windows->ring.width; i++) {
		struct window *window = &windows->slots[i];
		empty(window);
		free(window->items);
		fetch_release(&window->fetch);
		buffer_release(&window->bytes);
		buffer_release(&window->anchor);
		codec_release(&window->codec);
	}
	extent_walk_release(&windows->walk);
	if (windows->hoard)
		hoard_free(windows->hoard);
	free(windows);
}

DEFINE_DROP(windows_drop, struct windows, windows_free)

struct reader {
	struct content content;
	char *label;
	struct windows *pass; /* only in the copy of the reader that a pass makes for itself */
};

/* Reads one file, from the windows of the pass or else from windows of its own. */
struct file_source {
	struct source source;
	const struct reader *reader;
	const struct file *file;
	struct windows *windows, *own_windows;
	size_t piece; /* the next piece in the current window */
	bool has_begun;
};

static bool has_ended(const struct windows *windows, const struct file *file)
{
	size_t ended = windows->current->files_ended;
	return ended == windows->file_count || file < windows->files[ended];
}

static struct error *file_read(struct source *source, struct span *out)
{
	struct file_source *opened = (struct file_source *)source;
	struct windows *windows = opened->windows;
	const struct file *file = opened->file;
	if (!windows->current ||
	    (opened->piece == windows->current->count && !has_ended(windows, file))) {
		TRY(windows_advance(windows));
		opened->piece = 0;
	}
	const struct window *window = windows->current;
	if (opened->piece == window->count || window->items[opened->piece].file != file)
		return NULL;
	const struct piece *piece = &window->items[opened->piece++];
	if (piece->damage)
		return fetch_report_damage(&opened->reader->content, file, piece->culprit,
					   piece->damage);
	size_t skipped = opened->has_begun ? 0 : (size_t)(windows->from - windows->start);
	opened->has_begun = true;
	*out = (struct span){ (const char *)piece->bytes.data + skipped,
			      piece->bytes.size - skipped };
	return NULL;
}

static void file_free(struct source *source)
{
	windows_drop(&((struct file_source *)source)->own_windows);
	free(source);
}

/* The files of a pass are entries of one array, in order, so their pointers can be compared. */
static bool find_start(const struct window *window, const struct file *file, size_t *out)
{
	size_t low = 0, high = window->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if ((uintptr_t)window->items[middle].file < (uintptr_t)file)
			low = middle + 1;
		else
			high = middle;
	}
	*out = low;
	return low < window->count && window->items[low].file == file &&
	       window->items[low].starts_file;
}

static struct file_source *new_source(const struct reader *reader, const struct file *file)
{
	struct file_source *opened = NEW(struct file_source);
	*opened = (struct file_source){ { file_read, file_free }, reader, file, reader->pass };
	return opened;
}

/* The source has windows of its own. It may go on past `to`, as far as that extent does. */
static struct source *open_range(struct content *content, const struct file *file, uint64_t from,
				 uint64_t to)
{
	struct file_source *opened = new_source((struct reader *)content, file);
	opened->windows = opened->own_windows = windows_new(content->dataset, &opened->file, 1);
	opened->windows->from = from;
	opened->windows->to = to;
	opened->windows->unplanned = LESSER(to, file->size) - from;
	return &opened->source;
}

static struct error *reader_open(struct content *content, const struct file *file,
				 struct source **out)
{
	const struct reader *reader = (struct reader *)content;
	size_t piece;
	if (!file->size) {
		*out = source_from_memory("", 0);
	} else if (reader->pass && reader->pass->current &&
		   find_start(reader->pass->current, file, &piece)) {
		struct file_source *opened = new_source(reader, file);
		opened->piece = piece;
		*out = &opened->source;
	} else {
		*out = open_range(content, file, 0, UINT64_MAX);
	}
	return NULL;
}

static struct error *reader_open_at(struct content *content, const struct file *file,
				    uint64_t offset, struct source **out)
{
	*out = open_range(content, file, offset, UINT64_MAX);
	return NULL;
}

static struct error *reader_read_at(struct content *content, const struct file *file,
				    uint64_t offset, size_t length, struct buffer *out)
{
	SCOPED(source_drop)
	struct source *source = open_range(content, file, offset, offset + length);
	while (length) {
		struct span span;
		TRY(source_read(source, &span));
		if (!span.size)
			break;
		size_t size = LESSER(span.size, length);
		buffer_add(out, span.data, size);
		length -= size;
	}
	return NULL;
}

struct visiting {
	struct reader *reader;
	content_visit_fn *visit;
	void *arg;
	size_t first;
};

static struct error *visit_one(size_t index, void *arg)
{
	const struct visiting *visiting = arg;
	return visiting->visit(&visiting->reader->content,
			       visiting->reader->pass->files[visiting->first + index],
			       visiting->arg);
}

static bool has_begun(const struct windows *windows, size_t file)
{
	const struct window *window = windows->current;
	return window &&
	       (file < window->files_ended ||
		(window->count && window->items[window->count - 1].file == windows->files[file]));
}

/* Files that end in the current window are visited together. A longer file advances the windows. */
static struct error *visit_all(struct windows *windows, unsigned width, struct visiting visiting)
{
	while (visiting.first < windows->file_count) {
		while (!has_begun(windows, visiting.first))
			TRY(windows_advance(windows));
		size_t end = GREATER(windows->current->files_ended, visiting.first + 1);
		TRY(pool_for(end - visiting.first, width, visit_one, &visiting));
		visiting.first = end;
	}
	return NULL;
}

static struct error *reader_each(struct content *content, const struct file *const files[],
				 size_t count, unsigned width, content_visit_fn *visit, void *arg)
{
	SCOPED(windows_drop) struct windows *windows = windows_new(content->dataset, files, count);
	struct reader reader = { *content, .pass = windows };
	if (!store_traits(content->dataset->store)->local)
		windows->hoard = hoard_plan(files, count, WINDOW_SIZE);
	return visit_all(windows, width, (struct visiting){ &reader, visit, arg });
}

static void reader_free(struct content *content)
{
	struct reader *reader = (struct reader *)content;
	free(reader->label);
	free(reader);
}

struct content *packed_open(struct dataset *dataset, struct version *version)
{
	static const struct content_ops ops = { reader_open,
						reader_free,
						.read_at = reader_read_at,
						reader_each,
						.open_at = reader_open_at,
						.blocks = &packed_block_ops };
	struct reader *reader = NEW(struct reader);
	reader->label = str_format("version %s of %s", version->name, dataset->url);
	reader->content = (struct content){ &ops,	   reader->label,  &version->files,
					    version->tree, .listed = true, .rereadable = true,
					    .stored = true };
	return &reader->content;
}
