/* Picking some roots from a file of them, without the dear work of decoding each one's key. */
#pragma once

#include "base/str.h"

/* Each certificate as DER. */
struct bundle {
	struct buffer *items;
	size_t count, capacity;
};

/*
 * Fails unless the file holds plain certificates and nothing else. Other entries can take trust
 * away, so a part of such a file might trust more than the whole.
 */
bool bundle_read(const char *path, struct bundle *out);
void bundle_release(struct bundle *bundle);

/* These give PEM, or NULL if there are none. */
char *bundle_last(const struct bundle *bundle, size_t count);
/* All that have the name of an issuer of one of these `certificates`, which are PEM too. */
char *bundle_issuers(const struct bundle *bundle, const struct strlist *certificates);
