/*
 * Takes the place of libpsl, which would bring 60 MB of ICU and C++ into each start. libcurl asks
 * it which domains may share a cookie, and dsver turns cookies on nowhere. These are the answers
 * of a libpsl that has no list.
 */
#include <stddef.h>

const void *psl_builtin(void)
{
	return NULL;
}

void *psl_latest(const char *file)
{
	(void)file;
	return NULL;
}

void psl_free(void *list)
{
	(void)list;
}

int psl_is_public_suffix(const void *list, const char *domain)
{
	(void)list, (void)domain;
	return 1;
}

int psl_is_cookie_domain_acceptable(const void *list, const char *host, const char *domain)
{
	(void)list, (void)host, (void)domain;
	return 0;
}

int psl_check_version_number(int version)
{
	(void)version;
	return 0;
}
