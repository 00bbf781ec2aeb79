/*
 * How a writer that has stored much keeps that work when it stops short of a version.
 *
 * Such a writer adds a claim of progress. From then on anyone may suspend it, and another writer
 * may then name its objects. So it deletes them only if it knows that it created the tombstone.
 * A writer without that claim can only get a tombstone, and always cleans up after itself.
 */
#pragma once

#include "core/write/writer.h"

/* Writes the claim of progress. `source` is as for lifeline_begin(). Thread-safe. */
void suspend_allow(struct writer *writer, const char *source);
/* Comes before the payload or the manifest is sent. */
void suspend_note_closing(struct writer *writer);
/*
 * Once the writer has stopped: may it delete its objects? A resumable writer may do so only if
 * they are `needless`, and only after it has fenced itself.
 */
bool suspend_may_discard(struct writer *writer, bool needless);
/*
 * Call it after suspend_may_discard(), once no upload is under way. Suspends a resumable writer
 * that has failed. Returns true if its objects are now kept, or will be once somebody settles the
 * name.
 */
bool suspend_if_failed(struct writer *writer);
/* Ends a writer that has stored nothing as a suspended save that keeps these tokens' objects. */
struct error *suspend_in_place_of(struct writer *writer, const struct strlist *tokens) MUST_USE;
