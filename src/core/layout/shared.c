/*
 * The shared layout: each file is an object of its own, which later versions name again. An object
 * keeps the file's directories and extensions, by which engines know its partition and format.
 */
#include <ctype.h>

#include "base/path.h"
#include "core/dataset/series.h"
#include "core/dataset/side_file.h"
#include "core/layout/marker.h"
#include "core/layout/paging.h"
#include "core/layout/patch.h"
#include "core/layout/whole.h"
#include "core/pool/tripwire.h"

#define LONGEST_SUFFIX 32
/* With more files to reuse than this, one listing is cheaper than asking for each. */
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
	EACH_FILE (file, files) {
		SCOPED(str_drop)
		char *key = object_key(file->at.text ? file->at.text : file->path);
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

static char *shared_moved_key(const struct dataset *dataset, const char *work, const char *token,
			      const struct file *file, size_t number)
{
	(void)work;
	SCOPED(str_drop) char *dir = path_dir(file->path);
	SCOPED(str_drop) char *name = object_name(dir, token, number, suffix_of(dataset, file));
	return object_key(name);
}

struct shared_writer {
	struct whole_writer whole;
	struct deposit deposit;
	struct logbook logbook;
	struct inventory present;
	bool has_listed;
	struct strlist tripwires;
	bool has_laid;		  /* the tripwires */
	atomic_bool has_met_loss; /* one record is enough to make later writers list the objects */
};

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

static bool needs_look(const struct base *base)
{
	const struct content *content = base->content;
	return !series_vouches_for(content->dataset, content->version->manifest);
}

/*
 * Versions would share any damage too, so the twin's object must be there with its size, readable
 * at once, and not known to be damaged. If its stamp has changed, or a plain file of its path is
 * known to be damaged, the object is read as well.
 */
static struct error *name_again(struct whole_writer *whole, struct choice choice,
				struct address *at, struct stamp *stamp)
{
	struct shared_writer *shared = (struct shared_writer *)whole;
	struct content *base = choice.base->content;
	const struct file *twin = choice.twin;
	const char *name = address_as(twin->at, ADDRESS_OBJECT);
	if (!name || damage_covers_object(base->shunned, name))
		return NULL;
	struct store_info info = { STORE_FILE, twin->size };
	if (needs_look(choice.base))
		TRY(look_at(shared, name, &info));
	else if (twin->stamp)
		stpncpy(info.stamp.text, twin->stamp, sizeof(info.stamp.text) - 1);
	bool is_lost = info.kind != STORE_FILE || info.size != twin->size;
	if (is_lost && !atomic_exchange(&shared->has_met_loss, true))
		damage_record_object(base->dataset, version_witness(base->version), name);
	if (is_lost || info.cold)
		return NULL;
	if (choice.base->is_suspect || damage_covers_path(base->shunned, twin->path) ||
	    (twin->stamp && !str_equal(twin->stamp, info.stamp.text))) {
		struct error *err = content_hash(base, twin);
		if (err)
			return error_catch_cold(&err) ? NULL : error_ignore(err, ERR_DAMAGED);
	}
	*at = twin->at;
	if (twin->stamp)
		*stamp = info.stamp;
	return NULL;
}

static struct error *new_name(struct whole_writer *whole, const struct file *file, char **out)
{
	struct deposit *deposit = &((struct shared_writer *)whole)->deposit;
	SCOPED(str_drop) char *dir = path_dir(file->path);
	*out = deposit_new_name(deposit, dir, suffix_of(deposit->dataset, file));
	return deposit_prepare_dir(deposit, dir, file->dir_withheld);
}

static struct address note_name(struct whole_writer *whole, const char *name)
{
	deposit_note(&((struct shared_writer *)whole)->deposit, name);
	return (struct address){ name, ADDRESS_OBJECT };
}

static struct layout_writer *shared_begin(const struct layout_target *to)
{
	struct shared_writer *shared = NEW(struct shared_writer);
	deposit_start(&shared->deposit, to->dataset, to->token);
	shared->whole = (struct whole_writer){ { *to },	   { shared->deposit.store, "" },
					       new_name,   note_name,
					       name_again, &shared->logbook };
	logbook_start(&shared->logbook, &shared->whole.writer, &shared->deposit);
	return &shared->whole.writer;
}

/* Each file is numbered by its place in the list, as shared_moved_key() expects. */
static struct error *name_moved_files(struct shared_writer *shared, const struct filelist *files,
				      struct placings *out)
{
	EACH_FILE (file, files) {
		SCOPED(str_drop) char *name = NULL;
		if (file->is_dir) {
			shared->deposit.next_number++;
			continue;
		}
		TRY(new_name(&shared->whole, file, &name));
		placings_set(out, file, file->stamp, (struct address){ name, ADDRESS_OBJECT });
	}
	return NULL;
}

static uint64_t count_looks(const struct plan *plan)
{
	uint64_t count = 0;
	EACH_FILE (file, plan->content->files) {
		struct choice choice = plan_choice(plan, file);
		count += choice.twin && needs_look(choice.base);
	}
	return count;
}

static struct error *list_objects(struct shared_writer *shared, const struct plan *plan)
{
	const struct base *base = bases_first_shared(plan->request.bases);
	if (!base || plan->keeps)
		return NULL;
	/* A stream is likely to bring the base's files again, except in a merge. */
	uint64_t there = record_totals(base->content->version->manifest).files;
	uint64_t looks = plan->content->listed ? count_looks(plan) : base->kept ? 0 : there;
	if (looks <= MOST_ASKED_FOR + there / LISTED_AT_ONCE)
		return NULL;
	shared->present.with_stamps = true;
	struct error *err = objects_list(shared->deposit.dataset, &shared->present);
	shared->has_listed = !err;
	/* DBFS times out on a large directory. Then each object is asked for by itself. */
	return error_ignore(err, ERR_TRANSIENT);
}

static struct error *shared_put(struct layout_writer *writer, const struct plan *plan,
				struct placings *out)
{
	struct shared_writer *shared = (struct shared_writer *)writer;
	if (plan->means == MEANS_MOVE) {
		TRY(name_moved_files(shared, plan->content->files, out));
	} else {
		TRY(list_objects(shared, plan));
		TRY(whole_put(&shared->whole, plan, out));
	}
	EACH_FILE (file, plan->content->files)
		if (!file->is_dir && !side_file_is_hidden(file->path))
			tripwires_want(&shared->tripwires, suffix_of(writer->to.dataset, file));
	return NULL;
}

static struct error *shared_finish(struct layout_writer *writer, struct record *manifest)
{
	struct shared_writer *shared = (struct shared_writer *)writer;
	TRY(paging_write(&writer->to, &shared->deposit, manifest));
	shared->has_laid = shared->tripwires.count > 0;
	/* A policy may allow writing only to the folders that earlier releases used. */
	TRY(error_ignore(tripwires_lay(writer->to.dataset, &shared->tripwires), ERR_DENIED));
	return marker_write(&writer->to, &shared->deposit);
}

static void shared_end(struct layout_writer *writer, bool discard)
{
	struct shared_writer *shared = (struct shared_writer *)writer;
	logbook_end(&shared->logbook, discard);
	deposit_end(&shared->deposit, discard);
	if (discard && shared->has_laid)
		error_free(tripwires_remove_if_pool_empty(writer->to.dataset));
	strlist_release(&shared->tripwires);
	inventory_release(&shared->present);
	free(shared);
}

const struct layout shared_layout = {
	.id = LAYOUT_SHARED,
	.has_objects = true,
	.keeps_files_whole = true,
	.open = shared_open,
	.each_stored = shared_each_stored,
	.mend = shared_mend,
	.locate = shared_locate,
	.begin = shared_begin,
	.put = shared_put,
	.finish = shared_finish,
	.end = shared_end,
	.moved_key = shared_moved_key,
};
