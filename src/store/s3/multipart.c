/* Uploads in parts. The object appears when the upload is completed, and not before. */
#include "base/clock.h"
#include "store/http/cursor.h"
#include "store/http/range.h"
#include "store/s3/internal.h"

/*
 * Holds a random token that tells which upload an object came from. The ETag cannot tell that,
 * since it is unpredictable under encryption.
 */
#define TOKEN_HEADER "x-amz-meta-dsver-upload"
/*
 * A server may send nothing while it joins the parts. The time-out allows for this many bytes a
 * second.
 */
#define JOINING_SPEED (50 * MIB)

struct multipart {
	char *id;
	char token[TOKEN_SIZE];
	char *etags[S3_MOST_PARTS]; /* each is written by one thread only */
};

static struct error *initiate(struct backend *backend, const struct backend_upload *upload,
			      struct multipart *multipart)
{
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(backend, "POST", "write", upload->path);
	query_add(&call.query, "uploads", "");
	http_add_header(&call.http.request, TOKEN_HEADER, "%s", multipart->token);
	s3_options_add_headers(&call.s3->options, upload->how->is_bulk, &call.http.request);
	call.root = "InitiateMultipartUploadResult";
	TRY(http_call_run(&call.http));
	/* With an empty id, a part would replace the object and an abort would remove it. */
	const char *id = xml_child_text(call.document, "UploadId");
	if (!id || !*id)
		return error_new(ERR_FAILED, "cannot write %s%s: the server gave no upload id",
				 backend->url_prefix, upload->path);
	multipart->id = str_copy(id);
	return NULL;
}

/*
 * An upload that is resumed gets a new token, which no object has. Its first writer may have
 * completed it, and has_landed() must not take that object for ours.
 */
struct error *s3_upload_begin(struct backend *backend, struct backend_upload *upload)
{
	TRY(s3_require_key(backend, upload->path));
	SCOPED(memory_drop) struct multipart *multipart = NEW(struct multipart);
	random_token(multipart->token);
	if (upload->id && *upload->id)
		multipart->id = str_copy(upload->id);
	else
		TRY(initiate(backend, upload, multipart));
	upload->id = multipart->id;
	upload->state = TAKE(multipart);
	return NULL;
}

/* A part's receipt is its number, a space, and its ETag in quotes. */
static struct error *list_some_parts(struct backend *backend, const char *path, const char *id,
				     struct cursor *cursor, struct strlist *receipts, bool *ended)
{
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(backend, "GET", "list the parts of", path);
	query_add(&call.query, "part-number-marker", cursor->token);
	query_add(&call.query, "uploadId", id);
	call.root = "ListPartsResult";
	TRY(http_call_run(&call.http));
	for (const struct xml *part = xml_child(call.document, "Part"); part;
	     part = xml_next(part)) {
		const char *number = xml_child_text(part, "PartNumber");
		struct stamp etag = http_etag_parse(xml_child_text(part, "ETag"));
		if (number)
			strlist_take(receipts, str_format("%s \"%s\"", number, etag.text));
	}
	*ended = !str_equal(xml_child_text(call.document, "IsTruncated"), "true") ||
		 receipts->count >= S3_MOST_PARTS;
	return *ended ? NULL
		      : cursor_advance(cursor,
				       xml_child_text(call.document, "NextPartNumberMarker"));
}

struct error *s3_list_parts(struct backend *backend, const char *path, const char *id,
			    struct strlist *receipts)
{
	SCOPED(cursor_release) struct cursor cursor = { 0 };
	for (bool ended = false; !ended;)
		TRY(list_some_parts(backend, path, id, &cursor, receipts, &ended));
	return NULL;
}

static struct error *note_etag(struct s3_call *call)
{
	struct stamp etag = http_etag_parse(call->root ? xml_child_text(call->document, "ETag")
						       : http_call_header(&call->http, "ETag"));
	if (!*etag.text)
		return error_new(ERR_FAILED, "the server gave no ETag for a part");
	str_replace(call->http.arg, str_format("\"%s\"", etag.text));
	return NULL;
}

