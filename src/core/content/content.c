/* Reading any content: visiting its files, and checking their bytes on the way. */
#include "core/content/content.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"

/* Large files take a block of memory each, and are parallel within themselves. */
#define LARGE_FILE MIB
#define LARGE_FILES_AT_ONCE 8
/* A connection costs as much as a dozen small files, so beyond a few each must have that many. */
#define FREE_WIDTH 16
#define FILES_PER_CONNECTION 12

void content_free(struct content *content)
{
	content->ops->free(content);
}

char *place_key(const struct place *place, const struct file *file)
{
	if (file->at)
		return str_copy(file->at);
	return path_join(place->key, path_below(file->path, place->prefix ? place->prefix : ""));
}

struct pass {
	struct content *content;
	content_visit_fn *visit;
	void *arg;
	struct {
		struct file **items;
		size_t count, capacity;
	} chosen;
};

bool content_wants(const struct content *content, const struct file *file)
{
	return !file->is_dir && !file->spared && (!file->excluded || content->with_excluded);
}

static struct error *visit_file(const struct pass *pass, struct file *file)
{
	struct error *err = interrupt_check();
	if (!err)
		err = pass->visit(pass->content, file, pass->arg);
	if (err)
		pass->content->cancelled = true;
	/* ERR_STOP only says that another file has failed, and that one's error is reported. */
	return error_ignore(err, ERR_STOP);
}

static struct error *visit_index(size_t index, void *arg)
{
	const struct pass *pass = arg;
	return visit_file(pass, pass->chosen.items[index]);
}

static struct error *visit_sizes(struct pass *pass, uint64_t smallest, uint64_t largest,
				 unsigned width)
{
	const struct filelist *files = pass->content->files;
	pass->chosen.count = 0;
	for (size_t i = 0; i < files->count; i++) {
		struct file *file = &files->items[i];
		if (content_wants(pass->content, file) && file->size >= smallest &&
		    file->size <= largest)
			ARRAY_PUSH(&pass->chosen, file);
	}
	if (pass->content->ops->each)
		return pass->content->ops->each(pass->content, pass->chosen.items,
						pass->chosen.count, width, visit_index, pass);
	size_t worthwhile = FREE_WIDTH + pass->chosen.count / FILES_PER_CONNECTION;
	return pool_for(pass->chosen.count, (unsigned)LESSER(width, worthwhile), visit_index, pass);
}

static struct error *visit_by_size(struct pass *pass, unsigned width)
{
	if (width == 1 || pass->content->ops->each)
		return visit_sizes(pass, 0, SIZE_UNKNOWN, width);
	if (pass->content->place.store)
		width = GREATER(width, store_traits(pass->content->place.store)->width);
	TRY(visit_sizes(pass, LARGE_FILE + 1, SIZE_UNKNOWN, LESSER(width, LARGE_FILES_AT_ONCE)));
	return visit_sizes(pass, 0, LARGE_FILE, width);
}

static struct error *visit_streamed(const struct pass *pass)
{
	struct content *content = pass->content;
	for (;;) {
		struct file *file = NULL;
		TRY(content->ops->next(content, &file));
		if (!file)
			break;
		if (content_wants(pass->content, file))
			TRY(visit_file(pass, file));
	}
	if (content->listed)
		return NULL;
	content->listed = true;
	return error_wrap(filelist_normalize(content->files, NULL), "in %s", content->label);
}

struct error *content_each(struct content *content, unsigned width, content_visit_fn *visit,
			   void *arg)
{
	struct pass pass = { content, visit, arg };
	content->cancelled = false;
	struct error *err =
		content->rereadable ? visit_by_size(&pass, width) : visit_streamed(&pass);
	free(pass.chosen.items);
	filelist_spare_none(content->files);
	content->cancelled = false;
	if (content->ops->conclude)
		err = content->ops->conclude(content, err);
	return content->version ? version_confirm(content->dataset, content->version, err) : err;
}

