/*
 * The head of an age file (https://c2sp.org/age): the header, which wraps the file's own key, and
 * the nonce after it. Together they give the key of the payload.
 */
#pragma once

#include "base/age/identity.h"

#define AGE_VERSION_LINE "age-encryption.org/v1\n"
#define LONGEST_HEAD (16 * KIB)
/* A file says how much work its password takes. This much takes 1 GiB, and a few seconds. */
#define MOST_SCRYPT_WORK 20

/* Whom a file is for: an identity, or else a password. */
struct age_lock {
	const struct identity *identity;
	/* With an identity, and unless NULL: what the header says that the file is called. */
	const char *name;
	const struct password *password;
	unsigned work; /* for writing with a password, as in scrypt() */
};

/* Appends a head with a new file key. */
struct error *age_head_write(const struct age_lock *lock, struct buffer *out, struct key *payload)
	MUST_USE;
/* The size of every head that is written for an identity and this name. */
size_t age_head_size(const char *name);

/* The size of the head that the bytes start with, or 0 if it does not end within them. */
size_t age_head_measure(struct span bytes);
/* ERR_DENIED for a wrong password. Anything else that does not open is ERR_DAMAGED. */
struct error *age_head_open(const struct age_lock *lock, struct span head, struct key *payload)
	MUST_USE;
