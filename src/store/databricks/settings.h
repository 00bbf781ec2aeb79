/*
 * Which workspace to use and how to log in, from the environment and from a profile in
 * ~/.databrickscfg, by the rules that Databricks' own tools share.
 */
#pragma once

#include "store/http/credentials.h"

enum databricks_login_kind {
	DATABRICKS_PAT,
	DATABRICKS_OAUTH_M2M,
	DATABRICKS_AZURE_PRINCIPAL,
	DATABRICKS_CLI,
	DATABRICKS_AZURE_CLI,
};

/* Owns its strings. Those that the kind of login needs are there, and the others may be NULL. */
struct databricks_settings {
	enum databricks_login_kind kind;
	bool guesses_login; /* there is only a host, to which the CLI may have logged in */
	char *host;	    /* a URL without a trailing slash */
	char *profile;
	char *workspace_id, *account_id, *auth_type, *databricks_cli_path;
	char *token;
	char *client_id, *client_secret, *scopes;
	char *azure_tenant_id, *azure_client_id, *azure_client_secret;
};

/*
 * A missing setting is ERR_NOT_FOUND, a kind of login that dsver lacks is ERR_UNSUPPORTED, and a
 * wrong setting is ERR_USAGE.
 */
struct error *databricks_settings_load(struct databricks_settings *out) MUST_USE;
void databricks_settings_release(struct databricks_settings *settings);

/* login.c: gets a bearer token. Its argument is the settings. */
credential_fetch_fn databricks_login;
