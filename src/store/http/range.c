#include "store/http/range.h"

#include <inttypes.h>

struct stamp http_etag_parse(const char *etag)
{
	struct stamp stamp = { 0 };
	if (etag && !str_after(etag, "W/")) {
		etag += *etag == '"';
		stamp_set(&stamp, "%.*s", (int)strcspn(etag, "\""), etag);
	}
	return stamp;
}

/* Returns what follows the number and `end`, or NULL. */
static const char *read_number(const char *at, const char *end, uint64_t *out)
{
	if (!at)
		return NULL;
	SCOPED(str_drop) char *digits = str_slice(at, strspn(at, "0123456789"));
	return str_to_u64(digits, out) ? str_after(at + strlen(digits), end) : NULL;
}

bool http_range_parse(const char *header, uint64_t *first, uint64_t *last, uint64_t *total)
{
	const char *at = header ? str_after(header, "bytes ") : NULL;
	at = read_number(read_number(at, "-", first), "/", last);
	*total = SIZE_UNKNOWN;
	return at && (str_equal(at, "*") || str_to_u64(at, total)) && *first <= *last &&
	       *last < *total;
}

struct error *http_range_check(const char *header, size_t received, struct backend_range *range)
{
	uint64_t first, last, total;
	if (!http_range_parse(header, &first, &last, &total) || first != range->offset ||
	    last - first + 1 != received ||
	    (received < range->length && total != SIZE_UNKNOWN && last + 1 != total))
		return error_new(ERR_TRANSIENT, "the reply is not the range that was asked for");
	range->file_size = total;
	return NULL;
}

struct range_read {
	struct backend_range *range;
	size_t kept; /* what the buffer held before */
	struct error *(*judge)(struct http_call *);
};

/* For a range that starts just at the end, Azurite gives no 416 but a 206 with "bytes 10-9/10". */
static bool is_empty_at_end(const char *header, uint64_t offset)
{
	SCOPED(str_drop)
	char *empty =
		str_format("bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, offset, offset - 1, offset);
	return str_equal(header, empty);
}

/*
 * Callers take a short range for the end of the file. So a reply that is short for any other reason
 * must fail.
 */
static struct error *judge_range(struct http_call *call)
{
	const struct range_read *range_read = call->arg;
	TRY(range_read->judge(call));
	const struct strlist *headers = &call->reply.headers;
	struct backend_range *range = range_read->range;
	size_t received = call->request.into->size - range_read->kept;
	range->file_stamp = http_etag_parse(http_header(headers, "ETag"));
	if (range->stamp && *range->file_stamp.text &&
	    !str_equal(range->stamp, range->file_stamp.text))
		return error_new(ERR_CHANGED, "its ETag is another");
	if (call->reply.status != 206) {
		range->file_size = received;
		return range->offset && received
			       ? error_new(ERR_FAILED, "the server ignores ranges")
			       : NULL;
	}
	const char *extent = http_header(headers, "Content-Range");
	if (!received && is_empty_at_end(extent, range->offset))
		return NULL;
	return http_range_check(extent, received, range);
}

struct error *http_call_run_range(struct http_call *call, struct backend_range *range,
				  struct buffer *out)
{
	struct http_request *request = &call->request;
	request->into = out;
	request->limit = range->length;
	http_add_header(request, "Range", "bytes=%" PRIu64 "-%" PRIu64, range->offset,
			range->offset + range->length - 1);
	if (range->stamp)
		http_add_header(request, "If-Match", "\"%s\"", range->stamp);
	call->arg = &(struct range_read){ range, out->size, call->judge };
	call->judge = judge_range;
	SCOPED(error_drop) struct error *err = http_call_run(call);
	call->arg = NULL;
	if (error_is(err, ERR_CHANGED))
		return error_new(ERR_CHANGED, "%s%s changed while it was being read",
				 call->backend->url_prefix, call->path);
	bool past_the_end = call->reply.status == 416;
	return past_the_end ? NULL : TAKE(err);
}
