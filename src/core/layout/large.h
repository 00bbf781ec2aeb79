/*
 * Sending one large file of a shared version, so that a rerun can go on from the middle of it. The
 * rerun finishes the upload that it finds in the notes, and the object keeps its first name.
 */
#pragma once

#include "core/layout/logbook.h"

/* Is the file large, and on a way on which a part of it is worth keeping? */
bool large_can_resume(const struct logbook *logbook, const struct content *content,
		      const struct file *file);
/* Has an earlier run stored the start of a download, which then must not be fetched ahead? */
bool large_was_begun(const struct logbook *logbook, const struct content *content,
		     const struct file *file);

struct large_result {
	char *name; /* of the object. The caller proposes one, which may be replaced */
	struct stamp stamp;
	uint64_t in_parts; /* the bytes that the notes account for already */
	uint64_t reused;   /* the bytes that an earlier run had stored */
};

/* As transfer_send(), to the pool. */
struct error *large_send(struct logbook *logbook, struct transfer transfer, struct content *content,
			 const struct file *file, struct large_result *result) MUST_USE;
