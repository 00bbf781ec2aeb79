/* The JSON that WebHDFS answers with. What does not have the expected shape is ERR_DAMAGED. */
#pragma once

#include "store/store.h"

struct file_status {
	enum store_kind kind;
	bool occupied; /* a directory that is known to hold something */
	uint64_t size;
	int64_t modified;
	uint64_t id; /* stays the same through a rename; 0 if the server does not tell it */
	unsigned mode;
};

struct error *reply_read_status(const struct buffer *body, struct file_status *out) MUST_USE;
struct store_info file_status_info(const struct file_status *status);

struct dir_entry {
	char *name; /* "" if a file was listed */
	struct file_status status;
};

/* Starts zeroed. */
struct dir_entries {
	struct dir_entry *items;
	size_t count, capacity;
	bool more; /* after the last batch that was added */
};

/* Appends the reply to LISTSTATUS or LISTSTATUS_BATCH, or nothing if it fails. */
struct error *reply_read_listing(const struct buffer *body, struct dir_entries *out) MUST_USE;
void dir_entries_release(struct dir_entries *entries);

struct error *reply_read_boolean(const struct buffer *body, bool *out) MUST_USE;
/* Gives NULL where the cluster issues no tokens. */
struct error *reply_read_token(const struct buffer *body, char **out) MUST_USE;

/* No member is NULL once it has been read. `name` is "" if the body is something else. */
struct remote_exception {
	char *name, *java_class, *message;
};

void reply_read_exception(const struct buffer *body, struct remote_exception *out);
void remote_exception_release(struct remote_exception *exception);
