/* What the files of the S3 back end share. */
#pragma once

#include <pthread.h>

#include "store/http/credentials.h"
#include "store/http/retry.h"
#include "store/http/url.h"
#include "store/http/xml.h"
#include "store/s3/config.h"
#include "store/s3/options.h"
#include "store/s3/s3.h"

struct s3_region {
	char name[64];
};

struct s3 {
	struct backend backend;
	char *bucket;
	char *zone;		  /* NULL unless it is a directory bucket */
	struct endpoint endpoint; /* zeroed for AWS itself */
	struct aws_variant variant;
	struct s3_options options;
	bool bucket_in_host;
	char *profile;
	char *ca_file;
	struct credentials *login;   /* NULL if requests go unsigned */
	struct credentials *session; /* the short-lived keys of a directory bucket, or NULL */

	/* What the server has taught us. */
	pthread_mutex_t lock;
	struct s3_region region;
	atomic_bool lacks_conditions, wants_md5, compresses;
};

/* call.c: one request, with its address, its signature and the errors that can be cured. */

struct s3_call {
	struct http_call http;
	struct s3 *s3;
	const char *key; /* "" for the bucket */
	struct buffer query;
	bool create; /* only if the key is free; ERR_CONFLICT otherwise */
	bool needs_md5;
	bool reads_object; /* its bytes or its size, which must be as they are stored */
	bool sessionless;  /* signed with the login, even for a directory bucket */
	/* If not NULL, a 2xx without this root element is a failure, and is tried again. */
	const char *root;
	/* If not NULL, checks a successful reply. Its result counts as that of a judge. */
	struct error *(*check)(struct s3_call *);

	struct xml *document; /* the reply, unless it is an object's bytes */
	struct credential credential;
	struct s3_region region;
};

/* Errors read "cannot <verb> <the key's URL>"; set http.path to name something else. */
struct s3_call s3_call_new(struct backend *, const char *method, const char *verb, const char *key);
struct error *s3_call_run(struct s3_call *call) MUST_USE;
void s3_call_release(struct s3_call *call);
/* The judge that a call starts with. */
struct error *s3_judge(struct http_call *http);
/* Is this the code of the error that the call ended with? */
bool s3_call_failed_with(const struct s3_call *call, const char *code);
/* The error for an <Error> element, which may be NULL. */
struct error *s3_refusal(const struct s3_call *call, const struct xml *problem);

/* Sets the URL and the Host header. */
void s3_address(const struct s3 *s3, const char *region, const char *key, const char *query,
		struct http_request *request);

/* object.c */
struct error *s3_stat(struct backend *, const char *path, struct store_info *out);
struct error *s3_get(struct backend *, const char *path, struct backend_range *,
		     struct buffer *out);
struct error *s3_put(struct backend *, const char *path, const struct store_write *, struct span);
/* Without a key, the same request would act on the bucket itself. */
struct error *s3_require_key(const struct backend *, const char *path) MUST_USE;

/* list.c */
struct error *s3_list(struct backend *, const char *path, struct store_query *, store_visit_fn *,
		      void *arg);
struct error *s3_walk(struct backend *, const char *path, const char *after, store_visit_fn *,
		      void *arg);

/* remove.c */
struct error *s3_remove(struct backend *, const char *path);
struct error *s3_remove_many(struct backend *, char *const paths[], size_t count);
struct error *s3_abort_uploads(struct backend *, const char *path, int64_t before);
struct error *s3_abort_upload(struct backend *, const char *path, const char *id) MUST_USE;
bool s3_keeps_removed(struct backend *);

/* multipart.c */
struct error *s3_upload_begin(struct backend *, struct backend_upload *);
struct error *s3_upload_part(struct backend *, struct backend_upload *,
			     const struct backend_part *);
struct error *s3_upload_complete(struct backend *, struct backend_upload *, unsigned parts,
				 uint64_t size);
void s3_upload_end(struct backend *, struct backend_upload *, bool completed);
/* Runs a PUT as that part of an upload, whether it carries bytes or names them. */
struct error *s3_run_as_part(struct s3_call *call, struct backend_upload *, unsigned number);

/* copy.c */
struct error *s3_copy(struct backend *, const char *path, struct backend *origin,
		      const struct store_original *from, struct stamp *out);
