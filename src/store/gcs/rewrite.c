/* Copying on the server. Between locations or storage classes, that takes several requests. */
#include "base/clock.h"
#include "base/interrupt.h"
#include "store/gcs/internal.h"
#include "store/gcs/wire.h"
#include "store/http/cursor.h"

struct rewrite {
	struct cursor cursor;
	uint64_t copied;
	bool done, restarted;
	struct store_info copy;
};

static void rewrite_release(struct rewrite *rewrite)
{
	cursor_release(&rewrite->cursor);
}

static struct error *read_progress(struct gcs_call *call)
{
	struct rewrite *rewrite = call->http.arg;
	json_auto_t *reply = json_parse_object(&call->http.reply.body);
	if (!reply || json_is_true(json_object_get(reply, "done"))) {
		TRY(gcs_read_object(json_object_get(reply, "resource"), &rewrite->copy));
		rewrite->done = true;
		return NULL;
	}
	/* A token may come again, as long as the copy moves on. */
	uint64_t copied;
	if (gcs_number(reply, "totalBytesRewritten", &copied) && copied > rewrite->copied) {
		rewrite->copied = copied;
		cursor_release(&rewrite->cursor);
	}
	SCOPED(error_drop)
	struct error *stuck =
		cursor_advance(&rewrite->cursor, json_member_text(reply, "rewriteToken"));
	return stuck ? error_new(ERR_FAILED, "the server's copy makes no progress") : NULL;
}

/* With no body, the copy keeps the original's metadata. */
static struct error *advance(struct rewrite *rewrite, struct backend *backend, const char *path,
			     const char *original, const char *stamp)
{
	SCOPED(gcs_call_release)
	struct gcs_call call = gcs_call_new(backend, "POST", gcs_resource(backend, original, path),
					    "copy to", path);
	TRY(gcs_pin(&call, "ifSourceGenerationMatch", stamp));
	query_add(&call.query, "rewriteToken", rewrite->cursor.token);
	query_add(&call.query, "fields",
		  "done,rewriteToken,totalBytesRewritten,resource(" GCS_OBJECT_FIELDS ")");
	call.http.request.patience = MINUTE;
	call.http.arg = rewrite;
	call.check = read_progress;
	SCOPED(error_drop) struct error *err = http_call_run(&call.http);
	if (call.http.reply.status != 410 || rewrite->restarted)
		return TAKE(err);
	/* The token is no longer good, as when a step whose reply was lost has used it up. */
	rewrite_release(rewrite);
	*rewrite = (struct rewrite){ .restarted = true };
	return NULL;
}

struct error *gcs_copy(struct backend *backend, const char *path, struct backend *origin,
		       const struct store_original *from, struct stamp *out)
{
	TRY(gcs_check_name(backend, path));
	SCOPED(str_drop) char *original = gcs_resource(origin, GCS_API, from->key);
	str_replace(&original, str_format("%s/rewriteTo", original));
	SCOPED(rewrite_release) struct rewrite rewrite = { 0 };
	while (!rewrite.done) {
		TRY(interrupt_check());
		TRY(advance(&rewrite, backend, path, original, from->stamp));
	}
	*out = rewrite.copy.stamp;
	return NULL;
}
