#include "store/http/credentials.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/file.h"
#include "store/http/secret.h"

#define REFRESH_AHEAD (10 * MINUTE)
/*
 * A fetch that failed or brought nothing new is not repeated for this long. The threads that waited
 * for it then share its result.
 */
#define RESULT_HOLDS SECOND

struct credentials {
	credential_fetch_fn *fetch;
	void *arg;
	pthread_mutex_t fetching; /* taken before `lock` */
	struct error *failure;	  /* of the last fetch */
	int64_t fruitless_until;  /* by clock_elapsed() */

	pthread_mutex_t lock; /* writing what follows takes both */
	struct credential current;
	bool present;
	int64_t refresh_at;
};

void credential_release(struct credential *credential)
{
	free(credential->id);
	free(credential->secret);
	free(credential->token);
	*credential = (struct credential){ 0 };
}

static bool credential_equal(const struct credential *a, const struct credential *b)
{
	return str_equal(a->id, b->id) && str_equal(a->secret, b->secret) &&
	       str_equal(a->token, b->token);
}

struct credentials *credentials_new(credential_fetch_fn *fetch, void *arg)
{
	struct credentials *cache = NEW(struct credentials);
	cache->fetch = fetch;
	cache->arg = arg;
	pthread_mutex_init(&cache->fetching, NULL);
	pthread_mutex_init(&cache->lock, NULL);
	return cache;
}

void credentials_free(struct credentials *cache)
{
	credential_release(&cache->current);
	error_free(cache->failure);
	pthread_mutex_destroy(&cache->fetching);
	pthread_mutex_destroy(&cache->lock);
	free(cache);
}

enum freshness {
	UNUSABLE,
	AGEING,
	FRESH
};

static enum freshness copy_current(struct credentials *cache, struct credential *out)
{
	const struct credential *current = &cache->current;
	int64_t now = clock_now();
	credential_release(out);
	pthread_mutex_lock(&cache->lock);
	*out = (struct credential){ str_copy(current->id), str_copy(current->secret),
				    str_copy(current->token), current->expires, current->source };
	enum freshness freshness = UNUSABLE;
	if (cache->present && (!current->expires || now < cache->refresh_at))
		freshness = FRESH;
	else if (cache->present && now < current->expires)
		freshness = AGEING;
	pthread_mutex_unlock(&cache->lock);
	return freshness;
}

/*
 * A refresh is due when half of the remaining life is over, but at most REFRESH_AHEAD before the
 * end. That also spaces out the attempts when a source fails or has nothing newer.
 */
static int64_t refresh_time(int64_t expires)
{
	int64_t now = clock_now(), ahead = LESSER((expires - now) / 2, REFRESH_AHEAD);
	return GREATER(expires - ahead, now + RESULT_HOLDS);
}

/* A missing token file must not pass for a missing dataset. */
static struct error *as_login_failure(struct error *err)
{
	if (err && err->kind != ERR_TRANSIENT && err->kind != ERR_USAGE &&
	    err->kind != ERR_INTERRUPTED)
		err->kind = ERR_DENIED;
	return err;
}

/* The caller holds `fetching`. */
static void refresh(struct credentials *cache)
{
	if (clock_elapsed() < cache->fruitless_until)
		return;
	SCOPED(credential_release) struct credential fetched = { 0 };
	error_free(cache->failure);
	cache->failure = as_login_failure(cache->fetch(cache->arg, &fetched));
	secret_register(fetched.secret);
	secret_register(fetched.token);
	bool fruitless =
		cache->failure || (cache->present && credential_equal(&fetched, &cache->current));
	if (fruitless && !error_is(cache->failure, ERR_INTERRUPTED))
		cache->fruitless_until = clock_elapsed() + RESULT_HOLDS;

	pthread_mutex_lock(&cache->lock);
	if (!cache->failure) {
		struct credential old = cache->current;
		cache->current = fetched;
		fetched = old;
		cache->present = true;
	}
	if (!cache->failure || clock_now() < cache->current.expires)
		cache->refresh_at = refresh_time(cache->current.expires);
	pthread_mutex_unlock(&cache->lock);
}

static struct error *refresh_and_copy(struct credentials *cache, struct credential *out)
{
	if (copy_current(cache, out) == FRESH)
		return NULL;
	refresh(cache);
	return copy_current(cache, out) == UNUSABLE ? error_copy(cache->failure) : NULL;
}

struct error *credentials_get(struct credentials *cache, struct credential *out)
{
	enum freshness freshness = copy_current(cache, out);
	if (freshness == FRESH)
		return NULL;
	if (freshness == UNUSABLE)
		pthread_mutex_lock(&cache->fetching);
	else if (pthread_mutex_trylock(&cache->fetching) != 0)
		return NULL;
	struct error *err = refresh_and_copy(cache, out);
	pthread_mutex_unlock(&cache->fetching);
	return err;
}

bool credentials_renew(struct credentials *cache, const struct credential *rejected)
{
	pthread_mutex_lock(&cache->fetching);
	if (credential_equal(&cache->current, rejected))
		refresh(cache);
	bool renewed = !credential_equal(&cache->current, rejected);
	pthread_mutex_unlock(&cache->fetching);
	return renewed;
}

struct error *credential_read_file(const char *path, char **out)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	TRY(file_read(path, MIB, &text));
	*out = str_trim(str_skip_bom(buffer_text(&text)));
	secret_register(*out);
	return NULL;
}

struct error *credentials_describe(struct credentials *cache, store_fact_fn *tell, void *arg)
{
	SCOPED(credential_release) struct credential credential = { 0 };
	if (cache)
		TRY(credentials_get(cache, &credential));
	tell("credentials", credential.source ? credential.source : "none: requests are anonymous",
	     arg);
	return NULL;
}

struct error *credential_from(const char *source, struct credential *credential, struct error *err)
{
	if (!credential->source && (credential->id || credential->token))
		credential->source = source;
	return err;
}