static char *describe(const struct content *content, const struct file *file)
{
	SCOPED(str_drop) char *key = content->place.store ? place_key(&content->place, file) : NULL;
	SCOPED(str_drop) char *url = key ? store_key_url(content->place.store, key) : NULL;
	if (url)
		return file->at && *file->path ? str_format("%s, which holds %s,", url, file->path)
					       : TAKE(url);
	return *file->path ? str_format("%s in %s", file->path, content->label)
			   : str_copy(content->label);
}

static struct error *mismatch(struct content *content, const struct file *file, const char *how)
{
	if (content->blame)
		content->blame(content, file);
	SCOPED(str_drop) char *name = describe(content, file);
	if (content->stored)
		return error_new(ERR_DAMAGED, "%s is damaged: %s", name, how);
	return error_new(ERR_CHANGED, "%s changed while it was being read", name);
}

static struct error *explain(struct content *content, const struct file *file, struct error *err)
{
	if (!content->rereadable)
		return err;
	if (error_catch(&err, ERR_NOT_FOUND))
		return mismatch(content, file, "it is missing");
	if (error_catch(&err, ERR_CHANGED))
		return mismatch(content, file, "it has been changed");
	return err;
}

static struct error *check_so_far(struct content *content, const struct file *file,
				  const struct hasher *hasher, uint64_t size, bool ended)
{
	if (file->size != SIZE_UNKNOWN && (ended ? size != file->size : size > file->size))
		return mismatch(content, file,
				size > file->size ? "it has grown" : "it is cut short");
	/* Checked before the last span is handed on, so a damaged file never goes out whole. */
	if (file->hashed && size == file->size && !hash_equal(file->hash, hasher_result(hasher)))
		return mismatch(content, file, "its bytes do not match its checksum");
	return NULL;
}

static struct error *read_checked(struct content *content, struct file *file, struct sink *to,
				  bool counted)
{
	SCOPED(source_drop) struct source *source = NULL;
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	TRY(explain(content, file, content->ops->open(content, file, &source)));
	uint64_t size = 0;
	struct span span;
	do {
		TRY(content->cancelled ? error_stop() : interrupt_check());
		TRY(explain(content, file, source_read(source, &span)));
		hasher_add(hasher, span.data, span.size);
		size += span.size;
		TRY(check_so_far(content, file, hasher, size, !span.size));
		if (to)
			TRY(sink_write(to, span.data, span.size));
		if (counted)
			report_progress(span.size);
	} while (span.size);
	file->size = size;
	file->hash = hasher_result(hasher);
	file->hashed = true;
	return NULL;
}

struct error *content_read(struct content *content, struct file *file, struct sink *to)
{
	return read_checked(content, file, to, true);
}

struct error *content_hash(struct content *content, struct file *file)
{
	return read_checked(content, file, NULL, false);
}

static struct error *hash_if_unhashed(struct content *content, struct file *file, void *arg)
{
	(void)arg;
	return file->hashed ? NULL : content_hash(content, file);
}

struct error *content_hash_all(struct content *content)
{
	if (content->listed && !filelist_totals(content->files).unhashed)
		return NULL;
	return content_is_far(content) ? content->ops->ask_hashes(content)
				       : content_each(content, 2, hash_if_unhashed, NULL);
}

struct error *content_hash_unspared(struct content *content)
{
	bool any = false;
	for (size_t i = 0; !any && i < content->files->count; i++)
		any = content_wants(content, &content->files->items[i]) &&
		      !content->files->items[i].hashed;
	struct error *err = any ? content_hash_all(content) : NULL;
	filelist_spare_none(content->files);
	return err;
}

bool content_can_hash(const struct content *content)
{
	return content->rereadable || content_is_far(content) ||
	       !filelist_totals(content->files).unhashed;
}

void content_announce(const struct content *content, const char *verb)
{
	report_transfer(verb,
			content->listed ? filelist_totals(content->files).bytes : SIZE_UNKNOWN);
}
