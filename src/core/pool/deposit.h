/*
 * The objects that one writer adds to the pool. An object is named after the token of the writer's
 * claim, so no two writers ever write one key. All calls are thread-safe.
 */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "core/pool/objects.h"

struct deposit {
	struct dataset *dataset;
	const char *token;
	struct store *store; /* as from objects_in_place() */
	atomic_size_t next_number;
	struct strlist written; /* the names of the objects that were written, or begun */
	struct strlist adopted; /* the names of other writers' objects, to be flushed */
	_Atomic uint64_t size;	/* of all that deposit_put() has written */
	json_t *ready_dirs; /* for each prepared directory, what it was last asked to withhold */
	pthread_mutex_t lock;
};

void deposit_start(struct deposit *deposit, struct dataset *dataset, const char *token);
/* With `discard`, deletes the objects. */
void deposit_end(struct deposit *deposit, bool discard);

/* As object_name(), with the next number. */
char *deposit_new_name(struct deposit *deposit, const char *dir, const char *suffix);
/*
 * Writes an object that is in no directory. The caller has added any keyring_padding(). Encryption
 * is done in place, to save memory, so afterwards the buffer has the bytes as they are stored.
 */
struct error *deposit_put(struct deposit *deposit, const char *name, struct buffer *bytes,
			  unsigned withheld, bool is_bulk) MUST_USE;

/* A whole file is written to `store` directly. These prepare its directory, and note its name. */
struct error *deposit_prepare_dir(struct deposit *deposit, const char *dir, unsigned withheld)
	MUST_USE;
void deposit_note(struct deposit *deposit, const char *name);

/* Has an object of a suspended save made durable with the writer's own. It is never discarded. */
void deposit_adopt(struct deposit *deposit, const char *name);
/* Makes all the objects durable. */
struct error *deposit_flush(struct deposit *deposit) MUST_USE;
