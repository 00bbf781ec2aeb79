#include "core/local/load.h"

#include <errno.h>
#include <fcntl.h>

#include "base/access.h"
#include "base/interrupt.h"
#include "core/content/diff.h"
#include "core/content/serialize.h"
#include "core/content/transfer.h"
#include "core/local/baseline.h"
#include "core/local/folder.h"
#include "core/local/landing.h"
#include "core/local/sqlite.h"

static struct error *read_into(struct content *content, const struct file *file, void *sink)
{
	return content_read(content, file, sink);
}

struct error *load_to_sink(struct content *content, int64_t modified, struct sink *to)
{
	content_announce(content, "loading");
	if (!content->tree)
		return content_each(content, NULL, 1, read_into, to);
	SCOPED(tar_drop) struct tar_writer *tar = NULL;
	TRY(tar_open(to, false, &tar));
	TRY(serialize_as_tar(content, tar, "", modified));
	return tar_finish(tar);
}

static struct error *write_file(struct content *content, const struct file *file, void *store)
{
	return transfer_send(&(struct transfer){ store, .exported = true }, file->path, content,
			     file, NULL);
}

struct error *load_files(struct content *content, const struct subset *subset, struct store *store)
{
	return content_each(content, subset, store_traits(store)->width, write_file, store);
}

struct error *load_to_store(struct content *content, struct store *store)
{
	struct place place = { store, "" };
	if (content->tree)
		TRY(tree_make_dirs(place, content->files, content_whole(content)));
	content_announce(content, "loading");
	TRY(load_files(content, NULL, store));
	if (content->tree)
		TRY(tree_check_names(place, content->files));
	return interrupt_check();
}

unsigned load_withheld_at_top(const struct content *content)
{
	const struct filelist *files = content_whole(content);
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

/* `identity` is that of what this load has put there, or 0 if it has only filled the target. */
static void remember(const struct content *content, const struct destination *to, const char *path,
		     uint64_t identity)
{
	struct baseline_name name = { path, to->dataset_id, to->location };
	SCOPED(str_drop)
	char *version = str_copy(to->version),
	     *newest = str_copy(to->newest ? to->newest : to->version);
	SCOPED(scope_release) struct scope scope = { 0 };
	if (content->tree)
		scope_set(&scope, &to->selection);
	baseline_record(name,
			&(struct baseline){ version, newest, content->tree, .loaded = true,
					    .as_loaded = true, .scope = scope, .listed = true,
					    .files = *content->files,
					    .pages = content->version ? content->version->pages
								      : (struct pages){ 0 } });
	/* Another load has come in between, and its baseline may just have been overwritten. */
	if (identity && identity != access_identity(path))
		baseline_forget(name);
}

static struct error *land(struct content *content, const struct destination *to,
			  const struct target *target, struct landing *landing)
{
	struct error *err = landing_begin(target, content->tree, landing);
	if (!err)
		err = load_to_store(content, landing->payload);
	TRY(error_wrap(err, "cannot load to %s", target->path));
	TRY(digest_check(content->files, to->digest, content->label));
	if (!content->tree)
		TRY(sqlite_check_replaced(target->path, store_url(landing->payload),
					  (struct sqlite_company){ 0 }));
	if (to->dataset_id && content->tree)
		folder_remember_staged(target->path, landing->payload, content->files);
	bool fills = landing->inside || access_is_mount(target->path);
	uint64_t identity = fills ? 0 : access_identity(store_url(landing->payload));
	TRY(landing_finish(landing, load_withheld_at_top(content)));
	if (to->dataset_id)
		remember(content, to, target->path, identity);
	return NULL;
}

struct error *load_to_target(struct content *content, const struct destination *to,
			     const struct target *target)
{
	struct landing landing;
	struct error *err = land(content, to, target, &landing);
	return error_first(err, landing_end(&landing));
}

struct error *load_to_path(struct content *content, const struct destination *to)
{
	SCOPED(target_release) struct target target = { 0 };
	TRY(destination_choose(to, content, &target));
	if (target.exists && !S_ISDIR(target.old.st_mode) && !S_ISREG(target.old.st_mode))
		return write_to_device(content, target.path);
	return load_to_target(content, to, &target);
}

struct error *load_preview(struct content *content, const struct destination *to, diff_fn *visit,
			   void *arg)
{
	SCOPED(target_release) struct target target = { 0 };
	SCOPED(content_drop) struct content *old = NULL;
	struct store_info info;
	if (to)
		TRY(destination_choose(to, content, &target));
	if (!target.exists || !(S_ISDIR(target.old.st_mode) || S_ISREG(target.old.st_mode))) {
		diff_with_nothing(content->files, CHANGE_ADDED, visit, arg);
		return NULL;
	}
	TRY(store_stat(target.store, "", &info));
	TRY(content_of_source(target.store, &info, (struct placement){ 0 },
			      (struct scan_review){ .takes_anything = true }, &old));
	TRY(filelist_normalize(old->files, NULL));
	return diff(old, content, visit, arg);
}
