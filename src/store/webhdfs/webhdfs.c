/* The back end's table, making a back end from a URL and the settings, and its Kerberos token. */
#include "base/clock.h"
#include "store/http/named.h"
#include "store/webhdfs/internal.h"

/*
 * Trading a Kerberos ticket for a delegation token, as Hadoop's own client does. Without that, a
 * NameNode would issue and store a new token for every file.
 */

/* Clusters keep a token for a day by default. One that lapses sooner is replaced on refusal. */
#define TOKEN_LIFE (12 * HOUR)

static struct error *read_token(struct webhdfs_call *call)
{
	return reply_read_token(&call->http.reply.body, call->http.arg);
}

/* A cluster that has Kerberos only at its door gives no token, and gets the ticket every time. */
static struct error *token_fetch(void *backend, struct credential *out)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call =
		webhdfs_call_new(backend, "GET", "GETDELEGATIONTOKEN", "log in to", "");
	call.with_ticket = true;
	call.read = read_token;
	call.http.arg = &out->token;
	TRY(webhdfs_call_run(&call));
	out->expires = clock_now() + TOKEN_LIFE;
	out->source = "a Kerberos ticket";
	str_replace(&call.hdfs->own_token, str_copy(out->token));
	return NULL;
}

/* The request gets one try, since the token lapses by itself in the end. */
static void token_cancel(struct webhdfs *hdfs)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call =
		webhdfs_call_new(&hdfs->backend, "PUT", "CANCELDELEGATIONTOKEN", "log out of", "");
	call.with_ticket = true;
	query_add(&call.query, "token", hdfs->own_token);
	SCOPED(error_drop) struct error *err = call.http.prepare(&call.http);
	if (!err)
		err = http_send(&call.http.request, &call.http.reply);
}

static void webhdfs_free(struct backend *backend)
{
	struct webhdfs *hdfs = webhdfs_of(backend);
	if (hdfs->own_token)
		token_cancel(hdfs);
	free(hdfs->own_token);
	credentials_free(hdfs->given_login);
	credentials_free(hdfs->kerberos_login);
	cluster_release(&hdfs->cluster);
	strlist_release(&hdfs->decode_once);
	strlist_release(&hdfs->decode_twice);
	pthread_mutex_destroy(&hdfs->lock);
	pthread_mutex_destroy(&hdfs->seek_lock);
	free(hdfs->ca_file);
	free(hdfs->gateway_path);
	free(hdfs->basic_login);
	free(hdfs);
}

static struct error *webhdfs_describe(struct backend *backend, store_fact_fn *tell, void *arg)
{
	const struct webhdfs *hdfs = webhdfs_of(backend);
	SCOPED(str_drop)
	char *url =
		str_format("%s%s", hdfs->cluster.namenodes.items[hdfs->active], hdfs->gateway_path);
	tell("endpoint", url, arg);
	if (!hdfs->basic_login)
		return credentials_describe(
			hdfs->wants_kerberos ? hdfs->kerberos_login : hdfs->given_login, tell, arg);
	tell("credentials", "DSVER_HDFS_PASSWORD", arg);
	return NULL;
}

static const struct backend_ops webhdfs_ops = {
	.stat = webhdfs_stat,
	.list = webhdfs_list,
	.remove = webhdfs_remove,
	.free = webhdfs_free,
	.get = webhdfs_get,
	.put = webhdfs_put,
	.upload_begin = webhdfs_upload_begin,
	.upload_part = webhdfs_upload_part,
	.upload_complete = webhdfs_upload_complete,
	.upload_end = webhdfs_upload_end,
	.remove_tree = webhdfs_remove_tree,
	.remove_dir = webhdfs_remove_dir,
	.make_dir = webhdfs_make_dir,
	.make_private_dir = webhdfs_make_private_dir,
	.open_up_dir = webhdfs_open_up_dir,
	.touch = webhdfs_touch,
	.rename = webhdfs_rename,
	.describe = webhdfs_describe,
};

/* Takes the cluster. */
static struct webhdfs *webhdfs_new(struct cluster *cluster, unsigned umask)
{
	struct webhdfs *hdfs = NEW(struct webhdfs);
	hdfs->cluster = *cluster;
	*cluster = (struct cluster){ 0 };
	hdfs->umask = umask;
	hdfs->ca_file = str_copy(str_env("DSVER_HDFS_CA_FILE"));
	pthread_mutex_init(&hdfs->lock, NULL);
	pthread_mutex_init(&hdfs->seek_lock, NULL);
	hdfs->given_login = credentials_new(webhdfs_login_fetch, hdfs);
	hdfs->kerberos_login = credentials_new(token_fetch, hdfs);

	struct backend *backend = &hdfs->backend;
	backend->ops = &webhdfs_ops;
	/* One NameNode serves the whole cluster, so the width is modest. */
	backend->traits = (struct store_traits){ .directories = true,
						 .seeks = true,
						 .renames = true,
						 .permissions = true,
						 .width = 16 };
	backend->url_prefix = str_copy(hdfs->cluster.url);
	backend->pins_reads = true;
	return hdfs;
}

struct error *webhdfs_connect(const char *location, bool trusted, struct store **out)
{
	SCOPED(location_release) struct location url = { 0 };
	SCOPED(site_release) struct site site = { 0 };
	SCOPED(cluster_release) struct cluster cluster = { 0 };
	unsigned umask;
	TRY(location_parse(location, &url));
	TRY(site_load(&site));
	TRY(site_umask(&site, &umask));
	TRY(cluster_find(&site, &url, &cluster));
	for (size_t i = 0; trusted && i < cluster.namenodes.count; i++)
		named_add(cluster.namenodes.items[i]);
	struct webhdfs *hdfs = webhdfs_new(&cluster, umask);
	hdfs->backend.stranger = trusted ? NULL : str_copy(cluster_stranger(&hdfs->cluster, &site));
	SCOPED(store_drop) struct store *store = store_new(&hdfs->backend, url.path);
	TRY(webhdfs_login_read_gateway(hdfs));
	hdfs->backend.identity = str_format("%s%s" WEBHDFS_ROOT, hdfs->cluster.namenodes.items[0],
					    hdfs->gateway_path);
	*out = TAKE(store);
	return NULL;
}
