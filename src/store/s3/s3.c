/* The back end's table, and making one from a URL and the settings. */
#include <stdio.h>

#include "store/location.h"
#include "store/s3/internal.h"
#include "store/s3/wire.h"

#define HOST_NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"
#define BUCKET_LETTERS HOST_NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ._"
#define DIRECTORY_SUFFIX "--x-s3"

static void s3_free(struct backend *backend)
{
	struct s3 *s3 = (struct s3 *)backend;
	credentials_drop(&s3->session);
	credentials_drop(&s3->login);
	endpoint_release(&s3->endpoint);
	pthread_mutex_destroy(&s3->lock);
	free(s3->bucket);
	free(s3->zone);
	free(s3->ca_file);
	free(s3->profile);
	free(s3);
}

static struct error *s3_describe(struct backend *backend, store_fact_fn *tell, void *arg)
{
	struct s3 *s3 = (struct s3 *)backend;
	SCOPED(http_request_release) struct http_request request = { 0 };
	s3_address(s3, s3->region.name, "", "", &request);
	tell("endpoint", request.url, arg);
	tell("region", s3->region.name, arg);
	tell("profile", s3->profile, arg);
	if (s3->options.encryption)
		tell("encryption", s3->options.encryption, arg);
	if (s3->options.storage_class)
		tell("storage class", s3->options.storage_class, arg);
	return credentials_describe(s3->login, tell, arg);
}

static const struct backend_ops s3_ops = {
	.stat = s3_stat,
	.list = s3_list,
	.remove = s3_remove,
	.free = s3_free,
	.get = s3_get,
	.put = s3_put,
	.upload_begin = s3_upload_begin,
	.upload_part = s3_upload_part,
	.upload_complete = s3_upload_complete,
	.upload_end = s3_upload_end,
	.list_parts = s3_list_parts,
	.walk = s3_walk,
	.remove_many = s3_remove_many,
	.copy = s3_copy,
	.abort_uploads = s3_abort_uploads,
	.keeps_removed = s3_keeps_removed,
	.describe = s3_describe,
};

static struct error *open_session(void *backend, struct credential *out)
{
	SCOPED(s3_call_release)
	struct s3_call call = s3_call_new(backend, "GET", "open a session on", "");
	query_add(&call.query, "session", "");
	call.sessionless = true;
	call.root = "CreateSessionResult";
	TRY(http_call_run(&call.http));
	return wire_read_xml_credential(call.document, out);
}

/* A directory bucket is named <base>--<zone>--x-s3. */
static char *zone_of(const char *bucket)
{
	if (!str_ends_with(bucket, DIRECTORY_SUFFIX))
		return NULL;
	SCOPED(str_drop) char *rest = str_slice(bucket, strlen(bucket) - strlen(DIRECTORY_SUFFIX));
	const char *zone = NULL;
	for (const char *at = rest; (at = strstr(at, "--")); at++)
		zone = at + 2;
	return zone && aws_region_is_valid(zone) ? str_copy(zone) : NULL;
}

/*
 * AWS's certificate does not cover a bucket name with a dot. Other servers may have no host name
 * for each bucket.
 */
static bool puts_bucket_in_host(const struct s3 *s3, const struct aws_config *config)
{
	const char *style = aws_profile_get(config, config->profile, "s3.addressing_style");
	if (s3->bucket[strspn(s3->bucket, HOST_NAME_LETTERS)])
		return false;
	return s3->endpoint.host ? str_equal(style, "virtual")
				 : s3->zone || !str_equal(style, "path");
}

/* Takes the endpoint. */
static struct s3 *s3_new(const struct location *url, const struct aws_config *config,
			 struct endpoint endpoint, struct s3_options options)
{
	struct s3 *s3 = NEW(struct s3);
	s3->bucket = str_copy(authority_bucket(url->authority));
	s3->zone = zone_of(s3->bucket);
	s3->endpoint = endpoint;
	s3->variant = aws_variant(config);
	s3->options = options;
	s3->profile = str_copy(config->profile);
	s3->profile_is_chosen = config->is_chosen;
	s3->bucket_in_host = puts_bucket_in_host(s3, config);
	s3->ca_file = str_copy(aws_setting(config, "AWS_CA_BUNDLE", "ca_bundle"));
	if (config->is_chosen || !aws_is_true(str_env("AWS_NO_SIGN_REQUEST")))
		s3->login = credentials_new(login_fetch, config->is_chosen ? s3->profile : NULL);
	if (s3->login && s3->zone)
		s3->session = credentials_new(open_session, s3);
	pthread_mutex_init(&s3->lock, NULL);
	snprintf(s3->region.name, sizeof(s3->region.name), "%s", aws_region(config));

	struct backend *backend = &s3->backend;
	backend->ops = &s3_ops;
	backend->traits = (struct store_traits){ .seeks = !s3->zone,
						 .copies = true,
						 .doubtful_create = endpoint.host != NULL,
						 .width = 64 };
	backend->url_prefix = str_format("%s://%s/", url->scheme, url->authority);
	backend->identity = str_format("s3://%s/", s3->bucket);
	backend->server = endpoint.host ? endpoint_url(&endpoint, "") : str_copy("AWS");
	backend->pins_reads = true;
	backend->parallel_parts = true;
	backend->max_parts = options.max_parts;
	backend->part_size = options.part_size;
	backend->remove_batch = 1000;
	return s3;
}

/* Old Hadoop URLs have keys in front of the bucket, so the error does not quote the name. */
static struct error *check_authority(const struct location *url)
{
	const char *bucket = authority_bucket(url->authority);
	if (!*bucket)
		return error_hint(error_new(ERR_USAGE, "the %s URL names no bucket", url->scheme),
				  "write it as %s://bucket/path", url->scheme);
	if (str_after(bucket, "arn:"))
		return error_hint(
			error_new(ERR_USAGE, "an %s URL cannot hold an ARN", url->scheme),
			"use the access point's alias, which ends in -s3alias, as the bucket");
	if (strchr(url->authority, ':'))
		return error_hint(
			error_new(ERR_USAGE, "an %s URL cannot hold keys or a port", url->scheme),
			"set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY or AWS_ENDPOINT_URL instead, "
			"or put them in a profile and write %s://PROFILE@bucket/path",
			url->scheme);
	if (bucket[strspn(bucket, BUCKET_LETTERS)] || *bucket == '.')
		return error_new(ERR_USAGE, "a bucket's name has only letters, digits, dots, "
					    "hyphens and underscores, and no dot in front");
	return authority_check_profile(url->authority);
}

struct error *s3_connect(const char *location, bool trusted, struct store **out)
{
	SCOPED(location_release) struct location url = { 0 };
	SCOPED(aws_config_release) struct aws_config config = { 0 };
	SCOPED(endpoint_release) struct endpoint endpoint = { 0 };
	struct s3_options options;
	TRY(location_parse(location, &url));
	TRY(check_authority(&url));
	if (trusted)
		authority_note_typed(url.authority);
	else
		TRY(authority_vet(&url.authority));
	SCOPED(str_drop) char *chosen = authority_profile(url.authority);
	TRY(aws_config_load(chosen, &config));
	TRY(aws_endpoint(&config, "s3", &endpoint));
	TRY(s3_options_read(&endpoint, &options));
	*out = store_new(&s3_new(&url, &config, endpoint, options)->backend, url.path);
	endpoint = (struct endpoint){ 0 };
	return NULL;
}
