/* What the files of the Azure back end share. */
#pragma once

#include "store/azure/azure.h"
#include "store/azure/login.h"
#include "store/azure/settings.h"
#include "store/http/retry.h"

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
struct error *azure_call_run(struct azure_call *call) MUST_USE;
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
struct error *azure_put(struct backend *, const char *path, const struct store_write *,
			struct span);
struct error *azure_make_dir(struct backend *, const char *path, bool durable);
struct error *azure_upload_begin(struct backend *, struct backend_upload *);
struct error *azure_upload_part(struct backend *, struct backend_upload *,
				const struct backend_part *);
struct error *azure_upload_complete(struct backend *, struct backend_upload *, unsigned parts,
				    uint64_t size);
void azure_upload_end(struct backend *, struct backend_upload *, bool completed);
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
