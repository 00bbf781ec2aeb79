/* Building and taking apart http and https URLs. What returns `char *` allocates it. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* Keeps A-Z a-z 0-9 - . _ ~ and writes every other byte as %XX, as signatures require. */
char *url_encode(const char *text) __attribute__((returns_nonnull));
/* As url_encode(), but keeps slashes too. */
char *url_encode_path(const char *path) __attribute__((returns_nonnull));
/* NULL if the result would hold a NUL. */
char *url_decode(const char *text, bool plus_is_space);
bool url_is_http(const char *url); /* or https */
/* Is the URL's host an address in a range such as 10.0.0.0/8 or fd00::/8? */
bool url_is_in_range(const char *url, const char *range);
/* The port that a URL names, or else its scheme's. 0 if it is no URL. */
uint64_t url_port(const char *url);

/* Appends key=value to a query or a form, encoding both. A NULL value adds nothing. */
void query_add(struct buffer *query, const char *key, const char *value);
void query_add_number(struct buffer *query, const char *key, uint64_t value);

/* Where a service is. A user, a password and a query are left out. */
struct endpoint {
	char *scheme;	 /* "http" or "https" */
	char *host;	 /* an IPv6 address has its brackets */
	char *authority; /* the host, and the port unless it is the default: a Host header */
	char *path;	 /* encoded, without a trailing slash, and so often "" */
};

/* `setting` names where the URL came from, for the ERR_USAGE, which does not repeat the URL. */
struct error *endpoint_parse(const char *url, const char *setting, struct endpoint *out) MUST_USE;
/* The same for a setting that may leave out the scheme, which is then `usual_scheme`. */
struct error *endpoint_parse_bare(const char *text, const char *usual_scheme, const char *setting,
				  struct endpoint *out) MUST_USE;
/* The URL of `below`, which is "" or starts with a slash. */
char *endpoint_url(const struct endpoint *endpoint, const char *below)
	__attribute__((returns_nonnull));
bool endpoint_is_loopback(const struct endpoint *endpoint);
/* May a secret go there? It must use https, or be on this machine. */
bool endpoint_is_private(const struct endpoint *endpoint);
/* The same, as an ERR_USAGE that names the setting. */
struct error *endpoint_require_private(const struct endpoint *endpoint, const char *setting)
	MUST_USE;
void endpoint_release(struct endpoint *endpoint);
