/*
 * Is linked in the place of libcurl, and loads it at the first call. With TLS and Kerberos it is
 * a dozen libraries and 2 ms, which a command on a local disk need not pay. When dsver comes to
 * call another of its functions, the portable build does not link until that has a line here.
 */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>

static void *library;

static void *require(void *found)
{
	if (found)
		return found;
	fprintf(stderr, "dsver: cannot load a library that came with it: %s\n", dlerror());
	_Exit(1);
}

static void load(void)
{
	library = require(dlopen("libcurl.so.4", RTLD_NOW));
}

static void *find(void *_Atomic *known, const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	if (!*known) {
		pthread_once(&once, load);
		*known = require(dlsym(library, name));
	}
	return *known;
}

/* The parentheses round a name keep libcurl's own macros away from it. */
#define REAL(name) ((__typeof__(name) *)find(&known, #name))

#define FORWARD(type, name, parameters, ...)    \
	type(name) parameters                   \
	{                                       \
		static void *_Atomic known;     \
		return REAL(name)(__VA_ARGS__); \
	}

/* The one value is a long, a curl_off_t or a pointer, and 64-bit Linux passes them all alike. */
_Static_assert(sizeof(void *) == sizeof(curl_off_t), "pointers must have 64 bits");
#define FORWARD_OPTION(type, name, handle_type, option_type)    \
	type(name)(handle_type handle, option_type option, ...) \
	{                                                       \
		static void *_Atomic known;                     \
		va_list rest;                                   \
		va_start(rest, option);                         \
		void *value = va_arg(rest, void *);             \
		va_end(rest);                                   \
		return REAL(name)(handle, option, value);       \
	}

// clang-format off
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
FORWARD(CURLcode, curl_global_init, (long flags), flags)
FORWARD(curl_version_info_data *, curl_version_info, (CURLversion age), age)
FORWARD(void, curl_free, (void *memory), memory)
FORWARD(time_t, curl_getdate, (const char *text, const time_t *unused), text, unused)

FORWARD(CURL *, curl_easy_init, (void), )
FORWARD(void, curl_easy_reset, (CURL *curl), curl)
FORWARD(CURLcode, curl_easy_perform, (CURL *curl), curl)
FORWARD(const char *, curl_easy_strerror, (CURLcode code), code)
FORWARD(char *, curl_easy_escape, (CURL *curl, const char *text, int size), curl, text, size)
FORWARD(char *, curl_easy_unescape, (CURL *curl, const char *text, int size, int *out), curl, text, size, out)
FORWARD_OPTION(CURLcode, curl_easy_setopt, CURL *, CURLoption)
FORWARD_OPTION(CURLcode, curl_easy_getinfo, CURL *, CURLINFO)

FORWARD(CURLSH *, curl_share_init, (void), )
FORWARD_OPTION(CURLSHcode, curl_share_setopt, CURLSH *, CURLSHoption)

FORWARD(struct curl_slist *, curl_slist_append, (struct curl_slist *list, const char *text), list, text)
FORWARD(void, curl_slist_free_all, (struct curl_slist *list), list)

FORWARD(CURLU *, curl_url, (void), )
FORWARD(void, curl_url_cleanup, (CURLU *url), url)
FORWARD(CURLUcode, curl_url_set, (CURLU *url, CURLUPart part, const char *text, unsigned flags), url, part, text, flags)
#if CURL_AT_LEAST_VERSION(8, 0, 0) /* the linter reads older headers, which lack the const */
FORWARD(CURLUcode, curl_url_get, (const CURLU *url, CURLUPart part, char **out, unsigned flags), url, part, out, flags)
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// clang-format on
