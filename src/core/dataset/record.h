/*
 * Every record is JSON Lines: a header with the format number, a type and the number of entries,
 * and then that many files, sorted by path. So each record shows where it ends. Unknown fields are
 * ignored, and a newer format is ERR_UNSUPPORTED. dsver-format(5) has the fields.
 */
#pragma once

#include <jansson.h>

#include "core/dataset/dataset.h"
#include "core/dataset/filelist.h"

#define RECORD_FORMAT 1
#define MAX_LINE_BYTES (128 * KIB)

struct record {
	json_t *header; /* NULL if there is no such record */
	struct filelist files;
};

enum record_depth {
	RECORD_HEADER,
	RECORD_WHOLE
};

void record_release(struct record *record);
/* A header to add to. `token` may be NULL. */
json_t *record_header(const char *type, const char *token);
/* A header's text field, or NULL. Both take a NULL header. */
const char *record_text(const json_t *header, const char *field);
bool record_is(const json_t *header, const char *type);
/* Sets a text field unless `value` is NULL. */
void record_set(json_t *header, const char *field, const char *value);

/* A field that is a count, or 0. */
uint64_t record_number(const json_t *header, const char *field);
void record_set_number(json_t *header, const char *field, uint64_t number);
struct totals record_totals(const json_t *header);
void record_set_totals(json_t *header, struct totals totals);

/* Adds to the header how many entries there are. */
struct error *record_encode(const struct record *record, struct sink *to) MUST_USE;
/* ERR_DAMAGED for anything but a record. `torn` tells whether it was only cut short. */
struct error *record_decode(struct source *from, enum record_depth depth, struct record *out,
			    bool *torn) MUST_USE;
json_t *record_entry(const struct file *file);

/* A missing record is no error. Nor is a torn one, where the store allows them: it is missing. */
struct error *record_read(struct store *store, const char *key, enum record_depth depth,
			  struct record *out) MUST_USE;
/* The same, and says whether it was torn. */
struct error *record_read_torn(struct store *store, const char *key, enum record_depth depth,
			       struct record *out, bool *torn) MUST_USE;
struct error *record_write(struct store *store, const char *key, const struct record *record,
			   enum write_mode mode) MUST_USE;

/*
 * Creates a record if it is absent, and gives the header of whichever is there afterwards. That is
 * the record's own if it has the same token, as when our write landed but its reply was lost.
 */
struct error *record_create(struct dataset *dataset, const char *key, const struct record *record,
			    json_t **standing) MUST_USE;
