#include "store/http/roots.h"

#include <curl/curl.h>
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

static bool exist(struct roots roots)
{
	const char *path = roots.file ? roots.file : roots.dir;
	return path && access(path, F_OK) == 0;
}

static struct roots found;

static void find(void)
{
	const curl_version_info_data *libcurl = curl_version_info(CURLVERSION_NOW);
	found = (struct roots){ libcurl->cainfo, libcurl->capath };
	for (size_t i = 0; i < COUNT_OF(usual) && !exist(found); i++)
		found = usual[i];
	/* The error should then name a file that a package of roots would bring. */
	if (!exist(found))
		found = usual[0];
}

struct roots roots_of_system(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, find);
	return found;
}
