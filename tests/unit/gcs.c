/* The replies of Google Cloud Storage, read with no server. */
#include "store/gcs/wire.h"
#include "unit/unit.h"

#define DETAILS \
	"\"size\":\"5368709120\",\"generation\":\"17\",\"updated\":\"1970-01-01T00:00:01.5Z\""

static struct error *read_batch(const char *json, struct listing_batch *out)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	buffer_add(&text, json, strlen(json));
	return gcs_read_batch(&text, "p/", out);
}

TEST(a_batch_has_objects_markers_and_prefixes)
{
	SCOPED(listing_batch_release) struct listing_batch batch = { 0 };
	OK(read_batch("{\"prefixes\":[\"p/d/\"],\"nextPageToken\":\"t\",\"items\":["
		      "{\"name\":\"p/\"," DETAILS "},{\"name\":\"p/a%20\\u00e9\"," DETAILS "}]}",
		      &batch));
	ck_assert_uint_eq(batch.count, 3);
	ck_assert(str_equal(batch.items[0].name, "") && batch.items[0].info.kind == STORE_DIR);
	ck_assert(str_equal(batch.items[2].name, "d/") && batch.items[2].info.kind == STORE_DIR);
	const struct store_info *file = &batch.items[1].info;
	ck_assert_str_eq(batch.items[1].name, "a%20é");
	ck_assert(file->kind == STORE_FILE && file->size == 5ULL << 30 && file->modified == 1500);
	ck_assert_str_eq(file->stamp.text, "17");
	ck_assert_str_eq(batch.next_token, "t");
}

static const char *const empty_batches[] = {
	"{}",
	"{\"kind\":\"storage#objects\"}",
	"{\"items\":null,\"prefixes\":[],\"nextPageToken\":\"\"}",
};

TEST_LOOP(every_key_of_a_batch_is_optional, COUNT_OF(empty_batches))
{
	SCOPED(listing_batch_release) struct listing_batch batch = { 0 };
	OK(read_batch(empty_batches[_i], &batch));
	ck_assert(!batch.count && !batch.next_token);
}

static const struct {
	const char *json;
	enum error_kind kind;
} bad_batches[] = {
	{ "", ERR_TRANSIENT },
	{ "[]", ERR_TRANSIENT },
	{ "{\"items\":[", ERR_TRANSIENT },
	{ "{\"prefixes\":[\"p/a\\u0000/\"]}", ERR_TRANSIENT },
	{ "{\"error\":{}}", ERR_FAILED },
	{ "{\"items\":{}}", ERR_FAILED },
	{ "{\"items\":[7]}", ERR_FAILED },
	{ "{\"nextPageToken\":7}", ERR_FAILED },
	{ "{\"prefixes\":[null]}", ERR_FAILED },
	{ "{\"prefixes\":[\"p/a\"]}", ERR_FAILED },
	{ "{\"prefixes\":[\"q/a/\"]}", ERR_FAILED },
	{ "{\"items\":[{" DETAILS "}]}", ERR_FAILED },
	{ "{\"items\":[{\"name\":\"p/a\"}]}", ERR_FAILED },
	{ "{\"items\":[{\"name\":\"p/a\"," DETAILS ",\"size\":\"-1\"}]}", ERR_FAILED },
	{ "{\"items\":[{\"name\":\"p/a\"," DETAILS ",\"size\":\"18446744073709551615\"}]}",
	  ERR_FAILED },
};

TEST_LOOP(a_bad_batch_never_passes_for_a_short_one, COUNT_OF(bad_batches))
{
	SCOPED(listing_batch_release) struct listing_batch batch = { 0 };
	FAILS(bad_batches[_i].kind, read_batch(bad_batches[_i].json, &batch));
}

TEST(an_upload_has_stored_up_to_the_end_of_its_range)
{
	uint64_t stored;
	ck_assert(gcs_read_stored(NULL, &stored) && stored == 0);
	ck_assert(gcs_read_stored("bytes=0-0", &stored) && stored == 1);
	ck_assert(gcs_read_stored("bytes=0-5368709119", &stored) && stored == 5ULL << 30);
	ck_assert(!gcs_read_stored("bytes=1-9", &stored));
	ck_assert(!gcs_read_stored("bytes=0-", &stored));
	ck_assert(!gcs_read_stored("bytes=0-18446744073709551615", &stored));
}

static const struct {
	int status;
	enum error_kind kind;
	const char *body, *message;
} refusals[] = {
	{ 404, ERR_NOT_FOUND, "No such object: b/o", "HTTP status 404: No such object: b/o" },
	{ 502, ERR_TRANSIENT, "<html>Bad gateway</html>", "HTTP status 502" },
	{ 409, ERR_TRANSIENT, "", "HTTP status 409" },
	{ 400, ERR_FAILED, "{\"error\":7}", "HTTP status 400" },
	{ 403, ERR_DENIED, "{\"error\":{\"status\":\"DENIED\",\"message\":\"No.\"}}",
	  "DENIED: No." },
	{ 403, ERR_TRANSIENT, "{\"error\":{\"errors\":[{\"reason\":\"userRateLimitExceeded\"}]}}",
	  "userRateLimitExceeded" },
};

TEST_LOOP(a_refusal_is_understood_in_json_or_plain_text, COUNT_OF(refusals))
{
	SCOPED(http_reply_release) struct http_reply reply = { .status = refusals[_i].status };
	buffer_format(&reply.body, "%s", refusals[_i].body);
	SCOPED(error_drop) struct error *err = gcs_refusal(&reply);
	ck_assert_int_eq(err->kind, refusals[_i].kind);
	ck_assert_str_eq(err->message, refusals[_i].message);
}
