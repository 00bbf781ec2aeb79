/*
 * The cache in front of every login. A back end supplies a function that fetches a credential; the
 * cache calls it at the first request, ahead of each expiry, and when the service rejects what it
 * has. One thread fetches at a time, and the others carry on while the old credential is valid.
 */
#pragma once

#include "base/error.h"
#include "store/store.h"

/* Owns its strings, any of which may be NULL. `secret` and `token` are hidden from messages. */
struct credential {
	char *id, *secret, *token;
	int64_t expires;    /* by clock_now(); 0 for never */
	const char *source; /* a constant that says where it came from, or NULL */
};

void credential_release(struct credential *credential);

/*
 * Fills a zeroed credential. The cache turns its errors into ERR_DENIED, except for ERR_TRANSIENT,
 * ERR_USAGE and ERR_INTERRUPTED.
 */
typedef struct error *credential_fetch_fn(void *arg, struct credential *out);

struct credentials;
struct credentials *credentials_new(credential_fetch_fn *fetch, void *arg);
void credentials_free(struct credentials *cache);
DEFINE_DROP(credentials_drop, struct credentials, credentials_free)

/* Replaces `out`, which is zeroed or holds an earlier result, with a copy. */
struct error *credentials_get(struct credentials *cache, struct credential *out) MUST_USE;
/* Reports that the service rejected a credential. True if there is now another one to try. */
bool credentials_renew(struct credentials *cache, const struct credential *rejected);

/* Reads a file of one token, without a byte-order mark or white space, and hides the token. */
struct error *credential_read_file(const char *path, char **out) MUST_USE;

/* For store_describe(): logs in, and tells from where. `cache` may be NULL, for no login. */
struct error *credentials_describe(struct credentials *cache, store_fact_fn *tell, void *arg)
	MUST_USE;
/* Notes the source, if that has given a credential and named none itself. Passes the error on. */
struct error *credential_from(const char *source, struct credential *credential, struct error *err)
	MUST_USE;
