#include "store/http/proxy.h"

#include <strings.h>

#include "store/http/url.h"

#define SEPARATORS ", \t"

const char *proxy_variable(const char *url)
{
	/* There is no HTTP_PROXY, because under CGI a client can set it with a header. */
	static const char *const plain[] = { "http_proxy", "all_proxy", "ALL_PROXY", NULL };
	static const char *const secure[] = { "https_proxy", "HTTPS_PROXY", "all_proxy",
					      "ALL_PROXY", NULL };
	const char *const *name = strncasecmp(url, "https:", 6) ? plain : secure;
	while (*name && !str_env(*name))
		name++;
	return *name;
}

/* Cuts an entry down to its host. NULL if it is for another port. */
static const char *host_for_port(char *entry, uint64_t port)
{
	char *colon = strrchr(entry, ':'), *bracket = *entry == '[' ? strchr(entry, ']') : NULL;
	/* Without brackets, the colons of an IPv6 address are all its own. */
	if (colon && (bracket ? colon > bracket : colon == strchr(entry, ':'))) {
		uint64_t named;
		if (!str_to_u64(colon + 1, &named) || named != port)
			return NULL;
		*colon = '\0';
	}
	if (!bracket)
		return entry;
	memmove(bracket, bracket + 1, strlen(bracket));
	return entry + 1;
}

char *proxy_exceptions(const char *url)
{
	const char *setting = str_env("no_proxy") ? str_env("no_proxy") : str_env("NO_PROXY");
	SCOPED(str_drop) char *entries = str_copy(setting ? setting : "");
	SCOPED(strlist_release) struct strlist hosts = { 0 };
	uint64_t port = url_port(url);
	for (char *rest = entries, *entry; (entry = strsep(&rest, SEPARATORS));) {
		const char *host = host_for_port(entry, port);
		/* libcurl takes the star only when it stands alone, and ranges only from 7.86. */
		if (host && (str_equal(host, "*") || url_is_in_range(url, host)))
			return str_format("*");
		if (host && *host)
			strlist_add(&hosts, host);
	}
	return strlist_join(&hosts, ",");
}
