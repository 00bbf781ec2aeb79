#include "core/delta/change.h"

#include "core/delta/replay.h"
#include "core/version/manifest.h"

#define PAGES_AT_ONCE 16

void delta_change_release(struct delta_change *change)
{
	delta_files_release(&change->files);
	json_decref(change->protocol);
	json_decref(change->metadata);
	*change = (struct delta_change){ 0 };
}

struct error *delta_check_layout(const struct layout *layout)
{
	if (layout_shares_whole_files(layout))
		return NULL;
	return error_hint(error_new(ERR_UNSUPPORTED, "its layout is %s, and not shared",
				    layout_name(layout->id)),
			  "add --layout shared");
}

struct error *delta_check_no_index(const struct filelist *files)
{
	EACH_FILE (file, files)
		if (file_side_kind(file) == SIDE_INDEX)
			return error_new(ERR_UNSUPPORTED,
					 "it has %.*s, and so is a table with a log of its own",
					 (int)side_file_index_length(file->path), file->path);
	return NULL;
}

struct gathering {
	struct dataset *dataset;
	struct delta_list list;
	const struct pages *except;
	struct filelist *out;
	pthread_mutex_t lock;
};

static void add_placed(struct gathering *gathering, size_t from, size_t count)
{
	const struct filelist *files = gathering->list.files;
	for (size_t i = from; i < files->count && i - from < count; i++)
		ARRAY_PUSH(gathering->out,
			   filelist_placed(files, gathering->list.placings, &files->items[i]));
}

static struct error *gather_page(size_t index, void *arg)
{
	struct gathering *gathering = arg;
	const struct filelist *files = gathering->list.files;
	struct page page = gathering->list.pages->items[index];
	const struct page *other = pages_find(gathering->except, page.first);
	if (other && str_equal(other->at, page.at))
		return NULL;
	SCOPED(filelist_release) struct filelist read = { 0 };
	const struct file *first = filelist_find(files, page.first);
	page.layout = (uint8_t)gathering->list.layout->id;
	if (!first)
		TRY(page_read(gathering->dataset, &page, &read));
	pthread_mutex_lock(&gathering->lock);
	if (first)
		add_placed(gathering, (size_t)(first - files->items), page.entries);
	filelist_absorb(gathering->out, &read);
	pthread_mutex_unlock(&gathering->lock);
	return NULL;
}

/* The data files of a list, less those on the pages that another list has too. */
static struct error *gather(struct dataset *dataset, struct delta_list list,
			    const struct pages *except, struct filelist *out)
{
	struct gathering gathering = { dataset, list, except, out, PTHREAD_MUTEX_INITIALIZER };
	if (!list.pages->count)
		add_placed(&gathering, 0, list.files->count);
	TRY(pool_for(list.pages->count, PAGES_AT_ONCE, gather_page, &gathering));
	filelist_sort(out);
	TRY(delta_check_no_index(out));
	SUBSET(data, out);
	EACH_FILE (file, out) {
		subset_set(&data, file, file_is_table_data(file));
		if (file_is_table_data(file) && !file->at.text)
			return error_new(ERR_UNSUPPORTED, "%s is empty, and so not Parquet",
					 file->path);
	}
	filelist_keep_only(out, &data);
	return NULL;
}

static void put_entries(const struct filelist *entries, struct delta_files *out)
{
	EACH_FILE (file, entries)
		delta_files_put(out, (struct delta_file){ file->at.text, file->size });
}

static struct error *put_described(struct footers *footers, const struct filelist *entries,
				   struct delta_files *out)
{
	int64_t now = clock_now();
	TRY(footers_read_objects(footers, entries));
	EACH_FILE (entry, entries) {
		struct delta_file file = *delta_files_find(&footers->by_object, entry->at.text);
		file.time = now;
		delta_files_put(out, file);
	}
	return NULL;
}

struct error *delta_list_describe(struct footers *footers, struct delta_list list,
				  struct delta_files *out)
{
	SCOPED(filelist_release) struct filelist entries = { 0 };
	TRY(gather(footers->dataset, list, &(struct pages){ 0 }, &entries));
	return put_described(footers, &entries, out);
}

struct error *delta_commit_look(struct dataset *dataset, const struct delta_commit *commit,
				struct version *out)
{
	TRY(version_look(dataset, commit->version,
			 (struct look){ RECORD_WHOLE, .in_listing = true }, out));
	if (out->state == VERSION_VISIBLE && delta_commit_names(commit, out))
		return NULL;
	return error_new(ERR_NOT_FOUND, "version %s of %s has been removed", commit->version,
			 dataset->url);
}

struct planning {
	const struct delta_log *log;
	struct footers *footers;
	struct delta_list to;
	struct version head_version;
	/* What both sides have may be missing from both of these, unless `old` is replayed. */
	struct delta_files old;
	struct filelist entries;
	bool is_replayed;
};

