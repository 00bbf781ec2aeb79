/*
 * A SQLite database is not always one file. Its latest commits may lie in NAME-wal, and what undoes
 * an unfinished transaction in NAME-journal. SQLite applies either of these journals to whatever
 * database it finds under NAME. The checks take absolute paths on local disk.
 */
#pragma once

#include "store/store.h"

/*
 * Takes each entry of a scan, by its path within the tree, or "" for a lone file. Adds each file
 * that may have a journal. Only names are judged, so that an ordinary file costs no system call.
 */
void sqlite_note_entry(struct strlist *journaled, const char *path, const struct store_info *info);

/* Tells whether the journal with this suffix is saved or replaced along with its database. */
struct sqlite_company {
	bool (*has)(void *arg, const char *suffix);
	void *arg;
};

/* Fails if the file is a database that needs a journal, and the save would not keep them whole. */
struct error *sqlite_check_saved(const char *path, struct sqlite_company company) MUST_USE;
/* ERR_CONFLICT if the file is a database with changes that only its journal holds. */
struct error *sqlite_check_settled(const char *path, struct sqlite_company company) MUST_USE;
/* ERR_CONFLICT if `staged` is a database, to which SQLite would apply a journal beside `path`. */
struct error *sqlite_check_replaced(const char *path, const char *staged,
				    struct sqlite_company company) MUST_USE;
