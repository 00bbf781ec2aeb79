/*
 * Application default credentials: the file that GOOGLE_APPLICATION_CREDENTIALS names, else the one
 * that gcloud keeps, else the metadata server. The first that is there decides.
 */
#pragma once

#include <jansson.h>

#include "store/http/credentials.h"

#define GCS_LOGIN_HINT \
	"run 'gcloud auth application-default login', or set GOOGLE_APPLICATION_CREDENTIALS"

/* Gives an access token, and as `id` the project to charge, if there is one. Ignores `arg`. */
credential_fetch_fn gcs_login;

/* account.c: turns a credentials file of any type into an access token. */
struct error *gcs_account_login(const json_t *account, struct credential *out) MUST_USE;

/* subject.c: the token from another provider that proves who an external account is. */
bool gcs_subject_is_readable(const json_t *source);
struct error *gcs_subject_read(const json_t *source, char **out) MUST_USE;

/* jwt.c: a JSON Web Token, signed with RS256 by a private key in PEM. `key_id` may be NULL. */
struct error *gcs_jwt_sign(const json_t *claims, const char *key, const char *key_id, char **out)
	MUST_USE;
