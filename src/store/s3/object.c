/* Looking at, reading and writing one object, in one request each. */
#include "store/http/date.h"
#include "store/http/range.h"
#include "store/s3/internal.h"
#include "store/s3/wire.h"

struct error *s3_require_key(const struct backend *backend, const char *path)
{
	if (*path)
		return NULL;
	return error_new(ERR_USAGE, "%s is a bucket, and cannot be a file", backend->url_prefix);
}

static struct error *read_info(struct s3_call *call)
{
	struct store_info *info = call->http.arg;
	const char *length = http_call_header(&call->http, "Content-Length");
	*info = (struct store_info){ STORE_FILE, .stamp = http_etag_parse(
							 http_call_header(&call->http, "ETag")) };
	/* Only this header tells of Intelligent-Tiering's archive tiers. A listing does not. */
	info->cold = http_call_header(&call->http, "x-amz-archive-status") ||
		     wire_is_cold_class(http_call_header(&call->http, "x-amz-storage-class"));
	if (!length || !str_to_u64(length, &info->size) ||
	    !http_date_parse(http_call_header(&call->http, "Last-Modified"), &info->modified))
		return error_new(ERR_FAILED, "the reply gives no size or no time");
	return NULL;
}

struct error *s3_stat(struct backend *backend, const char *path, struct store_info *out)
{
	SCOPED(s3_call_release) struct s3_call call = s3_call_new(backend, "HEAD", "find", path);
	call.reads_object = true;
	call.check = read_info;
	call.http.arg = out;
	return http_call_run(&call.http);
}

struct error *s3_get(struct backend *backend, const char *path, struct backend_range *range,
		     struct buffer *out)
{
	TRY(error_recast(s3_require_key(backend, path), ERR_USAGE, ERR_NOT_FOUND));
	SCOPED(s3_call_release) struct s3_call call = s3_call_new(backend, "GET", "read", path);
	call.reads_object = true;
	return http_call_run_range(&call.http, range, out);
}

struct error *s3_put(struct backend *backend, const char *path, const struct store_write *how,
		     struct span bytes)
{
	if (str_equal(path, "/"))
		return NULL; /* the top of a bucket needs no placeholder */
	TRY(s3_require_key(backend, path));
	SCOPED(s3_call_release) struct s3_call call = s3_call_new(backend, "PUT", "write", path);
	call.http.request.body = bytes;
	call.create = how->mode == WRITE_CREATE;
	s3_options_add_headers(&call.s3->options, how->is_bulk, &call.http.request);
	TRY(http_call_run(&call.http));
	if (how->stamp)
		*how->stamp = http_etag_parse(http_call_header(&call.http, "ETag"));
	return NULL;
}
