/* Azure's URLs, settings, signatures and listings. Nothing here sends a request. */
#include "store/azure/azure.h"
#include "store/azure/internal.h"
#include "store/azure/wire.h"
#include "store/http/az.h"
#include "store/internal.h"
#include "store/location.h"
#include "unit/unit.h"

#define ADDRESS(name) SCOPED(azure_address_release) struct azure_address name = { 0 }
#define ACCOUNT(name) SCOPED(azure_account_release) struct azure_account name = { 0 }
#define STRING "AZURE_STORAGE_CONNECTION_STRING"

static const struct spelling {
	const char *location, *endpoint, *path, *url;
} spellings[] = {
	{ "abfss://c@acc.dfs.core.windows.net/a//b/", "https://acc.blob.core.windows.net", "a/b",
	  "abfss://c@acc.dfs.core.windows.net/a/b" },
	{ "wasb://c@Acc.blob.core.chinacloudapi.cn/a%20?b",
	  "https://acc.blob.core.chinacloudapi.cn", "a%20?b",
	  "wasb://c@Acc.blob.core.chinacloudapi.cn/a%20?b" },
	{ "az://$web@acc/p?sv=1&sig=secret", "https://acc.blob.core.windows.net", "p",
	  "az://$web@acc/p" },
	{ "https://acc.z12.dfs.storage.azure.net/c/p?sig=secret",
	  "https://acc.z12.blob.storage.azure.net", "p",
	  "https://acc.z12.dfs.storage.azure.net/c/p" },
	{ "https://acc.blob.core.windows.net/c?sig=secret", "https://acc.blob.core.windows.net", "",
	  "https://acc.blob.core.windows.net/c/" },
	{ "https://acc.blob.core.windows.net/c/a%2520b%20c", "https://acc.blob.core.windows.net",
	  "a%20b c", "wasbs://c@acc.blob.core.windows.net/a%20b c" },
};

TEST_LOOP(a_spelling_gives_its_endpoint_and_a_url_that_leads_back, COUNT_OF(spellings))
{
	const struct spelling *spelling = &spellings[_i];
	ADDRESS(address);
	ACCOUNT(account);
	OK(azure_address_parse(spelling->location, &address));
	OK(azure_account_find(&address, &account));
	ck_assert_str_eq(account.url, spelling->endpoint);
	ck_assert_str_eq(address.path, spelling->path);

	SCOPED(store_drop) struct store *store = NULL;
	SCOPED(store_drop) struct store *again = NULL;
	OK(azure_connect(spelling->location, true, &store));
	ck_assert_str_eq(store_url(store), spelling->url);
	OK(azure_connect(store_url(store), true, &again));
	ck_assert(store_contains(store, again) && store_contains(again, store));
}

static const char *const bad_locations[] = {
	"az://",
	"az://Upper/p",
	"abfss://@acc.dfs.core.windows.net/p",
	"abfss://c:secret@acc.dfs.core.windows.net/p",
	"abfss://c@acc.dfs.core.windows.net.invalid/p",
	"abfss://c@.dfs.core.windows.net/p",
	"https://acc.blob.invalid/c/p?sig=secret",
	"https://user:secret@acc.blob.core.windows.net/c/p",
	"https://acc.blob.core.windows.net?sig=secret",
	"https://acc.blob.core.windows.net/c/%2E%2E/d?sig=secret",
	"https://acc.blob.core.windows.net/c/%FF",
	"https://acc.blob.core.windows.net/c/p?snapshot=secret",
	"https://acc.blob.core.windows.net/c/p?sig=secret x",
};

TEST_LOOP(a_bad_location_is_refused_and_not_repeated, COUNT_OF(bad_locations))
{
	ADDRESS(address);
	SCOPED(error_drop) struct error *err = azure_address_parse(bad_locations[_i], &address);
	ck_assert(error_is(err, ERR_USAGE));
	ck_assert_ptr_null(strstr(err->message, "secret"));
}

static struct error *find(const char *location, struct azure_account *out)
{
	ADDRESS(address);
	azure_account_release(out);
	TRY(azure_address_parse(location, &address));
	return azure_account_find(&address, out);
}

TEST(a_connection_string_is_read_as_people_paste_it)
{
	ACCOUNT(account);
	setenv(STRING,
	       " defaultendpointsprotocol=https;AccountName=acc; ACCOUNTKEY=a2V5IQ==;;"
	       "SharedAccessSignature=sig=x;EndpointSuffix=core.usgovcloudapi.net\r\n",
	       1);
	setenv("AZURE_STORAGE_KEY", "b3RoZXI=", 1);
	OK(find("az://c/p", &account));
	ck_assert_str_eq(account.url, "https://acc.blob.core.usgovcloudapi.net");
	ck_assert_str_eq(buffer_text(&account.key), "key!");
	ck_assert_ptr_null(account.sas);

	setenv(STRING, "UseDevelopmentStorage=true", 1);
	OK(find("az://c/p", &account));
	ck_assert_str_eq(account.url, "http://127.0.0.1:10000/devstoreaccount1");
	ck_assert_uint_eq(account.key.size, 64);
}

