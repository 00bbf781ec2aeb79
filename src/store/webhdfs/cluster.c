#include <strings.h>

#include "store/http/named.h"
#include "store/webhdfs/internal.h"

#define RPC_ADDRESS "dfs.namenode.rpc-address"
#define DEFAULT_RPC_PORT ":8020"

static const struct protocol {
	const char *scheme, *property, *default_port;
} http = { "http", "dfs.namenode.http-address", ":9870" },
  https = { "https", "dfs.namenode.https-address", ":9871" };

struct search {
	const struct site *site;
	const struct protocol *protocol;
	struct strlist *found;
};

/* The port with its colon, or "". */
static const char *port_of(const char *authority)
{
	const char *colon = strrchr(authority, ':');
	return colon && !strchr(colon, ']') ? colon : authority + strlen(authority);
}

static char *host_of(const char *authority)
{
	return str_slice(authority, (size_t)(port_of(authority) - authority));
}

static bool same_host(const char *a, const char *b)
{
	SCOPED(str_drop) char *first = host_of(a), *second = host_of(b);
	return !strcasecmp(first, second);
}

static const char *port_or(const char *authority, const char *otherwise)
{
	return *port_of(authority) ? port_of(authority) : otherwise;
}

/* A server that listens on every interface does not say how to reach it. */
static bool is_wildcard(const char *address)
{
	return same_host(address, "0.0.0.0") || same_host(address, "[::]");
}

static struct error *add_address(const struct search *search, const char *host_from,
				 const char *port_from, const char *source)
{
	const struct protocol *protocol = search->protocol;
	SCOPED(str_drop) char *host = host_of(host_from);
	SCOPED(str_drop)
	char *url = str_format("%s://%s%s", protocol->scheme, host,
			       port_or(port_from, protocol->default_port));
	SCOPED(endpoint_release) struct endpoint endpoint = { 0 };
	SCOPED(error_drop) struct error *err = endpoint_parse(url, source, &endpoint);
	if (err || strpbrk(url + strlen(protocol->scheme) + strlen("://"), "/?#@${} "))
		return error_new(ERR_USAGE, "%s must give a host, or a host and a port", source);
	strlist_take(search->found, str_format("%s://%s", endpoint.scheme, endpoint.authority));
	return NULL;
}

static struct error *missing_setting(const struct site *site, const char *property)
{
	struct error *err = error_new(ERR_USAGE, "Hadoop's settings in %s do not give %s",
				      site->dir ? site->dir : "use", property);
	err->hint = str_copy("set HADOOP_CONF_DIR, or use a URL such as webhdfs://host:9870/path");
	return err;
}

/* The NameNode whose properties end with `suffix`. `rpc` is its RPC address, or NULL. */
static struct error *add_configured(const struct search *search, const char *suffix,
				    const char *rpc)
{
	SCOPED(str_drop) char *property = str_format("%s%s", search->protocol->property, suffix);
	SCOPED(str_drop) char *address = site_get(search->site, "%s", property);
	if (address && !is_wildcard(address))
		return add_address(search, address, address, property);
	if (!rpc)
		return missing_setting(search->site, property);
	return add_address(search, rpc, address ? address : "", "the NameNode's address");
}

static struct error *add_member(const struct search *search, const char *suffix)
{
	SCOPED(str_drop) char *rpc = site_get(search->site, RPC_ADDRESS "%s", suffix);
	return add_configured(search, suffix, rpc);
}

static void read_list(char *owned, struct strlist *out)
{
	SCOPED(str_drop) char *text = owned;
	for (char *rest = text, *word; (word = strsep(&rest, ", \t\r\n"));)
		if (*word)
			strlist_add(out, word);
}

static bool is_nameservice(const struct site *site, const char *name)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	SCOPED(str_drop) char *members = site_get(site, "dfs.ha.namenodes.%s", name);
	read_list(site_get(site, "dfs.nameservices"), &names);
	strlist_sort(&names);
	return members || strlist_find(&names, name) >= 0;
}

static struct error *add_nameservice(const struct search *search, const char *name)
{
	SCOPED(strlist_release) struct strlist ids = { 0 };
	SCOPED(str_drop) char *suffix = str_format(".%s", name);
	read_list(site_get(search->site, "dfs.ha.namenodes.%s", name), &ids);
	if (!ids.count)
		return add_member(search, suffix);
	if (ids.count > MOST_NAMENODES)
		return error_new(ERR_USAGE, "dfs.ha.namenodes.%s has more than %d NameNodes", name,
				 MOST_NAMENODES);
	for (size_t i = 0; i < ids.count; i++) {
		str_replace(&suffix, str_format(".%s.%s", name, ids.items[i]));
		TRY(add_member(search, suffix));
	}
	return NULL;
}

