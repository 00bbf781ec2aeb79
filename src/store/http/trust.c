#include "store/http/trust.h"

#include <dirent.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/str.h"
#include "store/http/libcurl.h"
#include "store/http/roots.h"

/* A private authority has a short file of its own, or is appended to a copy of the system's. */
#define SHORT_FILE 8
#define LAST_ROOTS 2
/* From libcurl 8.21, a file or a directory that is NULL stands for the system's. */
#define NO_DIRECTORY "/dev/null"

DEFINE_DROP(dir_drop, DIR, closedir)

/* Bundles: picking some roots from a file, without the costly decoding of each root's key. */

/* Each certificate as DER. */
struct bundle {
	struct buffer *items;
	size_t count, capacity;
};

DEFINE_DROP(bio_drop, BIO, BIO_free)
DEFINE_DROP(certificate_drop, X509, X509_free)

static void bundle_release(struct bundle *bundle)
{
	for (size_t i = 0; i < bundle->count; i++)
		buffer_release(&bundle->items[i]);
	free(bundle->items);
	*bundle = (struct bundle){ 0 };
}

/*
 * Fails unless the file holds plain certificates and nothing else. Other entries can take trust
 * away, so a part of such a file might trust more than the whole.
 */
static bool bundle_read(const char *path, struct bundle *out)
{
	SCOPED(bio_drop) BIO *file = BIO_new_file(path, "r");
	char *kind, *headers;
	unsigned char *data;
	bool plain = true;
	for (long size; file && PEM_read_bio(file, &kind, &headers, &data, &size);) {
		plain &= str_equal(kind, PEM_STRING_X509);
		ARRAY_PUSH(out, (struct buffer){ 0 });
		buffer_add(&out->items[out->count - 1], data, (size_t)size);
		OPENSSL_free(kind);
		OPENSSL_free(headers);
		OPENSSL_free(data);
	}
	bool ended_well = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
	ERR_clear_error();
	if (!plain || !ended_well)
		bundle_release(out);
	return out->count > 0;
}

static void add_root(BIO *pem, const struct buffer *root)
{
	PEM_write_bio(pem, PEM_STRING_X509, "", (const unsigned char *)root->data,
		      (long)root->size);
}

static char *text_of(BIO *pem)
{
	char *data;
	long size = BIO_get_mem_data(pem, &data);
	return size > 0 ? str_slice(data, (size_t)size) : NULL;
}

/* The last roots as PEM, or NULL if there are none. */
static char *bundle_last(const struct bundle *bundle, size_t count)
{
	SCOPED(bio_drop) BIO *pem = memory_check(BIO_new(BIO_s_mem()));
	for (size_t i = bundle->count - LESSER(count, bundle->count); i < bundle->count; i++)
		add_root(pem, &bundle->items[i]);
	return text_of(pem);
}

/* The roots, as PEM or NULL, that are named as issuers by `certificates`, which are PEM too. */
static char *bundle_issuers(const struct bundle *bundle, const struct strlist *certificates)
{
	SCOPED(bio_drop) BIO *pem = memory_check(BIO_new(BIO_s_mem()));
	for (size_t i = 0; i < certificates->count; i++) {
		SCOPED(bio_drop)
		BIO *text = memory_check(BIO_new_mem_buf(certificates->items[i], -1));
		SCOPED(certificate_drop)
		X509 *certificate = PEM_read_bio_X509(text, NULL, NULL, NULL);
		const unsigned char *name;
		size_t size;
		if (!certificate ||
		    !X509_NAME_get0_der(X509_get_issuer_name(certificate), &name, &size))
			continue;
		/* Searching the bytes may find a root too many, which does no harm. */
		for (size_t j = 0; j < bundle->count; j++)
			if (memmem(bundle->items[j].data, bundle->items[j].size, name, size))
				add_root(pem, &bundle->items[j]);
	}
	return text_of(pem);
}

struct trust {
	struct site *site;
	bool is_whole;
	char *few; /* from the site's file, as PEM; NULL if its directory is to do alone */
};

