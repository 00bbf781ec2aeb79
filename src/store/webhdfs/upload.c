/*
 * A large file goes in one request, which a thread of its own makes while the parts are handed to
 * it. Appending them would fail on a cluster that has fewer DataNodes than replicas, or erasure
 * coding.
 */
#include <time.h>

#include "base/portable.h"
#include "store/webhdfs/internal.h"

/*
 * A gateway hangs up on a silent request, and a slow source can take long to fill a part. So the
 * end of each part is held back, to be sent a byte at a time meanwhile.
 */
#define HELD_BACK (64 * KIB)
#define SILENCE_SECONDS 2

struct upload {
	struct http_stream stream;
	struct backend *backend;
	char *temp;
	unsigned withheld;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct span part; /* lent until all of it has been read */
	size_t part_read;
	struct buffer held; /* the end of the last part, which goes before `part` */
	size_t held_read;
	bool has_passed_a_part, is_last, given_up, has_ended;
	struct error *err; /* the request's, once that has ended */
};

static size_t take(struct span from, size_t *read, char *data, size_t size)
{
	size = LESSER(size, from.size - *read);
	if (size)
		memcpy(data, (const char *)from.data + *read, size);
	*read += size;
	return size;
}

/* Gives 0 if there is nothing to send yet, or any more. */
static size_t take_next(struct upload *upload, char *data, size_t size, bool is_overdue)
{
	struct span held = buffer_span(&upload->held), part = upload->part;
	if (!part.size)
		return take(held, &upload->held_read, data, is_overdue);
	size_t got = take(held, &upload->held_read, data, size);
	part.size -= upload->is_last ? 0 : LESSER(part.size, HELD_BACK);
	got += take(part, &upload->part_read, data + got, size - got);
	if (upload->is_last || upload->part_read < part.size || upload->held_read < held.size)
		return got;
	buffer_clear(&upload->held);
	buffer_add(&upload->held, (const char *)part.data + part.size,
		   upload->part.size - part.size);
	upload->part.size = upload->part_read = upload->held_read = 0;
	upload->has_passed_a_part = true;
	pthread_cond_broadcast(&upload->changed);
	return got;
}

static size_t stream_read(struct http_stream *stream, char *data, size_t size)
{
	struct upload *upload = (struct upload *)stream;
	size_t got = 0;
	pthread_mutex_lock(&upload->lock);
	for (bool is_overdue = false; !upload->given_up;) {
		got = take_next(upload, data, size, is_overdue);
		if (got || upload->is_last)
			break;
		struct timespec now;
		clock_gettime(CLOCK_MONOTONIC, &now);
		struct timespec until = { now.tv_sec + SILENCE_SECONDS };
		is_overdue = !portable_condition_wait(&upload->changed, &upload->lock, until);
	}
	got = upload->given_up ? SIZE_MAX : got;
	pthread_mutex_unlock(&upload->lock);
	return got;
}

static struct error *stream_rewind(struct http_stream *stream)
{
	struct upload *upload = (struct upload *)stream;
	pthread_mutex_lock(&upload->lock);
	bool is_too_late = upload->has_passed_a_part || upload->given_up;
	upload->part_read = 0;
	pthread_mutex_unlock(&upload->lock);
	return is_too_late ? error_new(ERR_RESTART, "the connection was lost during the upload")
			   : NULL;
}

static void *send_all(void *arg)
{
	struct upload *upload = arg;
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call =
		webhdfs_create_call(upload->backend, upload->temp, true, upload->withheld);
	call.http.request.stream = &upload->stream;
	struct error *err = webhdfs_call_transfer(&call);
	pthread_mutex_lock(&upload->lock);
	upload->err = err;
	upload->has_ended = true;
	pthread_cond_broadcast(&upload->changed);
	pthread_mutex_unlock(&upload->lock);
	return NULL;
}

static void upload_free(struct upload *upload)
{
	pthread_cond_destroy(&upload->changed);
	error_free(upload->err);
	buffer_release(&upload->held);
	free(upload->temp);
	free(upload);
}

struct error *webhdfs_upload_begin(struct backend *backend, struct backend_upload *remote)
{
	struct upload *upload = NEW(struct upload);
	*upload = (struct upload){
		.stream = { stream_read, stream_rewind },
		.backend = backend,
		.temp = backend_temp_path(remote->path),
		.withheld = remote->how->withheld,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	portable_condition_init(&upload->changed);
	int failure = pthread_create(&upload->thread, NULL, send_all, upload);
	if (!failure) {
		remote->state = upload;
		return NULL;
	}
	upload_free(upload);
	return error_errno(failure, "cannot start a thread to write %s%s", backend->url_prefix,
			   remote->path);
}

/* After the last part it waits for the reply. If only that was lost, the length will tell. */
struct error *webhdfs_upload_part(struct backend *backend, struct backend_upload *remote,
				  const struct backend_part *part)
{
	struct upload *upload = remote->state;
	pthread_mutex_lock(&upload->lock);
	upload->part = part->bytes;
	upload->is_last = part->last;
	pthread_cond_broadcast(&upload->changed);
	while (upload->part.size && !upload->has_ended)
		pthread_cond_wait(&upload->changed, &upload->lock);
	bool ended_early = upload->has_ended && !part->last;
	struct error *err =
		part->last && error_is(upload->err, ERR_RESTART) ? NULL : TAKE(upload->err);
	pthread_mutex_unlock(&upload->lock);
	if (ended_early && !err)
		err = error_new(ERR_RESTART, "cannot write %s%s: the server answered too soon",
				backend->url_prefix, remote->path);
	return err;
}

struct error *webhdfs_upload_complete(struct backend *backend, struct backend_upload *remote,
				      unsigned count, uint64_t size)
{
	(void)count;
	struct upload *upload = remote->state;
	struct file_status status;
	struct error *err = webhdfs_check_length(backend, upload->temp, size, &status);
	if (err)
		return error_first(TAKE(upload->err),
				   error_recast(err, ERR_NOT_FOUND, ERR_RESTART));
	TRY(webhdfs_publish(backend, upload->temp, &status, remote->path,
			    remote->how->mode != WRITE_CREATE));
	if (remote->how->stamp)
		*remote->how->stamp = file_status_info(&status).stamp;
	return NULL;
}

void webhdfs_upload_end(struct backend *backend, struct backend_upload *remote, bool completed)
{
	struct upload *upload = remote->state;
	pthread_mutex_lock(&upload->lock);
	upload->given_up = true;
	pthread_cond_broadcast(&upload->changed);
	pthread_mutex_unlock(&upload->lock);
	pthread_join(upload->thread, NULL);
	if (!completed)
		error_free(webhdfs_remove(backend, upload->temp));
	upload_free(upload);
}
