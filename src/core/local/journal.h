/*
 * How far each file in a stage had come. A run adds marks as it writes, and the next run takes a
 * file's bytes only as far as a mark has their hash. Nothing is flushed, so a mark may be missing,
 * torn or ahead of its file; that costs only a fetch.
 */
#pragma once

#include "base/error.h"
#include "base/hash.h"

struct mark {
	uint64_t file; /* a hash of all that decides the file's bytes and its mode */
	uint64_t size;
	struct hash hash; /* of the first `size` bytes */
};

struct journal {
	struct mark *items; /* those of earlier runs, by file and then by size */
	size_t count, capacity;
	int fd; /* -1 if it takes no marks */
};

/* A journal that cannot be opened is empty, and takes no marks. So is one whose path is NULL. */
struct journal journal_open(const char *path, bool creates);
/* The size of the file's furthest mark that is not past `limit`, or 0. */
uint64_t journal_reach(const struct journal *journal, uint64_t file, uint64_t limit);
bool journal_has(const struct journal *journal, struct mark mark);
/* Thread-safe. */
void journal_add(const struct journal *journal, struct mark mark);
void journal_release(struct journal *journal);
