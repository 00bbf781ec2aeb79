/*
 * One tag's record. Besides the version it says who set it, when and why, and so is also the newest
 * entry of the tag's log. Each entry has a "token", and names the one that it replaced as "after".
 */
#pragma once

#include "core/dataset/record.h"

/* Why this cannot be a tag's name, or NULL. */
const char *tag_fault_of_name(const struct dataset *dataset, const char *name);

/* Gives NULL if there is none. Its "version" is spelled as the folder is. */
struct error *tag_record_read(struct dataset *dataset, const char *name, json_t **out, bool *torn)
	MUST_USE;
/* The same, but one that dsver 1.0 or a person wrote gets a token, and the time of its file. */
struct error *tag_record_read_as_entry(struct dataset *dataset, const char *name, json_t **out)
	MUST_USE;

/* A new entry. With no version, it is for a deletion. `replaced` may be NULL. */
struct error *tag_entry_new(const char *version, const char *message, const json_t *replaced,
			    json_t **out) MUST_USE;
/* TIME_NONE if it has none. */
int64_t tag_entry_time(const json_t *entry);
