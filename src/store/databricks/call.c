/* One request to a workspace: its address, its token, and what counts as an answer. */
#include <pthread.h>

#include "base/clock.h"
#include "store/databricks/internal.h"

/* A workspace's users share its limits, so throttling can last. Databricks' SDK waits as long. */
#define THROTTLING_LASTS (5 * MINUTE)

static struct error *prepare(struct http_call *http)
{
	struct api_call *call = (struct api_call *)http;
	const struct workspace *workspace = (struct workspace *)http->backend;
	const struct databricks_settings *settings = &workspace->settings;
	json_decref(TAKE(call->reply));
	TRY(credentials_get(workspace->login, &call->credential));
	str_replace(&http->request.url,
		    str_format("%s/api/2.0/%s%s%s", settings->host, call->resource,
			       call->query.size ? "?" : "", buffer_text(&call->query)));
	http_add_header(&http->request, "Authorization", "Bearer %s", call->credential.token);
	if (!settings->workspace_id)
		return NULL;
	/* Releases of Databricks' SDK differ on the name. */
	http_add_header(&http->request, "X-Databricks-Workspace-Id", "%s", settings->workspace_id);
	http_add_header(&http->request, "X-Databricks-Org-Id", "%s", settings->workspace_id);
	return NULL;
}

/* An expired token gets a 401 or a 403, and no error code sets it apart reliably. */
static bool cure_login(struct api_call *call)
{
	const struct workspace *workspace = (struct workspace *)call->http.backend;
	int status = call->http.reply.status;
	return (status == 401 || status == 403) &&
	       http_call_renew(&call->http, workspace->login, &call->credential);
}

static const char *hint_for_denial(const struct api_call *call)
{
	const struct workspace *workspace = (struct workspace *)call->http.backend;
	const char *message = json_member_text(call->reply, "message");
	if (call->http.reply.status == 401)
		return "check that the credentials are current, and are for this workspace";
	if (workspace->is_volume)
		return "reading needs USE CATALOG, USE SCHEMA and READ VOLUME, and writing "
		       "WRITE VOLUME too";
	if (message && strstr(message, "DBFS root is disabled"))
		return "use a volume: " DBFS_PREFIX VOLUMES "/catalog/schema/volume/path";
	/* The API has no cluster, and so none of the identities that a cluster can mount with. */
	if (str_after(call->http.path, "mnt/"))
		return "the DBFS API does not serve mount points; "
		       "use a cluster, or the storage's own URL";
	return NULL;
}

static struct error *refusal(struct api_call *call)
{
	call->http.cured = cure_login(call);
	struct error *err = databricks_refusal(&call->http.reply, call->reply);
	const char *hint = err->kind == ERR_DENIED ? hint_for_denial(call) : NULL;
	return hint ? error_hint(err, "%s", hint) : err;
}

struct error *api_judge(struct http_call *http)
{
	struct api_call *call = (struct api_call *)http;
	const struct http_reply *reply = &http->reply;
	call->reply = json_parse_object(&reply->body);
	/* A stored file may itself be a web page. */
	bool is_file = http_header(&reply->headers, "Last-Modified") && call->check;
	if (!http_succeeded(reply) || (http_is_web_page(reply) && !is_file))
		return refusal(call);
	if (call->wants_json && !call->reply)
		return error_new(ERR_TRANSIENT,
				 "the reply is cut short, or is not from Databricks");
	return call->check ? call->check(call) : NULL;
}

bool api_call_failed_with(const struct api_call *call, const char *code)
{
	return str_equal(json_member_text(call->reply, "error_code"), code);
}

struct api_call api_call_new(struct backend *backend, const char *method, char *resource,
			     const char *verb, const char *path)
{
	return (struct api_call){
		.http = { .request.method = method,
			  .backend = backend,
			  .verb = verb,
			  .path = path,
			  .insists_for = THROTTLING_LASTS,
			  .prepare = prepare,
			  .judge = api_judge },
		.resource = resource,
	};
}

struct error *api_call_run(struct api_call *call)
{
	if (!str_is_utf8(call->http.path))
		return error_new(ERR_FAILED, "cannot %s %s%s: Databricks takes only UTF-8 names",
				 call->http.verb, call->http.backend->url_prefix, call->http.path);
	return http_call_run(&call->http);
}

json_t *api_path(const char *path)
{
	SCOPED(str_drop) char *absolute = str_format("/%s", path);
	return json_string(absolute);
}

struct error *api_call_post(struct api_call *call, json_t *body)
{
	/* There is no body if the path is not UTF-8, and then the call is refused. */
	call->body = json_dumps(body, JSON_COMPACT);
	json_decref(body);
	call->http.request.body = (struct span){ call->body, call->body ? strlen(call->body) : 0 };
	http_add_header(&call->http.request, "Content-Type", "application/json");
	return api_call_run(call);
}

/* The limit is the workspace's, so all back ends of the process share the queue. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t vacancy;
	unsigned running;
} queue = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };

struct error *api_call_run_queued(struct api_call *call)
{
	pthread_mutex_lock(&queue.lock);
	while (queue.running == REQUESTS_AT_ONCE)
		pthread_cond_wait(&queue.vacancy, &queue.lock);
	queue.running++;
	pthread_mutex_unlock(&queue.lock);

	struct error *err = api_call_run(call);

	pthread_mutex_lock(&queue.lock);
	queue.running--;
	pthread_cond_signal(&queue.vacancy);
	pthread_mutex_unlock(&queue.lock);
	return err;
}

void api_call_release(struct api_call *call)
{
	http_call_release(&call->http);
	free(call->resource);
	buffer_release(&call->query);
	free(call->body);
	json_decref(call->reply);
	credential_release(&call->credential);
}
