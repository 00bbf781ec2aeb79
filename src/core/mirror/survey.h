/* What a mirror has to know of its source, as JSON, so that the two may be on different hosts. */
#pragma once

#include "core/dataset/fields.h"
#include "core/version/version.h"

/*
 * Takes a few listings, and gives an object with:
 *
 *   "source"     a hash of where the dataset lies
 *   "marks"      as in listing.h
 *   "written"    likewise
 *   "undecided"  by name, the folders that are no versions, though they may become so
 *   "custom"     the URLs of the versions whose names are not times
 *   "gaps"       as gaps_describe() gives them
 *   "tags"       a hash that changes whenever the tags do
 *
 * `missed` has, by name, what an earlier survey offered and the mirror failed to get. If one has
 * gone without a sign of a prune, or the whole dataset has, the result is ERR_NOT_FOUND.
 */
struct error *mirror_survey(struct dataset *dataset, json_t *missed, json_t **out) MUST_USE;
/* That hash alone. Adds the keys of the log's entries to `logged`, an object, if it is not NULL. */
struct error *mirror_survey_tags(struct dataset *dataset, json_t *logged, char out[HASH_TEXT_SIZE])
	MUST_USE;
/*
 * An object with the "tags" by name, by key those entries of the "log" that are not `known`, and
 * the "hash" as it was after they were read.
 */
struct error *mirror_read_tags(struct dataset *dataset, const json_t *known, json_t **out) MUST_USE;
/* For a listed version: ERR_CONFLICT if it is foreign, and a program has a file open to write. */
struct error *mirror_check_closed(struct dataset *dataset, const struct version *version) MUST_USE;
