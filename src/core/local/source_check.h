/* What makes a user's files, once they are listed, unfit to become a version. */
#pragma once

#include "core/content/content.h"

/*
 * Fails for a SQLite database that is not whole. `journaled` comes from sqlite_note_entry(), and
 * may name entries that the source leaves out.
 */
struct error *source_check_databases(const struct content *source, const struct strlist *journaled)
	MUST_USE;
/* Fails if the source is or holds a dataset, whose whole history the version would have. */
struct error *source_check_no_dataset(const struct content *source) MUST_USE;
/* Refuses the directory in which a dataset keeps its records. */
struct error *source_check_no_records(struct store *source) MUST_USE;
