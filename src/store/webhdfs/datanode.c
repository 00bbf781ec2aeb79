/*
 * A file's bytes move in two steps: the NameNode names a DataNode, or a gateway names itself, and
 * the request goes there. Each try asks anew, so that it can be sent to another DataNode.
 *
 * A request to a DataNode carries no login of ours: the redirect holds the one that it needs.
 */
#include "store/http/secret.h"
#include "store/webhdfs/internal.h"

/*
 * Some DataNodes percent-decode a path twice. To find out, we ask for a file that does not exist,
 * and see how the error spells its name.
 */
#define TRIAL_NAME ".dsver-probe-%2541"
#define TRIAL_NAME_DECODED_TWICE ".dsver-probe-A"

struct redirect {
	char *server; /* "http://host:port" */
	char *root;   /* the URL up to the file's path */
	char *query;
	const char *operation; /* within the query; NULL where a proxy has sealed that */
};

static void redirect_release(struct redirect *redirect)
{
	free(redirect->server);
	free(redirect->root);
	free(redirect->query);
}

/* Where the parameter's value starts, or NULL. */
static const char *find_parameter(const char *query, const char *key_and_sign)
{
	for (const char *at = query; *at; at += strcspn(at, "&"), at += *at == '&')
		if (str_after(at, key_and_sign))
			return at + strlen(key_and_sign);
	return NULL;
}

static void hide_token(const char *query)
{
	const char *value = find_parameter(query, "delegation=");
	SCOPED(str_drop) char *token = value ? str_slice(value, strcspn(value, "&")) : NULL;
	secret_register(token);
}

static struct error *read_redirect(const struct webhdfs_call *asked, struct redirect *out)
{
	const char *url = http_call_header(&asked->http, "Location");
	const char *root = url ? strstr(url, WEBHDFS_ROOT) : NULL;
	const char *query = root ? strchr(root, '?') : NULL;
	if (asked->http.reply.status != 307 || !query)
		return error_new(ERR_FAILED, "the server names no DataNode");
	out->root = str_slice(url, (size_t)(root - url) + strlen(WEBHDFS_ROOT));
	out->query = str_copy(query + 1);
	out->operation = find_parameter(out->query, "op=");
	hide_token(out->query);
	SCOPED(endpoint_release) struct endpoint endpoint = { 0 };
	TRY(error_recast(endpoint_parse(out->root, "a DataNode's address", &endpoint), ERR_USAGE,
			 ERR_FAILED));
	out->server = str_format("%s://%s", endpoint.scheme, endpoint.authority);
	if (str_after(asked->http.request.url, "https:") && !str_after(out->server, "https:"))
		return error_new(ERR_FAILED, "refusing to go on from https to %s", out->server);
	return NULL;
}

static bool is_gateway(const struct webhdfs_call *asked, const struct redirect *redirect)
{
	return str_equal(redirect->server, asked->hdfs->cluster.namenodes.items[asked->namenode]);
}

/* Reads a file that is not there, so it changes nothing and needs no rights. */
static struct error *try_decoding(struct webhdfs_call *call, const struct redirect *redirect,
				  bool *twice)
{
	const char *operation = redirect->operation;
	SCOPED(webhdfs_call_release)
	struct webhdfs_call trial = webhdfs_call_new(call->http.backend, "GET", "OPEN",
						     call->http.verb, call->http.path);
	trial.at_datanode = true;
	trial.http.prepare = NULL;
	trial.http.request.url = str_format("%s%s?%.*sOPEN%s", redirect->root, TRIAL_NAME,
					    (int)(operation - redirect->query), redirect->query,
					    operation + strcspn(operation, "&"));
	SCOPED(error_drop) struct error *err = http_call_run(&trial.http);
	const char *message = trial.exception.message;
	*twice = message && strstr(message, TRIAL_NAME_DECODED_TWICE);
	return *twice || error_is(err, ERR_NOT_FOUND) ? NULL : TAKE(err);
}

