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
