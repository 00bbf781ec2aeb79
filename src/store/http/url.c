#include "store/http/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <inttypes.h>
#include <strings.h>

DEFINE_DROP(curl_text_drop, char, curl_free)
DEFINE_DROP(curl_url_drop, CURLU, curl_url_cleanup)

static void add_encoded(struct buffer *out, const char *text, size_t length)
{
	if (!length)
		return; /* to libcurl, a length of 0 means the whole string */
	SCOPED(curl_text_drop)
	char *encoded = memory_check(curl_easy_escape(NULL, text, (int)length));
	buffer_add(out, encoded, strlen(encoded));
}

char *url_encode(const char *text)
{
	struct buffer encoded = { 0 };
	add_encoded(&encoded, text, strlen(text));
	return buffer_take(&encoded);
}

char *url_encode_path(const char *path)
{
	struct buffer encoded = { 0 };
	while (*path) {
		size_t name = strcspn(path, "/"), slashes = strspn(path + name, "/");
		add_encoded(&encoded, path, name);
		buffer_add(&encoded, path + name, slashes);
		path += name + slashes;
	}
	return buffer_take(&encoded);
}

char *url_decode(const char *text, bool plus_is_space)
{
	SCOPED(str_drop) char *spaced = str_copy(text);
	for (char *plus = spaced; plus_is_space && (plus = strchr(plus, '+'));)
		*plus = ' ';
	int length = 0;
	SCOPED(curl_text_drop)
	char *decoded = memory_check(curl_easy_unescape(NULL, spaced, 0, &length));
	return strlen(decoded) == (size_t)length ? str_copy(decoded) : NULL;
}

void query_add(struct buffer *query, const char *key, const char *value)
{
	if (!value)
		return;
	if (query->size)
		buffer_add(query, "&", 1);
	add_encoded(query, key, strlen(key));
	buffer_add(query, "=", 1);
	add_encoded(query, value, strlen(value));
}

void query_add_number(struct buffer *query, const char *key, uint64_t value)
{
	SCOPED(str_drop) char *digits = str_format("%" PRIu64, value);
	query_add(query, key, digits);
}

static char *part_of(CURLU *url, CURLUPart which)
{
	SCOPED(curl_text_drop) char *part = NULL;
	curl_url_get(url, which, &part, CURLU_NO_DEFAULT_PORT);
	return str_copy(part ? part : "");
}

bool url_is_http(const char *url)
{
	return !strncasecmp(url, "http://", 7) || !strncasecmp(url, "https://", 8);
}

bool url_is_in_range(const char *url, const char *range)
{
	SCOPED(curl_url_drop) CURLU *parsed = memory_check(curl_url());
	const char *slash = strchr(range, '/');
	uint64_t bits;
	if (!slash || !str_to_u64(slash + 1, &bits) ||
	    curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK)
		return false;
	SCOPED(str_drop) char *host = part_of(parsed, CURLUPART_HOST);
	SCOPED(str_drop) char *start = str_slice(range, (size_t)(slash - range));
	bool is_v6 = *host == '[';
	host[strcspn(host, "]")] = '\0';
	int family = is_v6 ? AF_INET6 : AF_INET;
	unsigned char address[16], first[16];
	if (bits > (is_v6 ? 128 : 32) || inet_pton(family, host + is_v6, address) != 1 ||
	    inet_pton(family, start, first) != 1)
		return false;
	for (size_t bit = 0; bit < bits; bit++)
		if ((address[bit / 8] ^ first[bit / 8]) & 0x80 >> bit % 8)
			return false;
	return true;
}

uint64_t url_port(const char *url)
{
	SCOPED(curl_url_drop) CURLU *parsed = memory_check(curl_url());
	SCOPED(curl_text_drop) char *digits = NULL;
	uint64_t port;
	if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
		curl_url_get(parsed, CURLUPART_PORT, &digits, CURLU_DEFAULT_PORT);
	return digits && str_to_u64(digits, &port) ? port : 0;
}

struct error *endpoint_parse(const char *url, const char *setting, struct endpoint *out)
{
	SCOPED(curl_url_drop) CURLU *parsed = memory_check(curl_url());
	if (!url_is_http(url) || curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK)
		return error_new(ERR_USAGE, "%s must be an http:// or https:// URL", setting);
	SCOPED(str_drop) char *port = part_of(parsed, CURLUPART_PORT);
	out->scheme = part_of(parsed, CURLUPART_SCHEME);
	out->host = part_of(parsed, CURLUPART_HOST);
	out->authority = str_format("%s%s%s", out->host, *port ? ":" : "", port);
	out->path = part_of(parsed, CURLUPART_PATH);
	while (str_ends_with(out->path, "/"))
		out->path[strlen(out->path) - 1] = '\0';
	return NULL;
}

struct error *endpoint_parse_bare(const char *text, const char *usual_scheme, const char *setting,
				  struct endpoint *out)
{
	SCOPED(str_drop) char *completed = str_format("%s://%s", usual_scheme, text);
	return endpoint_parse(strstr(text, "://") ? text : completed, setting, out);
}

char *endpoint_url(const struct endpoint *endpoint, const char *below)
{
	return str_format("%s://%s%s%s", endpoint->scheme, endpoint->authority, endpoint->path,
			  below);
}

bool endpoint_is_loopback(const struct endpoint *endpoint)
{
	unsigned char address[4];
	if (inet_pton(AF_INET, endpoint->host, address) == 1)
		return address[0] == 127;
	return !strcasecmp(endpoint->host, "localhost") || str_equal(endpoint->host, "[::1]");
}

bool endpoint_is_private(const struct endpoint *endpoint)
{
	return str_equal(endpoint->scheme, "https") || endpoint_is_loopback(endpoint);
}

struct error *endpoint_require_private(const struct endpoint *endpoint, const char *setting)
{
	if (endpoint_is_private(endpoint))
		return NULL;
	return error_new(ERR_USAGE, "%s must use https to carry a login to %s", setting,
			 endpoint->host);
}

void endpoint_release(struct endpoint *endpoint)
{
	free(endpoint->scheme);
	free(endpoint->host);
	free(endpoint->authority);
	free(endpoint->path);
	*endpoint = (struct endpoint){ 0 };
}
