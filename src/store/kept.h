/*
 * Uploads that outlast a failure, so that another process can finish them. The caller is told of
 * each part as it lands, and remembers that wherever the next process will look.
 *
 * A kept upload is completed at most once, and only with the parts that its completer has sent or
 * matched. So a first writer that wakes up again cannot change what its successor has stored.
 */
#pragma once

#include "base/hash.h"
#include "store/store.h"

struct store_part {
	uint64_t size;
	struct hash hash;
	const char *receipt; /* by which the store knows the part; NULL if there is no such part */
	const char *state;   /* hasher_save() of the file up to the part's end; or NULL */
};

/* For struct store_write. It must last as long as the sink. */
struct store_kept {
	/* An upload to go on with, or NULL. A part that has the same bytes is not sent again. */
	const char *key, *id;
	const struct store_part *parts; /* the first is number 1 */
	size_t count;
	/* So many parts are taken as they are, and the sink gets only the bytes after them. */
	size_t skipped;

	/*
	 * Gives how many bytes may be under way, which a failure would lose. A single part may
	 * always be under way.
	 */
	uint64_t (*most_at_risk)(void *arg);
	bool wants_states;
	/* A new upload has begun. */
	struct error *(*begun)(void *arg, const char *id);
	/* A part is in the store. Called from any thread. */
	struct error *(*landed)(void *arg, unsigned number, const struct store_part *, bool is_old);
	void *arg;

	/*
	 * The result: the earlier upload went on, so the file is at `key`. It does not for a file
	 * that fits a single request.
	 */
	bool went_on;
};

/*
 * Of the stores that do not, only local disk heeds `kept`: it leaves an unfinished file in place.
 */
bool store_resumes_uploads(const struct store *);
/* The receipts of the parts that an upload has, sorted. It has none if it is gone. */
struct error *store_list_parts(struct store *, const char *key, const char *id, struct strlist *out)
	MUST_USE;
/* A failure is passed over, since store_abort_uploads() will find the upload in the end. */
void store_drop_upload(struct store *, const char *key, const char *id);
