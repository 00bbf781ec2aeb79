/* The request for a batch of a listing, and what its entries stand for. */
#include "store/gcs/internal.h"
#include "store/gcs/wire.h"

#define LARGEST_BATCH 1000

struct batches {
	struct listing listing;
	struct listing_batch batch;
	char *last_dir;
};

static void batches_release(struct batches *batches)
{
	listing_batch_release(&batches->batch);
	free(batches->last_dir);
}

static struct error *read_batch(struct gcs_call *call)
{
	struct listing *listing = call->http.arg;
	struct listing_batch *batch = &((struct batches *)listing)->batch;
	listing_batch_release(batch);
	TRY(gcs_read_batch(&call->http.reply.body, listing->prefix, batch));
	return listing_goes_on(listing, batch->truncated, batch->next_token);
}

static struct error *fetch_batch(struct listing *listing)
{
	struct backend *backend = listing->backend;
	SCOPED(gcs_call_release)
	struct gcs_call call = gcs_call_new(backend, "GET", gcs_resource(backend, GCS_API, NULL),
					    "list", listing->path);
	query_add(&call.query, "prefix", listing->prefix);
	query_add(&call.query, "delimiter", listing->recursive ? NULL : "/");
	query_add(&call.query, "startOffset", listing->start);
	query_add(&call.query, "pageToken", listing->cursor.token);
	query_add_number(&call.query, "maxResults", listing->batch_size);
	query_add(&call.query, "fields", GCS_BATCH_FIELDS);
	call.http.arg = listing;
	call.check = read_batch;
	return http_call_run(&call.http);
}

/* A batch can end within a directory, and the next then names it again. */
static struct error *visit_entry(struct batches *batches, const struct listing_entry *entry)
{
	const char *name = entry->name;
	if (!batches->listing.recursive && entry->info.kind == STORE_DIR) {
		SCOPED(str_drop) char *dir = str_slice(name, *name ? strlen(name) - 1 : 0);
		if (!*dir || str_equal(dir, batches->last_dir))
			return NULL;
		str_replace(&batches->last_dir, TAKE(dir));
		name = batches->last_dir;
	}
	return listing_visit(&batches->listing, name, &entry->info);
}

static struct error *next_batch(struct listing *listing)
{
	struct batches *batches = (struct batches *)listing;
	TRY(fetch_batch(listing));
	for (size_t i = 0; i < batches->batch.count; i++)
		TRY(visit_entry(batches, &batches->batch.items[i]));
	return NULL;
}

struct error *gcs_list(struct backend *backend, const char *path, struct store_query *query,
		       store_visit_fn *visit, void *arg)
{
	SCOPED(batches_release) struct batches batches = { { backend, path, false, visit, arg } };
	return listing_run(&batches.listing, query, LARGEST_BATCH, next_batch);
}

struct error *gcs_walk(struct backend *backend, const char *path, const char *after,
		       store_visit_fn *visit, void *arg)
{
	SCOPED(batches_release) struct batches batches = { { backend, path, true, visit, arg } };
	return listing_run(&batches.listing, &(struct store_query){ .after = after }, LARGEST_BATCH,
			   next_batch);
}
