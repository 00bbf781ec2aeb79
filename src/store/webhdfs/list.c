/*
 * Listing one directory: in batches, which can start after a name, or else whole. Entries are
 * gathered and sorted before any is visited, so neither a retry nor a fallback repeats one.
 */
#include "base/path.h"
#include "base/unicode.h"
#include "store/http/cursor.h"
#include "store/webhdfs/internal.h"

/* Room for the million entries that a directory may have. */
#define LARGEST_LISTING (512 * MIB)

struct listing {
	struct webhdfs *hdfs;
	const char *path;
	const char *after; /* or NULL */
	bool one_batch;
	struct dir_entries entries;
};

static void listing_release(struct listing *listing)
{
	dir_entries_release(&listing->entries);
}

static struct error *read_entries(struct webhdfs_call *call)
{
	return reply_read_listing(&call->http.reply.body, call->http.arg);
}

static struct error *fetch(struct listing *listing, bool batch, const char *after)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call =
		webhdfs_call_new(&listing->hdfs->backend, "GET",
				 batch ? "LISTSTATUS_BATCH" : "LISTSTATUS", "list", listing->path);
	query_add(&call.query, "startAfter", after);
	call.http.request.limit = LARGEST_LISTING;
	call.read = read_entries;
	call.http.arg = &listing->entries;
	struct error *err = webhdfs_call_run(&call);
	if (batch && call.http.reply.status == 400)
		return error_recast(err, ERR_FAILED, ERR_UNSUPPORTED);
	return err;
}

static struct error *fetch_batches(struct listing *listing)
{
	SCOPED(cursor_release) struct cursor cursor = { 0 };
	const struct dir_entries *entries = &listing->entries;
	TRY(fetch(listing, true, listing->after));
	while (entries->more && !(listing->one_batch && entries->count)) {
		const char *last = entries->count ? entries->items[entries->count - 1].name : NULL;
		TRY(error_wrap(cursor_advance(&cursor, last), "cannot list %s%s",
			       listing->hdfs->backend.url_prefix, listing->path));
		TRY(fetch(listing, true, cursor.token));
	}
	return NULL;
}

/*
 * HDFS sorts names by signed bytes, so its order is ours only for ASCII. After a batch that ends
 * with any other name, names that we would sort earlier may still come. Other servers promise no
 * order at all.
 */
static bool is_in_order(const struct listing *listing)
{
	const char *previous = listing->after;
	for (size_t i = 0; i < listing->entries.count; i++) {
		const char *name = listing->entries.items[i].name;
		if (previous && *name && strcmp(previous, name) >= 0)
			return false;
		previous = name;
	}
	return !listing->entries.more || unicode_is_ascii(previous);
}

/* ERR_UNSUPPORTED if the directory has to be listed whole. */
static struct error *list_in_batches(struct listing *listing)
{
	struct webhdfs *hdfs = listing->hdfs;
	bool seeking = listing->after || listing->one_batch;
	if (hdfs->lacks_batches || (seeking && hdfs->lists_out_of_order))
		return error_new(ERR_UNSUPPORTED, "the server cannot seek");
	struct error *err = fetch_batches(listing);
	if (error_is(err, ERR_UNSUPPORTED))
		hdfs->lacks_batches = true;
	if (err || !seeking || is_in_order(listing))
		return err;
	hdfs->lists_out_of_order = true;
	bool whole = !listing->after && !listing->entries.more;
	return whole ? NULL : error_new(ERR_UNSUPPORTED, "the server lists in another order");
}

/*
 * HttpFS accepts the request for a batch, but answers with the whole directory wherever it was told
 * to start. Several shortcut listings at once would each fetch all of it. So one trial listing,
 * which starts after the last name, finds that out first.
 */
static struct error *try_seeking_once(struct webhdfs *hdfs, const char *path)
{
	SCOPED(listing_release) struct listing trial = { hdfs, path, "~", true };
	pthread_mutex_lock(&hdfs->seek_lock);
	struct error *err = hdfs->seek_tried ? NULL : list_in_batches(&trial);
	hdfs->seek_tried = true;
	pthread_mutex_unlock(&hdfs->seek_lock);
	return error_ignore(err, ERR_UNSUPPORTED);
}

/* Old HttpFS lists a file as if it were a directory that holds a file of the same name. */
static struct error *drop_listed_file(struct listing *listing)
{
	struct dir_entries *entries = &listing->entries;
	if (entries->count != 1 || entries->items[0].status.kind != STORE_FILE ||
	    !str_equal(entries->items[0].name, path_base(listing->path)))
		return NULL;
	struct file_status status;
	TRY(webhdfs_status(&listing->hdfs->backend, listing->path, &status));
	if (status.kind != STORE_DIR)
		dir_entries_release(entries);
	return NULL;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct dir_entry *)a)->name, ((const struct dir_entry *)b)->name);
}

static struct error *visit_sorted(struct dir_entries *entries, store_visit_fn *visit, void *arg)
{
	const char *previous = "";
	ARRAY_SORT(entries, compare_names);
	for (size_t i = 0; i < entries->count; i++) {
		const struct dir_entry *entry = &entries->items[i];
		struct store_info info = file_status_info(&entry->status);
		if (!str_equal(entry->name, previous))
			TRY(visit(entry->name, &info, arg));
		previous = entry->name;
	}
	return NULL;
}

struct error *webhdfs_list(struct backend *backend, const char *path, struct store_query *query,
			   store_visit_fn *visit, void *arg)
{
	bool can_seek = query->after && *query->after && unicode_is_ascii(query->after);
	SCOPED(listing_release)
	struct listing listing = { webhdfs_of(backend), path, can_seek ? query->after : NULL,
				   query->batch != 0 };
	if (query->shortcut)
		TRY(try_seeking_once(listing.hdfs, path));
	struct error *err = list_in_batches(&listing);
	if (error_catch(&err, ERR_UNSUPPORTED)) {
		dir_entries_release(&listing.entries);
		query->truncated = query->shortcut;
		if (query->shortcut)
			return NULL;
		err = fetch(&listing, false, NULL);
	}
	TRY(err);
	TRY(drop_listed_file(&listing));
	query->truncated = listing.entries.more;
	return visit_sorted(&listing.entries, visit, arg);
}
