/* Looking at one file, and reading a range of it. */
#include "store/webhdfs/internal.h"

static struct error *read_status(struct webhdfs_call *call)
{
	return reply_read_status(&call->http.reply.body, call->http.arg);
}

struct error *webhdfs_status(struct backend *backend, const char *path, struct file_status *out)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call = webhdfs_call_new(backend, "GET", "GETFILESTATUS", "find", path);
	call.read = read_status;
	call.http.arg = out;
	return webhdfs_call_run(&call);
}

struct error *webhdfs_stat(struct backend *backend, const char *path, struct store_info *out)
{
	struct file_status status;
	TRY(webhdfs_status(backend, path, &status));
	*out = file_status_info(&status);
	return NULL;
}

static struct error *open_range(struct backend *backend, const char *path,
				const struct backend_range *range, struct buffer *out)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call = webhdfs_call_new(backend, "GET", "OPEN", "read", path);
	query_add_number(&call.query, "offset", range->offset);
	query_add_number(&call.query, "length", range->length);
	call.http.request.into = out;
	call.http.request.expected = range->expected;
	call.http.request.limit = range->length;
	return webhdfs_call_transfer(&call);
}

/* Is `received` what the range has to give in a file of this size? */
static bool fits(const struct backend_range *range, size_t received, uint64_t size)
{
	return received == LESSER(range->length, size - LESSER(size, range->offset));
}

/*
 * The reply to a read has no size or time. So the file's status is fetched afterwards if there is a
 * stamp to check, or if the file is long and later ranges will need one. The status also shows
 * whether a refusal only meant that the offset is past the end.
 */
struct error *webhdfs_get(struct backend *backend, const char *path, struct backend_range *range,
			  struct buffer *out)
{
	size_t kept = out->size;
	SCOPED(error_drop) struct error *err = open_range(backend, path, range, out);
	size_t received = out->size - kept;
	bool is_long = range->offset || (received == range->length && received >= MIB);
	if (err ? !error_is(err, ERR_FAILED) || !range->offset : !range->stamp && !is_long)
		return TAKE(err);
	struct store_info now;
	TRY(webhdfs_stat(backend, path, &now));
	bool same = !range->stamp || str_equal(range->stamp, now.stamp.text);
	if (same && err && range->offset < now.size)
		return TAKE(err);
	if (!same || !fits(range, received, now.size))
		return backend_changed_meanwhile(backend, path);
	range->file_size = now.size;
	range->file_stamp = now.stamp;
	return NULL;
}
