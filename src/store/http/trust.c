#include "store/http/trust.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/str.h"
#include "store/http/bundle.h"

/* A private authority has a short file of its own, or is appended to a copy of the system's. */
#define SHORT_FILE 8
#define LAST_ROOTS 2

DEFINE_DROP(dir_drop, DIR, closedir)

struct trust {
	struct site *site;
	bool is_whole;
	char *few; /* from the site's file, as PEM; NULL if its directory is to do alone */
};

/* A server, and the settings under which it is reached. */
struct site {
	char *origin;
	char *file, *dir; /* either may be NULL */
	bool dir_has_roots;
	struct bundle bundle; /* the file, once it is needed */
	/* Each is used until it fails or can be narrowed. After the last comes the whole again. */
	struct trust guess, whole, learned;
	const struct trust *_Atomic current;
	struct site *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct site *sites;

/* The curl program and Python read these variables, and libcurl does not. */
static const char *named_file(const char *own_file)
{
	static const char *const variables[] = { "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
						 "SSL_CERT_FILE" };
	const char *file = own_file;
	for (size_t i = 0; !file && i < COUNT_OF(variables); i++)
		file = str_env(variables[i]);
	return file;
}

static const char *built_in(CURL *curl, CURLINFO which)
{
	char *path = NULL;
	curl_easy_getinfo(curl, which, &path);
	return path;
}

/* There a root is filed under a hash of its name, and so is read only if a server names it. */
static bool has_hashed_roots(const char *path)
{
	SCOPED(dir_drop) DIR *dir = path ? opendir(path) : NULL;
	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (str_ends_with(entry->d_name, ".0"))
			return true;
	return false;
}

static struct site *site_new(char *origin, const char *file, const char *dir, bool file_is_named)
{
	struct site *site = NEW(struct site);
	*site = (struct site){ origin,
			       str_copy(file),
			       str_copy(dir),
			       has_hashed_roots(dir),
			       .guess = { site },
			       .whole = { site, .is_whole = true } };
	if (file_is_named && bundle_read(file, &site->bundle))
		site->guess.few = bundle_last(
			&site->bundle, site->bundle.count > SHORT_FILE ? LAST_ROOTS : SHORT_FILE);
	bool can_guess = file_is_named ? site->guess.few != NULL : site->dir_has_roots;
	site->current = can_guess ? &site->guess : &site->whole;
	return site;
}

static struct site *site_of(CURL *curl, const char *url, const char *own_file)
{
	const char *named = named_file(own_file), *dir = str_env("SSL_CERT_DIR");
	const char *file = named ? named : built_in(curl, CURLINFO_CAINFO);
	dir = own_file ? NULL : dir ? dir : built_in(curl, CURLINFO_CAPATH);
	const char *host = url + strlen("https://");
	SCOPED(str_drop) char *origin = str_slice(host, strcspn(host, "/?"));
	struct site **site = &sites;
	while (*site && !(str_equal((*site)->origin, origin) && str_equal((*site)->file, file) &&
			  str_equal((*site)->dir, dir)))
		site = &(*site)->next;
	if (!*site)
		*site = site_new(TAKE(origin), file, dir, named != NULL);
	return *site;
}

const struct trust *trust_choose(CURL *curl, const char *url, const char *own_file,
				 const struct trust *in_use)
{
	pthread_mutex_lock(&lock);
	const struct site *site = site_of(curl, url, own_file);
	pthread_mutex_unlock(&lock);
	return in_use && in_use->site == site ? in_use : site->current;
}

void trust_apply(const struct trust *trust, CURL *curl)
{
	const struct site *site = trust->site;
	/* The few take the file's place, unless this libcurl cannot take roots from memory. */
	curl_easy_setopt(curl, CURLOPT_CAINFO, trust->is_whole || trust->few ? site->file : NULL);
	curl_easy_setopt(curl, CURLOPT_CAPATH, site->dir);
	struct curl_blob few = { trust->few, trust->few ? strlen(trust->few) : 0 };
	curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, trust->few ? &few : NULL);
	curl_easy_setopt(curl, CURLOPT_CERTINFO, (long)trust->is_whole);
}

static void learn(struct site *site, const struct curl_certinfo *chain)
{
	SCOPED(strlist_release) struct strlist certificates = { 0 };
	for (int i = 0; i < chain->num_of_certs; i++)
		for (const struct curl_slist *fact = chain->certinfo[i]; fact; fact = fact->next)
			if (str_after(fact->data, "Cert:"))
				strlist_add(&certificates, str_after(fact->data, "Cert:"));
	site->learned.site = site;
	if (!site->bundle.count && !bundle_read(site->file, &site->bundle))
		return;
	site->learned.few = bundle_issuers(&site->bundle, &certificates);
	if (site->learned.few || site->dir_has_roots)
		site->current = &site->learned;
}

void trust_learn(const struct trust *trust, CURL *curl)
{
	struct curl_certinfo *chain = NULL;
	if (trust->is_whole)
		curl_easy_getinfo(curl, CURLINFO_CERTINFO, &chain);
	if (!chain || !chain->num_of_certs)
		return;
	pthread_mutex_lock(&lock);
	if (trust->site->file && !trust->site->learned.site)
		learn(trust->site, chain);
	pthread_mutex_unlock(&lock);
}

const struct trust *trust_widen(const struct trust *trust)
{
	struct site *site = trust->site;
	if (trust->is_whole)
		return NULL;
	atomic_compare_exchange_strong(&site->current, &trust, &site->whole);
	return &site->whole;
}
