/*
 * A SQLite database is not always one file. Its latest commits may lie in NAME-wal, and what undoes
 * an unfinished transaction in NAME-journal. SQLite applies either of these journals to whatever
 * database it finds under NAME. The checks take absolute paths on local disk.
 */
#pragma once

#include "store/store.h"

/*
 * For each entry of a scan, by its path within the tree, or "" for a lone file. Adds the file that
 * may have a journal, judging by names alone, so that an ordinary file costs no system call.
 */
void sqlite_note_entry(struct strlist *journaled, const char *path, const struct store_info *info);

/* Tells whether a journal, by its suffix, goes where its database goes. */
struct sqlite_company {
	bool (*has)(void *arg, const char *suffix);
	void *arg;
};

/* Fails if the file is a database that is incomplete without a journal, and is to leave that. */
struct error *sqlite_check_saved(const char *path, struct sqlite_company company) MUST_USE;
/* ERR_CONFLICT if the file is a database whose journal holds changes that the file does not show.
 */
struct error *sqlite_check_settled(const char *path, struct sqlite_company company) MUST_USE;
/* ERR_CONFLICT if `staged` is a database, and a journal at `path` would be applied to it there. */
struct error *sqlite_check_replaced(const char *path, const char *staged,
				    struct sqlite_company company) MUST_USE;
