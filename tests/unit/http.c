/* The parts of the HTTP layer that need no server. tests/stores/minio has the rest. */
#include <openssl/evp.h>

#include <pthread.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "store/http/crypto.h"
#include "store/http/cursor.h"
#include "store/http/date.h"
#include "store/http/oauth.h"
#include "store/http/proxy.h"
#include "store/http/range.h"
#include "store/http/retry.h"
#include "store/http/secret.h"
#include "store/http/url.h"
#include "store/http/xml.h"
#include "unit/unit.h"

static void assert_text(char *owned, const char *expected)
{
	ck_assert_pstr_eq(owned, expected);
	free(owned);
}

TEST(urls_keep_text_as_text)
{
	assert_text(url_encode_path("/a b//é+%?#~/"), "/a%20b//%C3%A9%2B%25%3F%23~/");
	assert_text(url_decode("a+b%2B", true), "a b+");
	assert_text(url_decode("a+b", false), "a+b");
	assert_text(url_decode("a%00b", false), NULL);
	struct buffer query = { 0 };
	query_add(&query, "uploads", "");
	query_add(&query, "absent", NULL);
	query_add(&query, "prefix", "a/b&c=d");
	assert_text(buffer_take(&query), "uploads=&prefix=a%2Fb%26c%3Dd");
}

TEST(an_endpoint_loses_its_user_and_its_default_port)
{
	SCOPED(endpoint_release) struct endpoint at = { 0 }, lookalike = { 0 };
	FAILS(ERR_USAGE, endpoint_parse("localhost:9000", "X", &at));
	FAILS(ERR_USAGE, endpoint_parse("file:///etc", "X", &at));
	OK(endpoint_parse("HTTPS://me:pw@127.0.0.1:443/base/", "X", &at));
	assert_text(str_format("%s %s %s", at.scheme, at.authority, at.path),
		    "https 127.0.0.1 /base");
	OK(endpoint_parse("http://127.0.0.1.example:81", "X", &lookalike));
	ck_assert_str_eq(lookalike.authority, "127.0.0.1.example:81");
	ck_assert(endpoint_is_loopback(&at) && !endpoint_is_loopback(&lookalike));
}

TEST(a_shown_url_has_only_what_is_known_to_be_harmless)
{
	assert_text(secret_hide_in_url("https://me:p@w@host/a@b?op=OPEN&delegation=T&sig=S&bare#f",
				       false),
		    "https://host/a@b?op=OPEN&delegation=***&sig=***&***");
	assert_text(secret_hide_in_url("http://host/session/T?op=X", true), "http://host/***");
}

TEST(a_refusal_is_one_short_line_without_secrets)
{
	secret_register("pass/word+1");
	secret_register("a-long-token-of-which-a-server-echoes-the-start");
	struct http_reply reply = { .status = 403 };
	SCOPED(error_drop)
	struct error *err =
		http_refusal(&reply, "Bad",
			     "pass/word+1\x1b pass%2Fword%2B1 a-long-token-of-which.\n\tat Trace");
	ck_assert(err->kind == ERR_DENIED);
	ck_assert_str_eq(err->message, "Bad: ***  *** ***.");

	SCOPED(buffer_release) struct buffer text = { 0 };
	for (int i = 0; i < 1000; i++)
		buffer_format(&text, "a世");
	SCOPED(str_drop) char *line = secret_scrub(text.data + 1);
	ck_assert(strlen(line) < 320 && str_is_utf8(line) && str_ends_with(line, "..."));
}

TEST(a_header_cannot_smuggle_another)
{
	SCOPED(http_call_release)
	struct http_call call = { { "GET", str_copy("http://127.0.0.1:1/") },
				  .verb = "read",
				  .path = "it" };
	http_add_header(&call.request, "If-Match", "x\r\nOther: y");
	SCOPED(error_drop) struct error *err = http_call_run(&call);
	ck_assert_str_eq(err->message, "cannot read it: the value for If-Match has a line break");
}

TEST(dates_and_base64_go_both_ways)
{
	int64_t time = 0;
	ck_assert(http_date_parse("Mon, 01 Jan 2024 00:00:07 GMT", &time));
	ck_assert_int_eq(time, 1704067207000);
	assert_text(http_date_format(time), "Mon, 01 Jan 2024 00:00:07 GMT");
	ck_assert(!http_date_parse("soon", &time) && !http_date_parse(NULL, &time));

	assert_text(base64_encode("abcd", 4), "YWJjZA==");
	/* As in FIPS mode, where the usual way to MD5 is closed. */
	ck_assert(EVP_default_properties_enable_fips(NULL, true));
	assert_text(md5_base64("", 0), "1B2M2Y8AsgTpgAmY7PhCfg==");
	ck_assert(EVP_default_properties_enable_fips(NULL, false));
	struct buffer bytes = { 0 };
	ck_assert(base64_decode("YWJjZA==", &bytes) && base64_decode("", &bytes));
	ck_assert(!base64_decode("YW!j", &bytes) && !base64_decode("YQ=a", &bytes));
	ck_assert(!base64_decode("====", &bytes) && !base64_decode("YWJ", &bytes));
	assert_text(buffer_take(&bytes), "abcd");
}

