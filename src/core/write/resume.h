/* Going on from suspended saves: finding them for a new writer, and ending them afterwards. */
#pragma once

#include "core/write/suspension.h"
#include "core/write/writer.h"

struct resumed_save {
	struct suspension suspension;
	uint32_t work;		/* as in struct resumable */
	_Atomic uint64_t taken; /* the bytes that the new version has from it */
};

struct resumption {
	struct resumed_save *items;
	size_t count, capacity;
	struct strlist tokens; /* of them all, sorted */
	bool is_for_same_work; /* set before resume_find(), to pass over all other saves */
};

/* What a rerun has in common with the first run: the files' paths and sizes. 0 for a stream. */
uint32_t resume_describe_work(const struct dataset *dataset, const struct filelist *files);

/*
 * Before writer_enter() with a given name. If a suspended save holds that name, and is final or
 * past the grace period, this moves the save to another name, where the writer then finds it.
 */
struct error *resume_free_name(struct writer *writer, const char *name) MUST_USE;
/*
 * The only way to objects that no version names. Like writer_take_base(), it follows
 * writer_enter(). Suspends resumable writers that have died, and may wait until `deadline` for the
 * lease of one that did the same work. Sends no request unless the claims show such writers.
 */
struct error *resume_find(struct writer *writer, int64_t deadline, struct resumption *out) MUST_USE;
/* `object` is a name or a token. Thread-safe. */
void resume_note_taken(struct resumption *resumption, const char *object, uint64_t bytes);
/* After the commit point: retires the saves that the new version has made needless. */
void resume_conclude(const struct resumption *resumption, const struct writer *writer);
void resumption_release(struct resumption *resumption);
