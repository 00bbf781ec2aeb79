/*
 * Where an account is and what opens it, from a URL and the Azure CLI's variables. Settings that
 * name an account apply to that account alone, so its key is never sent to another.
 */
#pragma once

#include "store/azure/address.h"
#include "store/http/url.h"

/* Starts zeroed. With no key and no SAS, and unless `anonymous`, requests need an OAuth token. */
struct azure_account {
	char *name;
	char *url;	   /* of the Blob API, without a trailing slash */
	struct buffer key; /* decoded; empty if there is none */
	char *sas;
	bool anonymous;
	bool is_in_settings; /* they lead to `url` by themselves, with no help from the location */
};

struct error *azure_account_find(const struct azure_address *, struct azure_account *out) MUST_USE;
void azure_account_release(struct azure_account *account);
void azure_account_drop_secrets(struct azure_account *account);

bool azure_account_needs_token(const struct azure_account *account);
