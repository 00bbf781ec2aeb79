/* The Files API, for Unity Catalog volumes: all but the writing of large files. */
#include <inttypes.h>

#include "base/path.h"
#include "store/databricks/internal.h"
#include "store/http/cursor.h"
#include "store/http/date.h"
#include "store/http/range.h"

static struct api_call volume_call(struct backend *backend, const char *method, const char *kind,
				   const char *verb, const char *path)
{
	SCOPED(str_drop) char *encoded = url_encode_path(path);
	return api_call_new(backend, method, str_format("fs/%s/%s", kind, encoded), verb, path);
}

struct api_call volume_file_call(struct backend *backend, const char *method, const char *verb,
				 const char *path)
{
	return volume_call(backend, method, "files", verb, path);
}

static struct error *on_directory(struct backend *backend, const char *method, const char *verb,
				  const char *path)
{
	SCOPED(api_call_release)
	struct api_call call = volume_call(backend, method, "directories", verb, path);
	return api_call_run(&call);
}

static struct error *read_info(struct api_call *call)
{
	const char *length = http_call_header(&call->http, "Content-Length");
	uint64_t size;
	int64_t modified;
	if (!length || !str_to_u64(length, &size) ||
	    !http_date_parse(http_call_header(&call->http, "Last-Modified"), &modified))
		return error_new(ERR_FAILED, "the reply gives no size or no time");
	*(struct store_info *)call->http.arg = volume_file_info(size, modified);
	return NULL;
}

static struct error *stat_file(struct backend *backend, const char *path, struct store_info *out)
{
	SCOPED(api_call_release)
	struct api_call call = volume_file_call(backend, "HEAD", "find", path);
	call.check = read_info;
	call.http.arg = out;
	return api_call_run(&call);
}

struct error *volume_stat(struct backend *backend, const char *path, struct store_info *out)
{
	*out = (struct store_info){ .kind = STORE_DIR };
	/* Catalogs and schemas lie outside this API. */
	if (path_depth(path) < VOLUME_DEPTH)
		return NULL;
	if (path_depth(path) > VOLUME_DEPTH) {
		struct error *err = stat_file(backend, path, out);
		if (!error_catch(&err, ERR_NOT_FOUND))
			return err;
	}
	return on_directory(backend, "HEAD", "find", path);
}

struct error *volume_list(struct backend *backend, const char *path, struct store_query *query,
			  store_visit_fn *visit, void *arg)
{
	(void)query;
	SCOPED(cursor_release) struct cursor cursor = { 0 };
	for (;;) {
		SCOPED(api_call_release)
		struct api_call call = volume_call(backend, "GET", "directories", "list", path);
		query_add(&call.query, "page_token", cursor.token);
		call.wants_json = true;
		TRY(api_call_run(&call));
		TRY(volume_read_batch(call.reply, visit, arg));
		/* A batch may be short, or even empty, and yet not be the last. */
		const char *token = json_member_text(call.reply, "next_page_token");
		if (!token)
			return NULL;
		TRY(error_wrap(cursor_advance(&cursor, token), "cannot list %s%s",
			       backend->url_prefix, path));
	}
}

struct range_read {
	struct backend_range *range;
	size_t kept; /* what the buffer held before */
};

/* Databricks documents neither the status nor the headers of a range, so any may be missing. */
static struct error *check_extent(const struct api_call *call, struct backend_range *range,
				  size_t received)
{
	const char *extent = http_call_header(&call->http, "Content-Range");
	if (!extent && range->offset && received && call->http.reply.status != 206)
		return error_new(ERR_FAILED, "the server ignores ranges");
	return extent ? http_range_check(extent, received, range) : NULL;
}

static struct error *check_range(struct api_call *call)
{
	const struct range_read *range_read = call->http.arg;
	struct backend_range *range = range_read->range;
	int64_t modified;
	if (!http_date_parse(http_call_header(&call->http, "Last-Modified"), &modified))
		return error_new(ERR_TRANSIENT,
				 "the reply gives no time, or is not from Databricks");
	range->file_stamp = volume_file_info(0, modified).stamp;
	if (range->stamp && !str_equal(range->stamp, range->file_stamp.text))
		return error_new(ERR_CHANGED, "it changed while it was being read");
	return check_extent(call, range, call->http.request.into->size - range_read->kept);
}

struct error *volume_get(struct backend *backend, const char *path, struct backend_range *range,
			 struct buffer *out)
{
	SCOPED(api_call_release)
	struct api_call call = volume_file_call(backend, "GET", "read", path);
	struct http_request *request = &call.http.request;
	request->into = out;
	request->expected = range->expected;
	request->limit = range->length;
	http_add_header(request, "Accept", "application/octet-stream");
	http_add_header(request, "Range", "bytes=%" PRIu64 "-%" PRIu64, range->offset,
			range->offset + range->length - 1);
	call.check = check_range;
	call.http.arg = &(struct range_read){ range, out->size };
	SCOPED(error_drop) struct error *err = api_call_run_queued(&call);
	if (call.http.reply.status != 416)
		return TAKE(err);
	/*
	 * The range lies past the end. That is an error if the file has been replaced since the
	 * read began.
	 */
	struct store_info now;
	if (!range->stamp)
		return NULL;
	TRY(stat_file(backend, path, &now));
	if (str_equal(now.stamp.text, range->stamp))
		return NULL;
	return backend_changed_meanwhile(backend, path);
}

void volume_set_mode(struct api_call *call, enum write_mode mode)
{
	query_add(&call->query, "overwrite", mode == WRITE_CREATE ? "false" : "true");
}

struct error *volume_put(struct backend *backend, const char *path, const struct store_write *how,
			 struct span bytes)
{
	SCOPED(api_call_release)
	struct api_call call = volume_file_call(backend, "PUT", "write", path);
	volume_set_mode(&call, how->mode);
	http_add_header(&call.http.request, "Content-Type", "application/octet-stream");
	call.http.request.body = bytes;
	return api_call_run(&call);
}

struct error *volume_make_dir(struct backend *backend, const char *path, bool durable)
{
	(void)durable;
	return on_directory(backend, "PUT", "create the directory", path);
}

/* On Google Cloud a directory can vanish with its last file. */
struct error *volume_remove_dir(struct backend *backend, const char *path)
{
	if (path_depth(path) <= VOLUME_DEPTH)
		return NULL;
	return error_ignore(on_directory(backend, "DELETE", "remove", path), ERR_NOT_FOUND);
}

/* The removal of a tree comes here with its emptied directories too. */
struct error *volume_remove(struct backend *backend, const char *path)
{
	if (path_depth(path) <= VOLUME_DEPTH)
		return NULL;
	SCOPED(api_call_release)
	struct api_call call = volume_file_call(backend, "DELETE", "remove", path);
	SCOPED(error_drop) struct error *err = api_call_run(&call);
	int status = call.http.reply.status;
	if (error_is(err, ERR_NOT_FOUND))
		return volume_remove_dir(backend, path);
	if (status != 400 && status != 409)
		return TAKE(err);
	SCOPED(error_drop) struct error *as_dir = on_directory(backend, "DELETE", "remove", path);
	return as_dir ? TAKE(err) : NULL;
}
