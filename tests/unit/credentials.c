#include "store/http/credentials.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/pool.h"
#include "unit/unit.h"

struct issuer {
	int64_t lifetime;
	int fetches;
	bool broken, repeats;
};

static struct error *issue(void *arg, struct credential *out)
{
	struct issuer *issuer = arg;
	issuer->fetches++;
	if (issuer->broken)
		return error_hint(error_new(ERR_NOT_FOUND, "no token file"), "make one");
	out->token = str_format("%d", issuer->repeats ? 1 : issuer->fetches);
	out->expires = issuer->lifetime ? clock_now() + issuer->lifetime : 0;
	return NULL;
}

#define CACHE(name, issuer) \
	SCOPED(credentials_drop) struct credentials *name = credentials_new(issue, issuer)

static void assert_token(struct credentials *cache, const char *expected)
{
	SCOPED(credential_release) struct credential credential = { 0 };
	OK(credentials_get(cache, &credential));
	ck_assert_str_eq(credential.token, expected);
}

static struct error *get_and_reject_the_first(size_t index, void *cache)
{
	(void)index;
	SCOPED(credential_release) struct credential credential = { 0 };
	TRY(credentials_get(cache, &credential));
	if (str_equal(credential.token, "1") && !credentials_renew(cache, &credential))
		return error_new(ERR_FAILED, "not renewed");
	return NULL;
}

TEST(many_threads_share_one_fetch_and_one_renewal)
{
	struct issuer issuer = { .lifetime = HOUR };
	CACHE(cache, &issuer);
	OK(pool_for(500, 16, get_and_reject_the_first, cache));
	assert_token(cache, "2");
	ck_assert_int_eq(issuer.fetches, 2);
}

TEST(a_source_with_nothing_newer_is_no_cure)
{
	struct issuer issuer = { .repeats = true };
	CACHE(cache, &issuer);
	SCOPED(credential_release) struct credential credential = { 0 };
	OK(credentials_get(cache, &credential));
	ck_assert(!credentials_renew(cache, &credential));
}

TEST(an_expiring_credential_is_replaced)
{
	struct issuer issuer = { .lifetime = 2 * SECOND };
	CACHE(cache, &issuer);
	assert_token(cache, "1");
	OK(clock_sleep(1100));
	assert_token(cache, "2");
}

TEST(a_valid_credential_outlives_a_failed_refresh)
{
	struct issuer issuer = { .lifetime = HOUR };
	CACHE(cache, &issuer);
	SCOPED(credential_release) struct credential credential = { 0 };
	OK(credentials_get(cache, &credential));
	issuer.broken = true;
	ck_assert(!credentials_renew(cache, &credential));
	assert_token(cache, "1");
	ck_assert_int_eq(issuer.fetches, 2);
}

TEST(a_failed_login_is_denied_and_never_not_found)
{
	struct issuer issuer = { .broken = true };
	CACHE(cache, &issuer);
	SCOPED(credential_release) struct credential credential = { 0 };
	SCOPED(error_drop) struct error *err = credentials_get(cache, &credential);
	ck_assert(error_is(err, ERR_DENIED) && str_equal(err->hint, "make one"));
}

TEST(a_token_file_from_windows_gives_only_its_token)
{
	static const char text[] = "\xef\xbb\xbftoken\r\n";
	int ends[2];
	ck_assert(!pipe(ends) && !fd_write_all(ends[1], text, strlen(text)) && !close(ends[1]));
	SCOPED(str_drop) char *path = str_format("/dev/fd/%d", ends[0]), *token = NULL;
	OK(credential_read_file(path, &token));
	close(ends[0]);
	ck_assert_str_eq(token, "token");
}
