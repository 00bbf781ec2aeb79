/* The plain layout, which is Kedro's: the payload is the file or the tree itself. */
#include "base/path.h"
#include "core/content/transfer.h"
#include "core/layout/patch.h"
#include "core/layout/whole.h"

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
	EACH_FILE (file, files) {
		SCOPED(str_drop) char *key = path_join(payload, file->path);
		if (!file->is_dir)
			TRY(visit(&(struct stored){ key, file->size, .file = file }, arg));
	}
	return NULL;
}

static struct error *plain_key(struct whole_writer *whole, const struct file *file, char **out)
{
	*out = path_join(whole->place.key, file->path);
	return NULL;
}

static struct layout_writer *plain_begin(const struct layout_target *to)
{
	struct whole_writer *whole = NEW(struct whole_writer);
	*whole = (struct whole_writer){ { *to }, { to->dataset->store, to->payload }, plain_key };
	return &whole->writer;
}

static struct place payload_of(const struct layout_writer *writer)
{
	return ((const struct whole_writer *)writer)->place;
}

static bool is_one_file(const struct filelist *files)
{
	return files->count && !*files->items[0].path;
}

static struct error *plain_expect(struct layout_writer *writer, const struct filelist *files)
{
	return is_one_file(files) ? NULL : tree_make_dirs(payload_of(writer), files, files);
}

static struct error *plain_put(struct layout_writer *writer, const struct plan *plan,
			       struct placings *out)
{
	plan->content->taken_is_whole_tree = !plan->request.is_merged;
	if (plan->means != MEANS_MOVE)
		return whole_put((struct whole_writer *)writer, plan, out);
	EACH_FILE (file, plan->content->files)
		placings_set(out, file, file->stamp, (struct address){ 0 });
	return NULL;
}

static struct error *plain_finish(struct layout_writer *writer, struct record *manifest)
{
	const struct filelist *files = &manifest->files;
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
	.mend = plain_mend,
	.begin = plain_begin,
	.expect = plain_expect,
	.put = plain_put,
	.finish = plain_finish,
	.end = plain_end,
	.moved_key = plain_moved_key,
};
