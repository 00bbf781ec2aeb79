/* The request for a page of a listing, and what its entries stand for. */
#include "store/http/listing.h"
#include "store/s3/internal.h"
#include "store/s3/wire.h"

#define LARGEST_PAGE 1000

struct pages {
	struct listing listing;
	struct wire_page page;
	bool real_folders;
	char *last_name;
};

static void pages_release(struct pages *pages)
{
	wire_page_release(&pages->page);
	free(pages->last_name);
}

static struct error *read_page(struct s3_call *call)
{
	struct pages *pages = call->http.arg;
	struct wire_page *page = &pages->page;
	wire_page_release(page);
	TRY(error_recast(wire_read_page(call->document, pages->listing.prefix, page), ERR_DAMAGED,
			 ERR_FAILED));
	const char *server = http_call_header(&call->http, "Server");
	pages->real_folders = server && str_after(server, "SeaweedFS");
	return listing_goes_on(&pages->listing, page->truncated, page->next_token);
}

static struct error *fetch_page(struct listing *listing)
{
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(listing->backend, "GET", "list", "");
	const char *token = listing->pager.token;
	query_add(&call.query, "list-type", "2");
	query_add(&call.query, "prefix", listing->prefix);
	query_add(&call.query, "delimiter", listing->recursive ? NULL : "/");
	query_add(&call.query, "start-after", token ? NULL : listing->start);
	query_add(&call.query, "continuation-token", token);
	query_add_number(&call.query, "max-keys", listing->page_size);
	query_add(&call.query, "encoding-type", "url");
	call.http.path = listing->path;
	call.http.arg = listing;
	call.root = "ListBucketResult";
	call.check = read_page;
	return s3_call_run(&call);
}

/*
 * SeaweedFS goes on listing an emptied folder for minutes, so a pruned version would seem to be
 * there still. A walk therefore reports each folder that it enters, and removing a tree then
 * removes those too.
 */
static struct error *visit_folders_above(struct pages *pages, const char *name)
{
	const char *last = pages->last_name ? pages->last_name : "";
	for (const char *end = strchr(name, '/'); end && end[1]; end = strchr(end + 1, '/')) {
		size_t length = (size_t)(end - name);
		SCOPED(str_drop) char *folder = str_slice(name, length);
		if (length && strncmp(name, last, length + 1) != 0)
			TRY(listing_visit(&pages->listing, folder,
					  &(struct store_info){ STORE_DIR }));
	}
	str_replace(&pages->last_name, str_copy(name));
	return NULL;
}

static struct error *next_page(struct listing *listing)
{
	struct pages *pages = (struct pages *)listing;
	TRY(fetch_page(listing));
	for (size_t i = 0; i < pages->page.count; i++) {
		struct wire_entry *entry = &pages->page.items[i];
		if (!listing->recursive && str_ends_with(entry->name, "/"))
			entry->name[strlen(entry->name) - 1] = '\0';
		if (!listing->recursive && !*entry->name)
			continue;
		if (listing->recursive && pages->real_folders)
			TRY(visit_folders_above(pages, entry->name));
		TRY(listing_visit(listing, entry->name, &entry->info));
	}
	return NULL;
}

struct error *s3_list(struct backend *backend, const char *path, struct store_query *query,
		      store_visit_fn *visit, void *arg)
{
	SCOPED(pages_release) struct pages pages = { { backend, path, false, visit, arg } };
	return listing_run(&pages.listing, query, LARGEST_PAGE, next_page);
}

struct error *s3_walk(struct backend *backend, const char *path, const char *after,
		      store_visit_fn *visit, void *arg)
{
	SCOPED(pages_release) struct pages pages = { { backend, path, true, visit, arg } };
	return listing_run(&pages.listing, &(struct store_query){ .after = after }, LARGEST_PAGE,
			   next_page);
}
