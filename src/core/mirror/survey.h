/* What a mirror has to know of its source, as JSON, so that the two may be on different hosts. */
#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/fields.h"

/*
 * An object with the names of its "versions" and "archives", oldest first, its "manifests", its
 * "gaps", an "id", and a hash that changes whenever its "tags" do. It takes a few listings, and
 * reads no record.
 */
struct error *mirror_survey(struct dataset *dataset, json_t **out) MUST_USE;
/* That hash alone. Adds the keys of the log's entries to `logged`, an object, if it is not NULL. */
struct error *mirror_survey_tags(struct dataset *dataset, json_t *logged, char out[HASH_TEXT_SIZE])
	MUST_USE;
/* Adds to an object, by name, a hash that changes whenever that manifest does. Skips archives. */
struct error *mirror_survey_manifests(struct dataset *dataset, const struct strlist *archived,
				      json_t *out) MUST_USE;
/* An object with the "tags" by name, and by key those entries of the "log" that are not `known`. */
struct error *mirror_read_tags(struct dataset *dataset, const json_t *known, json_t **out) MUST_USE;
