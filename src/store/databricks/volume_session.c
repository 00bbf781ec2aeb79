/*
 * An upload through URLs that the workspace signs for its cloud storage, as Databricks' SDK does
 * it. S3 and Azure take numbered parts, each at a URL of its own. Google takes one stream at one
 * URL. The storage never sees the Databricks token.
 */
#include <inttypes.h>

#include "base/timestamp.h"
#include "store/databricks/internal.h"
#include "store/gcs/wire.h"
#include "store/http/secret.h"
#include "store/http/xml.h"

struct signed_url {
	char *url;
	struct strlist headers;
};

struct volume_session {
	struct backend *backend;
	const char *path;
	char *token;
	bool resumable, completed;
	struct signed_url stream;	/* Google's */
	char *etags[VOLUME_MOST_PARTS]; /* each is written by one thread only */
};

static void signed_url_release(struct signed_url *to)
{
	free(TAKE(to->url));
	strlist_release(&to->headers);
}

struct error *volume_session_open(struct backend *backend, const struct backend_upload *upload,
				  struct volume_session **out)
{
	SCOPED(api_call_release)
	struct api_call call = volume_file_call(backend, "POST", "write", upload->path);
	query_add(&call.query, "action", "initiate-upload");
	volume_set_mode(&call, upload->how->mode);
	call.http.request.harmless = true;
	TRY(api_call_run(&call));
	const json_t *resumable = json_object_get(call.reply, "resumable_upload");
	const char *token = json_member_text(
		resumable ? resumable : json_object_get(call.reply, "multipart_upload"),
		"session_token");
	if (!token)
		return error_new(ERR_UNSUPPORTED, "the workspace offers no upload in parts");
	secret_register(token);
	*out = NEW(struct volume_session);
	(*out)->backend = backend;
	(*out)->path = upload->path;
	(*out)->token = str_copy(token);
	(*out)->resumable = resumable != NULL;
	return NULL;
}

bool volume_session_is_ordered(const struct volume_session *session)
{
	return session->resumable;
}

/* Having the URLs signed */

static json_t *expire_time(void)
{
	char text[TIMESTAMP_SIZE];
	timestamp_format(clock_now() + HOUR, ':', text);
	return json_sprintf("%.*sZ", (int)strcspn(text, "."), text);
}

static struct error *read_signed_url(const struct volume_session *session, const json_t *entry,
				     struct signed_url *out)
{
	const char *host = ((struct workspace *)session->backend)->settings.host;
	const char *url = json_member_text(entry, "url");
	if (!url || (str_after(host, "https:") && !str_after(url, "https:")))
		return error_new(ERR_FAILED, "cannot write %s%s: the workspace gives no https URL",
				 session->backend->url_prefix, session->path);
	out->url = str_copy(url);
	const json_t *headers = json_object_get(entry, "headers");
	for (size_t i = 0; i < json_array_size(headers); i++) {
		const char *name = json_member_text(json_array_get(headers, i), "name");
		const char *value = json_member_text(json_array_get(headers, i), "value");
		if (name && value)
			strlist_take(&out->headers, str_format("%s: %s", name, value));
	}
	return NULL;
}

/* Takes `body`, and adds what names the session. The URL, or a list of one, comes under `key`. */
static struct error *ask_for_url(const struct volume_session *session, const char *operation,
				 json_t *body, const char *key, struct signed_url *out)
{
	SCOPED(api_call_release)
	struct api_call call = api_call_new(session->backend, "POST",
					    str_format("fs/%s", operation), "write", session->path);
	call.wants_json = true;
	call.http.request.harmless = true;
	json_object_set_new(body, "path", api_path(session->path));
	json_object_set_new(body, "session_token", json_string(session->token));
	TRY(error_recast(api_call_post(&call, body), ERR_NOT_FOUND, ERR_RESTART));
	const json_t *found = json_object_get(call.reply, key);
	return read_signed_url(session, json_is_array(found) ? json_array_get(found, 0) : found,
			       out);
}

/* Talking to the storage */

static struct error *storage_refusal(const struct http_reply *reply)
{
	SCOPED(xml_drop) struct xml *problem = NULL;
	error_free(xml_parse(buffer_text(&reply->body), reply->body.size, &problem));
	const char *code = xml_child_text(problem, "Code");
	struct error *err = http_refusal(reply, code, xml_child_text(problem, "Message"));
	if (reply->status == 404 || reply->status == 410)
		err->kind = ERR_RESTART;
	else if (reply->status == 412)
		err->kind = ERR_CONFLICT;
	else if (str_equal(code, "RequestTimeout"))
		err->kind = ERR_TRANSIENT;
	return error_wrap(err, "the volume's cloud storage");
}

static struct http_call storage_call(const struct volume_session *session, const char *method,
				     const struct signed_url *to)
{
	struct http_call call = {
		.request = { .method = method, .url = str_copy(to->url), .secret_path = true },
		.backend = session->backend,
		.verb = "write",
		.path = session->path,
	};
	for (size_t i = 0; i < to->headers.count; i++)
		strlist_add(&call.request.headers, to->headers.items[i]);
	if (!http_header(&to->headers, "Content-Type"))
		http_add_header(&call.request, "Content-Type", "application/octet-stream");
	return call;
}

/* Azure gives a part no ETag. */
static struct error *judge_part(struct http_call *call)
{
	if (!http_succeeded(&call->reply))
		return storage_refusal(&call->reply);
	const char *etag = http_header(&call->reply.headers, "ETag");
	str_replace(call->arg, str_copy(etag ? etag : ""));
	return NULL;
}

