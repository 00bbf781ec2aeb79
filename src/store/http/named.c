#include "store/http/named.h"

#include <pthread.h>
#include <strings.h>

#include "store/http/url.h"

#define VARIABLE "DSVER_TRUSTED_HOSTS"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct strlist typed;

bool origin_is_among(const char *origin, const struct strlist *origins)
{
	for (size_t i = 0; i < origins->count; i++)
		if (!strcasecmp(origin, origins->items[i]))
			return true;
	return false;
}

void named_add(const char *origin)
{
	pthread_mutex_lock(&lock);
	if (!origin_is_among(origin, &typed))
		strlist_add(&typed, origin);
	pthread_mutex_unlock(&lock);
}

void named_read_entries(struct strlist *out)
{
	SCOPED(str_drop) char *entries = str_copy(str_env(VARIABLE));
	for (char *rest = entries, *entry; (entry = strsep(&rest, ", \t"));)
		strlist_add(out, entry);
}

/* An entry that is no address names nothing. */
static void read_variable(struct strlist *out)
{
	SCOPED(strlist_release) struct strlist entries = { 0 };
	named_read_entries(&entries);
	for (size_t i = 0; i < entries.count; i++) {
		SCOPED(endpoint_release) struct endpoint at = { 0 };
		SCOPED(error_drop)
		struct error *err = endpoint_parse_bare(entries.items[i], "https", VARIABLE, &at);
		if (!err)
			strlist_take(out, str_format("%s://%s", at.scheme, at.authority));
	}
}

bool named_has(const char *origin)
{
	SCOPED(strlist_release) struct strlist listed = { 0 };
	read_variable(&listed);
	pthread_mutex_lock(&lock);
	bool was_typed = origin_is_among(origin, &typed);
	pthread_mutex_unlock(&lock);
	return was_typed || origin_is_among(origin, &listed);
}

struct error *named_hint(struct error *err, const char *origin)
{
	/* Any other hint would be about a login that was never tried. */
	free(TAKE(err->hint));
	return error_hint(err,
			  "no secret was sent, because only a lock file or a record names this "
			  "server; if you trust it with your login, add %s to " VARIABLE,
			  origin);
}
