#include "store/http/listing.h"

void listing_batch_release(struct listing_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		free(batch->items[i].name);
	free(batch->items);
	free(batch->next_token);
	*batch = (struct listing_batch){ 0 };
}

struct error *listing_run(struct listing *listing, struct store_query *query,
			  unsigned largest_batch, struct error *(*next_batch)(struct listing *))
{
	bool seeks = listing->backend->traits.seeks, one_batch = seeks && query->batch;
	SCOPED(str_drop)
	char *prefix = str_format("%s%s", listing->path, *listing->path ? "/" : "");
	listing->prefix = prefix;
	if (seeks && query->after && *query->after)
		listing->start = str_format("%s%s", prefix, query->after);
	/* The caller may have shortened a name to make `after`, and so cut a character in two. */
	while (listing->start && !str_is_utf8(listing->start))
		listing->start[strlen(listing->start) - 1] = '\0';
	listing->batch_size = one_batch ? LESSER(query->batch, largest_batch) : largest_batch;
	/* A batch can be empty without being the last, and would tell the caller nothing. */
	struct error *err;
	do
		err = next_batch(listing);
	while (!err && listing->more && !(one_batch && listing->visited));
	query->truncated = !err && listing->more;
	free(TAKE(listing->start));
	cursor_release(&listing->cursor);
	return err;
}

struct error *listing_goes_on(struct listing *listing, bool more, const char *token)
{
	listing->more = more;
	return more ? cursor_advance(&listing->cursor, token) : NULL;
}

struct error *listing_visit(struct listing *listing, const char *name,
			    const struct store_info *info)
{
	listing->visited++;
	return listing->visit(name, info, listing->arg);
}
