/*
 * Every record is JSON Lines: a header with the format number, a type and the number of entries,
 * and then that many entries, sorted by path. So each record shows where it ends. Unknown fields
 * are ignored, and a newer format is ERR_UNSUPPORTED. dsver-format(5) has the fields.
 */
#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/fields.h"
#include "core/dataset/pages.h"

/*
 * Each record has its own format. Manifests that name objects have 2, and so have their pages. A
 * record has 3 only if release 2.0 would misread it.
 */
#define FORMAT_1 1
#define FORMAT_2 2
#define FORMAT_3 3
#define MAX_LINE_BYTES (128 * KIB)

struct record {
	json_t *header; /* NULL if there is no such record */
	struct filelist files;
	struct pages pages;		/* in place of files, in a manifest whose list is long */
	const struct placing *placings; /* for writing: as for filelist_placed() */
	struct buffer sealed;		/* in place of files: see seal.h */
	unsigned withheld;		/* for writing: by what is sealed */
};

static inline bool record_is_sealed(const json_t *header)
{
	return record_flag(header, "sealed");
}

/* A sealed record is always read whole. */
enum record_depth {
	RECORD_HEADER,
	RECORD_WHOLE
};

void record_release(struct record *record);
/* What the record's own file must withhold. */
unsigned record_withheld(const struct record *record);
/* `token` may be NULL. */
json_t *record_header(const char *type, const char *token);

/* Adds to the header how many entries there are. */
struct error *record_encode(const struct record *record, struct sink *to) MUST_USE;
/* ERR_DAMAGED for anything but a record. `torn` tells whether it was only cut short. */
struct error *record_decode(struct source *from, enum record_depth depth, struct record *out,
			    bool *torn) MUST_USE;

/* A missing record is no error. Where the store can tear records, a torn one counts as missing. */
struct error *record_read(struct store *store, const char *key, enum record_depth depth,
			  struct record *out) MUST_USE;
/* As record_read(), and says whether the record was torn. */
struct error *record_read_torn(struct store *store, const char *key, enum record_depth depth,
			       struct record *out, bool *torn) MUST_USE;
struct error *record_write(struct store *store, const char *key, const struct record *record,
			   enum write_mode mode) MUST_USE;

/*
 * Creates a record if it is absent, and gives the header that stands afterwards. That is the very
 * `header` of `record` if the tokens are the same, as when our write landed but its reply was lost.
 */
struct error *record_create(struct dataset *dataset, const char *key, const struct record *record,
			    json_t **standing) MUST_USE;
/* Also tells if the write took so long that somebody may yet remove the record as torn. */
struct error *record_create_timed(struct dataset *dataset, const char *key,
				  const struct record *record, json_t **standing, bool *was_slow)
	MUST_USE;

/* An unhashed file's stamp holds only where it was recorded, so the header notes that place. */
void record_note_home(json_t *header, const struct dataset *dataset);
/* `dataset` is where the record was read, or NULL for an archive. */
void record_drop_stamps_from_elsewhere(struct record *record, const struct dataset *dataset);

/* `kind` is that of the addresses in the record. With ADDRESS_NONE, the address is left out. */
json_t *entry_of_file(const struct file *file, enum address_kind kind);
