/* Content that is one stream of unknown length: standard input, or a command's output. */
#include "core/content/content.h"

struct streamed {
	struct content content;
	struct filelist files;
	char *label, *path;
	bool keep_empty, started;
	uint8_t withheld;
	struct source *stream;
	struct source *whole; /* the stream with its first byte put back, until it is opened */
};

static struct error *streamed_next(struct content *content, const struct subset *wanted,
				   const struct file **out)
{
	struct streamed *streamed = (struct streamed *)content;
	(void)wanted;
	if (streamed->started)
		return NULL;
	streamed->started = true;
	struct span first;
	TRY(source_peek(streamed->stream, 1, &first, &streamed->whole));
	if (!first.size && !streamed->keep_empty)
		return NULL;
	TRY(filelist_add(content->files, (struct file){ .path = streamed->path,
							.size = SIZE_UNKNOWN,
							.withheld = streamed->withheld }));
	*out = content->files->items;
	return NULL;
}

static struct error *streamed_open(struct content *content, const struct file *file,
				   struct source **out)
{
	(void)file;
	*out = TAKE(((struct streamed *)content)->whole);
	return NULL;
}

static void streamed_free(struct content *content)
{
	struct streamed *streamed = (struct streamed *)content;
	source_drop(&streamed->whole);
	source_free(streamed->stream);
	filelist_release(&streamed->files);
	free(streamed->label);
	free(streamed->path);
	free(streamed);
}

struct content *content_of_stream(struct stream_origin from, const char *path, bool keep_empty)
{
	static const struct content_ops ops = { streamed_open, streamed_free, streamed_next };
	struct streamed *streamed = NEW(struct streamed);
	streamed->label = str_copy(from.label);
	streamed->path = str_copy(path);
	streamed->keep_empty = keep_empty;
	streamed->stream = from.bytes;
	streamed->withheld = (uint8_t)from.withheld;
	streamed->content = (struct content){
		.ops = &ops, .label = streamed->label, .files = &streamed->files, .tree = *path != 0
	};
	return &streamed->content;
}
