/* A store in memory, which can be any of the kinds that the protocol tells apart. */
#pragma once

#include "base/index.h"
#include "store/store.h"

enum memory_kind {
	MEMORY_LINKS,	/* renames and copies, as a disk does */
	MEMORY_RENAMES, /* as HDFS */
	MEMORY_COPIES,	/* as S3, with no directories */
	MEMORY_NEITHER, /* as DBFS, where records can be torn */
	MEMORY_KINDS
};

struct memory_setup {
	enum memory_kind kind;
	/* Optional: is called, as the observer, with the path of each change. */
	void (*watch)(const char *path);
	/* Sabotage: writes to paths that hold this text are dropped, or never refused. */
	const char *dropped, *unconditional;
	const char *unlisted; /* or they are kept out of listings */
	bool ignores_after;   /* a listing always starts at the first name */
};

/* Empties the store. */
void memory_reset(struct memory_setup chosen);
/* A connection of its own, as each process has. */
struct store *memory_connect(const char *path);
unsigned memory_requests(void);
bool memory_has(const char *path);
/* Takes a file away, or spoils all its bytes and leaves its size, time and stamp as they were. */
void memory_rot(const char *path, bool vanishes);

/* Remembers the store and the time, so that many runs can start from one preparation. */
void memory_keep(void);
/* Goes back to what memory_keep() saw, and starts the simulation over with a seed. */
void memory_rewind(uint64_t seed);

/* A set of states of the store. Zeroed, it is empty. */
struct states {
	uint64_t *items;
	size_t count, capacity;
	struct index index;
};

/*
 * Adds the present state, and says whether it is new. A state is the files, the writes that have
 * yet to land, the times to the second, and whatever the caller sums up in `rest`.
 */
bool states_add(struct states *states, uint64_t rest);
void states_release(struct states *states);