TEST(xml_carries_any_text_that_it_can_hold)
{
	static const char name[] = " <a>&amp;]]>\r\n\té ";
	SCOPED(buffer_release) struct buffer text = { 0 };
	buffer_format(&text, "\n  <?xml version='1.0'?><r kind='k'><other/>");
	xml_add_element(&text, "key", name);
	buffer_format(&text, "<other/><key/></r>");
	SCOPED(xml_drop) struct xml *root = NULL;
	OK(xml_parse(text.data, text.size, &root));
	ck_assert_pstr_eq(xml_child_text(root, "key"), name);
	ck_assert_pstr_eq(xml_attribute(root, "kind"), "k");
	ck_assert_ptr_eq(xml_next(xml_child(root, "key")), root->last_child);
	ck_assert(xml_can_hold(name) && !xml_can_hold("\x01") && !xml_can_hold("\xff"));
}

TEST(xml_that_is_cut_deep_or_has_entities_is_refused)
{
	SCOPED(buffer_release) struct buffer deep = { 0 };
	for (int i = 0; i < 200; i++)
		buffer_format(&deep, i < 100 ? "<a>" : "</a>");
	const char *texts[] = { "", "<a><b/>", "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>",
				deep.data };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		FAILS(ERR_DAMAGED, xml_parse(texts[i], strlen(texts[i]), &(struct xml *){ NULL }));
}

TEST_LOOP(a_circle_of_tokens_of_any_size_is_noticed, 20)
{
	SCOPED(cursor_release) struct cursor cursor = { 0 };
	struct error *err = NULL;
	int batch = 0;
	for (; !err && batch < 200; batch++) {
		SCOPED(str_drop)
		char *token = str_format("%d", batch < 9 ? -batch - 1 : batch % (_i + 1));
		err = cursor_advance(&cursor, token);
	}
	FAILS(ERR_FAILED, err);
	ck_assert_int_gt(batch, 9 + _i + 1);
}

static struct error *parse_token(const char *json, struct credential *out)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	buffer_format(&text, "%s", json);
	return oauth_parse(&text, out);
}

TEST(a_token_expires_however_the_service_says_so)
{
	SCOPED(credential_release) struct credential login = { 0 };
	OK(parse_token("{\"access_token\": \"t\", \"expires_in\": 3600}", &login));
	ck_assert(llabs(login.expires - clock_now() - HOUR) < 5 * MINUTE);
	OK(parse_token("{\"access_token\": \"u\", \"expires_on\": \"1700000000\"}", &login));
	ck_assert(login.expires == 1700000000000 && str_equal(login.token, "u"));
	FAILS(ERR_DENIED, parse_token("<html>", &login));
}

TEST(a_content_range_must_add_up)
{
	uint64_t first, last, total;
	ck_assert(http_range_parse("bytes 2-5/6", &first, &last, &total));
	ck_assert(first == 2 && last == 5 && total == 6);
	ck_assert(http_range_parse("bytes 0-0/*", &first, &last, &total) && total == SIZE_UNKNOWN);
	const char *const bad[] = { NULL, "bytes 5-2/6", "bytes 0-6/6", "bytes */6", "bytes 0-1" };
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		ck_assert(!http_range_parse(bad[i], &first, &last, &total));
}

TEST(no_proxy_keeps_the_entries_for_the_port_of_the_url)
{
	setenv("no_proxy", " a:80, .b:443 [::1]:9000,[::2],::3,10.0.0.0/8,,c:x,*:7", 1);
	assert_text(proxy_exceptions("http://h/"), "a,::2,::3,10.0.0.0/8");
	assert_text(proxy_exceptions("https://h/"), ".b,::2,::3,10.0.0.0/8");
	assert_text(proxy_exceptions("https://[::1]:9000/"), "::1,::2,::3,10.0.0.0/8");
	assert_text(proxy_exceptions("http://h:7/"), "*");
}

TEST(no_proxy_may_name_a_range_of_addresses)
{
	setenv("no_proxy", "10.16.0.0/12,fd00::/8,1.2.3.4/33", 1);
	assert_text(proxy_exceptions("http://10.31.255.1:9000/"), "*");
	assert_text(proxy_exceptions("https://[fdff::1]/"), "*");
	static const char *const outside[] = { "http://10.32.0.1/", "http://[fe00::1]/",
					       "http://253.0.0.1/", "http://1.2.3.4/",
					       "http://10.16.0.1.example/" };
	for (size_t i = 0; i < COUNT_OF(outside); i++)
		assert_text(proxy_exceptions(outside[i]), getenv("no_proxy"));
}

TEST(no_request_reads_a_local_file)
{
	SCOPED(http_request_release)
	struct http_request request = { .method = "GET", .url = str_copy("file:///dev/null") };
	SCOPED(http_reply_release) struct http_reply reply = { 0 };
	FAILS(ERR_FAILED, http_send(&request, &reply));
}

TEST(under_a_cap_the_threads_of_libcurl_get_small_stacks)
{
	if (getenv("SANITIZED"))
		return;
	ck_assert_int_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){ 200 * MIB, 200 * MIB }), 0);
	memory_fit_cap();
	pthread_attr_t attributes;
	size_t stack;
	pthread_attr_init(&attributes);
	pthread_attr_getstacksize(&attributes, &stack);
	ck_assert_uint_le(stack, MIB);
	ck_assert_uint_lt(memory_allowance(64), 64);
}