static bool same_rpc_address(const char *a, const char *b)
{
	return same_host(a, b) &&
	       str_equal(port_or(a, DEFAULT_RPC_PORT), port_or(b, DEFAULT_RPC_PORT));
}

/* How the properties of the NameNode with this RPC address end, or NULL if it has none. */
static const char *suffix_of(const struct site *site, const char *authority)
{
	for (size_t i = 0; i < site->count; i++) {
		const char *name = site->items[i].name, *suffix = str_after(name, RPC_ADDRESS);
		SCOPED(str_drop) char *rpc = suffix ? site_get(site, "%s", name) : NULL;
		if (rpc && same_rpc_address(rpc, authority))
			return suffix;
	}
	return NULL;
}

static struct error *read_default(const struct site *site, struct location *out)
{
	SCOPED(str_drop) char *url = site_get(site, "fs.defaultFS");
	if (!url)
		url = site_get(site, "fs.default.name");
	if (!url)
		return missing_setting(site, "fs.defaultFS");
	SCOPED(error_drop) struct error *err = location_parse(url, out);
	if (err || !*out->authority ||
	    !(str_equal(out->scheme, "hdfs") || str_equal(out->scheme, "webhdfs") ||
	      str_equal(out->scheme, "swebhdfs")))
		return error_new(ERR_USAGE,
				 "the URL names no host, and fs.defaultFS names no HDFS");
	return NULL;
}

/* The properties without a suffix may be those of another cluster, and must not lead there. */
static bool is_the_default(const struct search *search, const char *authority)
{
	SCOPED(location_release) struct location home = { 0 };
	SCOPED(error_drop) struct error *err = read_default(search->site, &home);
	if (!err && same_rpc_address(home.authority, authority))
		return true;
	SCOPED(str_drop) char *address = site_get(search->site, "%s", search->protocol->property);
	return address && (same_host(address, authority) || is_wildcard(address));
}

static struct error *add_namenodes(const struct search *search, const struct location *url)
{
	const char *authority = url->authority;
	if (is_nameservice(search->site, authority))
		return add_nameservice(search, authority);
	if (*port_of(authority) && !str_equal(url->scheme, "hdfs"))
		return add_address(search, authority, authority, "the URL");
	const char *suffix = suffix_of(search->site, authority);
	if (suffix || is_the_default(search, authority))
		return add_configured(search, suffix ? suffix : "", authority);
	return add_address(search, authority, "", "the URL");
}

static const struct protocol *protocol_of(const struct site *site, const char *scheme)
{
	SCOPED(str_drop) char *policy = site_get(site, "dfs.http.policy");
	bool required = str_equal(scheme, "hdfs") && policy && !strcasecmp(policy, "HTTPS_ONLY");
	return required || str_equal(scheme, "swebhdfs") ? &https : &http;
}

struct error *cluster_find(const struct site *site, const struct location *url, struct cluster *out)
{
	SCOPED(location_release) struct location home = { 0 };
	struct search search = { site, protocol_of(site, url->scheme), &out->namenodes };
	if (!*url->authority) {
		TRY(read_default(site, &home));
		url = &home;
		if (search.protocol == &http)
			search.protocol = protocol_of(site, url->scheme);
	}
	if (strchr(url->authority, '@'))
		return error_hint(error_new(ERR_USAGE, "an HDFS URL cannot hold a user"),
				  "set HADOOP_USER_NAME instead");
	out->url = str_format("%s://%s/", url->scheme, url->authority);
	return add_namenodes(&search, url);
}

static void add_all_configured(const struct search *search)
{
	for (size_t i = 0; i < search->site->count; i++) {
		const char *name = search->site->items[i].name,
			   *suffix = str_after(name, RPC_ADDRESS);
		if (!suffix)
			suffix = str_after(name, search->protocol->property);
		if (suffix)
			error_free(add_member(search, suffix));
	}
}

/* Adds the NameNodes that the settings give for a scheme. A faulty setting gives none. */
static void add_all_in_settings(const struct site *site, const char *scheme, struct cluster *out)
{
	SCOPED(location_release) struct location home = { str_copy(scheme), str_copy("") };
	error_free(cluster_find(site, &home, out));
	free(TAKE(out->url));
	add_all_configured(&(struct search){ site, protocol_of(site, scheme), &out->namenodes });
}

const char *cluster_stranger(const struct cluster *cluster, const struct site *site)
{
	SCOPED(cluster_release) struct cluster own = { 0 };
	add_all_in_settings(site, "hdfs", &own);
	add_all_in_settings(site, "swebhdfs", &own);
	for (size_t i = 0; i < cluster->namenodes.count; i++) {
		const char *namenode = cluster->namenodes.items[i];
		if (!origin_is_among(namenode, &own.namenodes) && !named_has(namenode))
			return namenode;
	}
	return NULL;
}

void cluster_release(struct cluster *cluster)
{
	free(TAKE(cluster->url));
	strlist_release(&cluster->namenodes);
}
