#include "store/s3/wire.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/timestamp.h"
#include "store/http/range.h"
#include "store/http/url.h"

/*
 * Intelligent-Tiering archives nothing smaller, and nothing younger than 90 days. The 10 days less
 * allow for a wrong clock.
 */
#define SMALLEST_TIERED 128000
#define YOUNGEST_ARCHIVED (80 * DAY)

bool wire_is_cold_class(const char *storage_class)
{
	return str_equal(storage_class, "GLACIER") || str_equal(storage_class, "DEEP_ARCHIVE");
}

static bool read_details(const struct xml *object, struct store_info *out)
{
	const char *size = xml_child_text(object, "Size");
	const char *modified = xml_child_text(object, "LastModified");
	out->stamp = http_etag_parse(xml_child_text(object, "ETag"));
	if (!size || !str_to_u64(size, &out->size) || !modified ||
	    !timestamp_parse(modified, &out->modified))
		return false;
	const char *storage_class = xml_child_text(object, "StorageClass");
	out->cold = wire_is_cold_class(storage_class);
	out->may_be_cold = str_equal(storage_class, "INTELLIGENT_TIERING") &&
			   out->size >= SMALLEST_TIERED &&
			   clock_now() - out->modified >= YOUNGEST_ARCHIVED;
	return true;
}

static struct error *read_entry(const struct xml *element, bool encoded, const char *prefix,
				struct listing_batch *batch)
{
	bool is_object = xml_is(element, "Contents");
	const char *text = xml_child_text(element, is_object ? "Key" : "Prefix");
	SCOPED(str_drop) char *key = text && encoded ? url_decode(text, true) : str_copy(text);
	const char *name = key ? str_after(key, prefix) : NULL;
	if (!name)
		return error_new(ERR_DAMAGED, "the listing has a key that does not belong in it");
	struct store_info info = { !is_object || str_ends_with(key, "/") ? STORE_DIR : STORE_FILE };
	if (is_object && !read_details(element, &info))
		return error_new(ERR_DAMAGED, "the listing has an object without a size or a time");
	ARRAY_PUSH(batch, (struct listing_entry){ str_copy(name), info });
	return NULL;
}

struct error *wire_read_batch(const struct xml *result, const char *prefix,
			      struct listing_batch *out)
{
	if (!xml_is(result, "ListBucketResult"))
		return error_new(ERR_DAMAGED, "the reply is not a listing");
	bool encoded = str_equal(xml_child_text(result, "EncodingType"), "url");
	for (const struct xml *element = result->first_child; element; element = element->next)
		if (xml_is(element, "Contents") || xml_is(element, "CommonPrefixes"))
			TRY(read_entry(element, encoded, prefix, out));
	out->truncated = str_equal(xml_child_text(result, "IsTruncated"), "true");
	out->next_token = str_copy(xml_child_text(result, "NextContinuationToken"));
	return NULL;
}

static struct error *make_credential(const char *id, const char *secret, const char *token,
				     const char *expiration, struct credential *out)
{
	int64_t expires = 0;
	if (!id || !*id || !secret || !*secret)
		return error_new(ERR_DENIED, "the answer has no AccessKeyId and SecretAccessKey");
	if (expiration && !timestamp_parse(expiration, &expires))
		return error_new(ERR_DENIED, "the answer's Expiration is not a time");
	*out = (struct credential){ str_copy(id), str_copy(secret),
				    token && *token ? str_copy(token) : NULL, expires };
	return NULL;
}

struct error *wire_read_json_credential(const struct buffer *json, struct credential *out)
{
	/* jansson's own message would quote the text. */
	json_auto_t *object = json_parse_object(json);
	if (!object)
		return error_new(ERR_DENIED, "the answer is not JSON");
	const json_t *version = json_object_get(object, "Version");
	if (version && json_integer_value(version) != 1)
		return error_new(ERR_DENIED, "the answer's Version is not 1");
	const char *token = json_member_text(object, "SessionToken");
	return make_credential(json_member_text(object, "AccessKeyId"),
			       json_member_text(object, "SecretAccessKey"),
			       token ? token : json_member_text(object, "Token"),
			       json_member_text(object, "Expiration"), out);
}

struct error *wire_read_xml_credential(const struct xml *parent, struct credential *out)
{
	const struct xml *keys = xml_child(parent, "Credentials");
	return make_credential(
		xml_child_text(keys, "AccessKeyId"), xml_child_text(keys, "SecretAccessKey"),
		xml_child_text(keys, "SessionToken"), xml_child_text(keys, "Expiration"), out);
}
