/*
 * The shared layout: each file is an object of its own, which later versions name again. It keeps
 * its directories and its extensions, by which engines know a file's partition and its format.
 */
#include <ctype.h>

#include "base/path.h"
#include "base/report.h"
#include "core/content/transfer.h"
#include "core/layout/base.h"
#include "core/layout/layout.h"
#include "core/layout/paging.h"
#include "core/pool/damage.h"
#include "core/pool/inventory.h"

#define LONGEST_SUFFIX 32
/* With more files than this in the base, one listing is cheaper than asking for each. */
#define MOST_ASKED_FOR 8
#define LISTED_AT_ONCE 1000

static struct content *shared_open(struct dataset *dataset, struct version *version)
{
	SCOPED(store_drop) struct store *objects = objects_in_place(dataset);
	return content_of_place((struct place){ objects, "" }, &version->files, version->tree);
}

static struct error *shared_each_stored(struct dataset *dataset, const char *version,
					const struct filelist *files, stored_fn *visit, void *arg)
{
	(void)dataset, (void)version;
	for (size_t i = 0; i < files->count; i++) {
		const struct file *file = &files->items[i];
		SCOPED(str_drop)
		char *key = object_key(file->at ? file->at : file->path);
		if (!file->is_dir)
			TRY(visit(&(struct stored){ key, file->size, .file = file }, arg));
	}
	return NULL;
}

/* As many of the extensions as are short and plain: ".snappy.parquet", or ".csv.gz". */
static const char *suffix_of(const struct dataset *dataset, const struct file *file)
{
	const char *name = *file->path ? path_base(file->path) : dataset->name;
	const char *end = name + strlen(name), *suffix = end;
	for (const char *at = end - 1; at > name && end - at <= LONGEST_SUFFIX; at--) {
		if (*at == '.' && at + 1 < suffix)
			suffix = at;
		else if (!isascii(*at) || !isalnum(*at))
			break;
	}
	return suffix;
}

static char *name_for(const struct dataset *dataset, const char *token, const struct file *file,
		      size_t number)
{
	SCOPED(str_drop) char *dir = path_dir(file->path);
	return object_name(dir, token, number, suffix_of(dataset, file));
}

static char *shared_moved_key(const struct dataset *dataset, const char *work, const char *token,
			      const struct file *file, size_t number)
{
	(void)work;
	SCOPED(str_drop) char *name = name_for(dataset, token, file, number);
	return object_key(name);
}

struct shared_writer {
	struct layout_writer writer;
	struct deposit deposit;
	struct inventory present;
	bool has_listed;
	atomic_bool has_met_loss; /* one record is enough to make later writers list the objects */
};

static struct layout_writer *shared_begin(const struct layout_target *to)
{
	struct shared_writer *shared = NEW(struct shared_writer);
	shared->writer.to = *to;
	deposit_start(&shared->deposit, to->dataset, to->token);
	return &shared->writer;
}

/* Gives SIZE_UNKNOWN if the object is missing. */
static struct error *look_at(struct shared_writer *shared, const char *name, struct store_info *out)
{
	*out = (struct store_info){ .size = SIZE_UNKNOWN };
	if (!shared->has_listed)
		return error_ignore(object_stat(shared->deposit.dataset, name, out), ERR_NOT_FOUND);
	SCOPED(str_drop) char *key = object_key(name);
	const struct inventory_item *item = inventory_find(&shared->present, key);
	if (item && !item->special) {
		out->size = item->size;
		out->cold = item->cold;
		stpncpy(out->stamp.text, item->stamp, sizeof(out->stamp.text) - 1);
	}
	return NULL;
}

/*
 * Names the base's object for a file that has the same bytes. Versions would share any damage too,
 * so the object must be there with its size, readable at once, and not known to be damaged. If its
 * stamp has changed, or a plain file of its path is known to be damaged, it is read as well.
 */
