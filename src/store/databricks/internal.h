/* What the files of the Databricks back ends share. Paths have no leading slash. */
#pragma once

#include "store/databricks/databricks.h"
#include "store/databricks/wire.h"
#include "store/http/credentials.h"
#include "store/http/retry.h"
#include "store/http/url.h"

/*
 * settings.c: which workspace to use and how to log in, from the environment and from a profile in
 * ~/.databrickscfg, by the rules that Databricks' own tools share.
 */

enum databricks_login_kind {
	DATABRICKS_PAT,
	DATABRICKS_OAUTH_M2M,
	DATABRICKS_AZURE_PRINCIPAL,
	DATABRICKS_CLI,
	DATABRICKS_AZURE_CLI,
};

/* Owns its strings. Those that the kind of login needs are there, and the others may be NULL. */
struct databricks_settings {
	enum databricks_login_kind kind;
	bool guesses_login; /* there is only a host, to which the CLI may have logged in */
	char *host;	    /* a URL without a trailing slash */
	char *profile;
	char *workspace_id, *account_id, *auth_type, *databricks_cli_path;
	char *token;
	char *client_id, *client_secret, *scopes;
	char *azure_tenant_id, *azure_client_id, *azure_client_secret;
};

/*
 * A missing setting is ERR_NOT_FOUND, a kind of login that dsver lacks is ERR_UNSUPPORTED, and a
 * wrong setting is ERR_USAGE.
 */
struct error *databricks_settings_load(struct databricks_settings *out) MUST_USE;
void databricks_settings_release(struct databricks_settings *settings);

/* login.c: gets a bearer token. Its argument is the settings. */
credential_fetch_fn databricks_login;

#define DBFS_PREFIX "dbfs:/"
#define DBFS_MOUNT "/dbfs"
#define VOLUMES "Volumes"
/* The number of components in Volumes/catalog/schema/volume. */
#define VOLUME_DEPTH 4
#define VOLUME_MOST_PARTS 10000
/* The Files API allows ten requests at once, and a writer's heartbeat needs one of them. */
#define REQUESTS_AT_ONCE 8

struct workspace {
	struct backend backend;
	struct databricks_settings settings;
	struct credentials *login;
	bool is_volume;		 /* it is reached through the Files API, and not that of DBFS */
	atomic_bool lacks_parts; /* learnt from an upload: a volume takes only whole files */
};

/* call.c: one request to the workspace. */

struct api_call {
	struct http_call http;
	char *resource; /* what follows /api/2.0/, encoded */
	struct buffer query;
	char *body;
	bool wants_json; /* a 2xx without a JSON object is a failure, and is tried again */
	/* If not NULL, checks a successful reply. Its result counts as that of a judge. */
	struct error *(*check)(struct api_call *);

	json_t *reply; /* the body, if it is a JSON object; also that of a refusal */
	struct credential credential;
};

/* Takes `resource`. Errors read "cannot <verb> <the path's URL>". */
struct api_call api_call_new(struct backend *, const char *method, char *resource, const char *verb,
			     const char *path);
struct error *api_call_run(struct api_call *call) MUST_USE;
/* Runs it with a JSON body, which it takes. */
struct error *api_call_post(struct api_call *call, json_t *body) MUST_USE;
/*
 * Waits until few enough such calls are under way, and then runs it. Several files, each read as
 * several ranges, would otherwise exceed the workspace's limit.
 */
struct error *api_call_run_queued(struct api_call *call) MUST_USE;
void api_call_release(struct api_call *call);
/* The judge that a call starts with. */
struct error *api_judge(struct http_call *http);
bool api_call_failed_with(const struct api_call *call, const char *code);
/* The path as a JSON body has it. */
json_t *api_path(const char *path);

/* dbfs.c */
struct api_call dbfs_post(struct backend *, const char *operation, const char *verb,
			  const char *path);
struct error *dbfs_stat(struct backend *, const char *path, struct store_info *out);
struct error *dbfs_list(struct backend *, const char *path, struct store_query *query,
			store_visit_fn *visit, void *arg);
struct error *dbfs_get(struct backend *, const char *path, struct backend_range *range,
		       struct buffer *out);
struct error *dbfs_make_dir(struct backend *, const char *path, bool durable);
struct error *dbfs_remove(struct backend *, const char *path);
struct error *dbfs_remove_tree(struct backend *, const char *path);
struct error *dbfs_remove_dir(struct backend *, const char *path);

/* dbfs_upload.c */
struct error *dbfs_put(struct backend *, const char *path, const struct store_write *,
		       struct span bytes);
struct error *dbfs_upload_begin(struct backend *, struct backend_upload *);
struct error *dbfs_upload_part(struct backend *, struct backend_upload *,
			       const struct backend_part *);
struct error *dbfs_upload_complete(struct backend *, struct backend_upload *, unsigned parts,
				   uint64_t size);
void dbfs_upload_end(struct backend *, struct backend_upload *, bool completed);

/* dbfs_mount.c: a path in DBFS, reached below DBFS_MOUNT. */
struct store *dbfs_mount_new(const char *path);

/* volume.c */
struct api_call volume_file_call(struct backend *, const char *method, const char *verb,
				 const char *path);
/* Says in the query whether the call may replace a file. */
void volume_set_mode(struct api_call *call, enum write_mode mode);
struct error *volume_stat(struct backend *, const char *path, struct store_info *out);
struct error *volume_list(struct backend *, const char *path, struct store_query *query,
			  store_visit_fn *visit, void *arg);
struct error *volume_get(struct backend *, const char *path, struct backend_range *range,
			 struct buffer *out);
struct error *volume_put(struct backend *, const char *path, const struct store_write *how,
			 struct span bytes);
struct error *volume_make_dir(struct backend *, const char *path, bool durable);
struct error *volume_remove(struct backend *, const char *path);
struct error *volume_remove_dir(struct backend *, const char *path);

/* volume_upload.c */
struct error *volume_upload_begin(struct backend *, struct backend_upload *);
struct error *volume_upload_part(struct backend *, struct backend_upload *,
				 const struct backend_part *);
struct error *volume_upload_complete(struct backend *, struct backend_upload *, unsigned parts,
				     uint64_t size);
void volume_upload_end(struct backend *, struct backend_upload *, bool completed);

/* volume_session.c: an upload whose parts go straight to the cloud storage behind a volume. */

struct volume_session;
struct error *volume_session_open(struct backend *, const struct backend_upload *,
				  struct volume_session **out) MUST_USE;
/* Must each part wait for the one before it? */
bool volume_session_is_ordered(const struct volume_session *session);
struct error *volume_session_send(struct volume_session *, const struct backend_part *) MUST_USE;
struct error *volume_session_complete(struct volume_session *, unsigned parts) MUST_USE;
/* Discards the parts if the session was not completed. */
void volume_session_free(struct volume_session *session);