/* The answer is kept for each DataNode, since they differ while a cluster is being upgraded. */
static struct error *decodes_twice(struct webhdfs_call *call, const struct redirect *redirect,
				   bool *out)
{
	struct webhdfs *hdfs = call->hdfs;
	pthread_mutex_lock(&hdfs->lock);
	*out = strlist_find(&hdfs->decode_twice, redirect->server) >= 0;
	bool known = *out || strlist_find(&hdfs->decode_once, redirect->server) >= 0;
	pthread_mutex_unlock(&hdfs->lock);
	if (known || !redirect->operation)
		return NULL;
	TRY(try_decoding(call, redirect, out));
	struct strlist *kind = *out ? &hdfs->decode_twice : &hdfs->decode_once;
	pthread_mutex_lock(&hdfs->lock);
	strlist_add(kind, redirect->server);
	strlist_sort(kind);
	pthread_mutex_unlock(&hdfs->lock);
	return NULL;
}

/* The path is encoded afresh, because a NameNode leaves a + bare, which some take for a space. */
static struct error *follow(struct webhdfs_call *call, const struct webhdfs_call *asked)
{
	struct http_call *http = &call->http;
	SCOPED(redirect_release) struct redirect redirect = { 0 };
	struct error *err = read_redirect(asked, &redirect);
	if (err)
		return error_wrap(err, "cannot %s %s%s", http->verb, http->backend->url_prefix,
				  http->path);
	bool gateway = is_gateway(asked, &redirect), twice = false;
	if (!gateway && strpbrk(http->path, "%+"))
		TRY(decodes_twice(call, &redirect, &twice));
	SCOPED(str_drop) char *path = url_encode_path(http->path);
	if (twice)
		str_replace(&path, url_encode_path(path));
	str_replace(&http->request.url, str_format("%s%s?%s", redirect.root, path, redirect.query));
	if (gateway)
		webhdfs_login_add_password(call->hdfs, &http->request);
	http->request.negotiate = gateway && asked->http.request.negotiate;
	return NULL;
}

/* Sets *served if there is no second step, as when HttpFS answers a read itself. */
static struct error *ask_namenode(struct webhdfs_call *call, bool *served)
{
	const struct http_request *request = &call->http.request;
	SCOPED(webhdfs_call_release)
	struct webhdfs_call asked = webhdfs_call_new(call->http.backend, request->method, NULL,
						     call->http.verb, call->http.path);
	buffer_add(&asked.query, call->query.data, call->query.size);
	asked.redirected = true;
	asked.http.request.harmless = true;
	asked.http.request.into = request->into;
	asked.http.request.limit = request->limit;
	TRY(webhdfs_call_run(&asked));
	*served = request->into && http_succeeded(&asked.http.reply);
	if (*served)
		return NULL;
	call->namenode = asked.namenode;
	call->login = asked.login;
	credential_release(&call->credential);
	call->credential = asked.credential;
	asked.credential = (struct credential){ 0 };
	return follow(call, &asked);
}

/*
 * An error of the first step has had its own retries and has its whole message. So it is kept aside
 * in `arg`, and ERR_STOP ends the call.
 */
static struct error *prepare(struct http_call *http)
{
	struct error **first_step = http->arg;
	bool served = false;
	*first_step = ask_namenode((struct webhdfs_call *)http, &served);
	return *first_step || served ? error_stop() : NULL;
}

struct error *webhdfs_call_transfer(struct webhdfs_call *call)
{
	struct http_call *http = &call->http;
	struct error *first_step = NULL;
	call->at_datanode = true;
	http->prepare = prepare;
	http->arg = &first_step;
	if (http_is_write(&http->request))
		http_add_header(&http->request, "Content-Type", "application/octet-stream");
	struct error *err = http_call_run(http);
	http->arg = NULL;
	if (error_catch(&err, ERR_STOP))
		return first_step;
	if (http->reply.outcome == HTTP_UNREACHABLE)
		return error_hint(err, "where the DataNodes cannot be reached, use HttpFS");
	return err;
}