static struct error *share(struct layout_writer *writer, struct content *content, struct file *file,
			   bool *done)
{
	struct shared_writer *shared = (struct shared_writer *)writer;
	const struct layout_target *to = &writer->to;
	const struct file *old = base_counterpart(to, file);
	if (!old || !old->at || !file->hashed || !hash_equal(old->hash, file->hash))
		return NULL;
	struct store_info info;
	SCOPED(str_drop) char *key = object_key(old->at);
	if (damage_covers(to->base->shunned, key) ||
	    transfer_would_tie(content, file, to->base, old))
		return NULL;
	TRY(look_at(shared, old->at, &info));
	bool is_lost = info.kind != STORE_FILE || info.size != old->size;
	if (is_lost && !atomic_exchange(&shared->has_met_loss, true))
		damage_record_object(to->dataset, version_witness(to->base->version), old->at);
	if (is_lost || info.cold)
		return NULL;
	if (to->rechecks || damage_covers_path(to->base->shunned, old->path) ||
	    (old->stamp && !str_equal(old->stamp, info.stamp.text))) {
		struct file copy = *old;
		struct error *err = content_hash(to->base, &copy);
		if (err)
			return error_catch_cold(&err) ? NULL : error_ignore(err, ERR_DAMAGED);
	}
	file->at = filelist_keep(content->files, old->at);
	file->stamp = old->stamp && *info.stamp.text
			      ? filelist_keep(content->files, info.stamp.text)
			      : NULL;
	*done = true;
	return NULL;
}

static struct error *share_unread(struct layout_writer *writer, struct content *content,
				  struct file *file, bool *done)
{
	TRY(share(writer, content, file, done));
	report_progress(*done ? file->size : 0);
	return NULL;
}

struct putting {
	struct shared_writer *shared;
	struct content *content;
	struct file *file;
	bool is_shared;
};

static struct error *may_write(void *arg)
{
	const struct layout_target *to = &((struct putting *)arg)->shared->writer.to;
	return to->may_write(to->arg);
}

/* A streamed file shows only at its end that the base has it, and is then dropped unfinished. */
static struct error *is_needless(void *arg, const struct file *file, bool *out)
{
	struct putting *putting = arg;
	const struct layout_target *to = &putting->shared->writer.to;
	if (to->is_needless)
		TRY(to->is_needless(to->arg, file, out));
	if (!*out && !putting->content->rereadable)
		TRY(share(&putting->shared->writer, putting->content, putting->file,
			  &putting->is_shared));
	*out |= putting->is_shared;
	return NULL;
}

static struct error *prepare_dir(struct shared_writer *shared, const struct file *file)
{
	SCOPED(str_drop) char *dir = path_dir(file->path);
	return deposit_prepare_dir(&shared->deposit, dir, file->dir_withheld);
}

static struct error *write_object(struct putting *putting)
{
	struct shared_writer *shared = putting->shared;
	const struct layout_target *to = &shared->writer.to;
	struct content *content = putting->content;
	struct file *file = putting->file;
	SCOPED(str_drop)
	char *name = name_for(to->dataset, to->token, file, shared->deposit.next_number++);
	struct transfer transfer = {
		.store = shared->deposit.store,
		.base = to->shares_base || to->rewrite ? NULL : to->base,
		.recheck = !to->staged,
		.no_links = to->rewrite && content->custody != CUSTODY_STAGED,
		.is_needless = is_needless,
		.may_write = may_write,
		.arg = putting,
	};
	TRY(prepare_dir(shared, file));
	struct error *err = transfer_file(&transfer, name, content, file);
	if (putting->is_shared)
		return err;
	deposit_note(&shared->deposit, name);
	file->at = filelist_keep(content->files, name);
	return err;
}

