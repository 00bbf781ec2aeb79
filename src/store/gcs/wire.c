#include "store/gcs/wire.h"

#include <inttypes.h>

#include "base/timestamp.h"
#include "store/http/retry.h"

bool gcs_number(const json_t *object, const char *key, uint64_t *out)
{
	const char *digits = json_member_text(object, key);
	return digits && str_to_u64(digits, out) && *out <= INT64_MAX;
}

static struct error *not_json(void)
{
	return error_new(ERR_TRANSIENT, "the reply is cut short, or is not from Cloud Storage");
}

struct error *gcs_read_object(const json_t *object, struct store_info *out)
{
	if (!object)
		return not_json();
	const char *updated = json_member_text(object, "updated");
	uint64_t generation;
	*out = (struct store_info){ .kind = STORE_FILE };
	if (!gcs_number(object, "size", &out->size) ||
	    !gcs_number(object, "generation", &generation) || !updated ||
	    !timestamp_parse(updated, &out->modified))
		return error_new(ERR_FAILED, "the reply gives no size, generation or time");
	stamp_set(&out->stamp, "%" PRIu64, generation);
	return NULL;
}

static struct error *add_entry(struct listing_batch *batch, const char *prefix, const char *whole,
			       struct store_info info)
{
	const char *name = whole ? str_after(whole, prefix) : NULL;
	if (!name)
		return error_new(ERR_FAILED, "the listing has a name that was not asked for");
	if (!*name || str_ends_with(name, "/"))
		info.kind = STORE_DIR;
	else if (info.kind == STORE_DIR)
		return error_new(ERR_FAILED, "the listing has a prefix without a slash");
	ARRAY_PUSH(batch, (struct listing_entry){ str_copy(name), info });
	return NULL;
}

static bool is_missing_or(const json_t *value, json_type type)
{
	return !value || json_is_null(value) || json_typeof(value) == type;
}

struct error *gcs_read_batch(const struct buffer *text, const char *prefix,
			     struct listing_batch *out)
{
	json_auto_t *batch = json_parse_object(text);
	if (!batch)
		return not_json();
	const json_t *items = json_object_get(batch, "items");
	const json_t *prefixes = json_object_get(batch, "prefixes");
	/* Every key is optional, so a reply of another shape would pass for an empty directory. */
	if (!is_missing_or(items, JSON_ARRAY) || !is_missing_or(prefixes, JSON_ARRAY) ||
	    !is_missing_or(json_object_get(batch, "nextPageToken"), JSON_STRING) ||
	    json_object_get(batch, "error"))
		return error_new(ERR_FAILED, "the reply is not a listing");
	for (size_t i = 0; i < json_array_size(items); i++) {
		struct store_info info;
		TRY(gcs_read_object(json_array_get(items, i), &info));
		TRY(add_entry(out, prefix, json_member_text(json_array_get(items, i), "name"),
			      info));
	}
	for (size_t i = 0; i < json_array_size(prefixes); i++)
		TRY(add_entry(out, prefix, json_string_value(json_array_get(prefixes, i)),
			      (struct store_info){ .kind = STORE_DIR }));
	out->next_token = str_copy(json_member_text(batch, "nextPageToken"));
	out->truncated = out->next_token != NULL;
	return NULL;
}

bool gcs_read_stored(const char *range, uint64_t *out)
{
	*out = 0;
	if (!range)
		return true;
	const char *last = str_after(range, "bytes=0-");
	if (!last || !str_to_u64(last, out) || *out >= INT64_MAX)
		return false;
	++*out;
	return true;
}

/* A 403 can be throttling. A 409 is a clash with another request, never a taken name. */
static bool is_passing(int status, const char *reason)
{
	return status == 409 || str_equal(reason, "backendError") ||
	       str_equal(reason, "rateLimitExceeded") || str_equal(reason, "userRateLimitExceeded");
}

const char *gcs_reason(const json_t *body)
{
	const json_t *problem = json_object_get(body, "error");
	const json_t *first = json_array_get(json_object_get(problem, "errors"), 0);
	return first ? json_member_text(first, "reason") : json_member_text(problem, "status");
}

struct error *gcs_refusal(const struct http_reply *reply)
{
	json_auto_t *body = json_parse_object(&reply->body);
	const json_t *problem = json_object_get(body, "error");
	const char *reason = gcs_reason(body);
	const char *message =
		body ? json_member_text(problem, "message") : buffer_text(&reply->body);
	bool is_markup = !body && *message == '<';
	struct error *err = http_refusal(reply, reason, is_markup ? NULL : message);
	if (is_passing(reply->status, reason))
		err->kind = ERR_TRANSIENT;
	return err;
}
