/* What the files of the S3 back end share. */
#pragma once

#include <pthread.h>

#include "base/config.h"
#include "store/http/credentials.h"
#include "store/http/http.h"
#include "store/http/retry.h"
#include "store/http/url.h"
#include "store/http/xml.h"
#include "store/s3/s3.h"

/* config.c: the AWS CLI's settings: its variables, and the profiles in its two files. */

struct aws_config {
	struct config config_file, credentials_file;
	const char *profile; /* the one in use */
	/* The URL chose it. The environment's login and endpoint are then another store's. */
	bool is_chosen;
};

/*
 * Borrows `chosen`, which is the URL's profile or NULL. Fails if that or a variable names a profile
 * that neither file has, or the region is no name.
 */
struct error *aws_config_load(const char *chosen, struct aws_config *out) MUST_USE;
void aws_config_release(struct aws_config *config);

/* The credentials file wins over the config file. NULL if neither has the key. */
const char *aws_profile_get(const struct aws_config *config, const char *profile, const char *key);
/*
 * The variable if it is set, and otherwise that key of the profile. A profile that the URL chose
 * comes before the variable.
 */
const char *aws_setting(const struct aws_config *config, const char *variable, const char *key);
bool aws_is_true(const char *value);

const char *aws_region(const struct aws_config *config);
/* A region becomes part of a host name, and may come from a server. */
bool aws_region_is_valid(const char *region);
/* Which of AWS's own endpoints to use. */
struct aws_variant {
	bool fips, dual_stack;
};

struct aws_variant aws_variant(const struct aws_config *config);
/*
 * "amazonaws.com", or what stands for it in that region. Services other than S3 have another domain
 * for IPv6.
 */
const char *aws_domain(const char *region, bool for_ipv6);
/* The custom endpoint of "s3" or "sts". Leaves `out` zeroed if there is none. */
struct error *aws_endpoint(const struct aws_config *config, const char *service,
			   struct endpoint *out) MUST_USE;

/* profile.c: a URL's authority, which is BUCKET or PROFILE@BUCKET. */

const char *authority_bucket(const char *authority);
/* NULL if it has none. */
char *authority_profile(const char *authority);
struct error *authority_check_profile(const char *authority) MUST_USE;
void authority_note_typed(const char *authority);
/*
 * For an authority from a lock file or a record: puts in the user's own profile for the bucket, or
 * refuses.
 */
struct error *authority_vet(char **authority) MUST_USE;

/* options.c: what companies and other providers require, and the AWS CLI has no settings for. */

#define S3_MOST_PARTS 10000

/* The strings are the environment's, and may be NULL. */
struct s3_options {
	const char *encryption, *kms_key, *storage_class;
	bool requester_pays;
	unsigned max_parts;
	size_t part_size; /* as in struct backend */
};

/* `endpoint` is zeroed for AWS itself. */
struct error *s3_options_read(const struct endpoint *endpoint, struct s3_options *out) MUST_USE;
/* For a request that makes an object, but not for one of its parts. */
void s3_options_add_headers(const struct s3_options *options, bool is_bulk,
			    struct http_request *request);

/* login.c: the places that AWS credentials come from. Each function fills a zeroed credential. */

/*
 * The whole chain, in the AWS CLI's order. It reads the files afresh. Its argument is the profile
 * that the URL chose, or NULL.
 */
credential_fetch_fn login_fetch;

/* sts.c */

struct role {
	const char *arn;
	const char *session_name, *external_id, *duration; /* each may be NULL */
};

struct error *sts_assume_role(const struct aws_config *config, const struct role *role,
			      const struct credential *source, struct credential *out) MUST_USE;
struct error *sts_assume_web_identity(const struct aws_config *config, const struct role *role,
				      const char *token_file, struct credential *out) MUST_USE;

/* metadata.c. Where the machine has no such service, these succeed and leave `out` zeroed. */

struct error *metadata_from_container(struct credential *out) MUST_USE;
struct error *metadata_from_instance(const struct aws_config *config, struct credential *out)
	MUST_USE;

/* sign.c: AWS Signature Version 4. libcurl's own differs by release, and is wrong in some. */

struct signing {
	const struct credential *credential; /* sending its token is the caller's job */
	const char *region, *service;
	int64_t time;
	bool unsigned_payload;
};

/*
 * Adds x-amz-date, x-amz-content-sha256 and Authorization. The request has its Host header, and its
 * URL is encoded as url.h does it. Host, Range, Content-MD5 and all x-amz-* headers are signed.
 */
void sign_request(struct http_request *request, const struct signing *how);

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
	bool profile_is_chosen;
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
struct error *s3_list_parts(struct backend *, const char *path, const char *id,
			    struct strlist *receipts);
/* Runs a PUT as that part of an upload, whether it carries bytes or names them. */
struct error *s3_run_as_part(struct s3_call *call, struct backend_upload *, unsigned number);

/* copy.c */
struct error *s3_copy(struct backend *, const char *path, struct backend *origin,
		      const struct store_original *from, struct stamp *out);
