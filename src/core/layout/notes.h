/*
 * Notes of progress as they lie in the pool: small objects in which a large save lists what it has
 * finished, so that a rerun can go on from there. dsver-format(5) has their lines.
 *
 * A note is a hint. One that is missing, torn or unreadable only costs a transfer, and whoever uses
 * a line has to check it against the store.
 */
#pragma once

#include <jansson.h>

#include "core/pool/objects.h"

/* No file's object ends so, since an extension has no hyphen. */
#define NOTE_SUFFIX ".in-progress"

/* What the notes of some suspended saves say. Zeroed, it says nothing. */
struct notes {
	struct inventory objects; /* the whole pool */
	struct note_line *items;
	size_t count, capacity;
	struct index by_path;
	struct filelist strings;
};

/* `lines` are JSON objects, each with a "path" and a newline. */
void note_encode(const struct dataset *dataset, struct buffer *lines, struct buffer *out);

struct error *notes_read(struct dataset *dataset, const struct strlist *tokens, struct notes *out)
	MUST_USE;
void notes_release(struct notes *notes);
/* The lines about a path, in no set order. Each gains the "token" of its writer. */
json_t *notes_about(const struct notes *notes, const char *path);

/* The one of these tokens that is `object`, or that an object of that name bears; or NULL. */
const char *notes_token_among(const struct strlist *tokens, const char *object);

/*
 * An unfinished upload has one holder at a time, at first the writer that began it. A rerun takes
 * it from a suspended holder by creating an object, so that no two reruns send parts to it.
 * `created` gets that object's name, and stays NULL if someone else has the upload.
 */
struct error *notes_take_upload(struct dataset *dataset, const struct strlist *suspended,
				const char *taker, const char *object, char **created) MUST_USE;
/* For saves that are being retired: drops the unfinished uploads that they hold. */
struct error *notes_drop_uploads(struct dataset *dataset, const struct strlist *tokens) MUST_USE;
