/*
 * Which proxy a request goes through. The variables and their order are curl's, but libcurl is not
 * left to read them: it knows no ports in no_proxy, and does not clean values as str_env() does.
 */
#pragma once

/* The variable that names the proxy for this URL's scheme, or NULL if none is set. */
const char *proxy_variable(const char *url);

/* no_proxy as CURLOPT_NOPROXY takes it: the entries that hold for this URL's port, without it. */
char *proxy_exceptions(const char *url) __attribute__((returns_nonnull));
