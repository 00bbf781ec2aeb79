/* What the files of the Google Cloud Storage back end share. */
#pragma once

#include <jansson.h>

#include "store/gcs/gcs.h"
#include "store/http/credentials.h"
#include "store/http/retry.h"
#include "store/http/url.h"

/*
 * login.c: application default credentials: the file that GOOGLE_APPLICATION_CREDENTIALS names,
 * else the one that gcloud keeps, else the metadata server. The first that is there decides.
 */

#define GCS_LOGIN_HINT \
	"run 'gcloud auth application-default login', or set GOOGLE_APPLICATION_CREDENTIALS"

/* Gives an access token, and as `id` the project to charge, if there is one. Ignores `arg`. */
credential_fetch_fn gcs_login;

/* account.c: turns a credentials file of any type into an access token. */
struct error *gcs_account_login(const json_t *account, struct credential *out) MUST_USE;

struct gcs {
	struct backend backend;
	char *bucket;
	char *root;		   /* the URL that /storage/v1 follows */
	struct credentials *login; /* NULL for an emulator */
};

/* call.c: one request, with its address, its token and the errors that can be cured. */

struct gcs_call {
	struct http_call http;
	struct gcs *gcs;
	char *resource; /* the URL between the root and the query */
	struct buffer query;
	bool create; /* a failed precondition means that the name is taken */
	/* If not NULL, checks a successful reply. Its result counts as that of a judge. */
	struct error *(*check)(struct gcs_call *);

	struct credential credential;
	bool waited;
};

/* The certificates to trust in place of the system's, or NULL. */
const char *gcs_ca_file(void);
/* Takes `resource`. Errors read "cannot <verb> <the URL of path>". */
struct gcs_call gcs_call_new(struct backend *, const char *method, char *resource, const char *verb,
			     const char *path);
void gcs_call_release(struct gcs_call *call);
/* The hooks that a call starts with. */
struct error *gcs_prepare(struct http_call *http);
struct error *gcs_judge(struct http_call *http);

/* "<api>/b/<bucket>/o/<name>", or without a name the bucket's collection of objects. */
char *gcs_resource(const struct backend *, const char *api, const char *name);
#define GCS_API "/storage/v1"
#define GCS_UPLOAD_API "/upload" GCS_API
#define GCS_DOWNLOAD_API "/download" GCS_API

/* object.c */
struct error *gcs_stat(struct backend *, const char *path, struct store_info *out);
struct error *gcs_get(struct backend *, const char *path, struct backend_range *,
		      struct buffer *out);
struct error *gcs_remove(struct backend *, const char *path);
/* Can an object be given this name? */
struct error *gcs_check_name(const struct backend *, const char *path) MUST_USE;
/* Makes the call depend on a stamp, which may be NULL or "". ERR_CHANGED if it cannot hold. */
struct error *gcs_pin(struct gcs_call *, const char *parameter, const char *stamp) MUST_USE;

/* list.c */
struct error *gcs_list(struct backend *, const char *path, struct store_query *, store_visit_fn *,
		       void *arg);
struct error *gcs_walk(struct backend *, const char *path, const char *after, store_visit_fn *,
		       void *arg);

/* upload.c */
struct error *gcs_put(struct backend *, const char *path, const struct store_write *, struct span);
struct error *gcs_upload_begin(struct backend *, struct backend_upload *);
struct error *gcs_upload_part(struct backend *, struct backend_upload *,
			      const struct backend_part *);
struct error *gcs_upload_complete(struct backend *, struct backend_upload *, unsigned parts,
				  uint64_t size);
void gcs_upload_end(struct backend *, struct backend_upload *, bool completed);

/* rewrite.c */
struct error *gcs_copy(struct backend *, const char *path, struct backend *origin,
		       const struct store_original *from, struct stamp *out);
