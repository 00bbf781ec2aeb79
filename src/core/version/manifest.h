/*
 * A manifest says what a version is: a header that describes it, and the list of its files. This
 * module alone turns versions into manifests and back, and decides which format they have.
 */
#pragma once

#include "core/version/version.h"

/*
 * Takes a manifest that has been read for the version's own, and leaves `record` empty. `dataset`
 * is where it was read from, or NULL for an archive.
 */
struct error *manifest_take(struct dataset *dataset, struct version *version, struct record *record)
	MUST_USE;
/* The header for a list of files. The caller adds what describes the version. */
json_t *manifest_header(struct dataset *dataset, const char *token, bool tree,
			const struct filelist *files);
/* The header for a listed version's archive, in which every file has a hash. */
json_t *manifest_header_for_archive(struct dataset *dataset, const struct version *version);
