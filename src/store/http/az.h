/* Tokens from Microsoft Entra ID, which Azure's storage and Databricks both take. */
#pragma once

#include "store/http/credentials.h"

/*
 * The URL of `path` for a tenant, at AZURE_AUTHORITY_HOST or else at `usual_host`. A secret will go
 * there, so it is ERR_USAGE unless it uses https or is on this machine.
 */
struct error *az_token_url(const char *usual_host, const char *tenant, const char *path, char **out)
	MUST_USE;

/* Asks the Azure CLI. `tenant` may be NULL, for the one that the user logged in to. */
struct error *az_get_token(const char *resource, const char *tenant, struct credential *out)
	MUST_USE;