static struct error *put_file(struct content *content, struct file *file, void *arg)
{
	struct putting putting = { arg, content, file };
	const struct layout_target *to = &putting.shared->writer.to;
	/* An engine's file would have to be downloaded to be compared, which a commit avoids. */
	bool worth_reading = content->rereadable && !(to->staged && content->slow_to_open);
	if (!file->hashed && worth_reading && base_counterpart(to, file))
		TRY(content_hash(content, file));
	TRY(share_unread(&putting.shared->writer, content, file, &putting.is_shared));
	return putting.is_shared ? NULL : write_object(&putting);
}

static struct error *name_moved_files(struct shared_writer *shared, struct filelist *files)
{
	const struct layout_target *to = &shared->writer.to;
	for (size_t i = 0; i < files->count; i++) {
		struct file *file = &files->items[i];
		if (file->is_dir)
			continue;
		SCOPED(str_drop) char *name = name_for(to->dataset, to->token, file, i);
		file->at = filelist_keep(files, name);
		TRY(prepare_dir(shared, file));
	}
	shared->deposit.next_number = files->count;
	return NULL;
}

static struct error *put_all(struct shared_writer *shared, struct content *content)
{
	content->taken = (struct place){ shared->deposit.store, "" };
	return content_each(content, store_traits(shared->deposit.store)->width, put_file, shared);
}

/* A merge has to look only at the objects of the files that it brings again. */
static bool is_worth_listing(const struct layout_target *to, const struct filelist *fresh)
{
	if (!to->keeps_base)
		return to->base->files->count > MOST_ASKED_FOR;
	size_t again = 0;
	for (size_t i = 0; i < fresh->count; i++)
		again += base_counterpart(to, &fresh->items[i]) != NULL;
	return again >
	       MOST_ASKED_FOR + record_totals(to->base->version->manifest).files / LISTED_AT_ONCE;
}

static struct error *shared_put(struct layout_writer *writer, struct content *content)
{
	struct shared_writer *shared = (struct shared_writer *)writer;
	const struct layout_target *to = &writer->to;
	if (to->moved_later)
		return name_moved_files(shared, content->files);
	shared->has_listed = to->shares_base && is_worth_listing(to, content->files);
	shared->present.with_stamps = true;
	struct error *err = shared->has_listed ? objects_list(to->dataset, &shared->present) : NULL;
	/* DBFS times out on a large directory. Then each object is asked for by itself. */
	shared->has_listed &= !error_catch(&err, ERR_TRANSIENT);
	TRY(err);
	TRY(base_ask_hashes(to, content));
	/* Such content is fetched ahead of need, so it has to be told early what is not needed. */
	if (!content->place.store)
		TRY(base_spare_equal(writer, content, share_unread));
	return put_all(shared, content);
}

static struct error *shared_keep(struct layout_writer *writer)
{
	bool stores_any = true;
	if (writer->to.shares_base)
		TRY(base_spare_sound(&writer->to, &shared_layout, &stores_any));
	if (!stores_any)
		return NULL;
	content_announce(writer->to.base, "keeping");
	return put_all((struct shared_writer *)writer, writer->to.base);
}

static struct error *shared_finish(struct layout_writer *writer, const struct filelist *files,
				   struct pages *out)
{
	struct shared_writer *shared = (struct shared_writer *)writer;
	TRY(paging_write(&writer->to, &shared->deposit, files, out));
	return marker_write(&writer->to, &shared->deposit);
}

static void shared_end(struct layout_writer *writer, bool discard)
{
	struct shared_writer *shared = (struct shared_writer *)writer;
	deposit_end(&shared->deposit, discard);
	inventory_release(&shared->present);
	free(shared);
}

const struct layout shared_layout = {
	.id = LAYOUT_SHARED,
	.has_objects = true,
	.keeps_files_whole = true,
	.open = shared_open,
	.each_stored = shared_each_stored,
	.begin = shared_begin,
	.put = shared_put,
	.keep = shared_keep,
	.finish = shared_finish,
	.end = shared_end,
	.moved_key = shared_moved_key,
};
