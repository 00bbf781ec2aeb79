/*
 * Who set, moved and deleted a tag, and when. The tag itself is the truth, and is changed first.
 * Each change is then copied to a file of its own, which no other writer touches. A reader puts
 * those in order and ends with the tag as it is, so the two agree however writers race or die.
 */
#pragma once

#include "core/dataset/record.h"

/* These only warn if the store refuses, since the tag must work without its log. */
struct error *tag_log_add(struct dataset *dataset, const char *name, json_t *entry) MUST_USE;
/* The same, unless it is there. Takes NULL. */
struct error *tag_log_ensure(struct dataset *dataset, const char *name, json_t *entry) MUST_USE;

struct tag_event {
	json_t *entry;	       /* NULL for a deletion that nobody recorded */
	const char *old, *new; /* versions; either may be NULL */
	int64_t time; /* never less than the one before; for an unrecorded deletion, the same */
};

/* Oldest first. */
struct tag_log {
	struct tag_event *items;
	size_t count, capacity;
};

struct error *tag_log_read(struct dataset *dataset, const char *name, struct tag_log *out) MUST_USE;
void tag_log_release(struct tag_log *log);
/* The tags that there are or have been, sorted. */
struct error *tag_log_names(struct dataset *dataset, struct strlist *out) MUST_USE;

/* What the tag named at a time, or `steps` versions before that. NULL if nothing, or not known. */
const char *tag_log_find(const struct tag_log *log, int64_t time, uint64_t steps);

/* The events of several tags together, oldest first. */
struct tag_logs {
	struct named_event {
		const char *name;
		struct tag_event event;
		size_t number; /* keeps events of the same time in their order */
	} * items;
	size_t count, capacity;
	struct strlist names;
};

/* Of the one tag, or of all if `name` is NULL. */
struct error *tag_logs_read(struct dataset *dataset, const char *name, struct tag_logs *out)
	MUST_USE;
void tag_logs_release(struct tag_logs *logs);
