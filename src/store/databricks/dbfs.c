/* The DBFS API: all but writing files. Its move is not atomic, and so is never used. */
#include "base/interrupt.h"
#include "store/databricks/internal.h"
#include "store/http/crypto.h"

#define LARGEST_READ MIB
/* Each round removes thousands of files, so only a server that gets nowhere needs more. */
#define MOST_DELETE_ROUNDS 2000

static struct api_call dbfs_call(struct backend *backend, const char *method, const char *operation,
				 const char *verb, const char *path)
{
	struct api_call call =
		api_call_new(backend, method, str_format("dbfs/%s", operation), verb, path);
	call.wants_json = true;
	return call;
}

struct api_call dbfs_post(struct backend *backend, const char *operation, const char *verb,
			  const char *path)
{
	return dbfs_call(backend, "POST", operation, verb, path);
}

static struct api_call dbfs_query(struct backend *backend, const char *operation, const char *verb,
				  const char *path)
{
	struct api_call call = dbfs_call(backend, "GET", operation, verb, path);
	SCOPED(str_drop) char *absolute = str_format("/%s", path);
	query_add(&call.query, "path", absolute);
	return call;
}

static struct error *read_status(struct api_call *call)
{
	return dbfs_read_info(call->reply, call->http.arg);
}

struct error *dbfs_stat(struct backend *backend, const char *path, struct store_info *out)
{
	SCOPED(api_call_release)
	struct api_call call = dbfs_query(backend, "get-status", "find", path);
	call.check = read_status;
	call.http.arg = out;
	return api_call_run(&call);
}

struct error *dbfs_list(struct backend *backend, const char *path, struct store_query *query,
			store_visit_fn *visit, void *arg)
{
	(void)query;
	SCOPED(api_call_release) struct api_call call = dbfs_query(backend, "list", "list", path);
	TRY(api_call_run(&call));
	SCOPED(str_drop) char *absolute = str_format("/%s", path);
	return dbfs_read_listing(call.reply, absolute, visit, arg);
}

struct block_read {
	struct buffer *out;
	size_t length;
};

static struct error *decode_bytes(struct api_call *call)
{
	const struct block_read *block_read = call->http.arg;
	const char *data = json_member_text(call->reply, "data");
	const json_t *count = json_object_get(call->reply, "bytes_read");
	size_t kept = block_read->out->size;
	if (base64_decode(data ? data : "", block_read->out) &&
	    block_read->out->size - kept == (size_t)json_integer_value(count) &&
	    block_read->out->size - kept <= block_read->length)
		return NULL;
	buffer_truncate(block_read->out, kept);
	return error_new(ERR_TRANSIENT, "the reply is not the range that was asked for");
}

static struct error *read_piece(struct backend *backend, const char *path, uint64_t offset,
				size_t length, struct buffer *out)
{
	SCOPED(api_call_release) struct api_call call = dbfs_query(backend, "read", "read", path);
	query_add_number(&call.query, "offset", offset);
	query_add_number(&call.query, "length", length);
	call.check = decode_bytes;
	call.http.arg = &(struct block_read){ out, length };
	struct error *err = api_call_run_queued(&call);
	if (!api_call_failed_with(&call, "INVALID_PARAMETER_VALUE"))
		return err;
	/* The path is a directory, or the file has become shorter than the offset. */
	return error_recast(err, ERR_FAILED, offset ? ERR_CHANGED : ERR_NOT_FOUND);
}

/*
 * A reply has no stamp or size, so pieces of two files could pass for one if the file is replaced
 * meanwhile. The file must at least end where the reading did.
 */
static struct error *check_end(struct backend *backend, const char *path, uint64_t end)
{
	struct store_info info;
	TRY(dbfs_stat(backend, path, &info));
	if (info.size == end)
		return NULL;
	return backend_changed_meanwhile(backend, path);
}

static struct error *read_pieces(struct backend *backend, const char *path,
				 const struct backend_range *range, struct buffer *out)
{
	for (size_t done = 0; done < range->length; done += LARGEST_READ) {
		uint64_t offset = range->offset + done;
		size_t kept = out->size, length = LESSER(range->length - done, LARGEST_READ);
		TRY(read_piece(backend, path, offset, length, out));
		size_t received = out->size - kept;
		/* Given a stamp, the layer above checks the file at the end. */
		if (received < length)
			return offset && !range->stamp ? check_end(backend, path, offset + received)
						       : NULL;
	}
	return NULL;
}

/* DBFS refuses an offset past the end, which a range by itself may have. The size tells. */
struct error *dbfs_get(struct backend *backend, const char *path, struct backend_range *range,
		       struct buffer *out)
{
	size_t kept = out->size;
	SCOPED(error_drop) struct error *err = read_pieces(backend, path, range, out);
	if (!error_is(err, ERR_CHANGED) || range->continues || out->size > kept)
		return TAKE(err);
	struct store_info info;
	TRY(dbfs_stat(backend, path, &info));
	if (info.kind != STORE_FILE)
		return error_recast(TAKE(err), ERR_CHANGED, ERR_NOT_FOUND);
	return info.size <= range->offset ? NULL : TAKE(err);
}

struct error *dbfs_make_dir(struct backend *backend, const char *path, bool durable)
{
	(void)durable;
	SCOPED(api_call_release)
	struct api_call call = dbfs_post(backend, "mkdirs", "create the directory", path);
	return api_call_post(&call, json_pack("{so}", "path", api_path(path)));
}

/* This 503 reports progress, and so costs neither a retry nor a pause. */
static struct error *judge_delete(struct http_call *http)
{
	struct error *err = api_judge(http);
	if (api_call_failed_with((struct api_call *)http, "PARTIAL_DELETE"))
		error_free(TAKE(err));
	return error_ignore(err, ERR_NOT_FOUND);
}

static struct error *delete_path(struct backend *backend, const char *path, bool recursive)
{
	if (!*path)
		return error_new(ERR_USAGE, "refusing to remove all of DBFS");
	for (int round = 0; round < MOST_DELETE_ROUNDS; round++) {
		SCOPED(api_call_release)
		struct api_call call = dbfs_post(backend, "delete", "remove", path);
		call.http.judge = judge_delete;
		TRY(api_call_post(&call, json_pack("{sosb}", "path", api_path(path), "recursive",
						   recursive)));
		if (!api_call_failed_with(&call, "PARTIAL_DELETE"))
			return NULL;
		TRY(interrupt_check());
	}
	return error_new(ERR_TRANSIENT, "cannot remove %s%s: DBFS never comes to the end of it",
			 backend->url_prefix, path);
}

struct error *dbfs_remove(struct backend *backend, const char *path)
{
	return delete_path(backend, path, false);
}

struct error *dbfs_remove_tree(struct backend *backend, const char *path)
{
	return delete_path(backend, path, true);
}

/* The request that removes an empty directory would remove a file as well. */
struct error *dbfs_remove_dir(struct backend *backend, const char *path)
{
	struct store_info info;
	TRY(dbfs_stat(backend, path, &info));
	return info.kind == STORE_DIR ? delete_path(backend, path, false) : NULL;
}
