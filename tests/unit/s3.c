/* What the S3 back end works out for itself. No test here sends a request. */
#include <unistd.h>

#include "base/timestamp.h"
#include "store/internal.h"
#include "store/s3/internal.h"
#include "store/s3/wire.h"
#include "unit/unit.h"

/* The example in AWS's documentation, whose keys are dummies. */
TEST(the_signature_matches_the_published_example)
{
	struct credential keys = { "id", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY" };
	struct signing how = { &keys, "us-east-1", "s3" };
	ck_assert(timestamp_parse("20130524T000000Z", &how.time));
	for (int with_cached_key = 0; with_cached_key < 2; with_cached_key++) {
		SCOPED(http_request_release)
		struct http_request request = {
			"GET", str_copy("https://examplebucket.s3.amazonaws.com/test.txt")
		};
		http_add_header(&request, "Range", "bytes=0-9");
		http_add_header(&request, "Host", "examplebucket.s3.amazonaws.com");
		sign_request(&request, &how);
		ck_assert_str_eq(
			http_header(&request.headers, "authorization"),
			"AWS4-HMAC-SHA256 Credential=id/20130524/us-east-1/s3/aws4_request, "
			"SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, Signature="
			"f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
	}
}

static void assert_address(const char *location, const char *region, const char *expected)
{
	SCOPED(store_drop) struct store *store = NULL;
	SCOPED(http_request_release) struct http_request request = { 0 };
	OK(store_connect(location, &store));
	s3_address((struct s3 *)store->backend, region, store->path, "", &request);
	ck_assert_str_eq(request.url, expected);
}

TEST(each_kind_of_bucket_has_its_address)
{
	unsetenv("AWS_ENDPOINT_URL");
	assert_address("s3://b-1/a b", "eu-west-1", "https://b-1.s3.eu-west-1.amazonaws.com/a%20b");
	assert_address("s3a://b.c/k", "eu-west-1", "https://s3.eu-west-1.amazonaws.com/b.c/k");
	assert_address("s3n://b", "cn-north-1", "https://b.s3.cn-north-1.amazonaws.com.cn/");
	assert_address("s3://b--usw2-az1--x-s3/k", "us-west-2",
		       "https://b--usw2-az1--x-s3.s3express-usw2-az1.us-west-2.amazonaws.com/k");
	assert_address("s3://b/k", "eusc-de-east-1", "https://b.s3.eusc-de-east-1.amazonaws.eu/k");
	assert_address("s3://b/k", "us-isob-east-1", "https://b.s3.us-isob-east-1.sc2s.sgov.gov/k");
	setenv("AWS_USE_FIPS_ENDPOINT", "true", true);
	assert_address("s3://b/k", "us-east-2", "https://b.s3-fips.us-east-2.amazonaws.com/k");
	setenv("AWS_USE_DUALSTACK_ENDPOINT", "true", true);
	assert_address("s3://b/k", "us-east-2",
		       "https://b.s3-fips.dualstack.us-east-2.amazonaws.com/k");
	unsetenv("AWS_USE_FIPS_ENDPOINT");
	assert_address("s3://b/k", "us-east-2", "https://b.s3.dualstack.us-east-2.amazonaws.com/k");
	unsetenv("AWS_USE_DUALSTACK_ENDPOINT");
	setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1/base/", true);
	assert_address("s3://b/k", "any", "http://127.0.0.1:1/base/b/k");
}

TEST(a_profile_without_an_endpoint_means_aws_whatever_the_environment_says)
{
	static const char text[] = "[profile me@work]\nregion = eu-west-1\n";
	int ends[2];
	ck_assert(!pipe(ends) && !fd_write_all(ends[1], text, strlen(text)) && !close(ends[1]));
	SCOPED(str_drop) char *path = str_format("/dev/fd/%d", ends[0]);
	setenv("AWS_CONFIG_FILE", path, true);
	setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1", true);
	assert_address("s3://me@work@b/k", "eu-west-1", "https://b.s3.eu-west-1.amazonaws.com/k");
	unsetenv("AWS_CONFIG_FILE");
	close(ends[0]);
}

TEST(spellings_of_a_bucket_are_one_place_and_keep_their_scheme)
{
	SCOPED(store_drop) struct store *outer = NULL, *inner = NULL;
	OK(store_connect("s3://b/d/", &outer));
	OK(store_connect("S3A://b/d/e", &inner));
	ck_assert_str_eq(store_url(inner), "s3a://b/d/e");
	ck_assert(store_contains(outer, inner) && store_traits(outer)->doubtful_create);
}

TEST(a_url_without_a_proper_bucket_is_refused_and_not_repeated)
{
	static const char *const urls[] = { "s3:/b/k",
					    "s3://",
					    "s3://../k",
					    "s3://b?x/k",
					    "s3n://id:hunter2@b/k",
					    "s3n://id:hunter2/more@b/k" };
	for (size_t i = 0; i < COUNT_OF(urls); i++) {
		SCOPED(error_drop)
		struct error *err = store_connect(urls[i], &(struct store *){ NULL });
		ck_assert(error_is(err, ERR_USAGE) && !strstr(err->message, "hunter2"));
	}
}

static struct error *read_batch(const char *inside, struct listing_batch *out)
{
	SCOPED(str_drop) char *text = str_format("<ListBucketResult>%s</ListBucketResult>", inside);
	SCOPED(xml_drop) struct xml *root = NULL;
	TRY(xml_parse(text, strlen(text), &root));
	return wire_read_batch(root, "d/", out);
}

#define OBJECT(key, size)                                                             \
	"<Contents><Key>" key "</Key><Size>" size "</Size><ETag>&quot;e&quot;</ETag>" \
	"<LastModified>1970-01-01T00:00:01.500Z</LastModified></Contents>"
#define ENCODED "<EncodingType>url</EncodingType>"

TEST(a_listing_is_decoded_only_if_it_says_so)
{
	SCOPED(listing_batch_release) struct listing_batch batch = { 0 }, plain = { 0 };
	OK(read_batch(
		OBJECT("d%2Fa+b%2B", "5") OBJECT(
			"d/", "0") "<CommonPrefixes><Prefix>d/v%201/</Prefix></CommonPrefixes>"
				   "<IsTruncated>true</IsTruncated>"
				   "<NextContinuationToken>t+%2B</NextContinuationToken>" ENCODED,
		&batch));
	ck_assert(batch.count == 3 && batch.truncated && str_equal(batch.next_token, "t+%2B"));
	const struct store_info *file = &batch.items[0].info;
	ck_assert_str_eq(batch.items[0].name, "a b+");
	ck_assert(file->kind == STORE_FILE && file->size == 5 && file->modified == 1500);
	ck_assert_str_eq(file->stamp.text, "e");
	ck_assert(batch.items[1].info.kind == STORE_DIR && !*batch.items[1].name);
	ck_assert(batch.items[2].info.kind == STORE_DIR && str_equal(batch.items[2].name, "v 1/"));

	OK(read_batch(OBJECT("d/a+b%2B", "5"), &plain));
	ck_assert(plain.count == 1 && str_equal(plain.items[0].name, "a+b%2B"));
}

TEST_LOOP(a_listing_that_makes_no_sense_is_refused, 5)
{
	static const char *const listings[] = {
		OBJECT("elsewhere", "1"),
		OBJECT("d/a", "-1"),
		OBJECT("d/a%00b", "1") ENCODED,
		"<Contents><Key>d/a</Key></Contents>",
		"<CommonPrefixes/>",
	};
	SCOPED(listing_batch_release) struct listing_batch batch = { 0 };
	FAILS(ERR_DAMAGED, read_batch(listings[_i], &batch));
}

TEST(r2_and_scaleway_are_known_by_their_hosts)
{
	struct s3_options options;
	OK(s3_options_read(&(struct endpoint){ .host = "id.r2.cloudflarestorage.com" }, &options));
	ck_assert_uint_eq(options.part_size, 16 * MIB);
	OK(s3_options_read(&(struct endpoint){ .host = "s3.fr-par.scw.cloud" }, &options));
	ck_assert(!options.part_size && options.max_parts == 1000);
}
