/*
 * Copying on the server. Copy Blob is the one way that takes any size and any login. It may go on
 * in the background, with an empty blob in the target's place, and is then followed to its end.
 */
#include "base/clock.h"
#include "store/azure/internal.h"
#include "store/http/range.h"

#define LONGEST_SOURCE_URL 2048
#define FIRST_PAUSE 20
#define LONGEST_PAUSE (2 * SECOND)
/* How long to wait for a copy that makes no progress. The service itself would wait two weeks. */
#define LONGEST_STANDSTILL (2 * MINUTE)

/* What the last reply said of the copy into a blob. Any of the strings may be NULL. */
struct copy_state {
	char *id, *status, *progress;
	struct stamp stamp;
};

static void copy_state_release(struct copy_state *state)
{
	free(state->id);
	free(state->status);
	free(state->progress);
}

static bool is_pending(const struct copy_state *state)
{
	return str_equal(state->status, "pending");
}

static struct error *run_for_state(struct azure_call *call, struct copy_state *out)
{
	TRY(http_call_run(&call->http));
	str_replace(&out->id, str_copy(http_call_header(&call->http, "x-ms-copy-id")));
	str_replace(&out->status, str_copy(http_call_header(&call->http, "x-ms-copy-status")));
	str_replace(&out->progress, str_copy(http_call_header(&call->http, "x-ms-copy-progress")));
	out->stamp = http_etag_parse(http_call_header(&call->http, "ETag"));
	return NULL;
}

static struct error *poll_state(struct backend *backend, const char *path, struct copy_state *out)
{
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "HEAD", "copy to", path);
	return run_for_state(&call, out);
}

static struct error *abort_copy(struct backend *backend, const char *path, const char *id)
{
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "PUT", "stop the copy to", path);
	query_add(&call.query, "comp", "copy");
	query_add(&call.query, "copyid", id);
	http_add_header(&call.http.request, "x-ms-copy-action", "abort");
	SCOPED(error_drop)
	struct error *err = error_ignore(http_call_run(&call.http), ERR_NOT_FOUND);
	return str_equal(call.code, "NoPendingCopyOperation") ? NULL : TAKE(err);
}

static struct error *abort_earlier_copy(struct backend *backend, const char *path)
{
	SCOPED(copy_state_release) struct copy_state earlier = { 0 };
	TRY(error_ignore(poll_state(backend, path, &earlier), ERR_NOT_FOUND));
	return is_pending(&earlier) ? abort_copy(backend, path, earlier.id) : NULL;
}

struct copy {
	struct backend *backend;
	const char *path;
	struct backend *origin;
	const char *original, *stamp;
	const char *source_url;
};

static struct error *request_copy(const struct copy *copy, struct copy_state *out, bool *blocked)
{
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(copy->backend, "PUT", "copy to", copy->path);
	http_add_header(&call.http.request, "x-ms-copy-source", "%s", copy->source_url);
	if (copy->stamp)
		http_add_header(&call.http.request, "x-ms-source-if-match", "\"%s\"", copy->stamp);
	struct error *err = run_for_state(&call, out);
	*blocked = str_equal(call.code, "PendingCopyOperation");
	return err;
}

/*
 * If another copy into the blob is pending, it may be our own, whose reply was lost. Nothing can
 * prove that, so it is aborted and the copy starts again.
 */
static struct error *start(const struct copy *copy, struct copy_state *out)
{
	bool blocked;
	SCOPED(error_drop) struct error *err = request_copy(copy, out, &blocked);
	if (!blocked)
		return TAKE(err);
	TRY(abort_earlier_copy(copy->backend, copy->path));
	return request_copy(copy, out, &blocked);
}

static struct error *unfinished(const struct copy *copy, const char *why)
{
	return error_new(ERR_FAILED, "cannot copy to %s%s: %s", copy->backend->url_prefix,
			 copy->path, why);
}

static struct error *await_end(const struct copy *copy, struct copy_state *state)
{
	SCOPED(str_drop) char *id = str_copy(state->id);
	int64_t last_moved = clock_elapsed();
	for (int64_t pause = FIRST_PAUSE; is_pending(state);
	     pause = LESSER(pause * 2, LONGEST_PAUSE)) {
		SCOPED(str_drop) char *progress = str_copy(state->progress);
		TRY(clock_sleep(pause));
		TRY(poll_state(copy->backend, copy->path, state));
		if (!str_equal(state->id, id)) {
			free(TAKE(state->id));
			return unfinished(copy, "another writer has taken its place");
		}
		if (!str_equal(state->progress, progress))
			last_moved = clock_elapsed();
		else if (clock_elapsed() - last_moved > LONGEST_STANDSTILL)
			return unfinished(copy, "the server makes no progress");
	}
	return str_equal(state->status, "success") ? NULL : unfinished(copy, "the server gave up");
}

/* An unfinished copy leaves an empty blob, and one that could not be stopped may yet land. */
static void discard(const struct copy *copy, const struct copy_state *state)
{
	SCOPED(error_drop)
	struct error *err =
		is_pending(state) ? abort_copy(copy->backend, copy->path, state->id) : NULL;
	if (err)
		copy->backend->unanswered++;
	error_free(azure_remove(copy->backend, copy->path));
}

static struct error *copy_to_end(const struct copy *copy, struct stamp *out)
{
	SCOPED(copy_state_release) struct copy_state state = { 0 };
	TRY(start(copy, &state));
	struct error *err = await_end(copy, &state);
	if (!err)
		*out = state.stamp;
	else if (state.id)
		discard(copy, &state);
	return err;
}

/*
 * The service gives one code, CannotVerifyCopySource, whether the original is gone, changed or
 * forbidden. So this looks at the original. If nothing is wrong with it, reading and writing may
 * work where copying did not.
 */
static struct error *explain(const struct copy *copy, struct error *failure)
{
	SCOPED(error_drop) struct error *err = failure;
	if (!err || err->kind == ERR_TRANSIENT || err->kind == ERR_INTERRUPTED ||
	    err->kind == ERR_CHANGED)
		return TAKE(err);
	struct store_info original;
	TRY(azure_stat(copy->origin, copy->original, &original));
	bool changed = copy->stamp && !str_equal(copy->stamp, original.stamp.text);
	err->kind = changed ? ERR_CHANGED : ERR_UNSUPPORTED;
	return TAKE(err);
}

struct error *azure_copy(struct backend *backend, const char *path, struct backend *origin,
			 const struct store_original *from, struct stamp *out)
{
	const struct azure *target = (struct azure *)backend, *source = (struct azure *)origin;
	TRY(azure_check_name(backend, path));
	SCOPED(str_drop) char *source_url = azure_url(source, from->key, "");
	/*
	 * Only copies within one account are tried. Another account would have to be given the
	 * source's SAS, and would copy only when it is idle.
	 */
	if (!str_equal(target->account.url, source->account.url) ||
	    strlen(source_url) > LONGEST_SOURCE_URL)
		return error_new(ERR_UNSUPPORTED, "%s cannot copy from %s%s", backend->url_prefix,
				 origin->url_prefix, from->key);
	const char *stamp = from->stamp && *from->stamp ? from->stamp : NULL;
	struct copy copy = { backend, path, origin, from->key, stamp, source_url };
	return explain(&copy, copy_to_end(&copy, out));
}
