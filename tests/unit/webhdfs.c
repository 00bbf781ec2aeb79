/* The parts of the HDFS back end that need no server: settings, addresses and replies. */
#include "store/webhdfs/internal.h"
#include "store/webhdfs/reply.h"
#include "unit/unit.h"

#define SITE(name) SCOPED(site_release) struct site name = { 0 }
#define ENTRY(name) \
	"{\"pathSuffix\":\"" name "\",\"type\":\"FILE\",\"length\":3,\"modificationTime\":7}"
#define LISTING(entries) "{\"FileStatuses\":{\"FileStatus\":[" entries "]}}"

static struct buffer text_of(const char *text)
{
	return (struct buffer){ (char *)text, strlen(text) };
}

static struct error *parse(struct site *site, const char *path, const char *xml)
{
	struct buffer text = text_of(xml);
	return site_parse(&text, path, site);
}

/* Takes "name=value name=value". */
static void set(struct site *site, const char *settings)
{
	SCOPED(str_drop) char *copy = str_copy(settings);
	for (char *rest = copy, *value; (value = strsep(&rest, " ")) && *value;) {
		const char *name = strsep(&value, "=");
		SCOPED(str_drop)
		char *xml = str_format("<property name='%s' value='%s'/>", name, value);
		OK(parse(site, "site.xml", xml));
	}
}

static void assert_setting(const struct site *site, const char *name, const char *expected)
{
	SCOPED(str_drop) char *value = site_get(site, "%s", name);
	ck_assert_pstr_eq(value, expected);
}

TEST(hadoop_settings_are_read_as_people_save_them)
{
	SITE(site);
	OK(parse(&site, "site.xml",
		 "\xef\xbb\xbf<?xml version=\"1.0\"?>\r\n"
		 "<?xml-stylesheet type=\"text/xsl\" href=\"configuration.xsl\"?>\r\n"
		 "<!-- licence -->\r\n<configuration>\r\n"
		 "<!-- <property><name>old</name><value>1</value></property> -->\r\n"
		 "<property><name> a </name><value>\r\n  x<!-- ! "
		 "-->&amp;y\r\n</value></property>\r\n"
		 "<property><name>b</name><value>1</value><final>true</final></property>\r\n"
		 "<property><name>c</name><value>1</value></property>\r\n"
		 "<property><name>empty</name></property><property/>\r\n</configuration>\r\n"));
	set(&site, "b=2 c=2");
	assert_setting(&site, "a", "x&y");
	assert_setting(&site, "b", "1");
	assert_setting(&site, "c", "2");
	assert_setting(&site, "old", NULL);
	assert_setting(&site, "empty", NULL);
	FAILS(ERR_USAGE, parse(&site, "site.xml", "<configuration>"));
}

TEST(references_in_hadoop_settings_are_filled_in)
{
	SITE(site);
	setenv("SET", "on", 1);
	setenv("EMPTY", "", 1);
	set(&site, "a=${host}:${port.${id}} host=nn id=1 port.1=80 loop=${loop} lost=${no}$ "
		   "env=${env.SET}/${env.EMPTY:-b}/${env.EMPTY-c}/${env.NOT_SET-d} open=${a");
	assert_setting(&site, "a", "nn:80");
	assert_setting(&site, "loop", "${loop}");
	assert_setting(&site, "lost", "${no}$");
	assert_setting(&site, "env", "on/b//d");
	assert_setting(&site, "open", "${a");
}

static void write_file(const char *path, const char *text)
{
	SCOPED(store_drop) struct store *file = NULL;
	OK(store_connect(path, &file));
	OK(store_put(file, "", text, strlen(text), WRITE_DATA));
}

TEST(hadoop_settings_include_other_files_but_not_without_end)
{
	SITE(site);
	SCOPED(str_drop) char *dir = str_format("%s/hadoop", str_env("TMPDIR") ?: "/tmp");
	SCOPED(str_drop) char *path = str_format("%s/part.xml", dir);
	const char *including = "<configuration><xi:include href='part.xml'/></configuration>";
	write_file(path, "<configuration><property name='a' value='1'/></configuration>");
	OK(parse(&site, path, including));
	assert_setting(&site, "a", "1");
	OK(parse(&site, path, "<xi:include href='none.xml'><xi:fallback/></xi:include>"));
	FAILS(ERR_USAGE, parse(&site, path, "<xi:include href='none.xml'/>"));
	write_file(path, including);
	FAILS(ERR_USAGE, parse(&site, path, including));
}

static const struct {
	const char *text;
	int umask; /* -1 if it is refused */
} umasks[] = { { "", 022 },  { "0007", 07 }, { "u=rwx,g=rx,o=", 027 }, { "a=rwx,o-w", 02 },
	       { "89", -1 }, { "u", -1 },    { "u=rwz", -1 },	       { "u=r,", -1 } };

TEST_LOOP(a_umask_is_octal_or_symbolic, COUNT_OF(umasks))
{
	SITE(site);
	SCOPED(str_drop)
	char *setting = str_format("fs.permissions.umask-mode=%s", umasks[_i].text);
	set(&site, setting);
	unsigned umask;
	SCOPED(error_drop) struct error *err = site_umask(&site, &umask);
	ck_assert_int_eq(err ? -1 : (int)umask, umasks[_i].umask);
}

