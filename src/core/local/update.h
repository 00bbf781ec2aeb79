/* Bringing a folder to a version, by fetching only what differs and keeping the user's changes. */
#pragma once

#include "core/content/diff.h"
#include "core/local/destination.h"

struct update_source {
	/* A version that was resolved with RECORD_WHOLE, or else content from another host. */
	struct dataset *dataset;
	struct version *version;
	struct content *content;
	bool reads_all; /* trust no hash that is known of the folder's files */
	/* If set, the update is a dry run, and tells `preview` what would change. */
	diff_fn *preview;
	void *arg;
};

struct update_result {
	struct totals fetched;
	size_t removed;
};

/*
 * ERR_CONFLICT, with the folder as it was, if the update would undo a change of the user's, or
 * destroy bytes that no version has. A selection limits this one update, and widens the scope of a
 * folder that has only a part. A pin's selection replaces the scope.
 */
struct error *update(struct update_source from, const struct destination *to,
		     struct update_result *out) MUST_USE;
