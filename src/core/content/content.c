/* Reading any content: visiting its files, and checking their bytes on the way. */
#include "core/content/content.h"

#include <stdatomic.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/report.h"

/* Large files take a block of memory each, and are parallel within themselves. */
#define LARGE_FILE MIB
#define LARGE_FILES_AT_ONCE 8
/* A connection costs as much as a dozen small files, so further connections need that many each. */
#define FREE_WIDTH 16
#define FILES_PER_CONNECTION 12

void content_free(struct content *content)
{
	filelist_release(&content->narrowed);
	content->ops->free(content);
}

void content_narrow(struct content *content, const struct subset *subset)
{
	if (subset && (!subset->has || !memchr(subset->has, false, content->files->count)))
		return;
	if (content->whole) {
		filelist_keep_only(content->files, subset);
		return;
	}
	filelist_pick(content->files, subset, &content->narrowed);
	content->whole = content->files;
	content->files = &content->narrowed;
}

void content_update_privacy(struct content *content)
{
	for (size_t i = 0; i < content->narrowed.count; i++) {
		struct file *file = &content->narrowed.items[i];
		const struct file *original = filelist_find(content->whole, file->path);
		file->withheld = original->withheld;
		file->dir_withheld = original->dir_withheld;
	}
}

char *place_key(const struct place *place, const struct file *file)
{
	if (file->at.text)
		return str_copy(file->at.text);
	return path_join(place->key, path_below(file->path, place->prefix ? place->prefix : ""));
}

struct pass {
	struct content *content;
	const struct subset *subset;
	content_visit_fn *visit;
	void *arg;
	bool is_apart;
	struct {
		const struct file **items;
		size_t count, capacity;
	} chosen;
	atomic_bool has_failed;
};

/* The pass for which this thread works, so that a long read can stop when another file fails. */
static _Thread_local const struct pass *current_pass;

static struct error *visit_file(struct content *content, const struct file *file, void *arg)
{
	struct pass *pass = arg;
	const struct pass *outer = current_pass;
	current_pass = pass;
	struct error *err = interrupt_check();
	if (!err)
		err = pass->visit ? pass->visit(content, file, pass->arg)
				  : content_hash(content, file);
	current_pass = outer;
	if (err)
		pass->has_failed = true;
	/* ERR_STOP only says that another file has failed, and that file's error is reported. */
	return error_ignore(err, ERR_STOP);
}

static struct error *visit_index(size_t index, void *arg)
{
	struct pass *pass = arg;
	return visit_file(pass->content, pass->chosen.items[index], pass);
}

