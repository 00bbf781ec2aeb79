/*
 * OAuth tokens for Azure Storage, from the first source that applies, in the order of Azure's SDKs:
 * a client secret, a workload identity, a managed identity, the Azure CLI.
 */
#pragma once

#include "store/http/credentials.h"
#include <pthread.h>

/* Starts zeroed, but for the lock. A renewal stays with the source of the first token, and so with
 * its identity. */
struct azure_login {
	size_t source;
	bool settled;
	char *refusal; /* what the instance metadata service has said, or NULL */
	pthread_mutex_t lock;
	char *tenant; /* the account's, once it has named that */
};

/* Its argument is a struct azure_login. */
credential_fetch_fn azure_login_fetch;

/* Takes note of a 401's WWW-Authenticate, which may be NULL. A guest needs a token for that tenant.
 */
void azure_login_heed(struct azure_login *login, const char *challenge);
void azure_login_release(struct azure_login *login);