/* A server, and the settings under which it is reached. */
struct site {
	char *origin;
	char *file, *dir; /* either may be NULL */
	/* The file of some root in `dir`, or NULL. libcurl gets it when `dir` is to do alone. */
	char *dir_root;
	struct bundle bundle; /* the file, once it is needed */
	/*
	 * A site starts with `guess`, and turns to `whole` if that fails. A connection with `whole`
	 * yields `learned`. If that fails too, `whole` stays.
	 */
	struct trust guess, whole, learned;
	const struct trust *_Atomic current;
	struct site *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct site *sites;

/* The curl program and Python read these variables, and libcurl does not. */
static const char *naming_variable(void)
{
	static const char *const variables[] = { "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
						 "SSL_CERT_FILE" };
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (str_env(variables[i]))
			return variables[i];
	return NULL;
}

static const char *named_roots(const char *own_file)
{
	const char *variable = own_file ? NULL : naming_variable();
	return variable ? str_env(variable) : own_file;
}

static bool is_directory(const char *path)
{
	struct stat status;
	return path && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/*
 * Any one root in a hashed directory, or NULL. In such a directory a root is filed under a hash of
 * its name, and so libcurl reads it only if a server names it.
 */
static char *find_hashed_root(const char *path)
{
	SCOPED(dir_drop) DIR *dir = path ? opendir(path) : NULL;
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		SCOPED(str_drop) char *file = path_join(path, entry->d_name);
		SCOPED(bundle_release) struct bundle roots = { 0 };
		if (str_ends_with(file, ".0") && bundle_read(file, &roots))
			return TAKE(file);
	}
	return NULL;
}

static struct site *site_new(char *origin, const char *file, const char *dir, bool file_is_named)
{
	struct site *site = NEW(struct site);
	*site = (struct site){ origin,
			       str_copy(file),
			       str_copy(dir),
			       find_hashed_root(dir),
			       .guess = { site },
			       .whole = { site, .is_whole = true } };
	if (file_is_named && bundle_read(file, &site->bundle))
		site->guess.few = bundle_last(
			&site->bundle, site->bundle.count > SHORT_FILE ? LAST_ROOTS : SHORT_FILE);
	bool can_guess = file_is_named ? site->guess.few != NULL : site->dir_root != NULL;
	site->current = can_guess ? &site->guess : &site->whole;
	return site;
}

/* A named directory is the site's file as well as its directory. */
static const char *directory_of(const char *named, const char *own_file)
{
	if (is_directory(named))
		return named;
	if (!own_file && str_env("SSL_CERT_DIR"))
		return str_env("SSL_CERT_DIR");
	return named ? NO_DIRECTORY : roots_of_system().dir;
}

static const struct site *site_of(const char *url, const char *own_file)
{
	const char *named = named_roots(own_file), *dir = directory_of(named, own_file);
	const char *file = named ? named : roots_of_system().file;
	const char *host = url + strlen("https://");
	SCOPED(str_drop) char *origin = str_slice(host, strcspn(host, "/?"));
	pthread_mutex_lock(&lock);
	struct site **site = &sites;
	while (*site && !(str_equal((*site)->origin, origin) && str_equal((*site)->file, file) &&
			  str_equal((*site)->dir, dir)))
		site = &(*site)->next;
	if (!*site)
		*site = site_new(TAKE(origin), file, dir, named != NULL);
	const struct site *found = *site;
	pthread_mutex_unlock(&lock);
	return found;
}

/* A named directory without roots stays in the place of the file, where libcurl refuses it. */
static const char *file_of(const struct trust *trust)
{
	const struct site *site = trust->site;
	bool dir_alone = str_equal(site->file, site->dir) || !(trust->is_whole || trust->few);
	return dir_alone && site->dir_root ? site->dir_root : site->file;
}

const struct trust *trust_choose(const char *url, const char *own_file, const struct trust *in_use)
{
	const struct site *site = site_of(url, own_file);
	return in_use && in_use->site == site ? in_use : site->current;
}

void trust_apply(const struct trust *trust, CURL *curl)
{
	const struct site *site = trust->site;
	/* The few take the file's place, unless this libcurl cannot take roots from memory. */
	curl_easy_setopt(curl, CURLOPT_CAINFO, file_of(trust));
	curl_easy_setopt(curl, CURLOPT_CAPATH, site->dir);
	struct curl_blob few = { trust->few, trust->few ? strlen(trust->few) : 0 };
	curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, trust->few ? &few : NULL);
	curl_easy_setopt(curl, CURLOPT_CERTINFO, (long)trust->is_whole);
}

void trust_apply_to_proxy(CURL *curl, const char *proxy_url, const char *own_file)
{
	const struct site *site = site_of(proxy_url, own_file);
	curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, file_of(&site->whole));
	curl_easy_setopt(curl, CURLOPT_PROXY_CAPATH, site->dir);
}

struct error *trust_hint(struct error *err, const char *own_file)
{
	const char *named = named_roots(own_file);
	if (!named)
		return error_hint(err,
				  "behind a proxy that inspects TLS, or for a private CA, name "
				  "its certificate in SSL_CERT_FILE");
	return error_hint(err,
			  "%s names %s in place of the system's certificates; put the CA of the "
			  "server, and of any https:// proxy, there%s",
			  own_file ? "the store's own setting" : naming_variable(), named,
			  is_directory(named) ? ", and run 'openssl rehash' on it" : "");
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
	if (site->learned.few || site->dir_root)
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
