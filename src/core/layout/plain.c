/* The plain layout, which is Kedro's: the payload is the file or the tree itself. */
#include "base/path.h"
#include "core/content/transfer.h"
#include "core/content/tree.h"
#include "core/layout/base.h"
#include "core/layout/layout.h"

static struct content *plain_open(struct dataset *dataset, struct version *version)
{
	SCOPED(str_drop) char *key = dataset_payload_key(dataset, version->name);
	return content_of_place((struct place){ dataset->store, key }, &version->files,
				version->tree);
}

static struct error *plain_each_stored(struct dataset *dataset, const char *version,
				       const struct filelist *files, stored_fn *visit, void *arg)
{
	SCOPED(str_drop) char *payload = dataset_payload_key(dataset, version);
	for (size_t i = 0; i < files->count; i++) {
		const struct file *file = &files->items[i];
		SCOPED(str_drop) char *key = path_join(payload, file->path);
		if (!file->is_dir)
			TRY(visit(&(struct stored){ key, file->size, .file = file }, arg));
	}
	return NULL;
}

static struct layout_writer *plain_begin(const struct layout_target *to)
{
	struct layout_writer *writer = NEW(struct layout_writer);
	writer->to = *to;
	return writer;
}

static struct place payload_of(const struct layout_writer *writer)
{
	return (struct place){ writer->to.dataset->store, writer->to.payload };
}

static bool is_one_file(const struct filelist *files)
{
	return files->count && !*files->items[0].path;
}

static struct error *plain_expect(struct layout_writer *writer, const struct filelist *files)
{
	return is_one_file(files) ? NULL : tree_make_dirs(payload_of(writer), files);
}

struct putting {
	struct transfer transfer;
	const char *payload;
};

static struct error *put_file(struct content *content, struct file *file, void *arg)
{
	const struct putting *putting = arg;
	SCOPED(str_drop) char *key = path_join(putting->payload, file->path);
	TRY(transfer_file(&putting->transfer, key, content, file));
	file->at = NULL;
	return NULL;
}

static struct transfer transfer_into(const struct layout_target *to)
{
	return (struct transfer){ .store = to->dataset->store,
				  .no_links = to->rewrite,
				  .may_write = to->may_write,
				  .arg = to->arg };
}

static struct error *put_all(const struct layout_target *to, struct content *content,
			     struct transfer transfer)
{
	return content_each(content, store_traits(transfer.store)->width, put_file,
			    &(struct putting){ transfer, to->payload });
}

static struct error *copy_from_base(struct layout_writer *writer, struct content *content,
				    struct file *file, bool *done)
{
	SCOPED(str_drop) char *key = path_join(writer->to.payload, file->path);
	struct transfer transfer = transfer_into(&writer->to);
	transfer.base = writer->to.base;
	transfer.recheck = true;
	return transfer_from_base(&transfer, key, content, file, done);
}

static struct error *plain_put(struct layout_writer *writer, struct content *content)
{
	const struct layout_target *to = &writer->to;
	if (to->moved_later)
		return NULL;
	content->taken = payload_of(writer);
	content->taken_is_whole_tree = !to->keeps_base;
	TRY(base_ask_hashes(to, content));
	if (content_is_far(content))
		TRY(base_spare_equal(writer, content, copy_from_base));
	struct transfer transfer = transfer_into(to);
	transfer.base = to->rewrite ? NULL : to->base;
	transfer.recheck = !to->staged;
	transfer.no_links &= content->custody != CUSTODY_STAGED;
	transfer.is_needless = to->is_needless;
	return put_all(to, content, transfer);
}

static struct error *plain_keep(struct layout_writer *writer)
{
	content_announce(writer->to.base, "keeping");
	return put_all(&writer->to, writer->to.base, transfer_into(&writer->to));
}

static struct error *plain_finish(struct layout_writer *writer, const struct filelist *files,
				  struct pages *out)
{
	(void)out;
	return is_one_file(files) ? NULL : tree_check_names(payload_of(writer), files);
}

static void plain_end(struct layout_writer *writer, bool discard)
{
	(void)discard;
	free(writer);
}

static char *plain_moved_key(const struct dataset *dataset, const char *work, const char *token,
			     const struct file *file, size_t number)
{
	(void)dataset, (void)token, (void)number;
	return path_join(work, file->path);
}

const struct layout plain_layout = {
	.id = LAYOUT_PLAIN,
	.keeps_files_whole = true,
	.open = plain_open,
	.each_stored = plain_each_stored,
	.begin = plain_begin,
	.expect = plain_expect,
	.put = plain_put,
	.keep = plain_keep,
	.finish = plain_finish,
	.end = plain_end,
	.moved_key = plain_moved_key,
};
