/* The folder of a Delta log: what is in it, whose it is, and reading and writing its files. */
#pragma once

#include "core/delta/commit.h"

#define DELTA_LAST_CHECKPOINT DELTA_LOG_DIR "/_last_checkpoint"

enum delta_log_kind {
	LOG_NONE,
	LOG_OURS,
	LOG_REMAINS, /* of a log of ours whose removal has begun */
	LOG_FOREIGN,
};

struct delta_entry {
	char *name;
	int64_t number; /* NO_COMMIT if its name starts with none */
	enum {
		ENTRY_COMMIT,
		ENTRY_CHECKPOINT, /* in the one form that dsver writes too */
		ENTRY_OTHER_CHECKPOINT,
		ENTRY_OTHER
	} kind;
	uint64_t size;
	int64_t modified;
};

struct delta_log {
	struct dataset *dataset;
	enum delta_log_kind kind;
	struct delta_entry *items; /* sorted by name */
	size_t count, capacity;
	int64_t last, checkpoint; /* the highest number of all, and of a checkpoint; or NO_COMMIT */
	struct stamp birth;	  /* differs if the log is removed and started again */
	struct delta_commit head; /* the commit `last`, if that is there and sound */
	char *damage;		  /* why no commit can build on the head; or NULL */
};

/* Lists the folder and reads the head. Replaces what `log` held, but for its dataset. */
struct error *delta_log_open(struct delta_log *log) MUST_USE;
/* Lists the folder again. `is_same` says that the head still holds, and was not read again. */
struct error *delta_log_refresh(struct delta_log *log, bool *is_same) MUST_USE;
void delta_log_release(struct delta_log *log);

const struct delta_entry *delta_log_find(const struct delta_log *log, int64_t number,
					 unsigned kind);
char *delta_log_key(int64_t number, unsigned kind);
/* Reads the first line of a listed commit, or all of it if there is a `text` to put it in. */
struct error *delta_log_read(const struct delta_log *log, const struct delta_entry *entry,
			     struct delta_commit *out, struct buffer *text) MUST_USE;

/* Makes a vacant folder dsver's. */
struct error *delta_log_start(struct delta_log *log) MUST_USE;
/* Creates the next commit, which becomes the head, and leaves `commit` empty; or ERR_CONFLICT. */
struct error *delta_log_append(struct delta_log *log, struct delta_commit *commit,
			       const struct delta_files *changes) MUST_USE;
/* Writes the checkpoint of a commit, whose files these are. */
struct error *delta_log_put_checkpoint(struct delta_log *log, int64_t number,
				       const struct delta_commit *commit,
				       const struct delta_files *files) MUST_USE;
/* Deletes what comes before a checkpoint, and what dead writers have left. */
struct error *delta_log_cut(const struct delta_log *log, int64_t checkpoint) MUST_USE;
/* Only for LOG_OURS and LOG_REMAINS. */
struct error *delta_log_remove(const struct delta_log *log) MUST_USE;
