/* Databricks' replies, without a network. */
#include "store/databricks/wire.h"
#include "unit/unit.h"

static json_t *parse(const char *text)
{
	SCOPED(buffer_release) struct buffer body = { 0 };
	buffer_add(&body, text, strlen(text));
	return json_parse_object(&body);
}

static struct error *describe(const char *name, const struct store_info *info, void *out)
{
	if (info->kind == STORE_DIR)
		buffer_format(out, "%s/ ", name);
	else
		buffer_format(out, "%s:%llu:%s ", name, (unsigned long long)info->size,
			      info->stamp.text);
	return NULL;
}

static const struct listing {
	const char *reply, *entries; /* NULL if it must be refused */
} dbfs_listings[] = {
	{ "{}", "" },
	{ "{\"files\":[{\"path\":\"/d/a b\",\"file_size\":6000000000,\"modification_time\":1500},"
	  "{\"path\":\"/d/sub/\",\"is_dir\":true},{\"path\":\"/d/d\"}]}",
	  "a b:6000000000:1500-6000000000 sub/ d:0:0-0 " },
	{ "{\"files\":[{\"path\":\"/d\",\"is_dir\":false,\"file_size\":1}]}", "" },
	{ "" },
	{ "[]" },
	{ "{\"files\":{}}" },
	{ "{\"files\":[7]}" },
	{ "{\"files\":[{\"path\":\"/d/a\",\"file_size\":-1}]}" },
	{ "{\"files\":[{\"path\":\"/d/a\\u0000b\"}]}" },
}, volume_batches[] = {
	{ "{\"next_page_token\":\"x\"}", "" },
	{ "{\"contents\":[{\"name\":\"a%20\",\"file_size\":3,\"last_modified\":1999},"
	  "{\"name\":\"sub/\",\"is_directory\":true}]}",
	  "a%20:3:1 sub/ " },
	{ "<html>" },
	{ "{\"contents\":\"\"}" },
	{ "{\"contents\":[{\"path\":\"/Volumes/c/s/v/a\"}]}" },
	{ "{\"contents\":[{\"name\":\"a\",\"file_size\":\"many\"}]}" },
};

static void assert_listed(const struct listing *expected, struct error *err,
			  const struct buffer *entries)
{
	if (!expected->entries) {
		FAILS(ERR_FAILED, err);
		return;
	}
	OK(err);
	ck_assert_str_eq(buffer_text(entries), expected->entries);
}

TEST_LOOP(a_dbfs_listing_is_read_or_refused, COUNT_OF(dbfs_listings))
{
	json_auto_t *reply = parse(dbfs_listings[_i].reply);
	SCOPED(buffer_release) struct buffer entries = { 0 };
	assert_listed(&dbfs_listings[_i], dbfs_read_listing(reply, "/d", describe, &entries),
		      &entries);
}

TEST_LOOP(a_batch_of_a_volume_is_read_or_refused, COUNT_OF(volume_batches))
{
	json_auto_t *reply = parse(volume_batches[_i].reply);
	SCOPED(buffer_release) struct buffer entries = { 0 };
	assert_listed(&volume_batches[_i], volume_read_batch(reply, describe, &entries), &entries);
}

static const struct refusal {
	int status;
	enum error_kind kind;
	const char *body;
} refusals[] = {
	{ 400, ERR_CONFLICT, "{\"error_code\":\"RESOURCE_ALREADY_EXISTS\"}" },
	{ 409, ERR_CONFLICT, "" },
	{ 409, ERR_TRANSIENT, "{\"error_code\":\"ABORTED\"}" },
	{ 500, ERR_DENIED,
	  "{\"details\":[{},{\"reason\":\"FILES_API_REQUESTER_NETWORK_ZONE_UNKNOWN\"}]}" },
	{ 400, ERR_NOT_FOUND, "{\"error_code\":\"RESOURCE_DOES_NOT_EXIST\"}" },
	{ 404, ERR_DENIED, "{\"error_code\":\"FEATURE_DISABLED\"}" },
	{ 404, ERR_UNSUPPORTED, "{\"error_code\":\"ENDPOINT_NOT_FOUND\"}" },
	{ 403, ERR_DENIED, "Invalid Token" },
	{ 303, ERR_DENIED, "" },
	{ 400, ERR_FAILED, "{\"error_code\":\"IO_ERROR\",\"message\":7}" },
	{ 400, ERR_TRANSIENT,
	  "{\"message\":\"Timed out. Please try again later or try a faster operation.\"}" },
	{ 503, ERR_TRANSIENT, "<html>" },
};

TEST_LOOP(an_error_code_counts_before_the_status, COUNT_OF(refusals))
{
	json_auto_t *problem = parse(refusals[_i].body);
	struct http_reply reply = { .status = refusals[_i].status };
	FAILS(refusals[_i].kind, databricks_refusal(&reply, problem));
}
