/* The request for a batch of a listing, and what its entries stand for. */
#include "store/s3/internal.h"
#include "store/s3/wire.h"

#define LARGEST_BATCH 1000

struct batches {
	struct listing listing;
	struct listing_batch batch;
	bool real_folders;
	char *last_name;
};

static void batches_release(struct batches *batches)
{
	listing_batch_release(&batches->batch);
	free(batches->last_name);
}

static struct error *read_batch(struct s3_call *call)
{
	struct batches *batches = call->http.arg;
	struct listing_batch *batch = &batches->batch;
	listing_batch_release(batch);
	TRY(error_recast(wire_read_batch(call->document, batches->listing.prefix, batch),
			 ERR_DAMAGED, ERR_FAILED));
	const char *server = http_call_header(&call->http, "Server");
	batches->real_folders = server && str_after(server, "SeaweedFS");
	return listing_goes_on(&batches->listing, batch->truncated, batch->next_token);
}

static struct error *fetch_batch(struct listing *listing)
{
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(listing->backend, "GET", "list", "");
	const char *token = listing->cursor.token;
	query_add(&call.query, "list-type", "2");
	query_add(&call.query, "prefix", listing->prefix);
	query_add(&call.query, "delimiter", listing->recursive ? NULL : "/");
	query_add(&call.query, "start-after", token ? NULL : listing->start);
	query_add(&call.query, "continuation-token", token);
	query_add_number(&call.query, "max-keys", listing->batch_size);
	query_add(&call.query, "encoding-type", "url");
	call.http.path = listing->path;
	call.http.arg = listing;
	call.root = "ListBucketResult";
	call.check = read_batch;
	return http_call_run(&call.http);
}

/*
 * SeaweedFS goes on listing an emptied folder for minutes, so a pruned version would seem to be
 * there still. A walk therefore reports each folder that it enters, and removing a tree then
 * removes those too.
 */
static struct error *visit_folders_above(struct batches *batches, const char *name)
{
	const char *last = batches->last_name ? batches->last_name : "";
	for (const char *end = strchr(name, '/'); end && end[1]; end = strchr(end + 1, '/')) {
		size_t length = (size_t)(end - name);
		SCOPED(str_drop) char *folder = str_slice(name, length);
		if (length && strncmp(name, last, length + 1) != 0)
			TRY(listing_visit(&batches->listing, folder,
					  &(struct store_info){ STORE_DIR }));
	}
	str_replace(&batches->last_name, str_copy(name));
	return NULL;
}

static struct error *next_batch(struct listing *listing)
{
	struct batches *batches = (struct batches *)listing;
	TRY(fetch_batch(listing));
	for (size_t i = 0; i < batches->batch.count; i++) {
		struct listing_entry *entry = &batches->batch.items[i];
		if (!listing->recursive && str_ends_with(entry->name, "/"))
			entry->name[strlen(entry->name) - 1] = '\0';
		if (!listing->recursive && !*entry->name)
			continue;
		if (listing->recursive && batches->real_folders)
			TRY(visit_folders_above(batches, entry->name));
		TRY(listing_visit(listing, entry->name, &entry->info));
	}
	return NULL;
}

struct error *s3_list(struct backend *backend, const char *path, struct store_query *query,
		      store_visit_fn *visit, void *arg)
{
	SCOPED(batches_release) struct batches batches = { { backend, path, false, visit, arg } };
	return listing_run(&batches.listing, query, LARGEST_BATCH, next_batch);
}

struct error *s3_walk(struct backend *backend, const char *path, const char *after,
		      store_visit_fn *visit, void *arg)
{
	SCOPED(batches_release) struct batches batches = { { backend, path, true, visit, arg } };
	return listing_run(&batches.listing, &(struct store_query){ .after = after }, LARGEST_BATCH,
			   next_batch);
}
