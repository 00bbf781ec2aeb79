/* The back end's table, and making one from a URL and the settings. */
#include <ctype.h>

#include "base/json.h"
#include "store/gcs/internal.h"
#include "store/location.h"

#define BUCKET_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."
#define EMULATOR "STORAGE_EMULATOR_HOST"
#define ENDPOINT "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"

static void gcs_free(struct backend *backend)
{
	struct gcs *gcs = (struct gcs *)backend;
	credentials_drop(&gcs->login);
	free(gcs->bucket);
	free(gcs->root);
	free(gcs);
}

/* Soft delete, which most buckets have, does not count: it frees the bytes by itself. */
static bool gcs_keeps_removed(struct backend *backend)
{
	char *bucket = str_format(GCS_API "/b/%s", ((struct gcs *)backend)->bucket);
	SCOPED(gcs_call_release)
	struct gcs_call call = gcs_call_new(backend, "GET", bucket, "examine", "");
	query_add(&call.query, "fields", "versioning");
	SCOPED(error_drop) struct error *err = http_call_run(&call.http);
	json_auto_t *reply = err ? NULL : json_parse_object(&call.http.reply.body);
	return json_is_true(json_object_get(json_object_get(reply, "versioning"), "enabled"));
}

static struct error *gcs_describe(struct backend *backend, store_fact_fn *tell, void *arg)
{
	const struct gcs *gcs = (struct gcs *)backend;
	tell("endpoint", gcs->root, arg);
	return credentials_describe(gcs->login, tell, arg);
}

static const struct backend_ops gcs_ops = {
	.stat = gcs_stat,
	.list = gcs_list,
	.remove = gcs_remove,
	.free = gcs_free,
	.get = gcs_get,
	.put = gcs_put,
	.upload_begin = gcs_upload_begin,
	.upload_part = gcs_upload_part,
	.upload_complete = gcs_upload_complete,
	.upload_end = gcs_upload_end,
	.walk = gcs_walk,
	.copy = gcs_copy,
	.keeps_removed = gcs_keeps_removed,
	.describe = gcs_describe,
};

/* Google's tools differ on whether these settings have a scheme, and the API's path. */
static struct error *read_root(const char *variable, const char *usual_scheme, char **out)
{
	const char *value = str_env(variable) ? str_env(variable) : "storage.googleapis.com";
	SCOPED(endpoint_release) struct endpoint at = { 0 };
	TRY(endpoint_parse_bare(value, usual_scheme, variable, &at));
	if (str_ends_with(at.path, GCS_API))
		at.path[strlen(at.path) - strlen(GCS_API)] = '\0';
	*out = endpoint_url(&at, "");
	return NULL;
}

/* Takes `root`. */
static struct backend *gcs_new(const struct location *url, char *root, bool emulated)
{
	struct gcs *gcs = NEW(struct gcs);
	gcs->bucket = str_copy(url->authority);
	gcs->root = root;
	gcs->login = emulated ? NULL : credentials_new(gcs_login, NULL);

	struct backend *backend = &gcs->backend;
	backend->ops = &gcs_ops;
	backend->traits = (struct store_traits){
		.seeks = true, .copies = true, .doubtful_create = emulated, .width = 64
	};
	/* Spark and gcloud know only this spelling, and fsspec takes it too. */
	backend->url_prefix = str_format("gs://%s/", gcs->bucket);
	backend->pins_reads = true;
	return backend;
}

/* A name that is refused may hold a password, and so is not repeated. */
static struct error *check_bucket(const struct location *url)
{
	const char *bucket = url->authority;
	if (!*bucket)
		return error_hint(error_new(ERR_USAGE, "the %s URL names no bucket", url->scheme),
				  "write it as %s://bucket/path", url->scheme);
	if (bucket[strspn(bucket, BUCKET_LETTERS)] || !isalnum((unsigned char)*bucket))
		return error_new(
			ERR_USAGE,
			"a bucket's name has only lower-case letters, digits, dots, hyphens "
			"and underscores, and starts with a letter or a digit");
	return NULL;
}

struct error *gcs_connect(const char *location, struct store **out)
{
	SCOPED(location_release) struct location url = { 0 };
	bool emulated = str_env(EMULATOR) != NULL;
	char *root = NULL;
	TRY(location_parse(location, &url));
	TRY(check_bucket(&url));
	TRY(emulated ? read_root(EMULATOR, "http", &root) : read_root(ENDPOINT, "https", &root));
	*out = store_new(gcs_new(&url, root, emulated), url.path);
	return NULL;
}
