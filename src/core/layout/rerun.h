/* Noting the whole files that are stored, and naming those that an earlier run has stored. */
#pragma once

#include "core/layout/logbook.h"

struct error *rerun_note_file(struct logbook *logbook, const struct content *content,
			      const struct file *file, const char *object, const char *stamp,
			      uint64_t bytes) MUST_USE;

/* The object that a line names, if it is there and the new version may name it; or NULL. */
const struct inventory_item *rerun_find_object(const struct logbook *logbook, const json_t *line);
/* Is the line about a finished file whose object is still as it was left? */
bool rerun_has_file(const struct logbook *logbook, const json_t *line, const struct file *file);

/* Places a file if an earlier run has stored its very bytes. */
struct error *rerun_take_file(struct logbook *logbook, struct content *content,
			      const struct file *file, struct placings *placings, bool *done)
	MUST_USE;
/* The same for all the files that are `left`, from which it takes those that it has placed. */
struct error *rerun_take_files(struct logbook *logbook, struct content *content,
			       const struct subset *left, struct placings *placings) MUST_USE;
