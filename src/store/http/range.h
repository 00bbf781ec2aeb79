/* Reading a range of a file that has an ETag, as a back end's `get` must. */
#pragma once

#include "store/http/retry.h"

/* An ETag without its quotes. A missing or weak one gives the unknown stamp. */
struct stamp http_etag_parse(const char *etag);
/* Reads "bytes first-last/total". The total may be SIZE_UNKNOWN. */
bool http_range_parse(const char *header, uint64_t *first, uint64_t *last, uint64_t *total);
/* Checks a Content-Range against what was asked for and received, and notes the file's size. */
struct error *http_range_check(const char *header, size_t received, struct backend_range *)
	MUST_USE;

/*
 * Runs a GET for the range, pinned to its stamp, and checks that the reply is that range. The call
 * needs a judge of its own, which sees each reply first. Takes over the call's `arg`.
 * After a reply that broke off, the next try asks only for the rest, provided the ETag stays.
 */
struct error *http_call_run_range(struct http_call *, struct backend_range *, struct buffer *out)
	MUST_USE;
