/* The request for a batch of a listing, and what its entries stand for. */
#include "base/path.h"
#include "store/azure/internal.h"
#include "store/azure/wire.h"

#define LARGEST_BATCH 5000
/* Many walks only want to know whether there is anything at all. */
#define FIRST_BATCH_OF_WALK 1000
/* Each blob of a batch may have 8 KiB of metadata. */
#define BATCH_LIMIT (64 * MIB)

struct batches {
	struct listing listing;
	struct azure_batch batch;
	/*
	 * For each placeholder "a" that has been visited, the prefix "a/" that may still come. It
	 * is a stack, with the one that would come next on top.
	 */
	struct strlist expected;
};

static void batches_release(struct batches *batches)
{
	azure_batch_release(&batches->batch);
	strlist_release(&batches->expected);
}

static struct error *read_batch(struct azure_call *call)
{
	struct listing *listing = call->http.arg;
	struct azure_batch *batch = &((struct batches *)listing)->batch;
	azure_batch_release(batch);
	TRY(error_recast(azure_read_batch(&call->http.reply.body, listing->prefix, batch),
			 ERR_DAMAGED, ERR_FAILED));
	if (batch->hierarchical)
		call->azure->hierarchical = true;
	return listing_goes_on(listing, batch->listed.truncated, batch->listed.next_token);
}

static bool leads_through_file(struct backend *backend, const char *path)
{
	SCOPED(str_drop) char *level = str_copy(path);
	for (; *level; str_replace(&level, path_dir(level))) {
		struct store_info info;
		SCOPED(error_drop) struct error *err = azure_stat(backend, level, &info);
		if (!err)
			return info.kind == STORE_FILE;
	}
	return false;
}

static void add_name(struct buffer *query, const char *key, const char *path)
{
	SCOPED(str_drop) char *stored = azure_stored_name(path);
	query_add(query, key, *stored ? stored : NULL);
}

static struct error *fetch_batch(struct listing *listing, bool may_seek)
{
	bool first = !listing->cursor.token;
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(listing->backend, "GET", "list", "");
	query_add(&call.query, "restype", "container");
	query_add(&call.query, "comp", "list");
	add_name(&call.query, "prefix", listing->prefix);
	query_add(&call.query, "delimiter", listing->recursive ? NULL : "/");
	bool seeks = may_seek && listing->start && first && !call.azure->lacks_start;
	if (seeks)
		add_name(&call.query, "startFrom", listing->start);
	query_add(&call.query, "marker", listing->cursor.token);
	query_add_number(&call.query, "maxresults",
			 first && listing->recursive ? FIRST_BATCH_OF_WALK : listing->batch_size);
	query_add(&call.query, "include", "metadata");
	call.http.request.limit = BATCH_LIMIT;
	call.http.path = listing->path;
	call.http.arg = listing;
	call.check = read_batch;
	SCOPED(error_drop) struct error *err = http_call_run(&call.http);
	/* A hierarchical namespace refuses to list below a file, with no documented code. */
	int status = call.http.reply.status;
	if (error_is(err, ERR_FAILED) && (status == 400 || status == 409) &&
	    leads_through_file(listing->backend, listing->path))
		err->kind = ERR_NOT_FOUND;
	if (!seeks || status != 400 || !error_is(err, ERR_FAILED))
		return TAKE(err);
	/* The start is only a hint, and not every kind of account takes it. */
	TRY(fetch_batch(listing, false));
	call.azure->lacks_start = true;
	return NULL;
}

/* A flat account lists a folder twice if it has both Hadoop's placeholder "a" and blobs "a/...". */
static bool is_second_mention(struct strlist *expected, const struct listing_entry *entry)
{
	int order = -1;
	while (order < 0 && expected->count &&
	       (order = strcmp(expected->items[expected->count - 1], entry->name)) <= 0)
		free(expected->items[--expected->count]);
	if (entry->info.kind == STORE_DIR && !str_ends_with(entry->name, "/"))
		strlist_take(expected, str_format("%s/", entry->name));
	return order == 0;
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct listing_entry *)a)->name,
		      ((const struct listing_entry *)b)->name);
}

static struct error *visit_level(struct batches *batches)
{
	struct listing_batch *batch = &batches->batch.listed;
	/* Some servers put a batch's folders before its blobs. */
	ARRAY_SORT(batch, compare_entries);
	for (size_t i = 0; i < batch->count; i++) {
		struct listing_entry *entry = &batch->items[i];
		if (!*entry->name || is_second_mention(&batches->expected, entry))
			continue;
		if (str_ends_with(entry->name, "/"))
			entry->name[strlen(entry->name) - 1] = '\0';
		TRY(listing_visit(&batches->listing, entry->name, &entry->info));
	}
	return NULL;
}

static struct error *next_batch(struct listing *listing)
{
	struct batches *batches = (struct batches *)listing;
	TRY(fetch_batch(listing, true));
	if (!listing->recursive)
		return visit_level(batches);
	const struct listing_batch *batch = &batches->batch.listed;
	for (size_t i = 0; i < batch->count; i++)
		TRY(listing_visit(listing, batch->items[i].name, &batch->items[i].info));
	return NULL;
}

struct error *azure_list(struct backend *backend, const char *path, struct store_query *query,
			 store_visit_fn *visit, void *arg)
{
	SCOPED(batches_release) struct batches batches = { { backend, path, false, visit, arg } };
	return listing_run(&batches.listing, query, LARGEST_BATCH, next_batch);
}

struct error *azure_walk(struct backend *backend, const char *path, const char *after,
			 store_visit_fn *visit, void *arg)
{
	SCOPED(batches_release) struct batches batches = { { backend, path, true, visit, arg } };
	return listing_run(&batches.listing, &(struct store_query){ .after = after }, LARGEST_BATCH,
			   next_batch);
}
