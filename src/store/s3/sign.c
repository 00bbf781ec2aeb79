#include <ctype.h>

#include "base/timestamp.h"
#include "store/http/crypto.h"
#include "store/s3/internal.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

/*
 * Compares only the names. "a" must come before "a-b", which comparing the whole of "a:" or "a="
 * would get wrong.
 */
static int compare_names(const void *left, const void *right)
{
	const char *a = *(char *const *)left, *b = *(char *const *)right;
	size_t a_length = strcspn(a, ":="), b_length = strcspn(b, ":=");
	int order = memcmp(a, b, LESSER(a_length, b_length));
	return order ? order : (a_length > b_length) - (a_length < b_length);
}

static char *canonical_query(const char *at)
{
	SCOPED(strlist_release) struct strlist pairs = { 0 };
	while (*at) {
		size_t length = strcspn(++at, "&");
		strlist_take(&pairs, str_slice(at, length));
		at += length;
	}
	ARRAY_SORT(&pairs, compare_names);
	return strlist_join(&pairs, "&");
}

static char *canonical_header(const char *line)
{
	struct buffer header = { 0 };
	for (; *line != ':'; line++)
		buffer_add(&header, &(char){ (char)tolower((unsigned char)*line) }, 1);
	buffer_add(&header, line++, 1);
	for (bool first = true; *(line += strspn(line, " ")); first = false) {
		size_t word = strcspn(line, " ");
		buffer_add(&header, " ", !first);
		buffer_add(&header, line, word);
		line += word;
	}
	return buffer_take(&header);
}

static void list_signed_headers(const struct strlist *headers, struct strlist *out)
{
	for (size_t i = 0; i < headers->count; i++) {
		SCOPED(str_drop) char *header = canonical_header(headers->items[i]);
		if (str_after(header, "x-amz-") || str_after(header, "host:") ||
		    str_after(header, "range:") || str_after(header, "content-md5:"))
			strlist_take(out, TAKE(header));
	}
	ARRAY_SORT(out, compare_names);
}

static void hash_request(const struct http_request *request, const char *payload,
			 struct buffer *names, char out[SHA256_HEX_SIZE])
{
	SCOPED(strlist_release) struct strlist headers = { 0 };
	list_signed_headers(&request->headers, &headers);
	for (size_t i = 0; i < headers.count; i++) {
		buffer_add(names, ";", i > 0);
		buffer_add(names, headers.items[i], strcspn(headers.items[i], ":"));
	}
	const char *path = strchr(strstr(request->url, "://") + 3, '/');
	size_t path_length = strcspn(path, "?");
	SCOPED(str_drop) char *query = canonical_query(path + path_length);
	SCOPED(str_drop) char *lines = strlist_join(&headers, "\n");
	SCOPED(str_drop)
	char *canonical = str_format("%s\n%.*s\n%s\n%s\n\n%s\n%s", request->method,
				     (int)path_length, path, query, lines, names->data, payload);
	sha256_hex(canonical, strlen(canonical), out);
}

/* The key changes only with the day and the secret, so each thread keeps its last. */
static struct sha256 signing_key(const struct signing *how, const char *day, const char *scope)
{
	static _Thread_local char known_for[256];
	static _Thread_local struct sha256 key;
	SCOPED(str_drop) char *wanted = str_format("%s/%s", scope, how->credential->secret);
	if (str_equal(wanted, known_for))
		return key;
	SCOPED(str_drop) char *seed = str_format("AWS4%s", how->credential->secret);
	key = hmac_sha256(seed, strlen(seed), day);
	key = hmac_sha256(&key, sizeof(key), how->region);
	key = hmac_sha256(&key, sizeof(key), how->service);
	key = hmac_sha256(&key, sizeof(key), "aws4_request");
	size_t size = strlen(wanted) + 1;
	known_for[0] = '\0';
	if (size <= sizeof(known_for))
		memcpy(known_for, wanted, size);
	return key;
}

void sign_request(struct http_request *request, const struct signing *how)
{
	char moment[32], day[16], payload[SHA256_HEX_SIZE] = "UNSIGNED-PAYLOAD";
	struct tm fields = timestamp_to_fields(how->time);
	strftime(moment, sizeof(moment), "%Y%m%dT%H%M%SZ", &fields);
	strftime(day, sizeof(day), "%Y%m%d", &fields);
	if (!how->unsigned_payload)
		sha256_hex(request->body.data, request->body.size, payload);
	http_add_header(request, "x-amz-date", "%s", moment);
	http_add_header(request, "x-amz-content-sha256", "%s", payload);

	char hash[SHA256_HEX_SIZE], signature[SHA256_HEX_SIZE];
	SCOPED(buffer_release) struct buffer names = { 0 };
	hash_request(request, payload, &names, hash);
	SCOPED(str_drop)
	char *scope = str_format("%s/%s/%s/aws4_request", day, how->region, how->service);
	SCOPED(str_drop) char *text = str_format(ALGORITHM "\n%s\n%s\n%s", moment, scope, hash);
	struct sha256 key = signing_key(how, day, scope),
		      mac = hmac_sha256(&key, sizeof(key), text);
	str_hex(&mac, sizeof(mac), signature);
	http_add_header(request, "Authorization",
			ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
			how->credential->id, scope, names.data, signature);
}
