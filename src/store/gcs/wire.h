/*
 * The replies of the JSON API, read without any network. What cannot be understood is
 * ERR_TRANSIENT if it may be a reply cut short, and ERR_FAILED otherwise.
 */
#pragma once

#include "base/json.h"
#include "store/http/http.h"
#include "store/http/listing.h"

/* The API writes its 64-bit numbers as strings. */
bool gcs_number(const json_t *object, const char *key, uint64_t *out);

/* What gcs_read_object() needs, for a `fields` parameter. */
#define GCS_OBJECT_FIELDS "size,generation,updated"
struct error *gcs_read_object(const json_t *object, struct store_info *out) MUST_USE;

#define GCS_BATCH_FIELDS "items(name," GCS_OBJECT_FIELDS "),prefixes,nextPageToken"
/* Gives the objects in order, then the prefixes in order. A name outside `prefix` is an error. */
struct error *gcs_read_batch(const struct buffer *text, const char *prefix,
			     struct listing_batch *out) MUST_USE;

/* The status of an upload that is not finished. */
#define GCS_RESUME_INCOMPLETE 308
/* Reads the Range header of an unfinished upload, which is NULL while nothing is stored. */
bool gcs_read_stored(const char *range, uint64_t *out);

/* The word for what went wrong in an error's body, or NULL. */
const char *gcs_reason(const json_t *body);
/* The error that a reply stands for, whether its body is JSON or plain text. */
struct error *gcs_refusal(const struct http_reply *reply) __attribute__((returns_nonnull));
