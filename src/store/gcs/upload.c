/*
 * Writing an object: in one request, or as a resumable upload. The server may keep any leading
 * part of what a resumable upload sends, so each request goes on from where the server says it is.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "store/gcs/internal.h"
#include "store/gcs/wire.h"
#include "store/http/crypto.h"
#include "store/http/secret.h"

#define CONTENT_TYPE "application/octet-stream"
#define JSON_TYPE "application/json"
/*
 * Records must not be cached. In a public bucket, readers could otherwise see an old tag or
 * manifest for an hour.
 */
#define RECORD_METADATA "{\"cacheControl\":\"no-store\"}"

static bool is_record(const struct store_write *how)
{
	return how->mode != WRITE_DATA;
}

static struct gcs_call upload_call(struct backend *backend, const char *method, const char *path)
{
	return gcs_call_new(backend, method, gcs_resource(backend, GCS_UPLOAD_API, NULL), "write",
			    path);
}

static struct gcs_call opening_call(struct backend *backend, const char *type, const char *path,
				    const struct store_write *how)
{
	struct gcs_call call = upload_call(backend, "POST", path);
	call.create = how->mode == WRITE_CREATE;
	query_add(&call.query, "uploadType", type);
	query_add(&call.query, "name", path);
	query_add(&call.query, "ifGenerationMatch", call.create ? "0" : NULL);
	return call;
}

static struct error *read_written(const json_t *object, uint64_t size, struct stamp *out)
{
	struct store_info info;
	TRY(gcs_read_object(object, &info));
	if (info.size != size)
		return error_new(ERR_DAMAGED, "the server stored %" PRIu64 " bytes, not %" PRIu64,
				 info.size, size);
	if (out)
		*out = info.stamp;
	return NULL;
}

struct put {
	struct span bytes;
	struct stamp *stamp;
};

static struct error *check_put(struct gcs_call *call)
{
	const struct put *put = call->http.arg;
	json_auto_t *object = json_parse_object(&call->http.reply.body);
	const char *theirs = json_member_text(object, "md5Hash");
	SCOPED(str_drop) char *ours = theirs ? md5_base64(put->bytes.data, put->bytes.size) : NULL;
	if (ours && !str_equal(ours, theirs))
		return error_new(ERR_TRANSIENT, "the server stored other bytes than were sent");
	return read_written(object, put->bytes.size, put->stamp);
}

/* The one request that can carry both metadata and bytes. */
static void enclose_record(struct http_request *request, struct span bytes, struct buffer *body)
{
	char token[TOKEN_SIZE];
	random_token(token);
	http_add_header(request, "Content-Type", "multipart/related; boundary=%s", token);
	buffer_format(body, "--%s\r\nContent-Type: " JSON_TYPE "\r\n\r\n" RECORD_METADATA, token);
	buffer_format(body, "\r\n--%s\r\nContent-Type: " CONTENT_TYPE "\r\n\r\n", token);
	buffer_add(body, bytes.data, bytes.size);
	buffer_format(body, "\r\n--%s--", token);
	request->body = buffer_span(body);
}

struct error *gcs_put(struct backend *backend, const char *path, const struct store_write *how,
		      struct span bytes)
{
	if (str_equal(path, "/"))
		return NULL; /* the top of a bucket needs no placeholder */
	TRY(gcs_check_name(backend, path));
	SCOPED(buffer_release) struct buffer enclosed = { 0 };
	SCOPED(gcs_call_release)
	struct gcs_call call =
		opening_call(backend, is_record(how) ? "multipart" : "media", path, how);
	query_add(&call.query, "fields", GCS_OBJECT_FIELDS ",md5Hash");
	call.http.request.body = bytes;
	if (is_record(how))
		enclose_record(&call.http.request, bytes, &enclosed);
	else
		http_add_header(&call.http.request, "Content-Type", CONTENT_TYPE);
	call.http.arg = &(struct put){ bytes, how->stamp };
	call.check = check_put;
	return http_call_run(&call.http);
}

struct session {
	char *query; /* of its URL; whoever has it can write the object */
	uint64_t stored;
	bool finished;
	struct stamp stamp;
};

/* Only the query is taken from the server, so that neither data nor token can be led elsewhere. */
static struct error *read_session(struct gcs_call *call)
{
	struct backend_upload *upload = call->http.arg;
	const char *location = http_call_header(&call->http, "Location");
	const char *query = location ? strchr(location, '?') : NULL;
	const char *id = query ? strstr(query, "upload_id=") : NULL;
	if (!id)
		return error_new(ERR_FAILED, "the reply does not say where to upload");
	id = strchr(id, '=') + 1;
	SCOPED(str_drop) char *secret = str_slice(id, strcspn(id, "&"));
	secret_register(secret);
	struct session *session = upload->state = NEW(struct session);
	session->query = str_copy(query + 1);
	return NULL;
}

struct error *gcs_upload_begin(struct backend *backend, struct backend_upload *upload)
{
	TRY(gcs_check_name(backend, upload->path));
	SCOPED(gcs_call_release)
	struct gcs_call call = opening_call(backend, "resumable", upload->path, upload->how);
	http_add_header(&call.http.request, "X-Upload-Content-Type", CONTENT_TYPE);
	if (is_record(upload->how)) {
		http_add_header(&call.http.request, "Content-Type", JSON_TYPE);
		call.http.request.body = (struct span){ RECORD_METADATA, strlen(RECORD_METADATA) };
	}
	call.http.request.harmless = true; /* a session that nobody knows of only expires */
	call.http.arg = upload;
	call.check = read_session;
	return http_call_run(&call.http);
}