struct error *s3_run_as_part(struct s3_call *call, struct backend_upload *upload, unsigned number)
{
	struct multipart *multipart = upload->state;
	query_add_number(&call->query, "partNumber", number);
	query_add(&call->query, "uploadId", multipart->id);
	call->check = note_etag;
	call->http.arg = &multipart->etags[number - 1];
	return http_call_run(&call->http);
}

struct error *s3_upload_part(struct backend *backend, struct backend_upload *upload,
			     const struct backend_part *part)
{
	char **etag = &((struct multipart *)upload->state)->etags[part->number - 1];
	if (part->receipt && *part->receipt) {
		*etag = str_copy(*part->receipt + strcspn(*part->receipt, "\""));
		return NULL;
	}
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(backend, "PUT", "write", upload->path);
	call.http.request.body = part->bytes;
	TRY(s3_run_as_part(&call, upload, part->number));
	if (part->receipt)
		*part->receipt = str_format("%u %s", part->number, *etag);
	return NULL;
}

static void write_part_list(const struct multipart *multipart, unsigned parts, struct buffer *out)
{
	buffer_format(out, "<CompleteMultipartUpload>");
	for (unsigned i = 0; i < parts; i++) {
		buffer_format(out, "<Part><PartNumber>%u</PartNumber>", i + 1);
		xml_add_element(out, "ETag", multipart->etags[i]);
		buffer_format(out, "</Part>");
	}
	buffer_format(out, "</CompleteMultipartUpload>");
}

static void give_stamp(const struct backend_upload *upload, const char *etag)
{
	if (upload->how->stamp)
		*upload->how->stamp = http_etag_parse(etag);
}

/*
 * Is the object there the one that this upload made? If the reply to a completion is lost, the next
 * try is refused because the first one has worked.
 */
static bool has_landed(struct backend *backend, const struct backend_upload *upload)
{
	const struct multipart *multipart = upload->state;
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(backend, "HEAD", "find", upload->path);
	SCOPED(error_drop) struct error *err = http_call_run(&call.http);
	const struct strlist *headers = &call.http.reply.headers;
	if (err || !str_equal(http_header(headers, TOKEN_HEADER), multipart->token))
		return false;
	give_stamp(upload, http_header(headers, "ETag"));
	return true;
}

/* After this refusal the upload can never be completed, so trying again is of no use. */
static struct error *judge_completion(struct http_call *http)
{
	struct error *err = s3_judge(http);
	if (s3_call_failed_with((struct s3_call *)http, "ConditionalRequestConflict"))
		return error_recast(err, ERR_TRANSIENT, ERR_RESTART);
	return err;
}

struct error *s3_upload_complete(struct backend *backend, struct backend_upload *upload,
				 unsigned parts, uint64_t size)
{
	const struct multipart *multipart = upload->state;
	SCOPED(buffer_release) struct buffer body = { 0 };
	write_part_list(multipart, parts, &body);
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(backend, "POST", "write", upload->path);
	query_add(&call.query, "uploadId", multipart->id);
	http_add_header(&call.http.request, "Content-Type", "application/xml");
	call.http.request.body = buffer_span(&body);
	call.http.request.patience = (int64_t)(size / JOINING_SPEED) * SECOND;
	call.http.judge = judge_completion;
	call.create = upload->how->mode == WRITE_CREATE;
	call.root = "CompleteMultipartUploadResult";
	SCOPED(error_drop) struct error *err = http_call_run(&call.http);
	if (err)
		return call.http.unanswered && has_landed(backend, upload) ? NULL : TAKE(err);
	give_stamp(upload, xml_child_text(call.document, "ETag"));
	return NULL;
}

void s3_upload_end(struct backend *backend, struct backend_upload *upload, bool completed)
{
	struct multipart *multipart = upload->state;
	/* If this fails too, the next sweep of unfinished uploads finds it. */
	if (!completed)
		error_free(s3_abort_upload(backend, upload->path, multipart->id));
	for (size_t i = 0; i < S3_MOST_PARTS; i++)
		free(multipart->etags[i]);
	free(multipart->id);
	free(multipart);
}
