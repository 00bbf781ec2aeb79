/*
 * What dsver remembers about a folder on local disk: small files in the user's cache, which nobody
 * else may read. Any note may be missing, and a damaged note counts as missing.
 *
 * A directory's notes follow it when it is moved, if its file system keeps birth times. All other
 * notes go by the path, as a single file's must: an editor saves a file by replacing it.
 */
#pragma once

#include "base/error.h"
#include "base/stream.h"

/* `folder` is absolute and has no symbolic link in it. It may be a file. */
struct note_name {
	const char *folder;
	const char *topic;
	const char *staged; /* or NULL: the directory that is about to be renamed to `folder` */
};

/* A note that is being read. */
struct note {
	struct buffer bytes;
	size_t at;
	bool spoilt; /* a read has gone past the end */
};

/* Returns false if there is no note, or if the cache is read-only and so may be out of date. */
bool note_read(struct note_name name, struct note *out);
/* Past the end, the note_take functions give zeros and "". A text lives as long as the note. */
void note_take(struct note *note, void *out, size_t size);
uint64_t note_take_number(struct note *note);
const char *note_take_text(struct note *note);
struct span note_take_span(struct note *note);
void note_release(struct note *note);

/* A note is written as it is put together, since a baseline can take 100 MiB. */
struct new_note *note_begin(struct note_name name);
void note_put(struct new_note *note, const void *data, size_t size);
void note_put_number(struct new_note *note, uint64_t number);
void note_put_text(struct new_note *note, const char *text);
void note_put_span(struct new_note *note, struct span bytes);
/*
 * Puts the note in place, whole or not at all, and frees it. Fails only if an older note, now
 * untrue, is left standing.
 */
struct error *note_finish(struct new_note *note) MUST_USE;
void note_forget(struct note_name name);

/* The cache's directory. NULL if there is none, or if it lies in `folder`, which may be NULL. */
char *note_find_dir(const char *folder);
void note_make_dir(const char *dir);
