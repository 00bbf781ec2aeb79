/* Copying on the server: in one request where that is allowed, and otherwise in parts. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/pool.h"
#include "store/http/range.h"
#include "store/s3/internal.h"

#define LARGEST_SINGLE_COPY ((uint64_t)5 * 1000 * 1000 * 1000)
#define SMALLEST_PART (8 * MIB)
#define PREFERRED_PARTS 256
#define PREFERRED_LARGEST_PART (1024 * MIB)
#define PARTS_AT_ONCE 16
/* A server may send nothing while it copies. The time-out allows for this many bytes a second. */
#define COPYING_SPEED (5 * MIB)

struct copy {
	struct backend *backend;
	const char *path;
	struct backend *origin;
	struct store_original from;
	uint64_t part_size;
	struct backend_upload upload;
};

static struct s3_call copy_call(const struct copy *copy, const char *root, uint64_t size)
{
	struct s3_call call = s3_call_new(copy->backend, "PUT", "copy to", copy->path);
	struct http_request *request = &call.http.request;
	SCOPED(str_drop) char *key = url_encode_path(copy->from.key);
	http_add_header(request, "x-amz-copy-source", "/%s/%s",
			((const struct s3 *)copy->origin)->bucket, key);
	if (copy->from.stamp)
		http_add_header(request, "x-amz-copy-source-if-match", "\"%s\"", copy->from.stamp);
	request->patience = (int64_t)(size / COPYING_SPEED) * SECOND;
	call.sessionless = true;
	call.root = root;
	return call;
}

static struct error *copy_part(size_t index, void *arg)
{
	struct copy *copy = arg;
	uint64_t first = index * copy->part_size;
	uint64_t size = LESSER(copy->part_size, copy->from.size - first);
	SCOPED(s3_call_release) struct s3_call call = copy_call(copy, "CopyPartResult", size);
	http_add_header(&call.http.request, "x-amz-copy-source-range", "bytes=%" PRIu64 "-%" PRIu64,
			first, first + size - 1);
	return s3_run_as_part(&call, &copy->upload, (unsigned)index + 1);
}

static uint64_t part_size_for(uint64_t size, unsigned max_parts)
{
	uint64_t preferred = LESSER(size / PREFERRED_PARTS + 1, PREFERRED_LARGEST_PART);
	return GREATER(GREATER(preferred, SMALLEST_PART), size / max_parts + 1);
}

/*
 * Every part must come from the same original. So if the caller gave no stamp, the parts are pinned
 * to the stamp that the original has now.
 */
static struct error *copy_in_parts(struct copy copy, struct stamp *out)
{
	struct store_info original;
	TRY(s3_stat(copy.origin, copy.from.key, &original));
	if (!copy.from.stamp && *original.stamp.text)
		copy.from.stamp = original.stamp.text;
	copy.from.size = original.size;
	copy.part_size = part_size_for(original.size, copy.backend->max_parts);
	size_t parts = (size_t)((original.size + copy.part_size - 1) / copy.part_size);
	struct store_write how = {
		.mode = WRITE_DATA, .size = original.size, .stamp = out, .is_bulk = true
	};
	copy.upload = (struct backend_upload){ .path = copy.path, .how = &how };
	TRY(s3_upload_begin(copy.backend, &copy.upload));
	struct error *err = pool_for(parts, PARTS_AT_ONCE, copy_part, &copy);
	if (!err)
		err = s3_upload_complete(copy.backend, &copy.upload, (unsigned)parts,
					 original.size);
	s3_upload_end(copy.backend, &copy.upload, !err);
	return err;
}

static struct error *copy_whole(const struct copy *copy, struct stamp *out)
{
	uint64_t size = LESSER(copy->from.size, LARGEST_SINGLE_COPY);
	SCOPED(s3_call_release) struct s3_call call = copy_call(copy, "CopyObjectResult", size);
	s3_options_add_headers(&call.s3->options, true, &call.http.request);
	SCOPED(error_drop) struct error *err = http_call_run(&call.http);
	if (!err)
		*out = http_etag_parse(xml_child_text(call.document, "ETag"));
	if (!error_is(err, ERR_FAILED) || call.http.reply.status != 400)
		return TAKE(err);
	/* A 400 is also how some servers say that the original is missing or too large. */
	struct store_info original;
	TRY(s3_stat(copy->origin, copy->from.key, &original));
	return original.size > SMALLEST_PART ? copy_in_parts(*copy, out) : TAKE(err);
}

/*
 * On another server, or for another tenant of this server, the original's name means another
 * object.
 */
static bool share_names(const struct s3 *one, const struct s3 *other)
{
	return str_equal(one->backend.server, other->backend.server) &&
	       one->profile_is_chosen == other->profile_is_chosen &&
	       str_equal(one->profile, other->profile);
}

struct error *s3_copy(struct backend *backend, const char *path, struct backend *origin,
		      const struct store_original *from, struct stamp *out)
{
	TRY(s3_require_key(backend, path));
	if (!share_names((struct s3 *)backend, (struct s3 *)origin))
		return error_new(ERR_UNSUPPORTED, "%s cannot copy from %s", backend->url_prefix,
				 origin->url_prefix);
	struct copy copy = { backend, path, origin, *from };
	if (from->stamp && !*from->stamp)
		copy.from.stamp = NULL;
	bool large = from->size != SIZE_UNKNOWN && from->size > LARGEST_SINGLE_COPY;
	struct error *err = large ? copy_in_parts(copy, out) : copy_whole(&copy, out);
	/*
	 * A copy can be denied where reading and writing are not: across regions, or without the
	 * right to read tags. The caller then moves the bytes itself.
	 */
	return error_recast(err, ERR_DENIED, ERR_UNSUPPORTED);
}