static struct gcs_call session_call(struct backend *backend, const char *method,
				    const struct backend_upload *upload)
{
	struct gcs_call call = upload_call(backend, method, upload->path);
	buffer_format(&call.query, "%s", ((const struct session *)upload->state)->query);
	call.create = upload->how->mode == WRITE_CREATE;
	return call;
}

/*
 * The tries that it takes to move an upload forward. A try that follows a failure sends no bytes,
 * and only asks how many the server has.
 */
struct step {
	struct session *session;
	const struct backend_part *part;
	bool asking, in_doubt;
};

static uint64_t end_of(const struct backend_part *part)
{
	return part->offset + part->bytes.size;
}

static void set_rest_of_part(struct http_request *request, const struct backend_part *part,
			     uint64_t from)
{
	uint64_t end = end_of(part);
	SCOPED(str_drop) char *total = part->last ? str_format("%" PRIu64, end) : str_copy("*");
	request->body = (struct span){ (const char *)part->bytes.data + (from - part->offset),
				       (size_t)(end - from) };
	if (from < end)
		http_add_header(request, "Content-Range", "bytes %" PRIu64 "-%" PRIu64 "/%s", from,
				end - 1, total);
	else
		http_add_header(request, "Content-Range", "bytes */%s", total);
}

static struct error *prepare_step(struct http_call *call)
{
	struct step *step = call->arg;
	step->asking = step->in_doubt;
	step->in_doubt = true;
	/* Only the last bytes can make the object appear. */
	call->request.harmless = step->asking || !step->part->last;
	call->request.body = (struct span){ 0 };
	if (step->asking)
		http_add_header(&call->request, "Content-Range", "bytes */*");
	else
		set_rest_of_part(&call->request, step->part, step->session->stored);
	return gcs_prepare(call);
}

static struct error *judge_progress(struct gcs_call *call)
{
	struct step *step = call->http.arg;
	uint64_t stored;
	if (!gcs_read_stored(http_call_header(&call->http, "Range"), &stored) ||
	    stored > end_of(step->part))
		return error_new(ERR_FAILED, "the server claims bytes that were never sent");
	if (stored < step->session->stored)
		return error_new(ERR_RESTART, "the server has lost part of the upload");
	if (stored > step->session->stored) {
		step->session->stored = stored;
		return NULL;
	}
	/* If this try only asked, the failure before it has already counted as a retry. */
	call->http.cured = step->asking;
	step->in_doubt = false;
	return error_new(ERR_TRANSIENT, "the server keeps none of the bytes");
}

static struct error *judge_step(struct http_call *call)
{
	int status = call->reply.status;
	if (status == 404 || status == 410)
		return error_new(ERR_RESTART, "the server has dropped the upload");
	return status == GCS_RESUME_INCOMPLETE ? judge_progress((struct gcs_call *)call)
					       : gcs_judge(call);
}

static struct error *check_finished(struct gcs_call *call)
{
	const struct step *step = call->http.arg;
	if (!step->part->last)
		return error_new(ERR_TRANSIENT, "the server ended the upload before its last part");
	json_auto_t *object = json_parse_object(&call->http.reply.body);
	TRY(read_written(object, end_of(step->part), &step->session->stamp));
	step->session->finished = true;
	return NULL;
}

struct error *gcs_upload_part(struct backend *backend, struct backend_upload *upload,
			      const struct backend_part *part)
{
	struct session *session = upload->state;
	while (part->last ? !session->finished : session->stored < end_of(part)) {
		SCOPED(gcs_call_release)
		struct gcs_call call = session_call(backend, "PUT", upload);
		call.http.arg = &(struct step){ session, part };
		/* The link needs the size before prepare_step() chooses what is still to send. */
		call.http.request.body = part->bytes;
		call.http.prepare = prepare_step;
		call.http.judge = judge_step;
		call.check = check_finished;
		TRY(http_call_run(&call.http));
	}
	return NULL;
}

/* The last part has made the object. */
struct error *gcs_upload_complete(struct backend *backend, struct backend_upload *upload,
				  unsigned parts, uint64_t size)
{
	(void)backend, (void)parts, (void)size;
	if (upload->how->stamp)
		*upload->how->stamp = ((const struct session *)upload->state)->stamp;
	return NULL;
}

/* One try is enough: an upload that is left costs nothing, and expires in a week. */
static struct error *cancel(struct backend *backend, const struct backend_upload *upload)
{
	SCOPED(gcs_call_release) struct gcs_call call = session_call(backend, "DELETE", upload);
	http_add_header(&call.http.request, "Content-Length", "0");
	TRY(gcs_prepare(&call.http));
	return http_send(&call.http.request, &call.http.reply);
}

void gcs_upload_end(struct backend *backend, struct backend_upload *upload, bool completed)
{
	struct session *session = upload->state;
	if (!completed)
		error_free(cancel(backend, upload));
	free(session->query);
	free(session);
}
