/*
 * A writer's logbook: the notes that it leaves as it goes, and those that the saves which it
 * resumes have left. A small save writes no note and makes no request here.
 *
 * All calls between logbook_expect() and logbook_stop() are thread-safe.
 */
#pragma once

#include "core/layout/notes.h"
#include "core/layout/plan.h"
#include "core/pool/deposit.h"

struct logbook {
	struct layout_writer *writer;
	struct deposit *deposit;
	struct notes earlier;
	bool has_read;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t has_room;
	uint64_t expected; /* 0 for a stream */
	uint64_t done, noted, under_way;
	bool has_failed;
	struct buffer lines; /* for the next note */
	unsigned withheld;
	struct strlist written; /* the names of objects that are of no use after the commit */
	json_t *uploads;	/* the id of each object's upload, while we hold that */
};

void logbook_start(struct logbook *logbook, struct layout_writer *writer, struct deposit *deposit);
/* Fills in `earlier`, unless it has been. */
struct error *logbook_read(struct logbook *logbook) MUST_USE;
/* These files of the content are about to be written. */
void logbook_expect(struct logbook *logbook, const struct content *content,
		    const struct subset *left);
/* Takes the error with which the writing has ended, and returns it. Notes what was done by then. */
struct error *logbook_stop(struct logbook *logbook, struct error *err) MUST_USE;
/* As a layout's `end`. Unless the save is suspended, no note and no upload stays. */
void logbook_end(struct logbook *logbook, bool discard);

/* Does reading the content's files mean downloading them? */
bool logbook_is_download(const struct content *content);
/* Starts a line about a file. */
json_t *logbook_line(const char *type, const struct content *content, const struct file *file);
/* Has the line this type, and is its file just as private as this one? */
bool logbook_fits(const json_t *line, const char *type, const struct file *file);
/* Is the line known to be about these very bytes, without reading them? */
bool logbook_is_of(const json_t *line, const struct content *content, const struct file *file);
/* Gives the content's entry the hash that such a line has. */
void logbook_learn_hash(struct content *content, const struct file *file, struct hash hash);
/* The new version names this object of an earlier run. */
void logbook_take(struct logbook *logbook, const char *object, uint64_t bytes);

/* Adds a line that stands for so many bytes of work. */
void logbook_add(struct logbook *logbook, const struct file *file, const json_t *line,
		 uint64_t bytes);
struct error *logbook_write_if_due(struct logbook *logbook) MUST_USE;
struct error *logbook_write_note(struct logbook *logbook) MUST_USE;
/* Is so much work worth a note of its own? */
bool logbook_is_much(struct logbook *logbook, uint64_t bytes);
/* Has an object deleted with the notes. */
void logbook_add_object(struct logbook *logbook, const char *name);
/* The writer holds an object's unfinished upload, until it has finished it or wants it dropped. */
void logbook_hold_upload(struct logbook *logbook, const char *object, const char *id);
void logbook_let_go(struct logbook *logbook, const char *object, bool drops);

/* How many bytes may be under way, so that a cut near the end loses little. */
uint64_t logbook_most_at_risk(struct logbook *logbook);
/*
 * Waits until so many more bytes may be under way, and then logbook_leave() must follow. Returns
 * false instead once another transfer has failed.
 */
bool logbook_enter(struct logbook *logbook, uint64_t bytes);
void logbook_leave(struct logbook *logbook, uint64_t bytes, bool has_failed);
