#include "store/http/roots.h"

#include <pthread.h>
#include <unistd.h>

#include "base/memory.h"

/* The file tells which kind of system this is. */
static const struct roots usual[] = {
	{ "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs" }, /* Debian, Ubuntu, Arch */
	{ "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem" },    /* Red Hat, Amazon Linux */
	{ "/etc/pki/tls/certs/ca-bundle.crt" },			    /* their older name for it */
	{ "/etc/ssl/ca-bundle.pem", "/etc/ssl/certs" },		    /* SUSE */
	{ "/etc/ssl/cert.pem" },				    /* macOS */
};

static struct roots built_in(CURL *curl)
{
	char *file = NULL, *dir = NULL;
#if CURL_AT_LEAST_VERSION(7, 84, 0)
	curl_easy_getinfo(curl, CURLINFO_CAINFO, &file);
	curl_easy_getinfo(curl, CURLINFO_CAPATH, &dir);
#else
	(void)curl;
#endif
	return (struct roots){ file, dir };
}

static bool exist(struct roots roots)
{
	const char *path = roots.file ? roots.file : roots.dir;
	return path && access(path, F_OK) == 0;
}

static struct roots find(CURL *curl)
{
	struct roots own = built_in(curl);
	if (exist(own))
		return own;
	for (size_t i = 0; i < COUNT_OF(usual); i++)
		if (exist(usual[i]))
			return usual[i];
	/* There are none, and the error will name a file that a package of them would bring. */
	return usual[0];
}

struct roots roots_of_system(CURL *curl)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct roots found;
	pthread_mutex_lock(&lock);
	if (!found.file && !found.dir)
		found = find(curl);
	pthread_mutex_unlock(&lock);
	return found;
}
