#include <ctype.h>

#include "store/azure/internal.h"
#include "store/http/crypto.h"

static void add_standard_headers(struct buffer *text, const struct http_request *request)
{
	static const char *const names[] = {
		"Content-Encoding",
		"Content-Language",
		"Content-Length",
		"Content-MD5",
		"Content-Type",
		"Date",
		"If-Modified-Since",
		"If-Match",
		"If-None-Match",
		"If-Unmodified-Since",
		"Range",
	};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *value = http_header(&request->headers, names[i]);
		if (str_equal(names[i], "Content-Length") && request->body.size)
			buffer_format(text, "%zu", request->body.size);
		buffer_format(text, "%s\n", value ? value : "");
	}
}

/*
 * The service ignores hyphens when it sorts headers. For the names that dsver sends, sorting by
 * bytes gives the same order.
 */
static void add_service_headers(struct buffer *text, const struct strlist *headers)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	for (size_t i = 0; i < headers->count; i++)
		if (str_after(headers->items[i], "x-ms-"))
			strlist_take(&names,
				     str_slice(headers->items[i], strcspn(headers->items[i], ":")));
	strlist_sort(&names);
	for (size_t i = 0; i < names.count; i++)
		buffer_format(text, "%s:%s\n", names.items[i],
			      http_header(headers, names.items[i]));
}

/* `query` is empty or starts with its "?". */
static void add_parameters(struct buffer *text, const char *query)
{
	SCOPED(strlist_release) struct strlist lines = { 0 };
	while (*query++) {
		SCOPED(str_drop) char *pair = str_slice(query, strcspn(query, "&"));
		query += strlen(pair);
		char *at = pair;
		for (; *at && *at != '='; at++)
			*at = (char)tolower((unsigned char)*at);
		if (*at)
			*at = ':';
		strlist_take(&lines, url_decode(pair, false));
	}
	strlist_sort(&lines);
	for (size_t i = 0; i < lines.count; i++)
		buffer_format(text, "\n%s", lines.items[i]);
}

/* A request to the read-only replica "<account>-secondary" is signed as one to the account. */
static char *primary_of(const char *account)
{
	static const char suffix[] = "-secondary";
	size_t length = strlen(account);
	return str_slice(account,
			 str_ends_with(account, suffix) ? length - strlen(suffix) : length);
}

void azure_sign(struct http_request *request, const char *account, const struct buffer *key)
{
	const char *host = strstr(request->url, "://") + strlen("://");
	const char *path = host + strcspn(host, "/"), *query = path + strcspn(path, "?");
	SCOPED(buffer_release) struct buffer text = { 0 };
	buffer_format(&text, "%s\n", request->method);
	add_standard_headers(&text, request);
	add_service_headers(&text, &request->headers);
	SCOPED(str_drop) char *primary = primary_of(account);
	buffer_format(&text, "/%s%.*s", primary, (int)(query - path), path);
	add_parameters(&text, query);
	struct sha256 mac = hmac_sha256(key->data, key->size, text.data);
	SCOPED(str_drop) char *signature = base64_encode(mac.bytes, sizeof(mac.bytes));
	http_add_header(request, "Authorization", "SharedKey %s:%s", primary, signature);
}