#define HA                                                                        \
	"dfs.ha.namenodes.ns=a,b dfs.namenode.http-address.ns.a=one:1 "           \
	"dfs.namenode.rpc-address.ns.b=two:8020 dfs.namenode.https-address.ns.a=" \
	"one:2 dfs.namenode.http-address.ns.b=0.0.0.0:3 "

static const struct {
	const char *url, *settings, *expected; /* the addresses, or a part of the error */
} addresses[] = {
	{ "webhdfs://nn:14000/p", "dfs.namenode.http-address=nn:1", "http://nn:14000" },
	{ "webhdfs://nn/p", "", "http://nn:9870" },
	{ "swebhdfs://[::1]/p", "", "https://[::1]:9871" },
	{ "hdfs://nn:8020/p", "", "http://nn:9870" },
	{ "hdfs://nn:9000/p", "dfs.namenode.http-address=NN:50070", "http://NN:50070" },
	{ "hdfs://nn/p", "dfs.namenode.http-address=0.0.0.0:50070", "http://nn:50070" },
	{ "hdfs://far/p", "fs.defaultFS=hdfs://nn dfs.namenode.http-address=nn:1",
	  "http://far:9870" },
	{ "hdfs:///p", "fs.defaultFS=hdfs://nn/ dfs.namenode.http-address=web:1", "http://web:1" },
	{ "hdfs:///p", "fs.default.name=swebhdfs://nn:5", "https://nn:5" },
	{ "swebhdfs:///p", "fs.defaultFS=hdfs://nn:8020", "https://nn:9871" },
	{ "hdfs://ns/p", HA, "http://one:1 http://two:3" },
	{ "hdfs:/p", HA "fs.defaultFS=hdfs://ns dfs.http.policy=HTTPS_ONLY",
	  "https://one:2 https://two:9871" },
	{ "hdfs://two/p", HA, "http://two:3" },
	{ "hdfs://ns/p", "dfs.nameservices=x,ns", "dfs.namenode.http-address.ns" },
	{ "hdfs://ns/p", "dfs.nameservices=ns dfs.namenode.http-address.ns=${no}:1",
	  "dfs.namenode.http-address.ns must give a host" },
	{ "hdfs:///p", "fs.defaultFS=file:///", "fs.defaultFS names no HDFS" },
	{ "webhdfs://me:secret@nn/p", "", "cannot hold a user" },
	{ "webhdfs://nn?a/p", "", "the URL must give a host" },
	{ "webhdfs://nn:port/p", "", "the URL must give a host" },
};

TEST_LOOP(a_url_leads_to_its_namenodes, COUNT_OF(addresses))
{
	SITE(site);
	SCOPED(location_release) struct location url = { 0 };
	SCOPED(cluster_release) struct cluster cluster = { 0 };
	const char *expected = addresses[_i].expected;
	set(&site, addresses[_i].settings);
	OK(location_parse(addresses[_i].url, &url));
	SCOPED(error_drop) struct error *err = cluster_find(&site, &url, &cluster);
	SCOPED(str_drop) char *found = strlist_join(&cluster.namenodes, " ");
	if (str_after(expected, "http"))
		ck_assert_str_eq(err ? err->message : found, expected);
	else
		ck_assert_msg(error_is(err, ERR_USAGE) && strstr(err->message, expected), "%s",
			      err ? err->message : found);
}

static struct error *read_listing(const char *json, struct dir_entries *out)
{
	struct buffer body = text_of(json);
	return reply_read_listing(&body, out);
}

TEST(hdfs_listings_add_up_whole_or_in_batches)
{
	SCOPED(dir_entries_release) struct dir_entries entries = { 0 };
	OK(read_listing(LISTING("\n"), &entries));
	OK(read_listing(LISTING("\n" ENTRY("a]") " ,\n" ENTRY("[\\u00e9") "\n"), &entries));
	ck_assert(!entries.more);
	OK(read_listing("{\"DirectoryListing\":{\"remainingEntries\":2,\"partialListing\":" LISTING(
				ENTRY("c")) "}}",
			&entries));
	ck_assert(entries.more && entries.count == 3);
	ck_assert_str_eq(entries.items[1].name, "[é");
	ck_assert_str_eq(file_status_info(&entries.items[2].status).stamp.text, "7-3");
}

TEST(a_broken_hdfs_listing_adds_nothing)
{
	static const char *const broken[] = {
		"[]",
		"{\"other\":[]}",
		LISTING(ENTRY("a") ","),
		LISTING(ENTRY("a") ENTRY("b")),
		LISTING("1"),
		LISTING("{\"pathSuffix\":\"a\"}"),
		LISTING(ENTRY("a\\u0000b")),
		"{\"DirectoryListing\":{\"partialListing\":" LISTING(ENTRY("a")) "}}",
	};
	SCOPED(dir_entries_release) struct dir_entries entries = { 0 };
	for (size_t i = 0; i < COUNT_OF(broken); i++)
		FAILS(ERR_DAMAGED, read_listing(broken[i], &entries));
	const char *whole = LISTING(ENTRY("a") "," ENTRY("b"));
	for (size_t length = 0; length < strlen(whole); length++) {
		SCOPED(str_drop) char *start = str_slice(whole, length);
		FAILS(ERR_DAMAGED, read_listing(start, &entries));
	}
	ck_assert_uint_eq(entries.count, 0);
}
