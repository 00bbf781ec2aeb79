/*
 * OAuth tokens for Azure Storage, from the first source that applies, in the order of Azure's SDKs:
 * a client secret, a workload identity, a managed identity, the Azure CLI.
 */
#pragma once

#include <pthread.h>

#include "store/http/credentials.h"

/* Starts zeroed, but for the lock. */
struct azure_login {
	size_t source;
	bool settled;  /* `source` has given a token. Renewals use it too, to keep one identity */
	char *refusal; /* what the instance metadata service has said, or NULL */
	pthread_mutex_t lock; /* guards `tenant` */
	char *tenant;	      /* the account's, once it has named that */
};

/* Its argument is a struct azure_login. */
credential_fetch_fn azure_login_fetch;

/*
 * Notes the tenant that a 401's WWW-Authenticate names; the header may be NULL. A guest from
 * another tenant needs a token for this one.
 */
void azure_login_heed(struct azure_login *login, const char *challenge);
void azure_login_release(struct azure_login *login);
