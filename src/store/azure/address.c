#include <ctype.h>
#include <strings.h>

#include "store/azure/internal.h"
#include "store/http/secret.h"
#include "store/location.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

void azure_address_release(struct azure_address *address)
{
	free(address->account);
	free(address->host);
	free(address->container);
	free(address->path);
	free(address->sas);
	free(address->url_prefix);
	*address = (struct azure_address){ 0 };
}

static bool is_made_of(const char *text, const char *letters)
{
	return *text && !text[strspn(text, letters)];
}

bool azure_is_account_name(const char *name)
{
	/* A read-only replica is "<account>-secondary". */
	return is_made_of(name, LETTERS_AND_DIGITS "-");
}

/* The value of sig= in a query, with all that follows it, or NULL. */
static const char *find_signature(const char *query)
{
	const char *later = strstr(query, "&sig=");
	return later ? later + strlen("&sig=") : str_after(query, "sig=");
}

struct error *azure_sas_parse(const char *text, const char *setting, char **out)
{
	SCOPED(str_drop) char *trimmed = str_trim(text);
	const char *query = trimmed + (*trimmed == '?'), *signature = find_signature(query);
	bool printable = true;
	for (const char *at = query; *at; at++)
		printable = printable && *at > ' ' && *at < '\x7f' && *at != '#';
	if (!signature || !printable)
		return error_hint(
			error_new(ERR_USAGE, "%s is not a shared access signature", setting),
			"one looks like sv=...&sp=...&sig=..., and needs quotes in a shell");
	SCOPED(str_drop) char *encoded = str_slice(signature, strcspn(signature, "&"));
	SCOPED(str_drop) char *decoded = url_decode(encoded, false);
	secret_register(encoded);
	secret_register(decoded);
	*out = str_copy(query);
	return NULL;
}

/* Credentials go to this host, so a URL may name only one of Azure's own. */
static bool is_azure_domain(const char *domain)
{
	static const char *const domains[] = { AZURE_PUBLIC_DOMAIN, "core.chinacloudapi.cn",
					       "core.usgovcloudapi.net", "storage.azure.net" };
	for (size_t i = 0; i < COUNT_OF(domains); i++)
		if (str_equal(domain, domains[i]))
			return true;
	return false;
}

/* Reads <account>[.<zone>].<blob or dfs>.<domain>. */
static bool read_host(const char *typed, struct azure_address *out)
{
	SCOPED(str_drop) char *host = str_copy(typed);
	for (char *letter = host; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	const char *blob = strstr(host, ".blob."), *service = blob ? blob : strstr(host, ".dfs.");
	if (!service || !is_made_of(host, LETTERS_AND_DIGITS "-."))
		return false;
	const char *domain = service + strlen(blob ? ".blob." : ".dfs.");
	out->account = str_slice(host, strcspn(host, "."));
	out->host = str_format("%.*s.blob.%s", (int)(service - host), host, domain);
	return *out->account && is_azure_domain(domain);
}

static struct error *foreign_host(const char *scheme)
{
	return error_hint(error_new(ERR_USAGE, "the %s URL names no Azure storage account", scheme),
			  "its host must be like ACCOUNT.blob." AZURE_PUBLIC_DOMAIN "; for another "
			  "endpoint, use az://CONTAINER/PATH and a connection string");
}

/* <container>, <container>@<account> or <container>@<host>. */
static struct error *read_hadoop_url(const struct location *url, struct azure_address *out)
{
	const char *at = strchr(url->authority, '@');
	out->container = str_slice(url->authority, strcspn(url->authority, "@"));
	out->path = str_copy(url->path);
	out->url_prefix = str_format("%s://%s/", url->scheme, url->authority);
	if (at && azure_is_account_name(at + 1))
		out->account = str_copy(at + 1);
	else if (at && !read_host(at + 1, out))
		return foreign_host(url->scheme);
	return NULL;
}

/* Unlike the others this is a real URL, whose path is percent-encoded. */
static struct error *read_web_url(const struct location *url, struct azure_address *out)
{
	if (!read_host(url->authority, out))
		return foreign_host(url->scheme);
	SCOPED(str_drop) char *decoded = url_decode(url->path, false);
	if (!decoded)
		return error_new(ERR_USAGE, "an https URL cannot have %%00 in its path");
	SCOPED(str_drop) char *literal = str_format("https://%s/%s", url->authority, decoded);
	SCOPED(location_release) struct location plain = { 0 };
	TRY(location_parse(literal, &plain));
	const char *slash = strchr(plain.path, '/');
	out->container = str_slice(plain.path, strcspn(plain.path, "/"));
	out->path = str_copy(slash ? slash + 1 : "");
	/*
	 * A printed URL must open the same place again, and its path is literal. So if this path
	 * had to be decoded, it is printed as a Hadoop URL.
	 */
	out->url_prefix = str_equal(decoded, url->path)
				  ? str_format("https://%s/%s/", url->authority, out->container)
				  : str_format("wasbs://%s@%s/", out->container, out->host);
	return NULL;
}

static struct error *check_container(const char *name, const char *scheme)
{
	if (!*name)
		return error_hint(error_new(ERR_USAGE, "the %s URL names no container", scheme),
				  "write it as abfss://CONTAINER@ACCOUNT.dfs." AZURE_PUBLIC_DOMAIN
				  "/PATH or az://CONTAINER/PATH");
	if (!is_made_of(name + (*name == '$'), LETTERS_AND_DIGITS "-"))
		return error_new(ERR_USAGE, "a container's name has only lower-case letters, "
					    "digits and hyphens");
	return NULL;
}

/* In a literal path a "?" is a letter like any other, unless a signature follows it. */
static const char *find_query(const char *location, bool on_the_web)
{
	const char *mark = on_the_web ? strchr(location, '?') : strrchr(location, '?');
	return mark && (on_the_web || find_signature(mark + 1)) ? mark : NULL;
}

struct error *azure_address_parse(const char *location, struct azure_address *out)
{
	bool on_the_web = !strncasecmp(location, "https:", strlen("https:"));
	const char *query = find_query(location, on_the_web);
	SCOPED(str_drop)
	char *bare = str_slice(location, query ? (size_t)(query - location) : strlen(location));
	SCOPED(location_release) struct location url = { 0 };
	TRY(location_parse(bare, &url));
	TRY(on_the_web ? read_web_url(&url, out) : read_hadoop_url(&url, out));
	TRY(check_container(out->container, url.scheme));
	return query ? azure_sas_parse(query, "the URL's query", &out->sas) : NULL;
}
