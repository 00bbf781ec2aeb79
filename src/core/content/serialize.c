#include "core/content/serialize.h"

#include "base/path.h"
#include "base/pool.h"

#define AHEAD_FILES 128
#define AHEAD_WIDTH 32
#define AHEAD_BYTES (32 * MIB)
#define SMALL_FILE (4 * MIB)

struct serializer {
	struct content *content;
	const struct subset *subset;
	struct framing *framing;
	/* The bytes of the small files among `count` entries of the list, from `first` on. */
	struct buffer fetched[AHEAD_FILES];
	size_t first, count;
};

static void serializer_release(struct serializer *serializer)
{
	for (size_t i = 0; i < AHEAD_FILES; i++)
		buffer_release(&serializer->fetched[i]);
}

static bool is_fetched_ahead(const struct serializer *serializer, const struct file *file)
{
	return serializer->content->slow_to_open && content_wants(serializer->subset, file) &&
	       file->size <= SMALL_FILE;
}

static struct error *fetch_one(size_t index, void *arg)
{
	struct serializer *serializer = arg;
	struct file *file = &serializer->content->files->items[serializer->first + index];
	if (!is_fetched_ahead(serializer, file))
		return NULL;
	buffer_reserve(&serializer->fetched[index], (size_t)file->size);
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&serializer->fetched[index]);
	return content_read(serializer->content, file, sink);
}

static struct error *fetch_from(struct serializer *serializer, size_t index)
{
	const struct content *content = serializer->content;
	if (index < serializer->first + serializer->count)
		return NULL;
	serializer->first = index;
	serializer->count = 0;
	serializer_release(serializer);
	size_t affordable = memory_allowance(AHEAD_BYTES);
	for (uint64_t bytes = 0; index < content->files->count && serializer->count < AHEAD_FILES &&
				 bytes <= LESSER(AHEAD_BYTES, affordable);
	     index++, serializer->count++) {
		const struct file *file = &content->files->items[index];
		bytes += is_fetched_ahead(serializer, file) ? file->size : 0;
	}
	return pool_for(serializer->count, AHEAD_WIDTH, fetch_one, serializer);
}

static struct error *serialize_file(struct content *content, const struct file *file, void *arg)
{
	struct serializer *serializer = arg;
	size_t index = (size_t)(file - content->files->items);
	bool ahead = is_fetched_ahead(serializer, file);
	struct sink *sink = NULL;
	if (ahead)
		TRY(fetch_from(serializer, index));
	TRY(serializer->framing->open(serializer->framing, file, &sink));
	if (ahead)
		TRY(sink_write(sink, serializer->fetched[index - serializer->first].data,
			       file->size));
	else
		TRY(content_read(content, file, sink));
	return sink_finish(sink);
}

struct error *serialize(struct content *content, const struct subset *subset,
			struct framing *framing)
{
	SCOPED(serializer_release) struct serializer serializer = { content, subset, framing };
	return content_each(content, subset, 1, serialize_file, &serializer);
}

struct tar_framing {
	struct framing framing;
	struct tar_writer *tar;
	const char *top;
	int64_t modified;
};

static struct error *open_entry(struct framing *framing, const struct file *file, struct sink **out)
{
	const struct tar_framing *frames = (struct tar_framing *)framing;
	SCOPED(str_drop) char *path = path_join(frames->top, file->path);
	*out = tar_sink(frames->tar);
	return tar_add(
		frames->tar,
		&(struct tar_entry){ .path = path,
				     .kind = file->is_dir ? TAR_DIR : TAR_FILE,
				     .size = file->size,
				     .mode = (file->is_dir || file->executable ? 0755U : 0644U) &
					     ~store_withheld_if(file->withheld, false),
				     .modified = frames->modified });
}

static struct error *add_private_dir(const char *dir, unsigned withheld, void *arg)
{
	struct tar_framing *frames = arg;
	struct sink *unused;
	/* A top with no name is the user's own directory, which is not ours to change. */
	if (!*dir && !*frames->top)
		return NULL;
	return open_entry(
		&frames->framing,
		&(struct file){ .path = dir, .is_dir = true, .withheld = (uint8_t)withheld },
		&unused);
}

struct error *serialize_as_tar(struct content *content, struct tar_writer *tar, const char *top,
			       int64_t modified)
{
	struct tar_framing frames = { { open_entry }, tar, top, modified };
	struct sink *unused;
	if (content->tree && *top && !content->files->count)
		TRY(open_entry(&frames.framing, &(struct file){ .path = "", .is_dir = true },
			       &unused));
	TRY(filelist_each_private_dir(content->files, content_whole(content), add_private_dir,
				      &frames));
	EACH_FILE (file, content->files)
		if (file->is_dir && !file->dir_withheld)
			TRY(open_entry(&frames.framing, file, &unused));
	return serialize(content, NULL, &frames.framing);
}