static struct error *visit_sizes(struct pass *pass, uint64_t smallest, uint64_t largest,
				 unsigned width)
{
	struct content *content = pass->content;
	pass->chosen.count = 0;
	EACH_FILE (file, content->files)
		if (content_wants(pass->subset, file) && file->size >= smallest &&
		    file->size <= largest)
			ARRAY_PUSH(&pass->chosen, file);
	if (content->ops->each && !pass->is_apart)
		return content->ops->each(content, pass->chosen.items, pass->chosen.count, width,
					  visit_file, pass);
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

static struct error *visit_streamed(struct pass *pass)
{
	struct content *content = pass->content;
	for (;;) {
		const struct file *file = NULL;
		TRY(content->ops->next(content, pass->subset, &file));
		if (!file)
			break;
		if (content_wants(pass->subset, file))
			TRY(visit_file(content, file, pass));
	}
	if (content->listed)
		return NULL;
	content->listed = true;
	return error_wrap(filelist_normalize(content->files, NULL), "in %s", content->label);
}

static struct error *run_pass(struct pass pass, unsigned width)
{
	struct content *content = pass.content;
	struct error *err =
		content->rereadable ? visit_by_size(&pass, width) : visit_streamed(&pass);
	free(pass.chosen.items);
	if (content->ops->conclude)
		err = content->ops->conclude(content, err);
	return content->version ? version_confirm(content->dataset, content->version, err) : err;
}

struct error *content_each(struct content *content, const struct subset *subset, unsigned width,
			   content_visit_fn *visit, void *arg)
{
	return run_pass((struct pass){ content, subset, visit, arg }, width);
}

struct error *content_each_apart(struct content *content, const struct subset *subset,
				 unsigned width, content_visit_fn *visit, void *arg)
{
	return run_pass((struct pass){ content, subset, visit, arg, .is_apart = true }, width);
}

static char *describe(const struct content *content, const struct file *file)
{
	SCOPED(str_drop) char *key = content->place.store ? place_key(&content->place, file) : NULL;
	SCOPED(str_drop) char *url = key ? store_key_url(content->place.store, key) : NULL;
	if (url)
		return file->at.text && *file->path
			       ? str_format("%s, which holds %s,", url, file->path)
			       : TAKE(url);
	return *file->path ? str_format("%s in %s", file->path, content->label)
			   : str_copy(content->label);
}

struct error *content_mismatch(struct content *content, const struct file *file, const char *how)
{
	if (content->blame)
		content->blame(content, file);
	SCOPED(str_drop) char *name = describe(content, file);
	if (content->stored)
		return error_new(ERR_DAMAGED, "%s is damaged: %s", name, how);
	return error_new(ERR_CHANGED, "%s changed while it was being read", name);
}

struct error *content_explain(struct content *content, const struct file *file, struct error *err)
{
	if (!content->rereadable)
		return err;
	if (error_catch(&err, ERR_NOT_FOUND))
		return content_mismatch(content, file, "it is missing");
	if (error_catch(&err, ERR_CHANGED))
		return content_mismatch(content, file, "it has been changed");
	return err;
}

/* What is wrong with the bytes that have been read, or NULL. */
static const char *find_flaw(const struct file *file, const struct head *head, bool ended)
{
	uint64_t size = head->size;
	if (file->size != SIZE_UNKNOWN && (ended ? size != file->size : size > file->size))
		return size > file->size ? "it has grown" : "it is cut short";
	/* Checked before the last span is handed on, so a damaged file never goes out whole. */
	if (file->hashed && size == file->size &&
	    !hash_equal(file->hash, hasher_result(head->hasher)))
		return "its bytes do not match its checksum";
	return NULL;
}

static struct error *does_not_fit(const struct content *content, const struct file *file)
{
	SCOPED(str_drop) char *name = describe(content, file);
	return error_new(ERR_CHANGED, "%s does not fit the part of it that was read earlier", name);
}

static struct error *open_after(struct content *content, const struct file *file, uint64_t offset,
				struct source **out)
{
	if (!offset)
		return content->ops->open(content, file, out);
	if (offset < file->size)
		return content->ops->open_at(content, file, offset, out);
	*out = source_from_memory("", 0);
	return NULL;
}

static struct error *read_checked(struct content *content, const struct file *file,
				  struct head *head, struct sink *to, bool counted)
{
	SCOPED(source_drop) struct source *source = NULL;
	bool resumes = head->size;
	TRY(content_explain(content, file, open_after(content, file, head->size, &source)));
	struct span span;
	do {
		TRY(current_pass && current_pass->has_failed ? error_stop() : interrupt_check());
		TRY(content_explain(content, file, source_read(source, &span)));
		hasher_add(head->hasher, span.data, span.size);
		head->size += span.size;
		const char *flaw = find_flaw(file, head, !span.size);
		if (flaw)
			return resumes ? does_not_fit(content, file)
				       : content_mismatch(content, file, flaw);
		if (to)
			TRY(sink_write(to, span.data, span.size));
		if (counted)
			report_progress(span.size);
	} while (span.size);
	if (file->hashed)
		return NULL;
	struct file *entry = &content->files->items[file - content->files->items];
	entry->size = head->size;
	entry->hash = hasher_result(head->hasher);
	entry->hashed = true;
	return NULL;
}

struct error *content_read(struct content *content, const struct file *file, struct sink *to)
{
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	return read_checked(content, file, &(struct head){ 0, hasher }, to, true);
}

struct error *content_read_rest(struct content *content, const struct file *file, struct head *head,
				struct sink *to)
{
	return read_checked(content, file, head, to, true);
}

struct error *content_hash(struct content *content, const struct file *file)
{
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	return read_checked(content, file, &(struct head){ 0, hasher }, NULL, false);
}

struct error *content_read_at(struct content *content, const struct file *file, uint64_t offset,
			      size_t length, struct buffer *out)
{
	if (!content->rereadable)
		return error_new(ERR_UNSUPPORTED, "%s can only be read through", content->label);
	if (offset >= file->size || !length)
		return NULL;
	length = (size_t)LESSER(length, file->size - offset);
	size_t end = out->size + length;
	struct error *err = content_explain(
		content, file, content->ops->read_at(content, file, offset, length, out));
	if (!err && out->size < end)
		err = content_mismatch(content, file, "it is cut short");
	return err && content->version ? version_confirm(content->dataset, content->version, err)
				       : err;
}

static struct error *hash_if_unhashed(struct content *content, const struct file *file, void *arg)
{
	(void)arg;
	return file->hashed ? NULL : content_hash(content, file);
}

struct error *content_hash_some(struct content *content, const struct subset *subset)
{
	bool any = !content->listed;
	EACH_FILE (file, content->files)
		any |= content_wants(subset, file) && !file->hashed;
	if (!any)
		return NULL;
	return content_is_far(content) ? content->ops->ask_hashes(content, subset)
				       : content_each(content, subset, 2, hash_if_unhashed, NULL);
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
