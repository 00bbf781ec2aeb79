#include "core/local/load.h"

#include <errno.h>
#include <fcntl.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "core/content/serialize.h"
#include "core/content/transfer.h"
#include "core/content/tree.h"
#include "core/local/landing.h"
#include "core/local/loaded.h"

static struct error *read_into(struct content *content, struct file *file, void *sink)
{
	return content_read(content, file, sink);
}

struct error *load_to_sink(struct content *content, int64_t modified, struct sink *to)
{
	content_announce(content, "loading");
	if (!content->tree)
		return content_each(content, 1, read_into, to);
	SCOPED(tar_drop) struct tar_writer *tar = NULL;
	TRY(tar_open(to, false, &tar));
	TRY(serialize_as_tar(content, tar, "", modified));
	return tar_finish(tar);
}

static struct error *write_file(struct content *content, struct file *file, void *store)
{
	return transfer_send(&(struct transfer){ store, .exported = true }, file->path, content,
			     file);
}

static struct error *build(struct content *content, const struct target *target,
			   struct landing *landing)
{
	TRY(landing_begin(target, content->tree, landing));
	struct place place = { landing->payload, "" };
	if (content->tree)
		TRY(tree_make_dirs(place, content->files));
	content_announce(content, "loading");
	TRY(content_each(content, store_traits(place.store)->width, write_file, place.store));
	if (content->tree)
		TRY(tree_check_names(place, content->files));
	return interrupt_check();
}

static unsigned withheld_at_top(const struct content *content)
{
	const struct filelist *files = content->files;
	unsigned withheld = files->count ? WITHHELD_FROM_ALL : 0;
	for (size_t i = 0; i < files->count; i++)
		withheld &= content->tree ? files->items[i].dir_withheld : files->items[i].withheld;
	return withheld;
}

static struct error *write_to_device(struct content *content, const char *path)
{
	SCOPED(fd_drop) int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_errno(errno, "cannot write to %s", path);
	SCOPED(sink_drop) struct sink *sink = sink_to_fd(fd, path);
	return load_to_sink(content, 0, sink);
}

struct error *load_to_path(struct content *content, const struct destination *to)
{
	SCOPED(target_release) struct target target = { 0 };
	TRY(destination_choose(to, content, &target));
	if (target.exists && !S_ISDIR(target.old.st_mode) && !S_ISREG(target.old.st_mode))
		return write_to_device(content, target.path);

	struct landing landing;
	struct error *err =
		error_wrap(build(content, &target, &landing), "cannot load to %s", target.path);
	if (!err)
		err = landing_finish(&landing, withheld_at_top(content));
	/* Only a file of this name can be what a later load replaces unasked. */
	if (!err && !content->tree && (!to->path || str_equal(path_base(target.path), to->name)))
		loaded_remember(target.path, content->files->items[0].hash);
	return error_first(err, landing_end(&landing));
}
