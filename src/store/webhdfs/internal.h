/* What the files of the HDFS back end share. */
#pragma once

#include <pthread.h>

#include "base/stream.h"
#include "store/http/credentials.h"
#include "store/http/retry.h"
#include "store/http/url.h"
#include "store/location.h"
#include "store/webhdfs/reply.h"
#include "store/webhdfs/webhdfs.h"

/*
 * site.c: Hadoop's settings: core-site.xml and hdfs-site.xml, with the files that they include. The
 * last property of a name wins, unless an earlier one is final.
 */

struct site_property {
	char *name, *value;
	bool final;
};

/* Zeroed, it is empty. */
struct site {
	struct site_property *items;
	size_t count, capacity;
	char *dir;	   /* where the files were looked for */
	unsigned includes; /* how many have been followed */
};

/* A missing file is empty, and a bad one is ERR_USAGE. */
struct error *site_load(struct site *out) MUST_USE;
/* Adds one document. `path` is for messages, and is where its includes start from. */
struct error *site_parse(const struct buffer *text, const char *path, struct site *site) MUST_USE;
void site_release(struct site *site);

/*
 * The trimmed value, with ${property}, ${env.NAME} and ${env.NAME:-default} filled in, or NULL if
 * it is missing or empty. A reference to nothing stays as it is.
 */
char *site_get(const struct site *site, const char *name_format, ...) PRINTF_LIKE(2, 3);
/* The permission bits that new files and directories go without. */
struct error *site_umask(const struct site *site, unsigned *out) MUST_USE;

/* cluster.c: from the host or nameservice in a URL to the HTTP addresses of its NameNodes. */

#define MOST_NAMENODES 32

/* Starts zeroed. */
struct cluster {
	char *url;		  /* as Hadoop would open its root: "hdfs://nameservice/" */
	struct strlist namenodes; /* "http://host:port"; at least one */
};

/* A setting that is missing or wrong is ERR_USAGE, and is named. */
struct error *cluster_find(const struct site *, const struct location *url, struct cluster *out)
	MUST_USE;
/* The first NameNode that neither Hadoop's settings nor the user have named, or NULL. */
const char *cluster_stranger(const struct cluster *cluster, const struct site *site);
void cluster_release(struct cluster *cluster);

#define WEBHDFS_ROOT "/webhdfs/v1/"

struct webhdfs {
	struct backend backend;
	struct cluster cluster;
	unsigned umask;
	char *ca_file;
	/* For a gateway such as Knox. */
	char *gateway_path;		    /* what it has before WEBHDFS_ROOT, encoded; or "" */
	char *basic_login;		    /* its user and password in Base64, or NULL */
	struct credentials *given_login;    /* a user's name, or a token */
	struct credentials *kerberos_login; /* the token that a ticket was traded for */
	char *own_token;		    /* the latest such token, to cancel at the end */

	/* What the servers have taught us. */
	atomic_uint active; /* the NameNode to ask first */
	atomic_bool wants_kerberos, lacks_batches, lists_out_of_order, heeds_rename_options;
	pthread_mutex_t lock;
	struct strlist decode_once, decode_twice; /* DataNodes, sorted */
	pthread_mutex_t seek_lock;
	bool seek_tried;
};

static inline struct webhdfs *webhdfs_of(struct backend *backend)
{
	return (struct webhdfs *)backend;
}

/* call.c: one request to whichever NameNode is active, and what its errors mean. */

struct webhdfs_call {
	struct http_call http;
	struct webhdfs *hdfs;
	struct buffer query;
	bool with_ticket; /* logs in with Kerberos itself, and not with a token */
	bool redirected;  /* a redirect is a success */
	bool at_datanode;
	/* If not NULL, reads a success. Its ERR_DAMAGED leads to another try. */
	struct error *(*read)(struct webhdfs_call *);

