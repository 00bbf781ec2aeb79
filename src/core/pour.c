#include "core/pour.h"

#include "base/path.h"
#include "base/pool.h"

#define AHEAD_FILES 128
#define SMALL_FILE (256 * KIB)

struct pouring {
	struct content *content;
	struct spout *spout;
	/* The small ones among `count` files of the list, from `first` on, have been fetched. */
	struct buffer fetched[AHEAD_FILES];
	size_t first, count;
};

static void pouring_release(struct pouring *pouring)
{
	for (size_t i = 0; i < AHEAD_FILES; i++)
		buffer_release(&pouring->fetched[i]);
}

static bool is_fetched_ahead(const struct content *content, const struct file *file)
{
	return content->place.store && !store_traits(content->place.store)->local &&
	       !file->is_dir && !file->excluded && file->size <= SMALL_FILE;
}

static struct error *fetch_one(size_t index, void *arg)
{
	struct pouring *pouring = arg;
	struct file *file = &pouring->content->files->items[pouring->first + index];
	if (!is_fetched_ahead(pouring->content, file))
		return NULL;
	buffer_clear(&pouring->fetched[index]);
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&pouring->fetched[index]);
	return content_read(pouring->content, file, sink);
}

static struct error *fetch_from(struct pouring *pouring, size_t index)
{
	const struct content *content = pouring->content;
	if (index < pouring->first + pouring->count)
		return NULL;
	pouring->first = index;
	pouring->count = LESSER(AHEAD_FILES, content->files->count - index);
	return pool_for(pouring->count, store_traits(content->place.store)->width, fetch_one,
			pouring);
}

static struct error *pour_file(struct content *content, struct file *file, void *arg)
{
	struct pouring *pouring = arg;
	size_t index = (size_t)(file - content->files->items);
	bool ahead = is_fetched_ahead(content, file);
	struct sink *sink = NULL;
	if (ahead)
		TRY(fetch_from(pouring, index));
	TRY(pouring->spout->open(pouring->spout, file, &sink));
	if (ahead)
		TRY(sink_write(sink, pouring->fetched[index - pouring->first].data, file->size));
	else
		TRY(content_read(content, file, sink));
	return sink_finish(sink);
}

struct error *pour(struct content *content, struct spout *spout)
{
	SCOPED(pouring_release) struct pouring pouring = { content, spout };
	return content_each(content, 1, pour_file, &pouring);
}

struct tar_spout {
	struct spout spout;
	struct packer *packer;
	const char *top;
	int64_t modified;
};

static struct error *open_entry(struct spout *spout, const struct file *file, struct sink **out)
{
	const struct tar_spout *tar = (struct tar_spout *)spout;
	SCOPED(str_drop) char *path = path_join(tar->top, file->path);
	*out = packer_sink(tar->packer);
	return packer_add(
		tar->packer,
		&(struct pack_entry){ .path = path,
				      .kind = file->is_dir ? PACK_DIR : PACK_FILE,
				      .size = file->size,
				      .mode = (file->is_dir || file->executable ? 0755U : 0644U) &
					      ~(unsigned)file->withheld,
				      .modified = tar->modified });
}

static struct error *add_private_dir(const char *dir, unsigned withheld, void *arg)
{
	struct tar_spout *tar = arg;
	struct sink *unused;
	/* With no name for the top, it is the user's own directory, and not ours to change. */
	if (!*dir && !*tar->top)
		return NULL;
	return open_entry(
		&tar->spout,
		&(struct file){ .path = dir, .is_dir = true, .withheld = (uint8_t)withheld },
		&unused);
}

struct error *pour_into_tar(struct content *content, struct packer *packer, const char *top,
			    int64_t modified)
{
	struct tar_spout tar = { { open_entry }, packer, top, modified };
	struct sink *unused;
	if (content->tree && *top && !content->files->count)
		TRY(open_entry(&tar.spout, &(struct file){ .path = "", .is_dir = true }, &unused));
	TRY(filelist_each_private_dir(content->files, add_private_dir, &tar));
	for (size_t i = 0; i < content->files->count; i++) {
		const struct file *file = &content->files->items[i];
		if (file->is_dir && !file->excluded && !file->dir_withheld)
			TRY(open_entry(&tar.spout, file, &unused));
	}
	return pour(content, &tar.spout);
}