TEST(the_settings_of_one_account_are_not_used_for_another)
{
	ACCOUNT(account);
	setenv(STRING,
	       "BlobEndpoint=https://one.blob.core.windows.net/;SharedAccessSignature=sig=1", 1);
	setenv("AZURE_STORAGE_ACCOUNT", "two", 1);
	setenv("AZURE_STORAGE_KEY", "dHdv", 1);
	OK(find("az://c/p", &account));
	ck_assert(str_equal(account.name, "one") && account.sas && !account.key.size);
	OK(find("az://c@two/p", &account));
	ck_assert(!account.sas && account.key.size);
	ck_assert_str_eq(account.url, "https://two.blob.core.windows.net");
	OK(find("az://c@three/p", &account));
	ck_assert(azure_account_needs_token(&account));
}

TEST(a_token_travels_only_by_https_or_on_this_machine)
{
	ACCOUNT(account);
	setenv("AZURE_STORAGE_SERVICE_ENDPOINT", "http://emulator.invalid/acc", 1);
	FAILS(ERR_USAGE, find("az://c/p", &account));
	setenv("AZURE_STORAGE_KEY", "dHdv", 1);
	OK(find("az://c/p", &account));
	ck_assert_str_eq(account.name, "acc");
	SCOPED(str_drop) char *url = NULL;
	setenv("AZURE_AUTHORITY_HOST", "http://login.invalid", 1);
	FAILS(ERR_USAGE, az_token_url("", "tenant", "token", &url));
}

static bool gets_secret(const char *untrusted_location)
{
	SCOPED(store_drop) struct store *store = NULL;
	OK(store_connect_untrusted(untrusted_location, &store));
	const struct azure *azure = (struct azure *)store->backend;
	return azure->tokens || azure->account.sas || azure->account.key.size;
}

TEST(an_account_that_only_a_record_names_gets_no_secret)
{
	ck_assert(!gets_secret("az://c@other/p"));
	setenv("AZURE_STORAGE_SAS_TOKEN", "sig=secret", 1);
	ck_assert(!gets_secret("az://c@other/p"));
	setenv("AZURE_STORAGE_KEY", "dHdv", 1);
	ck_assert(!gets_secret("az://c@other/p"));

	setenv("AZURE_STORAGE_ACCOUNT", "own", 1);
	ck_assert(gets_secret("az://c/p") && gets_secret("abfss://c@own.dfs.core.windows.net/p"));
	ck_assert(!gets_secret("abfss://c@own.dfs.core.chinacloudapi.cn/p"));
	ck_assert(!gets_secret("az://c@other/p"));
	setenv("DSVER_TRUSTED_HOSTS", "x.invalid, other.blob.core.windows.net:443", 1);
	ck_assert(gets_secret("az://c@other/p"));

	SCOPED(store_drop) struct store *typed = NULL;
	OK(store_connect("az://c@typed/p", &typed));
	ck_assert(gets_secret("az://archives@typed/p"));
}

TEST(only_the_archive_tier_is_cold)
{
	SCOPED(strlist_release) struct strlist cold = { 0 };
	SCOPED(strlist_release) struct strlist archive = { 0 };
	struct store_info info;
	strlist_add(&cold, "x-ms-access-tier: Cold");
	strlist_add(&archive, "x-ms-access-tier: Archive");
	azure_read_properties(&cold, &info);
	ck_assert(!info.cold);
	azure_read_properties(&archive, &info);
	ck_assert(info.cold);
}

TEST(all_spellings_of_a_container_are_one_place)
{
	SCOPED(store_drop) struct store *outer = NULL;
	SCOPED(store_drop) struct store *inner = NULL;
	SCOPED(store_drop) struct store *other = NULL;
	setenv("AZURE_STORAGE_ACCOUNT", "acc", 1);
	OK(azure_connect("az://c/d", true, &outer));
	OK(azure_connect("https://acc.dfs.core.windows.net/c/d/e", true, &inner));
	OK(azure_connect("az://c@other/d/e", true, &other));
	ck_assert(store_contains(outer, inner) && !store_contains(outer, other));
	struct stamp stamp;
	FAILS(ERR_UNSUPPORTED,
	      store_copy(outer, "f", &(struct store_original){ other, "f" }, &stamp));
}