static void planning_release(struct planning *planning)
{
	version_release(&planning->head_version);
	delta_files_release(&planning->old);
	filelist_release(&planning->entries);
}

static struct error *gather_old(struct planning *planning, const struct version **version)
{
	const struct delta_log *log = planning->log;
	SCOPED(filelist_release) struct filelist entries = { 0 };
	if (!*version || !delta_commit_names(&log->head, *version)) {
		*version = &planning->head_version;
		TRY(delta_commit_look(log->dataset, &log->head, &planning->head_version));
	}
	TRY(gather(log->dataset, delta_list_of(*version), planning->to.pages, &entries));
	put_entries(&entries, &planning->old);
	return NULL;
}

/* The head's own version tells the old files most cheaply, but it may be gone or damaged. */
static struct error *gather_both(struct planning *planning, const struct version *version)
{
	const struct delta_log *log = planning->log;
	const struct pages *common = &(struct pages){ 0 };
	struct error *err = log->head.digest.count ? gather_old(planning, &version) : NULL;
	planning->is_replayed = !log->head.digest.count || error_catch(&err, ERR_NOT_FOUND) ||
				error_catch(&err, ERR_DAMAGED) || error_catch(&err, ERR_DENIED);
	TRY(err);
	if (planning->is_replayed)
		TRY(error_recast(delta_replay(log, log->last, &log->head, &planning->old),
				 ERR_DAMAGED, ERR_STOP));
	else
		common = &version->pages;
	return gather(log->dataset, planning->to, common, &planning->entries);
}

/* Leaves only the new files in `entries`. */
static size_t find_removed(struct planning *planning, struct delta_files *out)
{
	SCOPED(delta_files_release) struct delta_files wanted = { 0 };
	int64_t now = clock_now();
	put_entries(&planning->entries, &wanted);
	EACH_DELTA_FILE (file, &planning->old)
		if (!file->is_removed && !delta_files_find(&wanted, file->object))
			delta_files_put(out,
					(struct delta_file){ file->object, file->size, .time = now,
							     .is_removed = true });
	SUBSET(fresh, &planning->entries);
	EACH_FILE (file, &planning->entries)
		subset_set(&fresh, file, !delta_files_find(&planning->old, file->at.text));
	filelist_keep_only(&planning->entries, &fresh);
	return out->count;
}

/* A column may have gone with the removed files. The log says which shapes the others have. */
static struct error *teach_all(struct planning *planning, const struct delta_files *changes,
			       struct delta_schema *schema)
{
	const struct delta_log *log = planning->log;
	struct delta_files *files = &planning->old;
	struct error *err =
		planning->is_replayed ? NULL : delta_replay(log, log->last, &log->head, files);
	if (error_catch(&err, ERR_DAMAGED)) {
		delta_files_release(files);
		err = delta_list_describe(planning->footers, planning->to, files);
	}
	TRY(err);
	delta_files_put_all(files, changes);
	return footers_teach(planning->footers, files, &planning->entries, schema);
}

static struct error *find_schema(struct planning *planning, size_t removed,
				 struct delta_change *change)
{
	const struct delta_commit *head = &planning->log->head;
	SCOPED(delta_schema_drop) struct delta_schema *schema = NULL;
	bool keeps_files = removed < head->digest.count, needs_ntz;
	change->metadata = delta_metadata_after(head);
	if (!change->digest.count) {
		change->protocol = json_incref(head->protocol);
		return head->version ? NULL
				     : error_new(ERR_UNSUPPORTED,
						 "it has no Parquet file to take a schema from");
	}
	if (keeps_files && !removed)
		TRY(delta_schema_parse(head->metadata, &schema));
	else
		schema = delta_schema_new();
	TRY(keeps_files && removed
		    ? teach_all(planning, &change->files, schema)
		    : footers_teach(planning->footers, &change->files, &planning->entries, schema));
	TRY(delta_schema_describe(schema, change->metadata, &needs_ntz));
	change->protocol = delta_protocol(needs_ntz);
	return NULL;
}

struct error *delta_change_make(const struct delta_log *log, struct footers *footers,
				const struct version *known, struct delta_list to,
				struct delta_change *out)
{
	SCOPED(planning_release) struct planning planning = { log, footers, to };
	delta_change_release(out);
	TRY(delta_check_layout(to.layout));
	TRY(gather_both(&planning, known));
	size_t removed = find_removed(&planning, &out->files);
	TRY(put_described(footers, &planning.entries, &out->files));
	out->digest = log->head.digest;
	EACH_DELTA_FILE (file, &out->files)
		delta_digest_change(&out->digest, file);
	out->withheld = filelist_withheld(to.files) | pages_withheld(to.pages);
	return find_schema(&planning, removed, out);
}
