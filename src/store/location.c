#include "store/location.h"

#include <ctype.h>
#include <strings.h>

#include "base/path.h"
#include "base/str.h"

static const struct scheme {
	const char *name;
	enum location_kind kind;
} schemes[] = {
	{ "file", LOCATION_FILE_URL },	  { "s3", LOCATION_S3 },
	{ "s3a", LOCATION_S3 },		  { "s3n", LOCATION_S3 },
	{ "hdfs", LOCATION_WEBHDFS },	  { "webhdfs", LOCATION_WEBHDFS },
	{ "swebhdfs", LOCATION_WEBHDFS }, { "dbfs", LOCATION_DATABRICKS },
	{ "abfs", LOCATION_AZURE },	  { "abfss", LOCATION_AZURE },
	{ "wasb", LOCATION_AZURE },	  { "wasbs", LOCATION_AZURE },
	{ "az", LOCATION_AZURE },	  { "https", LOCATION_AZURE },
	{ "gs", LOCATION_GCS },		  { "gcs", LOCATION_GCS },
};

static const struct scheme *scheme_named(const char *text, size_t length)
{
	for (size_t i = 0; i < COUNT_OF(schemes); i++)
		if (strlen(schemes[i].name) == length &&
		    !strncasecmp(text, schemes[i].name, length))
			return &schemes[i];
	return NULL;
}

/* A known scheme counts with one slash too: dbfs:/p is meant, and s3:/b is a slip, not a path. */
static size_t scheme_length(const char *location)
{
	size_t length = 0;
	while (isalnum((unsigned char)location[length]) || location[length] == '+')
		length++;
	const char *rest = location + length;
	return str_after(rest, "://") || (str_after(rest, ":/") && scheme_named(location, length))
		       ? length
		       : 0;
}

enum location_kind location_kind_of(const char *location)
{
	size_t length = scheme_length(location);
	if (!length)
		return LOCATION_PATH;
	const struct scheme *scheme = scheme_named(location, length);
	return scheme ? scheme->kind : LOCATION_UNKNOWN;
}

bool location_is_remote(const char *location)
{
	return scheme_length(location) && strncasecmp(location, "file:", 5) != 0;
}

char *location_without_profile(const char *location)
{
	const char *authority = location_kind_of(location) == LOCATION_S3
					? str_after(location + scheme_length(location), "://")
					: NULL;
	if (!authority)
		return str_copy(location);
	const char *bucket = authority + strcspn(authority, "/");
	while (bucket > authority && bucket[-1] != '@')
		bucket--;
	return str_format("%.*s%s", (int)(authority - location), location, bucket);
}

struct error *location_parse(const char *url, struct location *out)
{
	size_t length = scheme_length(url);
	if (!length)
		return error_new(ERR_USAGE, "not a URL: %s", url);
	out->scheme = str_slice(url, length);
	for (char *letter = out->scheme; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	const char *rest = url + length + 1, *authority = str_after(rest, "//");
	out->authority =
		str_slice(authority ? authority : "", authority ? strcspn(authority, "/") : 0);
	if (authority)
		rest = authority + strlen(out->authority);
	out->path = path_tidy(rest + strspn(rest, "/"));
	if (*out->path && !path_is_contained(out->path))
		return error_new(ERR_USAGE, "a %s URL cannot have \"..\" in its path", out->scheme);
	if (!str_is_utf8(url))
		return error_new(ERR_USAGE, "a %s URL must be UTF-8", out->scheme);
	return NULL;
}

void location_release(struct location *location)
{
	free(location->scheme);
	free(location->authority);
	free(location->path);
	*location = (struct location){ 0 };
}
