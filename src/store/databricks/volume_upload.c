/*
 * A large file for a volume. Its parts go straight to the cloud storage if they can. A firewall
 * may forbid that, and the first part finds out. Then they are spooled to a temporary file, because
 * the workspace takes a file only whole, and a request must be repeatable.
 */
#include <errno.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/file.h"
#include "store/databricks/internal.h"

#define LARGEST_PUT ((uint64_t)5 * 1024 * MIB)
/*
 * The workspace sends nothing while it passes a file on. The time-out allows for this many bytes a
 * second.
 */
#define PASSING_SPEED (20 * MIB)

struct transfer {
	struct volume_session *session; /* NULL when spooling */
	int spool;

	pthread_mutex_t lock;
	pthread_cond_t progress;
	unsigned ended; /* the number of parts that have been dealt with */
	bool failed;
};

static struct error *too_large(const struct backend *backend, const char *path)
{
	return error_hint(error_new(ERR_FAILED,
				    "cannot write %s%s: above 5 GiB a file must go straight to "
				    "the volume's cloud storage, which does not take it",
				    backend->url_prefix, path),
			  "let this machine through the storage's firewall, or split the file");
}

static bool needs_parts(const struct backend_upload *upload)
{
	return upload->how->size != SIZE_UNKNOWN && upload->how->size > LARGEST_PUT;
}

static struct error *start_spool(const struct backend *backend, const struct backend_upload *upload,
				 int *out)
{
	return needs_parts(upload) ? too_large(backend, upload->path) : file_open_nameless(out);
}

static struct error *spool_part(const struct backend *backend, const struct backend_upload *upload,
				const struct backend_part *part)
{
	const struct transfer *transfer = upload->state;
	if (part->offset + part->bytes.size > LARGEST_PUT)
		return too_large(backend, upload->path);
	if (fd_write_all(transfer->spool, part->bytes.data, part->bytes.size) == 0)
		return NULL;
	return error_hint(error_errno(errno, "cannot keep a temporary copy of %s%s",
				      backend->url_prefix, upload->path),
			  "point TMPDIR at a disk with room for it");
}

/* Takes the error of the first attempt at parts, and returns it if the file must fail with it. */
static struct error *give_up_parts(struct backend *backend, const struct backend_upload *upload,
				   struct error *err)
{
	if (!err || err->kind == ERR_CONFLICT || err->kind == ERR_INTERRUPTED ||
	    (err->kind == ERR_TRANSIENT && needs_parts(upload)))
		return err;
	/* A firewall may only show as a time-out, so later files do not try parts again. */
	if (err->kind != ERR_RESTART)
		((struct workspace *)backend)->lacks_parts = true;
	error_free(err);
	return NULL;
}

struct error *volume_upload_begin(struct backend *backend, struct backend_upload *upload)
{
	const struct workspace *workspace = (struct workspace *)backend;
	SCOPED(memory_drop) struct transfer *transfer = NEW(struct transfer);
	transfer->spool = -1;
	if (!workspace->lacks_parts || needs_parts(upload)) {
		struct error *err = volume_session_open(backend, upload, &transfer->session);
		/* If the workspace itself is failing, sending it the whole file would not help. */
		TRY(error_is(err, ERR_TRANSIENT) ? err : give_up_parts(backend, upload, err));
	}
	if (!transfer->session)
		TRY(start_spool(backend, upload, &transfer->spool));
	pthread_mutex_init(&transfer->lock, NULL);
	pthread_cond_init(&transfer->progress, NULL);
	upload->state = TAKE(transfer);
	return NULL;
}

/* All parts wait for the first, which chooses the way. False if an earlier part has failed. */
static bool await_turn(struct transfer *transfer, unsigned number)
{
	pthread_mutex_lock(&transfer->lock);
	while (!transfer->failed && transfer->ended < number - 1 &&
	       (!transfer->ended || !transfer->session ||
		volume_session_is_ordered(transfer->session)))
		pthread_cond_wait(&transfer->progress, &transfer->lock);
	bool proceed = !transfer->failed;
	pthread_mutex_unlock(&transfer->lock);
	return proceed;
}

static struct error *end_turn(struct transfer *transfer, struct error *err)
{
	pthread_mutex_lock(&transfer->lock);
	transfer->ended++;
	transfer->failed |= err != NULL;
	pthread_cond_broadcast(&transfer->progress);
	pthread_mutex_unlock(&transfer->lock);
	return err;
}

static struct error *send_part(struct backend *backend, struct backend_upload *upload,
			       const struct backend_part *part)
{
	struct transfer *transfer = upload->state;
	if (!transfer->session)
		return spool_part(backend, upload, part);
	struct error *err = volume_session_send(transfer->session, part);
	if (!err || part->number > 1)
		return err;
	TRY(give_up_parts(backend, upload, err));
	volume_session_free(TAKE(transfer->session));
	TRY(start_spool(backend, upload, &transfer->spool));
	return spool_part(backend, upload, part);
}

struct error *volume_upload_part(struct backend *backend, struct backend_upload *upload,
				 const struct backend_part *part)
{
	/* The part that failed reports it, and the upload is never completed. */
	if (!await_turn(upload->state, part->number))
		return NULL;
	return end_turn(upload->state, send_part(backend, upload, part));
}

struct error *volume_upload_complete(struct backend *backend, struct backend_upload *upload,
				     unsigned parts, uint64_t size)
{
	const struct transfer *transfer = upload->state;
	if (transfer->session)
		return volume_session_complete(transfer->session, parts);
	SCOPED(api_call_release)
	struct api_call call = volume_file_call(backend, "PUT", "write", upload->path);
	volume_set_mode(&call, upload->how->mode);
	http_add_header(&call.http.request, "Content-Type", "application/octet-stream");
	call.http.request.file = &(struct http_file){ transfer->spool, 0, size };
	call.http.request.patience = (int64_t)(size / PASSING_SPEED) * SECOND;
	return api_call_run(&call);
}

void volume_upload_end(struct backend *backend, struct backend_upload *upload, bool completed)
{
	(void)backend, (void)completed;
	struct transfer *transfer = upload->state;
	if (transfer->session)
		volume_session_free(transfer->session);
	fd_drop(&transfer->spool);
	pthread_mutex_destroy(&transfer->lock);
	pthread_cond_destroy(&transfer->progress);
	free(transfer);
}
