/* Bringing a folder to a version, by fetching only what differs and keeping the user's changes. */
#pragma once

#include "core/local/destination.h"

struct update_source {
	/* A version that was resolved with RECORD_WHOLE, or else content from another host. */
	struct dataset *dataset;
	struct version *version;
	struct content *content;
	bool reads_all; /* trust no hash that is known of the folder's files */
};

struct update_result {
	struct totals fetched;
	size_t removed;
};

/*
 * ERR_CONFLICT, with the folder as it was, if that would replace or remove what the user may have
 * no other copy of. Without a selection or a digest, it takes the selection that the folder was
 * loaded with.
 */
struct error *update(struct update_source from, const struct destination *to,
		     struct update_result *out) MUST_USE;
