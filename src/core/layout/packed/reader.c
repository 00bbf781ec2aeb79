#include "core/layout/packed/reader.h"

#include "core/layout/packed/windows.h"
#include "core/pool/damage.h"

struct reader {
	struct content content;
	char *label;
	struct windows *pass; /* in the copy of a reader that one pass has to itself; or NULL */
};

/* One file, from the windows of the pass or from some of its own. */
struct file_source {
	struct source source;
	const struct reader *reader;
	const struct file *file;
	struct windows *windows, *own_windows;
	size_t piece; /* the next one in the current window */
};

static bool has_ended(const struct windows *windows, const struct file *file)
{
	size_t ended = windows->current->files_ended;
	return ended == windows->file_count || file < windows->files[ended];
}

static struct error *file_read(struct source *source, struct span *out)
{
	struct file_source *reading = (struct file_source *)source;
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
				 *file->path ? " in " : "", content->label, piece->damage);
	*out = piece->bytes;
	return NULL;
}

static void file_free(struct source *source)
{
	windows_drop(&((struct file_source *)source)->own_windows);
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

static struct file_source *open_file(const struct reader *reader, const struct file *file)
{
	struct file_source *reading = NEW(struct file_source);
	*reading = (struct file_source){ { file_read, file_free }, reader, file, reader->pass };
	if (!reader->pass || !reader->pass->current ||
	    !find_start(reader->pass->current, file, &reading->piece))
		reading->windows = reading->own_windows =
			windows_new(reader->content.dataset, &reading->file, 1);
	return reading;
}

static struct error *reader_open(struct content *content, const struct file *file,
				 struct source **out)
{
	*out = file->size ? &open_file((struct reader *)content, file)->source
			  : source_from_memory("", 0);
	return NULL;
}

static struct error *reader_read_at(struct content *content, const struct file *file,
				    uint64_t offset, size_t length, struct buffer *out)
{
	struct reader alone = { *content };
	struct file_source *reading = open_file(&alone, file);
	SCOPED(source_drop) struct source *source = &reading->source;
	reading->windows->from = offset;
	reading->windows->to = offset + length;
	for (uint64_t taken = 0; length;) {
		struct span span;
		TRY(source_read(source, &span));
		if (!span.size)
			break;
		size_t skipped = taken++ ? 0 : (size_t)(offset - reading->windows->start);
		size_t size = LESSER(span.size - skipped, length);
		buffer_add(out, (const char *)span.data + skipped, size);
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

static struct error *reader_each(struct content *content, const struct file *const files[],
				 size_t count, unsigned width, content_visit_fn *visit, void *arg)
{
	SCOPED(windows_drop) struct windows *windows = windows_new(content->dataset, files, count);
	struct reader reader = { *content, .pass = windows };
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
	static const struct content_ops ops = { reader_open, reader_free, .read_at = reader_read_at,
						reader_each };
	struct reader *reader = NEW(struct reader);
	reader->label = str_format("version %s of %s", version->name, dataset->url);
	reader->content = (struct content){ &ops,	   reader->label,  &version->files,
					    version->tree, .listed = true, .rereadable = true,
					    .stored = true };
	return &reader->content;
}
