/*
 * The profile in s3://PROFILE@bucket. Only the user may choose one: a stranger's lock file could
 * otherwise have data read or written with any login that the user has.
 */
#include <ctype.h>

#include "store/http/named.h"
#include "store/s3/internal.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The authorities that the user has typed for this command, with or without a profile. */
static struct strlist typed;

const char *authority_bucket(const char *authority)
{
	const char *at = strrchr(authority, '@');
	return at ? at + 1 : authority;
}

char *authority_profile(const char *authority)
{
	const char *bucket = authority_bucket(authority);
	return bucket > authority ? str_slice(authority, (size_t)(bucket - 1 - authority)) : NULL;
}

/* What is refused here may be keys in some encoding, so the error does not quote it. */
struct error *authority_check_profile(const char *authority)
{
	SCOPED(str_drop) char *profile = authority_profile(authority);
	const char *end = profile;
	while (end && *end && (isalnum((unsigned char)*end) || strchr("-_.+@", *end)))
		end++;
	return profile && (*end || !*profile)
		       ? error_new(ERR_USAGE, "only the name of a profile can stand before the "
					      "bucket and an @: letters, digits and any of -_.+@")
		       : NULL;
}

static bool is_among(const char *authority, const struct strlist *authorities)
{
	for (size_t i = 0; i < authorities->count; i++)
		if (str_equal(authority, authorities->items[i]))
			return true;
	return false;
}

static const char *first_for(const char *bucket, const struct strlist *authorities)
{
	for (size_t i = 0; i < authorities->count; i++)
		if (str_equal(bucket, authority_bucket(authorities->items[i])))
			return authorities->items[i];
	return NULL;
}

void authority_note_typed(const char *authority)
{
	pthread_mutex_lock(&lock);
	if (!is_among(authority, &typed))
		strlist_add(&typed, authority);
	pthread_mutex_unlock(&lock);
}

static void read_listed(struct strlist *out)
{
	SCOPED(strlist_release) struct strlist entries = { 0 };
	named_read_entries(&entries);
	for (size_t i = 0; i < entries.count; i++) {
		const char *authority = str_after(entries.items[i], "s3://");
		if (authority)
			strlist_take(out, str_slice(authority, strcspn(authority, "/")));
	}
}

static const char *choose(const char *written, const struct strlist *listed)
{
	const char *bucket = authority_bucket(written);
	if (is_among(written, &typed) || is_among(written, listed))
		return written;
	if (first_for(bucket, listed))
		return first_for(bucket, listed);
	if (bucket == written)
		return first_for(bucket, &typed) ? first_for(bucket, &typed) : written;
	SCOPED(str_drop) char *profile = authority_profile(written);
	return str_equal(profile, str_env("AWS_PROFILE")) ? written : NULL;
}

struct error *authority_vet(char **authority)
{
	SCOPED(strlist_release) struct strlist listed = { 0 };
	read_listed(&listed);
	pthread_mutex_lock(&lock);
	char *chosen = str_copy(choose(*authority, &listed));
	pthread_mutex_unlock(&lock);
	if (chosen) {
		str_replace(authority, chosen);
		return NULL;
	}
	return error_hint(error_new(ERR_DENIED,
				    "only a lock file or a record names the profile in s3://%s",
				    *authority),
			  "if that is your profile for the bucket, add s3://%s to "
			  "DSVER_TRUSTED_HOSTS; an entry may also name another profile, or none",
			  *authority);
}