static struct error *send_numbered_once(struct volume_session *session,
					const struct backend_part *part)
{
	SCOPED(signed_url_release) struct signed_url to = { 0 };
	TRY(ask_for_url(session, "create-upload-part-urls",
			json_pack("{sisiso}", "start_part_number", (int)part->number, "count", 1,
				  "expire_time", expire_time()),
			"upload_part_urls", &to));
	SCOPED(http_call_release) struct http_call call = storage_call(session, "PUT", &to);
	call.request.body = part->bytes;
	call.judge = judge_part;
	call.arg = &session->etags[part->number - 1];
	return http_call_run(&call);
}

/* Once the first part is in, a refusal means that the URL has expired. */
static struct error *send_numbered(struct volume_session *session, const struct backend_part *part)
{
	struct error *err = send_numbered_once(session, part);
	if (part->number > 1 && error_catch(&err, ERR_DENIED))
		return send_numbered_once(session, part);
	return err;
}

/*
 * Google may keep only the start of what a request sends. It ignores bytes that it has already, so
 * sending them again does no harm.
 */
struct piece {
	const struct backend_part *part;
	uint64_t stored, end;
};

static struct error *judge_piece(struct http_call *call)
{
	struct piece *piece = call->arg;
	const struct http_reply *reply = &call->reply;
	if (!http_succeeded(reply) && reply->status != GCS_RESUME_INCOMPLETE)
		return storage_refusal(reply);
	bool finished = http_succeeded(reply);
	uint64_t stored = piece->end;
	bool told = finished || gcs_read_stored(http_header(&reply->headers, "Range"), &stored);
	if (!told || stored <= piece->stored || stored > piece->end ||
	    finished != (piece->part->last && stored == piece->end))
		return error_new(ERR_TRANSIENT, "the storage does not confirm the bytes");
	piece->stored = stored;
	return NULL;
}

static struct error *send_rest(const struct volume_session *session, struct piece *piece)
{
	const struct backend_part *part = piece->part;
	SCOPED(http_call_release)
	struct http_call call = storage_call(session, "PUT", &session->stream);
	SCOPED(str_drop)
	char *total = part->last ? str_format("%" PRIu64, piece->end) : str_copy("*");
	http_add_header(&call.request, "Content-Range", "bytes %" PRIu64 "-%" PRIu64 "/%s",
			piece->stored, piece->end - 1, total);
	size_t kept = (size_t)(piece->stored - part->offset);
	call.request.body =
		(struct span){ (const char *)part->bytes.data + kept, part->bytes.size - kept };
	call.judge = judge_piece;
	call.arg = piece;
	return http_call_run(&call);
}

static struct error *send_piece(struct volume_session *session, const struct backend_part *part)
{
	if (!session->stream.url)
		TRY(ask_for_url(session, "create-resumable-upload-url", json_object(),
				"resumable_upload_url", &session->stream));
	struct piece piece = { part, part->offset, part->offset + part->bytes.size };
	while (piece.stored < piece.end)
		TRY(send_rest(session, &piece));
	return NULL;
}

struct error *volume_session_send(struct volume_session *session, const struct backend_part *part)
{
	return session->resumable ? send_piece(session, part) : send_numbered(session, part);
}

/* Ending */

static struct error *join_parts(const struct volume_session *session, unsigned parts)
{
	json_t *list = json_array();
	for (unsigned i = 0; i < parts; i++)
		json_array_append_new(list, json_pack("{siss}", "part_number", (int)i + 1, "etag",
						      session->etags[i]));
	SCOPED(api_call_release)
	struct api_call call = volume_file_call(session->backend, "POST", "write", session->path);
	query_add(&call.query, "action", "complete-upload");
	query_add(&call.query, "upload_type", "multipart");
	query_add(&call.query, "session_token", session->token);
	call.http.request.patience = parts * SECOND / 4;
	struct error *err = api_call_post(&call, json_pack("{so}", "parts", list));
	/* A try whose reply was lost may have used the session up. */
	if (call.http.unanswered)
		err = error_recast(err, ERR_FAILED, ERR_RESTART);
	return error_recast(err, ERR_NOT_FOUND, ERR_RESTART);
}

struct error *volume_session_complete(struct volume_session *session, unsigned parts)
{
	if (!session->resumable)
		TRY(join_parts(session, parts));
	session->completed = true;
	return NULL;
}

static struct error *discard(const struct volume_session *session)
{
	SCOPED(signed_url_release) struct signed_url own = { 0 };
	if (!session->resumable)
		TRY(ask_for_url(session, "create-abort-upload-url",
				json_pack("{so}", "expire_time", expire_time()), "abort_upload_url",
				&own));
	const struct signed_url *to = session->resumable ? &session->stream : &own;
	if (!to->url)
		return NULL;
	SCOPED(http_call_release) struct http_call call = storage_call(session, "DELETE", to);
	/* Google insists on a length. */
	http_add_header(&call.request, "Content-Length", "0");
	/* The storage may be out of reach, and is worth no more than one try. */
	return http_send(&call.request, &call.reply);
}

void volume_session_free(struct volume_session *session)
{
	if (!session->completed)
		error_free(discard(session));
	for (size_t i = 0; i < VOLUME_MOST_PARTS; i++)
		free(session->etags[i]);
	signed_url_release(&session->stream);
	free(session->token);
	free(session);
}
