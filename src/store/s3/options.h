/* What companies and other providers require, and the AWS CLI has no settings for. */
#pragma once

#include "store/http/http.h"
#include "store/http/url.h"

#define S3_MOST_PARTS 10000

/* The strings are the environment's, and may be NULL. */
struct s3_options {
	const char *encryption, *kms_key, *storage_class;
	bool requester_pays;
	unsigned max_parts;
	size_t part_size; /* as in struct backend */
};

/* `endpoint` is zeroed for AWS itself. */
struct error *s3_options_read(const struct endpoint *endpoint, struct s3_options *out) MUST_USE;
/* For a request that makes an object, but not for one of its parts. */
void s3_options_add_headers(const struct s3_options *options, bool is_bulk,
			    struct http_request *request);
