/* One request to Cloud Storage: where it goes, its token, and what its errors mean. */
#include "base/clock.h"
#include "store/gcs/internal.h"
#include "store/gcs/wire.h"

const char *gcs_ca_file(void)
{
	return str_env("CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE");
}

char *gcs_resource(const struct backend *backend, const char *api, const char *name)
{
	SCOPED(str_drop) char *segment = url_encode(name ? name : "");
	return str_format("%s/b/%s/o%s%s", api, ((const struct gcs *)backend)->bucket,
			  name ? "/" : "", segment);
}

struct error *gcs_prepare(struct http_call *http)
{
	struct gcs_call *call = (struct gcs_call *)http;
	str_replace(&http->request.url,
		    str_format("%s%s%s%s", call->gcs->root, call->resource,
			       call->query.size ? "?" : "", buffer_text(&call->query)));
	if (!call->gcs->login)
		return NULL;
	TRY(credentials_get(call->gcs->login, &call->credential));
	http_add_header(&http->request, "Authorization", "Bearer %s", call->credential.token);
	if (call->credential.id)
		http_add_header(&http->request, "x-goog-user-project", "%s", call->credential.id);
	return NULL;
}

/*
 * Cloud Storage allows one change a second to each name, and dsver often makes two, as when it
 * writes a claim and deletes it. The 429 for that is no sign of overload. So a call waits for one
 * second, once, and that does not count as a retry.
 */
static struct error *wait_out_the_second(struct gcs_call *call)
{
	if (call->waited || !http_is_write(&call->http.request))
		return NULL;
	call->waited = true;
	TRY(clock_sleep(SECOND));
	call->http.cured = true;
	return NULL;
}

/*
 * The retry layer takes a 503 to mean that nothing was done. With the reason "backendError", the
 * write may have taken effect.
 */
static void note_backend_error(struct http_call *call)
{
	json_auto_t *body = json_parse_object(&call->reply.body);
	if (!http_is_write(&call->request) || !str_equal(gcs_reason(body), "backendError"))
		return;
	call->unanswered = true;
	call->backend->unanswered++;
}

static struct error *hint_at_access(const struct gcs_call *call, struct error *err)
{
	if (!call->gcs->login)
		return error_hint(err,
				  "no credentials are sent while STORAGE_EMULATOR_HOST is set");
	if (call->http.reply.status == 401)
		return error_hint(err, GCS_LOGIN_HINT);
	return error_hint(err,
			  "reading needs roles/storage.objectViewer on the bucket, and writing "
			  "roles/storage.objectUser");
}

struct error *gcs_judge(struct http_call *http)
{
	struct gcs_call *call = (struct gcs_call *)http;
	int status = http->reply.status;
	if (http_succeeded(&http->reply))
		return call->check ? call->check(call) : NULL;
	if (status == 412 && call->create)
		return error_new(ERR_CONFLICT, "it exists already");
	if (status == 429)
		TRY(wait_out_the_second(call));
	if (status == 503)
		note_backend_error(http);
	if (status == 401)
		http->cured = http_call_renew(&call->http, call->gcs->login, &call->credential);
	struct error *err = gcs_refusal(&http->reply);
	if (status == 400 && strcasestr(err->message, "requester pays"))
		return error_hint(error_recast(err, ERR_FAILED, ERR_DENIED),
				  "name the project to charge in GOOGLE_CLOUD_QUOTA_PROJECT");
	return err->kind == ERR_DENIED ? hint_at_access(call, err) : err;
}

struct gcs_call gcs_call_new(struct backend *backend, const char *method, char *resource,
			     const char *verb, const char *path)
{
	return (struct gcs_call){
		.http = { .request = { .method = method, .ca_file = gcs_ca_file() },
			  .backend = backend,
			  .verb = verb,
			  .path = path,
			  .prepare = gcs_prepare,
			  .judge = gcs_judge },
		.gcs = (struct gcs *)backend,
		.resource = resource,
	};
}

void gcs_call_release(struct gcs_call *call)
{
	http_call_release(&call->http);
	free(call->resource);
	buffer_release(&call->query);
	credential_release(&call->credential);
}
