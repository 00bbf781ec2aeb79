/* Locations as users spell them: a local path, or a URL whose scheme names a back end. */
#pragma once

#include "base/error.h"

enum location_kind {
	LOCATION_PATH, /* it has no scheme */
	LOCATION_FILE_URL,
	LOCATION_S3,
	LOCATION_WEBHDFS,
	LOCATION_DATABRICKS,
	LOCATION_AZURE,
	LOCATION_GCS,
	LOCATION_UNKNOWN, /* no back end has its scheme */
};

enum location_kind location_kind_of(const char *location);
/* Does the text start with a scheme other than file://? */
bool location_is_remote(const char *location);
/* Is it an absolute path that stands for a URL, as /dbfs/p does on a Databricks cluster? */
bool location_is_alias(const char *location);
/*
 * The location without the PROFILE@ of an S3 URL. A profile is one user's way to a dataset, so it
 * is left out of what other people and other programs read.
 */
char *location_without_profile(const char *location) __attribute__((returns_nonnull));

/* A URL taken apart. Paths are literal, so nothing is decoded, and ? and # are plain bytes. */
struct location {
	char *scheme;	 /* in lower case */
	char *authority; /* "" if there is none, as in hdfs:///p and dbfs:/p */
	char *path;	 /* tidy, and without a leading slash */
};

struct error *location_parse(const char *url, struct location *out) MUST_USE;
void location_release(struct location *location);

struct store;
/*
 * As store_connect(), for a location that somebody else may have written, as in a lock file or a
 * record. If the location chooses a server that the user has not named, that server gets no secret.
 * A profile that the user has not named is refused.
 */
struct error *store_connect_untrusted(const char *location, struct store **out) MUST_USE;
