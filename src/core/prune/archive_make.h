/* Making the archives that read/archive.h describes. */
#pragma once

#include "core/write/restore.h"

/*
 * Writes a version's archive into `archive_dir`, or the dataset's own if that is NULL, and reads it
 * back. An archive that is there already is accepted if it holds the same.
 */
struct error *archive_make(struct dataset *dataset, const char *name, struct store *archive_dir)
	MUST_USE;

/* Gives a dataset an archive of another dataset's archived version. Reads the content once. */
struct error *archive_copy(struct dataset *dataset, const struct original *original,
			   struct content *content) MUST_USE;
