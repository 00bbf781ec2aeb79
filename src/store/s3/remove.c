/* Removing objects, and the unfinished uploads that no listing of objects shows. */
#include "base/path.h"
#include "base/timestamp.h"
#include "store/http/cursor.h"
#include "store/http/secret.h"
#include "store/s3/internal.h"

struct error *s3_remove(struct backend *backend, const char *path)
{
	TRY(s3_require_key(backend, path));
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(backend, "DELETE", "remove", path);
	return error_ignore(http_call_run(&call.http), ERR_NOT_FOUND);
}

/* The reply is a 200 whatever became of each key. Repeating the whole batch does no harm. */
static struct error *check_batch(struct s3_call *call)
{
	for (const struct xml *problem = xml_child(call->document, "Error"); problem;
	     problem = xml_next(problem)) {
		struct error *err = error_ignore(s3_refusal(call, problem), ERR_NOT_FOUND);
		const char *key = xml_child_text(problem, "Key");
		SCOPED(str_drop) char *shown = secret_scrub(key ? key : "a key");
		if (err)
			return error_wrap(err, "%s", shown);
	}
	return NULL;
}

static struct error *remove_batch(struct backend *backend, const struct buffer *objects)
{
	SCOPED(str_drop)
	char *body = str_format("<Delete><Quiet>true</Quiet>%s</Delete>", objects->data);
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(backend, "POST", "remove files from", "");
	query_add(&call.query, "delete", "");
	http_add_header(&call.http.request, "Content-Type", "application/xml");
	call.http.request.body = (struct span){ body, strlen(body) };
	call.needs_md5 = true;
	call.root = "DeleteResult";
	call.check = check_batch;
	struct error *err = error_ignore(http_call_run(&call.http), ERR_NOT_FOUND);
	/* Some servers that lack this request take it for a bad one of another kind. */
	return call.http.reply.status == 400 ? error_recast(err, ERR_FAILED, ERR_UNSUPPORTED) : err;
}

struct error *s3_remove_many(struct backend *backend, char *const paths[], size_t count)
{
	SCOPED(buffer_release) struct buffer objects = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (!xml_can_hold(paths[i])) {
			TRY(s3_remove(backend, paths[i]));
			continue;
		}
		buffer_format(&objects, "<Object>");
		xml_add_element(&objects, "Key", paths[i]);
		buffer_format(&objects, "</Object>");
	}
	if (!backend->removes_singly) {
		struct error *err = objects.size ? remove_batch(backend, &objects) : NULL;
		if (!error_catch(&err, ERR_UNSUPPORTED))
			return err;
		backend->removes_singly = true;
	}
	for (size_t i = 0; i < count; i++)
		TRY(s3_remove(backend, paths[i]));
	return NULL;
}

struct error *s3_abort_upload(struct backend *backend, const char *path, const char *id)
{
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(backend, "DELETE", "drop an unfinished upload of", path);
	query_add(&call.query, "uploadId", id);
	return error_ignore(http_call_run(&call.http), ERR_RESTART, ERR_NOT_FOUND);
}

struct sweep {
	struct backend *backend;
	const char *path;
	int64_t before;
	char *after_key, *after_id;
	struct cursor cursor;
	bool ended;
};

static void sweep_release(struct sweep *sweep)
{
	free(sweep->after_key);
	free(sweep->after_id);
	cursor_release(&sweep->cursor);
}

static struct error *abort_if_due(const struct sweep *sweep, const struct xml *upload)
{
	const char *key = xml_child_text(upload, "Key"), *id = xml_child_text(upload, "UploadId");
	const char *initiated = xml_child_text(upload, "Initiated");
	/* An upload of unknown age may still be running, so it counts as begun just now. */
	int64_t began = clock_now();
	if (!key || !id || !*id || !path_is_contained(key) ||
	    (*sweep->path && !path_below(key, sweep->path)) ||
	    (initiated && !timestamp_parse(initiated, &began)) || began >= sweep->before)
		return NULL;
	return s3_abort_upload(sweep->backend, key, id);
}

static struct error *turn_batch(struct sweep *sweep, const struct xml *result)
{
	sweep->ended = !str_equal(xml_child_text(result, "IsTruncated"), "true");
	if (sweep->ended)
		return NULL;
	const char *key = xml_child_text(result, "NextKeyMarker");
	const char *id = xml_child_text(result, "NextUploadIdMarker");
	str_replace(&sweep->after_key, str_copy(key));
	str_replace(&sweep->after_id, str_copy(id));
	SCOPED(str_drop) char *both = str_format("%s%s", key ? key : "", id ? id : "");
	return error_wrap(cursor_advance(&sweep->cursor, both), "cannot list the uploads in %s%s",
			  sweep->backend->url_prefix, sweep->path);
}

static struct error *sweep_batch(struct sweep *sweep)
{
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(sweep->backend, "GET", "list the uploads in", "");
	/* MinIO takes a prefix for one whole key, and a directory bucket wants it to end in "/". */
	bool prefix_works = !call.s3->endpoint.host && !call.s3->zone;
	query_add(&call.query, "uploads", "");
	query_add(&call.query, "prefix", prefix_works ? sweep->path : NULL);
	query_add(&call.query, "key-marker", sweep->after_key);
	query_add(&call.query, "upload-id-marker", sweep->after_id);
	call.http.path = sweep->path;
	call.root = "ListMultipartUploadsResult";
	TRY(http_call_run(&call.http));
	for (const struct xml *upload = xml_child(call.document, "Upload"); upload;
	     upload = xml_next(upload))
		TRY(abort_if_due(sweep, upload));
	return turn_batch(sweep, call.document);
}

struct error *s3_abort_uploads(struct backend *backend, const char *path, int64_t before)
{
	SCOPED(sweep_release) struct sweep sweep = { backend, path, before };
	struct error *err = NULL;
	while (!err && !sweep.ended)
		err = sweep_batch(&sweep);
	return error_ignore(err, ERR_NOT_FOUND);
}

bool s3_keeps_removed(struct backend *backend)
{
	SCOPED(s3_call_release) struct s3_call call = s3_call_new(backend, "GET", "examine", "");
	if (call.s3->zone)
		return false;
	query_add(&call.query, "versioning", "");
	call.root = "VersioningConfiguration";
	SCOPED(error_drop) struct error *err = http_call_run(&call.http);
	/* A suspended bucket still keeps what was written while versioning was on. */
	const char *status = err ? NULL : xml_child_text(call.document, "Status");
	return str_equal(status, "Enabled") || str_equal(status, "Suspended");
}
