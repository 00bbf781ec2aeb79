/* Looking at, reading and removing one object, in one request each. */
#include "store/gcs/internal.h"
#include "store/gcs/wire.h"
#include "store/http/range.h"

#define LONGEST_NAME 1024

struct error *gcs_check_name(const struct backend *backend, const char *path)
{
	if (!*path)
		return error_new(ERR_USAGE, "%s is a bucket, and cannot be a file",
				 backend->url_prefix);
	if (strlen(path) > LONGEST_NAME || strpbrk(path, "\r\n") || !str_is_utf8(path))
		return error_new(ERR_FAILED,
				 "cannot write %s%s: a name in Cloud Storage is UTF-8, of at most "
				 "%d bytes, without a line break",
				 backend->url_prefix, path, LONGEST_NAME);
	return NULL;
}

/* With no name, the same request would act on the bucket; with a bad one, it would be refused. */
static struct error *check_can_exist(const struct backend *backend, const char *path)
{
	SCOPED(error_drop) struct error *err = gcs_check_name(backend, path);
	return err ? error_new(ERR_NOT_FOUND, "there is no object %s%s", backend->url_prefix, path)
		   : NULL;
}

static struct error *not_as_stamped(const struct gcs_call *call)
{
	return error_new(ERR_CHANGED, "%s%s has changed", call->gcs->backend.url_prefix,
			 call->http.path);
}

/*
 * A stamp may be no generation at all: a dataset that another tool has copied here still has the
 * stamps of its old store.
 */
struct error *gcs_pin(struct gcs_call *call, const char *parameter, const char *stamp)
{
	uint64_t generation;
	if (!stamp || !*stamp)
		return NULL;
	if (!str_to_u64(stamp, &generation) || !generation || generation > INT64_MAX)
		return not_as_stamped(call);
	query_add_number(&call->query, parameter, generation);
	return NULL;
}

static struct error *read_info(struct gcs_call *call)
{
	json_auto_t *object = json_parse_object(&call->http.reply.body);
	return gcs_read_object(object, call->http.arg);
}

struct error *gcs_stat(struct backend *backend, const char *path, struct store_info *out)
{
	TRY(check_can_exist(backend, path));
	SCOPED(gcs_call_release)
	struct gcs_call call =
		gcs_call_new(backend, "GET", gcs_resource(backend, GCS_API, path), "find", path);
	query_add(&call.query, "fields", GCS_OBJECT_FIELDS);
	call.check = read_info;
	call.http.arg = out;
	return http_call_run(&call.http);
}

/*
 * Sizes, ranges and copies all refer to the bytes as stored. So a reply that the server has
 * decompressed is refused.
 */
static struct error *check_as_stored(struct gcs_call *call)
{
	const char *stored = http_call_header(&call->http, "x-goog-stored-content-encoding");
	const char *sent = http_call_header(&call->http, "Content-Encoding");
	if (stored && str_equal(stored, "gzip") != str_equal(sent, "gzip"))
		return error_new(ERR_FAILED, "its gzip encoding was changed on the way");
	return NULL;
}

struct error *gcs_get(struct backend *backend, const char *path, struct backend_range *range,
		      struct buffer *out)
{
	TRY(check_can_exist(backend, path));
	SCOPED(gcs_call_release)
	struct gcs_call call = gcs_call_new(
		backend, "GET", gcs_resource(backend, GCS_DOWNLOAD_API, path), "read", path);
	query_add(&call.query, "alt", "media");
	TRY(gcs_pin(&call, "ifGenerationMatch", range->stamp));
	/* Without this, the server would decompress a gzip-encoded object, and ignore the range. */
	http_add_header(&call.http.request, "Accept-Encoding", "gzip");
	call.check = check_as_stored;
	/* The stamp is in the query, and must not be taken for an ETag. */
	struct backend_range unpinned = *range;
	unpinned.stamp = NULL;
	TRY(http_call_run_range(&call.http, &unpinned, out));
	const char *generation = http_call_header(&call.http, "x-goog-generation");
	if (range->stamp && generation && !str_equal(range->stamp, generation))
		return not_as_stamped(&call);
	stamp_set(&range->file_stamp, "%s", generation ? generation : "");
	range->file_size = unpinned.file_size;
	return NULL;
}

struct error *gcs_remove(struct backend *backend, const char *path)
{
	SCOPED(gcs_call_release)
	struct gcs_call call = gcs_call_new(backend, "DELETE", gcs_resource(backend, GCS_API, path),
					    "remove", path);
	struct error *err = check_can_exist(backend, path);
	return error_ignore(err ? err : http_call_run(&call.http), ERR_NOT_FOUND);
}
