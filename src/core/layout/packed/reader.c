#include "core/layout/packed/reader.h"

#include "core/layout/packed/windows.h"
#include "core/pool/damage.h"

struct reader {
	struct content content;
	char *label;
	struct windows *pass; /* or NULL */
};

/* One file, from the windows of the pass or from some of its own. */
struct reading {
	struct source source;
	const struct reader *reader;
	struct file *file;
	struct windows *windows, *own_windows;
	size_t piece; /* the next one in the current window */
};

static bool has_ended(const struct windows *windows, const struct file *file)
{
	size_t ended = windows->current->files_ended;
	return ended == windows->file_count || file < windows->files[ended];
}

static struct error *reading_read(struct source *source, struct span *out)
{
	struct reading *reading = (struct reading *)source;
	struct windows *windows = reading->windows;
	const struct file *file = reading->file;
	if (!windows->current ||
	    (reading->piece == windows->current->count && !has_ended(windows, file))) {
		TRY(windows_advance(windows));
		reading->piece = 0;
	}
	const struct window *window = windows->current;
	if (reading->piece == window->count || window->items[reading->piece].file != file)
		return NULL;
	const struct piece *piece = &window->items[reading->piece++];
	const struct content *content = &reading->reader->content;
	if (piece->culprit)
		damage_record_object(content->dataset, version_witness(content->version),
				     piece->culprit);
	if (piece->damage)
		return error_new(ERR_DAMAGED, "%s%s%s is damaged: %s", file->path,
				 *file->path ? " in " : "", reading->reader->label, piece->damage);
	*out = piece->bytes;
	return NULL;
}

static void reading_free(struct source *source)
{
	windows_drop(&((struct reading *)source)->own_windows);
	free(source);
}

/* The files of a pass are in the order of their list, and so of their addresses. */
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

static struct error *reader_open(struct content *content, struct file *file, struct source **out)
{
	const struct reader *reader = (struct reader *)content;
	if (!file->size) {
		*out = source_from_memory("", 0);
		return NULL;
	}
	struct reading *reading = NEW(struct reading);
	*reading = (struct reading){ { reading_read, reading_free }, reader, file, reader->pass };
	if (!reader->pass || !reader->pass->current ||
	    !find_start(reader->pass->current, file, &reading->piece))
		reading->windows = reading->own_windows =
			windows_new(content->dataset, &reading->file, 1);
	*out = &reading->source;
	return NULL;
}

struct visiting {
	pool_fn *visit;
	void *arg;
	size_t first;
};

static struct error *visit_one(size_t index, void *arg)
{
	const struct visiting *visiting = arg;
	return visiting->visit(visiting->first + index, visiting->arg);
}

static bool has_begun(const struct windows *windows, size_t file)
{
	const struct window *window = windows->current;
	return window &&
	       (file < window->files_ended ||
		(window->count && window->items[window->count - 1].file == windows->files[file]));
}

/* Files that end in the current window go together. One that goes on moves the windows itself. */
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

static struct error *reader_each(struct content *content, struct file *const files[], size_t count,
				 unsigned width, pool_fn *visit, void *arg)
{
	struct reader *reader = (struct reader *)content;
	reader->pass = windows_new(content->dataset, files, count);
	struct error *err = visit_all(reader->pass, width, (struct visiting){ visit, arg });
	windows_free(TAKE(reader->pass));
	return err;
}

static void reader_free(struct content *content)
{
	struct reader *reader = (struct reader *)content;
	free(reader->label);
	free(reader);
}

struct content *packed_open(struct dataset *dataset, struct version *version)
{
	static const struct content_ops ops = { reader_open, reader_free, .each = reader_each };
	struct reader *reader = NEW(struct reader);
	reader->label = str_format("version %s of %s", version->name, dataset->url);
	reader->content = (struct content){ &ops,	   reader->label,  &version->files,
					    version->tree, .listed = true, .rereadable = true,
					    .stored = true };
	return &reader->content;
}
