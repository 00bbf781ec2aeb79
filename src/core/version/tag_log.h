/*
 * Who set, moved and deleted a tag, and when. The tag itself is the truth, and is changed first.
 * Each change is then copied to a file of its own, which no other writer touches. A reader sorts
 * the changes and puts the tag itself last, so log and tag agree however writers race or die.
 */
#pragma once

#include "core/dataset/record.h"

/* Only warns if the store refuses the entry, since a tag must work without its log. */
struct error *tag_log_add(struct dataset *dataset, const char *name, json_t *entry) MUST_USE;
/* Adds the entry unless the log has it, or it is NULL. */
struct error *tag_log_ensure(struct dataset *dataset, const char *name, json_t *entry) MUST_USE;

struct tag_event {
	json_t *entry;	       /* NULL for a deletion that nobody recorded */
	const char *old, *new; /* versions; either may be NULL */
	int64_t time; /* never before the previous event; an unrecorded deletion has that event's */
};

/* Oldest first. */
struct tag_log {
	struct tag_event *items;
	size_t count, capacity;
};

/*
 * Reads only as much as tag_log_find() needs for the same `time` and `steps`, so events may be left
 * out. That is a listing and a few entries, unless taggers raced there or left a change unrecorded.
 */
struct error *tag_log_read_for(struct dataset *dataset, const char *name, int64_t time,
			       uint64_t steps, struct tag_log *out) MUST_USE;
void tag_log_release(struct tag_log *log);

/* The version that the tag named at `time`, or `steps` moves earlier. NULL if none or unknown. */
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

/* Reads the log of one tag, or of all tags if `name` is NULL. */
struct error *tag_logs_read(struct dataset *dataset, const char *name, struct tag_logs *out)
	MUST_USE;
void tag_logs_release(struct tag_logs *logs);
