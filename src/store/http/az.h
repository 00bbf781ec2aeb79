/* A token from the Azure CLI, which Azure's storage and Databricks both take. */
#pragma once

#include "store/http/credentials.h"

/* `tenant` may be NULL, for the one that the user logged in to. */
struct error *az_get_token(const char *resource, const char *tenant, struct credential *out)
	MUST_USE;
