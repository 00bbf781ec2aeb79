/* What the files of the Azure back end share. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "store/azure/azure.h"
#include "store/http/credentials.h"
#include "store/http/http.h"
#include "store/http/retry.h"
#include "store/http/url.h"

/* address.c: the spellings of a location in Azure. No error repeats a URL, which may be signed. */

#define AZURE_PUBLIC_DOMAIN "core.windows.net"

/* Starts zeroed. */
struct azure_address {
	char *account; /* NULL if the URL leaves it to the settings */
	char *host;    /* of the Blob API; NULL if the URL names none */
	char *container;
	char *path;
	char *sas;	  /* NULL unless the URL ends in one */
	char *url_prefix; /* spelled as the URL was, for a literal path to follow */
};

struct error *azure_address_parse(const char *location, struct azure_address *out) MUST_USE;
void azure_address_release(struct azure_address *address);

bool azure_is_account_name(const char *name);
/* Checks a shared access signature, hides it from messages, and drops a "?" in front. */
struct error *azure_sas_parse(const char *text, const char *setting, char **out) MUST_USE;

/*
 * settings.c: where an account is and what opens it, from a URL and the Azure CLI's variables.
 * Settings that name an account apply to that account alone, so its key is never sent to another.
 */

/* Starts zeroed. With no key and no SAS, and unless `anonymous`, requests need an OAuth token. */
struct azure_account {
	char *name;
	char *url;	   /* of the Blob API, without a trailing slash */
	struct buffer key; /* decoded; empty if there is none */
	char *sas;
	bool anonymous;
	bool is_in_settings; /* the settings lead to `url` with no help from the location */
};

struct error *azure_account_find(const struct azure_address *, struct azure_account *out) MUST_USE;
void azure_account_release(struct azure_account *account);
void azure_account_drop_secrets(struct azure_account *account);

bool azure_account_needs_token(const struct azure_account *account);

/*
 * login.c: OAuth tokens for Azure Storage, from the first source that applies, in the order of
 * Azure's SDKs: a client secret, a workload identity, a managed identity, the Azure CLI.
 */

/* Starts zeroed, but for the lock. */
struct azure_login {
	size_t source;
	bool settled;  /* `source` has given a token. Renewals use it too, to keep one identity */
	char *refusal; /* what the instance metadata service has said, or NULL */
	pthread_mutex_t lock; /* guards `tenant` */
	char *tenant;	      /* the account's, once a 401 has named it */
};

/* Its argument is a struct azure_login. */
credential_fetch_fn azure_login_fetch;

/*
 * Notes the tenant that a 401's WWW-Authenticate names; the header may be NULL. A guest from
 * another tenant needs a token for this one.
 */
void azure_login_heed(struct azure_login *login, const char *challenge);
void azure_login_release(struct azure_login *login);

/* sign.c: Shared Key, the signature that is made with an account's key. */

/* Adds Authorization to a request that has its URL, its body and all its other headers. */
void azure_sign(struct http_request *request, const char *account, const struct buffer *key);

struct azure {
	struct backend backend;
	struct azure_account account;
	char *container;
	struct azure_login login;
	struct credentials *tokens; /* NULL unless the account needs them */

	/*
	 * Learnt from the replies to other requests. Asking the account would take more rights, and
	 * a request.
	 */
	atomic_bool hierarchical, keeps_removed, lacks_start;
};

/* call.c: one request, with its address, its login and the meaning of its errors. */

struct azure_call {
	struct http_call http;
	struct azure *azure;
	const char *blob; /* "" for the container */
	struct buffer query;
	bool create; /* only if the name is free; ERR_CONFLICT otherwise */
	/* If not NULL, checks a successful reply. Its result counts as that of a judge. */
	struct error *(*check)(struct azure_call *);

	char *code; /* of the last reply's error, or NULL */
	struct credential token;
};

/* Errors read "cannot <verb> <the blob's URL>"; set http.path to name something else. */
struct azure_call azure_call_new(struct backend *, const char *method, const char *verb,
				 const char *blob);
void azure_call_release(struct azure_call *call);
/* The URL to send, which ends in the account's SAS if it has one. */
char *azure_url(const struct azure *azure, const char *blob, const char *query);

/* blob.c */
struct error *azure_stat(struct backend *, const char *path, struct store_info *out);
struct error *azure_get(struct backend *, const char *path, struct backend_range *,
			struct buffer *out);
struct error *azure_remove(struct backend *, const char *path);
struct error *azure_remove_dir(struct backend *, const char *path);

/* write.c */
#define AZURE_MOST_BLOCKS 50000
struct error *azure_put(struct backend *, const char *path, const struct store_write *,
			struct span);
struct error *azure_make_dir(struct backend *, const char *path, bool durable);
struct error *azure_upload_begin(struct backend *, struct backend_upload *);
struct error *azure_upload_part(struct backend *, struct backend_upload *,
				const struct backend_part *);
struct error *azure_upload_complete(struct backend *, struct backend_upload *, unsigned parts,
				    uint64_t size);
void azure_upload_end(struct backend *, struct backend_upload *, bool completed);
struct error *azure_list_parts(struct backend *, const char *path, const char *id,
			       struct strlist *receipts);
/* Can a blob be written under this name? */
struct error *azure_check_name(const struct backend *, const char *path) MUST_USE;

/* list.c */
struct error *azure_list(struct backend *, const char *path, struct store_query *, store_visit_fn *,
			 void *arg);
struct error *azure_walk(struct backend *, const char *path, const char *after, store_visit_fn *,
			 void *arg);

/* copy.c */
struct error *azure_copy(struct backend *, const char *path, struct backend *origin,
			 const struct store_original *from, struct stamp *out);
