/*
 * A tag's record names the version, and says who set the tag, when and why. So the record is also
 * the newest entry of the tag's log. Each entry has a "token", and the replaced entry's as "after".
 */
#pragma once

#include "core/dataset/record.h"

/* Why no tag can have this name, or NULL. */
const char *tag_fault_of_name(const struct dataset *dataset, const char *name);

/* Gives NULL if there is no such tag. The "version" is spelled as the version's folder is. */
struct error *tag_record_read(struct dataset *dataset, const char *name, json_t **out, bool *torn)
	MUST_USE;
/* As tag_record_read(), but a record by dsver 1.0 or a person gets a token and its file's time. */
struct error *tag_record_read_as_entry(struct dataset *dataset, const char *name, json_t **out)
	MUST_USE;

/* Makes an entry, which records a deletion if `version` is NULL. `replaced` may be NULL. */
struct error *tag_entry_new(const char *version, const char *message, const json_t *replaced,
			    json_t **out) MUST_USE;
/* TIME_NONE if the entry has no time. */
int64_t tag_entry_time(const json_t *entry);
