/*
 * Writing to DBFS: a small file in one request, and any other as blocks appended to a handle. A
 * block has no offset, so one that may have arrived is never sent again: the file starts anew.
 */
#include <inttypes.h>

#include "store/databricks/internal.h"
#include "store/http/crypto.h"

#define LARGEST_BLOCK MIB
/* Within the limit of 1 MiB, whether that is counted before or after base64. */
#define LARGEST_PUT (MIB / 4 * 3)
#define RESTARTS 3

struct stream {
	json_int_t handle;
	uint64_t final_size; /* SIZE_UNKNOWN until the last part is under way */
	bool closed;
};

static json_t *encode(const void *data, size_t size)
{
	SCOPED(str_drop) char *text = base64_encode(data, size);
	return json_string_nocheck(text);
}

static struct error *read_handle(struct api_call *call)
{
	const json_t *handle = json_object_get(call->reply, "handle");
	*(json_int_t *)call->http.arg = json_integer_value(handle);
	return json_is_integer(handle) ? NULL : error_new(ERR_FAILED, "the reply holds no handle");
}

struct error *dbfs_upload_begin(struct backend *backend, struct backend_upload *upload)
{
	SCOPED(memory_drop) struct stream *stream = NEW(struct stream);
	SCOPED(api_call_release)
	struct api_call call = dbfs_post(backend, "create", "write", upload->path);
	call.check = read_handle;
	call.http.arg = &stream->handle;
	TRY(api_call_post(&call, json_pack("{sosb}", "path", api_path(upload->path), "overwrite",
					   upload->how->mode != WRITE_CREATE)));
	stream->final_size = SIZE_UNKNOWN;
	upload->state = TAKE(stream);
	return NULL;
}

static struct error *add_block(struct backend *backend, const struct backend_upload *upload,
			       const char *data, size_t size)
{
	const struct stream *stream = upload->state;
	SCOPED(api_call_release)
	struct api_call call = dbfs_post(backend, "add-block", "write", upload->path);
	call.http.once = true;
	struct error *err = api_call_post(
		&call, json_pack("{sIso}", "handle", stream->handle, "data", encode(data, size)));
	if (call.http.unanswered)
		return error_recast(err, ERR_TRANSIENT, ERR_RESTART);
	/* A handle dies after ten idle minutes. */
	return error_recast(err, ERR_NOT_FOUND, ERR_RESTART);
}

struct error *dbfs_upload_part(struct backend *backend, struct backend_upload *upload,
			       const struct backend_part *part)
{
	struct stream *stream = upload->state;
	const char *data = part->bytes.data;
	if (part->last)
		stream->final_size = part->offset + part->bytes.size;
	for (size_t done = 0; done < part->bytes.size; done += LARGEST_BLOCK)
		TRY(add_block(backend, upload, data + done,
			      LESSER(part->bytes.size - done, LARGEST_BLOCK)));
	return NULL;
}

static struct error *close_stream(struct backend *backend, const struct backend_upload *upload)
{
	struct stream *stream = upload->state;
	SCOPED(api_call_release)
	struct api_call call = dbfs_post(backend, "close", "write", upload->path);
	stream->closed = true;
	struct error *err = api_call_post(&call, json_pack("{sI}", "handle", stream->handle));
	/* After a lost reply the handle is gone because it was closed. The size will tell. */
	return call.http.unanswered ? error_ignore(err, ERR_NOT_FOUND) : err;
}

struct error *dbfs_upload_complete(struct backend *backend, struct backend_upload *upload,
				   unsigned parts, uint64_t size)
{
	(void)parts;
	struct store_info info;
	TRY(error_recast(close_stream(backend, upload), ERR_NOT_FOUND, ERR_RESTART));
	TRY(error_recast(dbfs_stat(backend, upload->path, &info), ERR_NOT_FOUND, ERR_RESTART));
	if (info.size != size)
		return error_new(ERR_RESTART,
				 "cannot write %s%s: DBFS holds %" PRIu64 " bytes, not %" PRIu64,
				 backend->url_prefix, upload->path, info.size, size);
	if (upload->how->stamp)
		*upload->how->stamp = info.stamp;
	return NULL;
}

/*
 * A record that may be whole stays, because a reader may have acted on it. A half-replaced record
 * stays too: without it, an older record that it overruled might count again.
 */
static bool should_remove_unfinished(struct backend *backend, const struct backend_upload *upload)
{
	const struct stream *stream = upload->state;
	if (upload->how->mode != WRITE_CREATE)
		return upload->how->mode == WRITE_DATA;
	if (stream->final_size == SIZE_UNKNOWN)
		return true;
	struct store_info info;
	SCOPED(error_drop) struct error *err = dbfs_stat(backend, upload->path, &info);
	return !err && info.size != stream->final_size;
}

void dbfs_upload_end(struct backend *backend, struct backend_upload *upload, bool completed)
{
	SCOPED(memory_drop) struct stream *stream = upload->state;
	/*
	 * DBFS cannot abort an upload. Closing the handle keeps a delayed block out of whatever is
	 * written there next.
	 */
	if (!stream->closed)
		error_free(close_stream(backend, upload));
	if (!completed && should_remove_unfinished(backend, upload))
		error_free(dbfs_remove(backend, upload->path));
}

static struct error *put_in_blocks(struct backend *backend, const char *path,
				   const struct store_write *how, struct span bytes)
{
	struct backend_upload upload = { path, how };
	TRY(dbfs_upload_begin(backend, &upload));
	struct error *err =
		dbfs_upload_part(backend, &upload, &(struct backend_part){ 1, 0, bytes, true });
	if (!err)
		err = dbfs_upload_complete(backend, &upload, 1, bytes.size);
	dbfs_upload_end(backend, &upload, !err);
	return err;
}

static struct error *put_at_once(struct backend *backend, const char *path,
				 const struct store_write *how, struct span bytes)
{
	SCOPED(api_call_release) struct api_call call = dbfs_post(backend, "put", "write", path);
	return api_call_post(&call, json_pack("{sosbso}", "path", api_path(path), "overwrite",
					      how->mode != WRITE_CREATE, "contents",
					      encode(bytes.data, bytes.size)));
}

struct error *dbfs_put(struct backend *backend, const char *path, const struct store_write *how,
		       struct span bytes)
{
	if (bytes.size <= LARGEST_PUT)
		return put_at_once(backend, path, how, bytes);
	/* With all the bytes at hand, even what came from a pipe can start again. */
	return WITH_RESTARTS(RESTARTS, put_in_blocks(backend, path, how, bytes));
}
