/*
 * Writing files. HDFS shows a file from its first byte on, keeps what a broken upload left, and may
 * report success for one that fell short. So every length is checked, and all but data of one part
 * is written under a temporary name and then renamed.
 */
#include <inttypes.h>

#include "store/webhdfs/internal.h"

#define RESTARTS 3
#define NOTHING ((struct span){ "", 0 })

struct webhdfs_call webhdfs_create_call(struct backend *backend, const char *path, bool overwrite,
					unsigned withheld)
{
	struct webhdfs_call call = webhdfs_call_new(backend, "PUT", "CREATE", "write", path);
	/* HttpFS and the NameNode have opposite defaults. */
	query_add(&call.query, "overwrite", overwrite ? "true" : "false");
	webhdfs_call_set_mode(&call, 0666 & ~withheld);
	return call;
}

static struct error *create(struct backend *backend, const char *path, struct span bytes,
			    bool overwrite, unsigned withheld)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call = webhdfs_create_call(backend, path, overwrite, withheld);
	call.http.request.body = bytes;
	return webhdfs_call_transfer(&call);
}

struct error *webhdfs_check_length(struct backend *backend, const char *path, uint64_t size,
				   struct file_status *out)
{
	TRY(webhdfs_status(backend, path, out));
	if (out->size == size)
		return NULL;
	return error_new(ERR_RESTART, "cannot write %s%s: it has %" PRIu64 " bytes, not %" PRIu64,
			 backend->url_prefix, path, out->size, size);
}

static struct error *create_once(struct backend *backend, const char *path,
				 const struct store_write *how, struct span bytes,
				 struct file_status *out)
{
	TRY(create(backend, path, bytes, true, how->withheld));
	return webhdfs_check_length(backend, path, bytes.size, out);
}

static struct error *create_checked(struct backend *backend, const char *path,
				    const struct store_write *how, struct span bytes,
				    struct file_status *out)
{
	struct error *err = WITH_RESTARTS(RESTARTS, create_once(backend, path, how, bytes, out));
	return error_recast(err, ERR_RESTART, ERR_TRANSIENT);
}

static struct error *create_and_publish(struct backend *backend, const char *path,
					const struct store_write *how, struct span bytes,
					struct file_status *out)
{
	SCOPED(str_drop) char *temp = backend_temp_path(path);
	struct error *err = create_checked(backend, temp, how, bytes, out);
	if (!err)
		err = webhdfs_publish(backend, temp, out, path, how->mode != WRITE_CREATE);
	if (err)
		error_free(webhdfs_remove(backend, temp));
	return err;
}

static void give_stamp(const struct store_write *how, const struct file_status *status)
{
	if (how->stamp)
		*how->stamp = file_status_info(status).stamp;
}

struct error *webhdfs_put(struct backend *backend, const char *path, const struct store_write *how,
			  struct span bytes)
{
	struct file_status status;
	TRY(how->mode == WRITE_DATA ? create_checked(backend, path, how, bytes, &status)
				    : create_and_publish(backend, path, how, bytes, &status));
	give_stamp(how, &status);
	return NULL;
}

/*
 * Appending nothing sets the time by the NameNode's clock, where SETTIMES would go by ours. An
 * erasure-coded file takes no append, so it is overwritten, which is also a single step.
 */
static struct error *renew(struct backend *backend, const char *path)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call = webhdfs_call_new(backend, "POST", "APPEND", "write", path);
	SCOPED(error_drop) struct error *err = webhdfs_call_transfer(&call);
	bool is_erasure_coded = str_equal(call.exception.name, "UnsupportedOperationException");
	return is_erasure_coded ? create(backend, path, NOTHING, true, 0) : TAKE(err);
}

struct error *webhdfs_touch(struct backend *backend, const char *path)
{
	struct error *err = renew(backend, path);
	if (!error_catch(&err, ERR_NOT_FOUND))
		return err;
	err = create(backend, path, NOTHING, false, 0);
	/* A try whose reply was lost, or someone else, may have made it meanwhile. */
	if (!error_catch(&err, ERR_CONFLICT))
		return err;
	return error_recast(renew(backend, path), ERR_NOT_FOUND, ERR_CONFLICT);
}
