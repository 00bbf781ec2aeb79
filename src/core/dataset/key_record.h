/*
 * A key record is a dataset's identity in an age file for one password. An ID names it. Only
 * keyring.h and passwords.h come here.
 */
#pragma once

#include "base/age/identity.h"
#include "core/dataset/dataset.h"

/* All first writers try to create the record with this ID, so they agree on the identity. */
#define FIRST_KEY_ID "0000000000000000"
/* A wrong password is tried on every record, and each try takes a quarter of a second. */
#define MOST_KEY_RECORDS 32

/* What a password has made of a record. */
enum key_fit {
	KEY_UNTRIED,
	KEY_OPENS,
	KEY_STAYS_SHUT,
	KEY_UNUSABLE, /* it is damaged, or gone */
};

struct key_records {
	struct key_record {
		char id[TOKEN_SIZE];
		int64_t modified;
		enum key_fit fit;
	} * items; /* sorted by ID */
	size_t count, capacity;
};

struct error *key_records_list(const struct dataset *dataset, struct key_records *out) MUST_USE;
void key_records_release(struct key_records *records);
char *key_record_key(const char *id);

/* ERR_CONFLICT if the ID is taken. */
struct error *key_record_create(const struct dataset *dataset, const char *id,
				const struct identity *identity, const struct password *password)
	MUST_USE;
/*
 * Finds a record that the user's password opens, and gives its place among the records. The
 * identity holds until key_records_forget(), and is worked out once however often a dataset is
 * opened.
 */
struct error *key_records_open(const struct dataset *dataset, const struct key_records *records,
			       const struct identity **out, size_t *which) MUST_USE;
/* Tries any password on one record, and sets its `fit`. `out` is filled if the record opens. */
struct error *key_record_try(const struct dataset *dataset, struct key_record *record,
			     const struct password *password, struct identity *out) MUST_USE;
/* Wipes all identities and the password. */
void key_records_forget(void);
