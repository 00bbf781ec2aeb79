/* Blob names and listings as they travel. Nothing here touches the network or trusts its input. */
#pragma once

#include "store/http/listing.h"

/*
 * The service turns a backslash in a name into a slash. So one is stored as U+F05C, the private
 * character that Cygwin and WSL use to the same end, and is turned back in listings.
 */
char *azure_stored_name(const char *path) __attribute__((returns_nonnull));
/* False for a path that would be listed as another. */
bool azure_can_store(const char *path);

/* Starts zeroed. */
struct azure_batch {
	struct listing_batch listed;
	bool hierarchical; /* it shows signs of a hierarchical namespace */
};

/* Reads a reply to List Blobs. One that makes no sense, or strays from `prefix`, is ERR_DAMAGED. */
struct error *azure_read_batch(const struct buffer *xml, const char *prefix,
			       struct azure_batch *out) MUST_USE;
void azure_batch_release(struct azure_batch *batch);

/* Reads the headers of a reply to Get Blob Properties. */
bool azure_read_properties(const struct strlist *headers, struct store_info *out);
