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

/* A reply that brought so much shows a link that works, however often it breaks. */
#define HEADWAY (64 * KIB)

struct range_read {
	struct backend_range *range;
	size_t kept;	   /* what the buffer held before */
	size_t got;	   /* what replies that broke off have added to it */
	struct stamp etag; /* of those replies */
	size_t header;	   /* the place of Range among the request's headers */
	struct error *(*prepare)(struct http_call *);
	struct error *(*judge)(struct http_call *);
};

static struct backend_range rest_of(const struct range_read *read)
{
	return (struct backend_range){ read->range->offset + read->got,
				       read->range->length - read->got };
}

static bool is_same_file(const struct range_read *read, struct stamp etag)
{
	const char *expected = read->got ? read->etag.text : read->range->stamp;
	return *etag.text && (!expected || str_equal(expected, etag.text));
}

/* Keeps the bytes of a reply that broke off, if its headers say where they belong. */
static void keep_part(struct http_call *call, struct range_read *read)
{
	size_t received = call->request.into->size - read->kept - read->got;
	struct stamp etag = http_etag_parse(http_call_header(call, "ETag"));
	uint64_t first, last, total;
	if (!received || !is_same_file(read, etag) ||
	    !http_range_parse(http_call_header(call, "Content-Range"), &first, &last, &total) ||
	    first != rest_of(read).offset || received > last - first ||
	    received >= rest_of(read).length)
		return;
	read->got += received;
	read->etag = etag;
	call->advanced = received >= HEADWAY;
}

static struct error *ask_for_rest(struct http_call *call)
{
	struct range_read *read = call->arg;
	struct http_request *request = &call->request;
	if (call->reply.outcome == HTTP_LOST)
		keep_part(call, read);
	buffer_truncate(request->into, read->kept + read->got);
	struct backend_range rest = rest_of(read);
	request->limit = rest.length;
	str_replace(&request->headers.items[read->header],
		    str_format("Range: bytes=%" PRIu64 "-%" PRIu64, rest.offset,
			       rest.offset + rest.length - 1));
	return read->prepare ? read->prepare(call) : NULL;
}

/* Parts of two files must never be joined, so a file that was replaced is read from the start. */
static struct error *check_joins(struct http_call *call, struct range_read *read)
{
	int status = call->reply.status;
	if (!read->got || (!http_succeeded(&call->reply) && status != 416) ||
	    (status == 206 && is_same_file(read, http_etag_parse(http_call_header(call, "ETag")))))
		return NULL;
	read->got = 0;
	call->cured = true;
	return error_new(ERR_TRANSIENT, "the file was replaced between two tries");
}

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
	struct range_read *read = call->arg;
	TRY(check_joins(call, read));
	TRY(read->judge(call));
	const struct strlist *headers = &call->reply.headers;
	struct backend_range *range = read->range, rest = rest_of(read);
	size_t received = call->request.into->size - read->kept - read->got;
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
	if (!received && is_empty_at_end(extent, rest.offset))
		return NULL;
	TRY(http_range_check(extent, received, &rest));
	range->file_size = rest.file_size;
	return NULL;
}

struct error *http_call_run_range(struct http_call *call, struct backend_range *range,
				  struct buffer *out)
{
	struct http_request *request = &call->request;
	struct range_read read = { range, out->size, .header = request->headers.count,
				   .prepare = call->prepare, .judge = call->judge };
	request->into = out;
	request->expected = range->expected;
	request->keeps_part = true;
	http_add_header(request, "Range", "(set for each try)");
	if (range->stamp)
		http_add_header(request, "If-Match", "\"%s\"", range->stamp);
	call->arg = &read;
	call->prepare = ask_for_rest;
	call->judge = judge_range;
	SCOPED(error_drop) struct error *err = http_call_run(call);
	call->arg = NULL;
	if (err)
		buffer_truncate(out, read.kept);
	if (error_is(err, ERR_CHANGED))
		return backend_changed_meanwhile(call->backend, call->path);
	bool past_the_end = call->reply.status == 416;
	return past_the_end ? NULL : TAKE(err);
}