TEST(a_request_is_signed_as_the_service_expects)
{
	ACCOUNT(account);
	setenv(STRING, "UseDevelopmentStorage=true", 1);
	OK(find("az://c/p", &account));
	SCOPED(http_request_release)
	struct http_request request = {
		"GET", str_format("%s/c?restype=container&comp=list&prefix=a%%20b%%2F", account.url)
	};
	http_add_header(&request, "x-ms-version", "2023-11-03");
	http_add_header(&request, "x-ms-date", "Mon, 01 Jan 2024 00:00:00 GMT");
	azure_sign(&request, account.name, &account.key);
	ck_assert_str_eq(http_header(&request.headers, "Authorization"),
			 "SharedKey devstoreaccount1:6ygYqMlNHFEDiWqqN7CdS9traEu+WtVNRS4EO+Ut+Ps=");
}

#define LISTING(entries, rest) \
	"<EnumerationResults><Blobs>" entries "</Blobs>" rest "</EnumerationResults>"
#define PROPERTIES(size)                                                                 \
	"<Properties><Last-Modified>Mon, 01 Jan 2024 00:00:00 GMT</Last-Modified><Etag>" \
	"0x8D</Etag><Content-Length>" size "</Content-Length></Properties>"
#define DIRECTORY "<Properties><ResourceType>directory</ResourceType></Properties>"
#define FOLDER "<Metadata><Hdi_IsFolder>True</Hdi_IsFolder></Metadata>"

static struct error *read_batch(const char *xml, struct azure_batch *out)
{
	SCOPED(buffer_release) struct buffer reply = { 0 };
	buffer_format(&reply, "%s", xml);
	return azure_read_batch(&reply, "p/", out);
}

TEST(a_batch_tells_files_from_every_kind_of_folder)
{
	static const char *const entries[] = {
		"<Blob><Name Encoded='true'>p/a%01+b</Name>" PROPERTIES("5000000000") "</Blob>",
		"<Blob><Name>p/ full%20</Name>" PROPERTIES("1") FOLDER "</Blob>",
		"<Blob><Name>p/hadoop</Name>" PROPERTIES("0") FOLDER "</Blob>",
		"<Blob><Name>p/marker/</Name>" PROPERTIES("0") "</Blob>",
		"<BlobPrefix><Name>p/prefix/</Name></BlobPrefix>",
		"<Blob><Name>p/real</Name>" DIRECTORY "</Blob>",
	};
	static const char *const names[] = { "a\1+b",	" full%20", "hadoop",
					     "marker/", "prefix/",  "real" };
	SCOPED(buffer_release) struct buffer all = { 0 };
	for (size_t i = 0; i < COUNT_OF(entries); i++)
		buffer_format(&all, "%s", entries[i]);
	SCOPED(str_drop)
	char *xml =
		str_format("\xef\xbb\xbf" LISTING("%s", "<NextMarker>2!x</NextMarker>"), all.data);
	SCOPED(azure_batch_release) struct azure_batch batch = { 0 };
	OK(read_batch(xml, &batch));
	ck_assert_uint_eq(batch.listed.count, COUNT_OF(names));
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		ck_assert_str_eq(batch.listed.items[i].name, names[i]);
		ck_assert_int_eq(batch.listed.items[i].info.kind, i < 2 ? STORE_FILE : STORE_DIR);
	}
	const struct store_info *first = &batch.listed.items[0].info;
	ck_assert(first->size == 5000000000 && first->modified == 1704067200000);
	ck_assert_str_eq(first->stamp.text, "0x8D");
	ck_assert(batch.hierarchical && str_equal(batch.listed.next_token, "2!x"));
}

static const char *const bad_batches[] = {
	"",
	"<html><Blobs/></html>",
	"<EnumerationResults/>",
	"<EnumerationResults><Blobs>",
	LISTING("<Blob>" PROPERTIES("1") "</Blob>", ""),
	LISTING("<Blob><Name>p/a</Name></Blob>", ""),
	LISTING("<Blob><Name>p/a</Name>" PROPERTIES("-1") "</Blob>", ""),
	LISTING("<Blob><Name>other/a</Name>" PROPERTIES("1") "</Blob>", ""),
	LISTING("<BlobPrefix><Name Encoded='true'>p/%00</Name></BlobPrefix>", ""),
};

TEST_LOOP(a_batch_that_makes_no_sense_is_refused, COUNT_OF(bad_batches))
{
	SCOPED(azure_batch_release) struct azure_batch batch = { 0 };
	FAILS(ERR_DAMAGED, read_batch(bad_batches[_i], &batch));
}