	struct remote_exception exception; /* of the last refusal */
	struct credential credential;
	struct credentials *login; /* where `credential` came from */
	unsigned namenode, standbys;
	uint32_t silent; /* a bit for each NameNode that gave no reply */
};

/* Errors read "cannot <verb> <the path's URL>". */
struct webhdfs_call webhdfs_call_new(struct backend *, const char *method, const char *operation,
				     const char *verb, const char *path);
struct error *webhdfs_call_run(struct webhdfs_call *call) MUST_USE;
void webhdfs_call_release(struct webhdfs_call *call);
/* Why HDFS cannot hold this path, or NULL. */
const char *webhdfs_name_problem(const char *path);
/* Asks for these permission bits, less the umask, which no server applies. */
void webhdfs_call_set_mode(struct webhdfs_call *call, unsigned mode);

/* login.c */
/* Gives the environment's token or else, as `id`, a user's name. `arg` is the back end. */
credential_fetch_fn webhdfs_login_fetch;
/* Reads the settings for a gateway such as Knox. */
struct error *webhdfs_login_read_gateway(struct webhdfs *hdfs) MUST_USE;
/* Adds the gateway's password, if there is one, to a request that goes to the gateway. */
void webhdfs_login_add_password(const struct webhdfs *hdfs, struct http_request *request);
/* Adds the login to a try: to `query`, or to the request. */
struct error *webhdfs_login_add(struct webhdfs_call *call, struct buffer *query) MUST_USE;
/* Takes the error for a login that was turned down, and cures the call if there is another. */
struct error *webhdfs_login_refused(struct webhdfs_call *call, struct error *err) MUST_USE;

/* datanode.c: runs a call that moves a file's bytes, at the server that the NameNode names. */
struct error *webhdfs_call_transfer(struct webhdfs_call *call) MUST_USE;

/* read.c */
struct error *webhdfs_status(struct backend *, const char *path, struct file_status *out) MUST_USE;
struct error *webhdfs_stat(struct backend *, const char *path, struct store_info *out);
struct error *webhdfs_get(struct backend *, const char *path, struct backend_range *,
			  struct buffer *out);

/* list.c */
struct error *webhdfs_list(struct backend *, const char *path, struct store_query *,
			   store_visit_fn *, void *arg);

/* write.c */
struct error *webhdfs_put(struct backend *, const char *path, const struct store_write *,
			  struct span);
struct error *webhdfs_touch(struct backend *, const char *path);
/* These two are for upload.c. */
struct webhdfs_call webhdfs_create_call(struct backend *, const char *path, bool overwrite,
					unsigned withheld);
/* ERR_RESTART unless the file has that size. */
struct error *webhdfs_check_length(struct backend *, const char *path, uint64_t size,
				   struct file_status *out) MUST_USE;

/* upload.c */

struct error *webhdfs_upload_begin(struct backend *, struct backend_upload *);
struct error *webhdfs_upload_part(struct backend *, struct backend_upload *,
				  const struct backend_part *);
struct error *webhdfs_upload_complete(struct backend *, struct backend_upload *, unsigned count,
				      uint64_t size);
void webhdfs_upload_end(struct backend *, struct backend_upload *, bool completed);

/* rename.c */
struct error *webhdfs_rename(struct backend *, const char *from, const char *to);
/* Gives a temporary file, whose status is known, its name. */
struct error *webhdfs_publish(struct backend *, const char *temp, const struct file_status *,
			      const char *path, bool replace) MUST_USE;

/* tree.c */
struct error *webhdfs_open_up_dir(struct backend *, const char *path, unsigned withheld);
struct error *webhdfs_make_private_dir(struct backend *, const char *path, unsigned withheld);
struct error *webhdfs_make_dir(struct backend *, const char *path, bool durable);
struct error *webhdfs_remove(struct backend *, const char *path);
struct error *webhdfs_remove_tree(struct backend *, const char *path);
struct error *webhdfs_remove_dir(struct backend *, const char *path);
