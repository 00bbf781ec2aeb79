/*
 * Writing files. HDFS shows a file from its first byte on, keeps what a broken upload left, and may
 * report success for one that fell short. So every length is checked, and all but data of one part
 * is written under a temporary name and then renamed.
 */
#include <inttypes.h>

#include "store/webhdfs/internal.h"

#define SEND_TRIES 4
#define NOTHING ((struct span){ "", 0 })

enum creation {
	IF_ABSENT,
	OVERWRITING,
	REPLICATED, /* overwriting, and not erasure-coded; Hadoop 2 would refuse the flag */
};

static struct error *create(struct backend *backend, const char *path, struct span bytes,
			    enum creation how, unsigned withheld)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call = webhdfs_call_new(backend, "PUT", "CREATE", "write", path);
	/* HttpFS and the NameNode have opposite defaults. */
	query_add(&call.query, "overwrite", how == IF_ABSENT ? "false" : "true");
	query_add(&call.query, "createflag", how == REPLICATED ? "create,should_replicate" : NULL);
	webhdfs_call_set_mode(&call, 0666 & ~withheld);
	call.http.request.body = bytes;
	return webhdfs_call_transfer(&call);
}

/*
 * Sets *lost if the bytes may have been added, in whole or in part, though the call failed. An
 * erasure-coded file gives ERR_UNSUPPORTED.
 */
static struct error *append(struct backend *backend, const char *path, struct span bytes,
			    bool *lost)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call = webhdfs_call_new(backend, "POST", "APPEND", "write", path);
	call.http.request.body = bytes;
	call.http.once = bytes.size != 0;
	struct error *err = webhdfs_call_transfer(&call);
	*lost = error_is(err, ERR_TRANSIENT) && call.http.unanswered;
	if (str_equal(call.exception.name, "UnsupportedOperationException"))
		return error_recast(err, ERR_FAILED, ERR_UNSUPPORTED);
	return err;
}

static struct error *check_length(struct backend *backend, const char *path, uint64_t size,
				  struct file_status *out)
{
	TRY(webhdfs_status(backend, path, out));
	if (out->size == size)
		return NULL;
	return error_new(ERR_RESTART, "cannot write %s%s: it has %" PRIu64 " bytes, not %" PRIu64,
			 backend->url_prefix, path, out->size, size);
}

static struct error *create_checked(struct backend *backend, const char *path,
				    const struct store_write *how, struct span bytes,
				    struct file_status *out)
{
	for (int tries = 1;; tries++) {
		TRY(create(backend, path, bytes, OVERWRITING, how->withheld));
		struct error *err = check_length(backend, path, bytes.size, out);
		if (tries == SEND_TRIES || !error_catch(&err, ERR_RESTART))
			return error_recast(err, ERR_RESTART, ERR_TRANSIENT);
	}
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
 * Appending nothing sets the time by the NameNode's clock, where SETTIMES would go by ours. So does
 * overwriting, in one step, though that makes it another file.
 */
static struct error *renew(struct backend *backend, const char *path)
{
	bool lost;
	struct error *err = append(backend, path, NOTHING, &lost);
	return error_catch(&err, ERR_UNSUPPORTED) ? create(backend, path, NOTHING, OVERWRITING, 0)
						  : err;
}

struct error *webhdfs_touch(struct backend *backend, const char *path)
{
	struct error *err = renew(backend, path);
	if (!error_catch(&err, ERR_NOT_FOUND))
		return err;
	err = create(backend, path, NOTHING, IF_ABSENT, 0);
	/* A try whose reply was lost, or someone else, may have made it meanwhile. */
	if (!error_catch(&err, ERR_CONFLICT))
		return err;
	return error_recast(renew(backend, path), ERR_NOT_FOUND, ERR_CONFLICT);
}

struct parts {
	char *temp;
	bool resent; /* so a part that seemed lost may yet land, once too often */
};

struct error *webhdfs_upload_begin(struct backend *backend, struct backend_upload *upload)
{
	(void)backend;
	struct parts *parts = upload->state = NEW(struct parts);
	parts->temp = backend_temp_path(upload->path);
	return NULL;
}

/* WebHDFS cannot append to an erasure-coded file, and only the file shows whether it is one. */
static struct error *create_appendable(struct backend *backend, const char *path, struct span bytes,
				       unsigned withheld)
{
	struct file_status status;
	TRY(create(backend, path, bytes, OVERWRITING, withheld));
	TRY(webhdfs_status(backend, path, &status));
	return status.erasure_coded ? create(backend, path, bytes, REPLICATED, withheld) : NULL;
}

/*
 * After a lost reply, the file's length tells whether the part arrived. That no longer holds once a
 * part has been sent twice, because its first copy may arrive late and add to the length. A part of
 * which nothing arrived is sent again, but never for a record, which must be right as soon as it
 * has its name.
 */
static struct error *append_part(struct backend *backend, struct backend_upload *upload,
				 const struct backend_part *part)
{
	struct parts *parts = upload->state;
	for (int tries = 1;; tries++) {
		bool lost;
		SCOPED(error_drop)
		struct error *err = append(backend, parts->temp, part->bytes, &lost);
		if (error_is(err, ERR_UNSUPPORTED))
			return error_hint(error_recast(TAKE(err), ERR_UNSUPPORTED, ERR_FAILED),
					  "through HttpFS, a file above 8 MiB needs a directory "
					  "without erasure coding");
		if (!lost)
			return TAKE(err);
		struct file_status status;
		TRY(webhdfs_status(backend, parts->temp, &status));
		if (status.size == part->offset + part->bytes.size && !parts->resent)
			return NULL;
		if (status.size != part->offset || upload->how->mode != WRITE_DATA ||
		    tries == SEND_TRIES)
			return error_recast(TAKE(err), ERR_TRANSIENT, ERR_RESTART);
		parts->resent = true;
	}
}

struct error *webhdfs_upload_part(struct backend *backend, struct backend_upload *upload,
				  const struct backend_part *part)
{
	const struct parts *parts = upload->state;
	return part->offset ? append_part(backend, upload, part)
			    : create_appendable(backend, parts->temp, part->bytes,
						upload->how->withheld);
}

struct error *webhdfs_upload_complete(struct backend *backend, struct backend_upload *upload,
				      unsigned count, uint64_t size)
{
	(void)count;
	const struct parts *parts = upload->state;
	struct file_status status;
	TRY(check_length(backend, parts->temp, size, &status));
	TRY(webhdfs_publish(backend, parts->temp, &status, upload->path,
			    upload->how->mode != WRITE_CREATE));
	/*
	 * The first copy of a part that was sent twice may have arrived since the last check. It
	 * cannot after the rename, so this check is final.
	 */
	if (parts->resent)
		TRY(check_length(backend, upload->path, size, &status));
	give_stamp(upload->how, &status);
	return NULL;
}

void webhdfs_upload_end(struct backend *backend, struct backend_upload *upload, bool completed)
{
	struct parts *parts = upload->state;
	if (!completed)
		error_free(webhdfs_remove(backend, parts->temp));
	free(parts->temp);
	free(parts);
}
