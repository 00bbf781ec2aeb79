#include "store/http/retry.h"

#include "base/clock.h"
#include "base/json.h"
#include "store/http/date.h"
#include "store/http/named.h"
#include "store/http/secret.h"
#include "store/http/xml.h"

#define DEFAULT_RETRIES 8
#define MOST_RETRIES 1000
#define METADATA_RETRIES 3
#define MOST_CURES 6
#define FIRST_PAUSE 50
#define LONGEST_PAUSE (10 * SECOND)
#define LONGEST_RETRY_AFTER MINUTE

/*
 * Errors that come with the status of a success: a server may send its status before it has acted,
 * and a gateway may pass on an error under a status of its own. Such errors are short, so a longer
 * body is not searched, and a long listing is not parsed twice.
 */
#define LONGEST_ERROR (64 * KIB)

static struct error *error_of(const char *message)
{
	SCOPED(str_drop) char *line = secret_scrub(message ? message : "it gives no reason");
	return error_new(ERR_TRANSIENT, "the server reports success, but sends an error: %s", line);
}

/* S3's and Azure's form. */
static struct error *xml_error(struct span body)
{
	SCOPED(xml_drop) struct xml *root = NULL;
	if (memmem(body.data, body.size, "<Error", strlen("<Error")))
		error_free(xml_parse(body.data, body.size, &root));
	return xml_is(root, "Error") ? error_of(xml_child_text(root, "Code")) : NULL;
}

/* The forms of Databricks, of Hadoop, and of Google and Azure's Data Lake. */
static struct error *json_error(struct span body)
{
	json_auto_t *root = json_loadb(body.data, body.size, 0, NULL);
	if (json_object_get(root, "error_code"))
		return error_of(json_member_text(root, "error_code"));
	const json_t *problem = json_object_get(root, "RemoteException");
	if (!problem)
		problem = json_object_get(root, "error");
	return json_is_object(problem) ? error_of(json_member_text(problem, "message")) : NULL;
}

/* ERR_TRANSIENT if the body is an error in the form of any of the stores, and otherwise NULL. */
static struct error *disguised_error(struct span body)
{
	if (!body.size || body.size > LONGEST_ERROR)
		return NULL;
	TRY(xml_error(body));
	return json_error(body);
}

static enum error_kind kind_of_status(int status)
{
	switch (status) {
	case 401:
	case 403:
	case 407:
		return ERR_DENIED;
	case 404:
		return ERR_NOT_FOUND;
	case 409:
		return ERR_CONFLICT;
	case 412:
		return ERR_CHANGED;
	case 408:
	case 429:
		return ERR_TRANSIENT;
	case 501:
		return ERR_UNSUPPORTED;
	case 505: /* the version of HTTP is refused */
	case 507: /* the disk is full */
		return ERR_FAILED;
	default:
		return status >= 500 || status / 100 == 2 ? ERR_TRANSIENT : ERR_FAILED;
	}
}

struct error *http_refusal(const struct http_reply *reply, const char *code, const char *message)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	if (code && *code)
		buffer_format(&text, "%s", code);
	else
		buffer_format(&text, "HTTP status %d", reply->status);
	if (message && *message)
		buffer_format(&text, ": %s", message);
	SCOPED(str_drop) char *line = secret_scrub(text.data);
	return error_new(kind_of_status(reply->status), "%s", line);
}

static struct error *read_retries(uint64_t *out)
{
	const char *setting = str_env("DSVER_RETRIES");
	*out = DEFAULT_RETRIES;
	if (setting && (!str_to_u64(setting, out) || *out > MOST_RETRIES))
		return error_new(ERR_USAGE, "DSVER_RETRIES must be a number from 0 to %d",
				 MOST_RETRIES);
	return NULL;
}

static uint64_t retries_allowed(const struct http_call *call, uint64_t setting)
{
	bool unreachable = call->reply.outcome == HTTP_UNREACHABLE;
	if (call->once && call->unanswered)
		return 0;
	/* Most machines have no metadata service, and their users should hear so at once. */
	if (call->request.metadata)
		return unreachable ? 0 : LESSER(setting, METADATA_RETRIES);
	return unreachable ? (setting + 1) / 2 : setting;
}

static int64_t pause_asked(const struct http_reply *reply)
{
	const char *value = http_header(&reply->headers, "Retry-After");
	uint64_t seconds;
	int64_t time;
	if (value && str_to_u64(value, &seconds))
		return (int64_t)LESSER(seconds, LONGEST_RETRY_AFTER / SECOND) * SECOND;
	return http_date_parse(value, &time) ? LESSER(time - clock_now(), LONGEST_RETRY_AFTER) : 0;
}

static int64_t pause_before(unsigned retry, const struct http_reply *reply)
{
	int64_t ceiling = FIRST_PAUSE;
	while (retry--)
		ceiling = LESSER(ceiling * 3, LONGEST_PAUSE);
	int64_t asked = pause_asked(reply);
	return GREATER(asked, ceiling / 2) + random_below(ceiling / 2);
}

/*
 * A stored file may hold the very text of an error, so only the headers tell the two apart. A
 * request to HDFS has no Range, and its reply has no ETag or time. But there only an error comes as
 * JSON.
 */
static bool is_stored_file(const struct http_call *call)
{
	if (call->reply.status == 206 || http_call_header(call, "ETag") ||
	    http_call_header(call, "Last-Modified"))
		return true;
	const char *type = http_call_header(call, "Content-Type");
	return !http_header(&call->request.headers, "Range") &&
	       !(type && str_after(type, "application/json"));
}

/* `kept` is how much the request's `into` held before. */
static struct error *judge(struct http_call *call, size_t kept)
{
	const struct http_reply *reply = &call->reply;
	if (!http_succeeded(reply))
		return call->judge ? call->judge(call) : http_refusal(reply, NULL, NULL);
	const struct buffer *into = call->request.into;
	if (into && into->size > kept && !is_stored_file(call))
		TRY(disguised_error((struct span){ into->data + kept, into->size - kept }));
	struct span body = buffer_span(&reply->body);
	/* Before the judge, which might take such a reply for an empty listing. */
	if (!call->expects_late_errors)
		TRY(disguised_error(body));
	if (call->judge)
		TRY(call->judge(call));
	if (body.size && http_is_write(&call->request) && http_is_web_page(reply))
		return error_new(ERR_TRANSIENT, "the reply is a web page, and not the store's");
	return call->expects_late_errors ? disguised_error(body) : NULL;
}

static struct error *send_and_judge(struct http_call *call, struct passage *passage)
{
	struct buffer *into = call->request.into;
	size_t kept = into ? into->size : 0;
	TRY(http_send_in_turn(&call->request, passage, &call->reply));
	struct error *err = judge(call, kept);
	if (err && into)
		buffer_truncate(into, kept);
	return err;
}

/*
 * A 503 or a 4xx says that nothing was done. After any other transient failure, the write may have
 * taken effect.
 */
static void note_if_unanswered(struct http_call *call, const struct error *err)
{
	const struct http_reply *reply = &call->reply;
	bool unclear = http_succeeded(reply) || (reply->status >= 500 && reply->status != 503);
	if (!http_is_write(&call->request) ||
	    !(reply->outcome == HTTP_LOST || (unclear && error_is(err, ERR_TRANSIENT))))
		return;
	call->unanswered = true;
	if (call->backend)
		call->backend->unanswered++;
}

static struct error *prepare(struct http_call *call, size_t own_headers)
{
	struct strlist *headers = &call->request.headers;
	while (headers->count > own_headers)
		free(headers->items[--headers->count]);
	call->cured = call->advanced = false;
	return call->prepare ? call->prepare(call) : NULL;
}

static bool insists(const struct http_call *call, int64_t began)
{
	bool is_busy = call->reply.status == 429 || call->reply.status == 503;
	return (is_busy || call->request.metadata) && !(call->once && call->unanswered) &&
	       !str_env("DSVER_RETRIES") && clock_elapsed() - began < call->insists_for;
}

static struct error *try_until_final(struct http_call *call)
{
	uint64_t setting;
	TRY(read_retries(&setting));
	size_t own_headers = call->request.headers.count;
	int64_t began = clock_elapsed();
	for (unsigned retries = 0, cures = 0;;) {
		SCOPED(passage_release) struct passage passage = { 0 };
		TRY(http_await_turn(&call->request, &passage));
		TRY(prepare(call, own_headers));
		if (call->advanced)
			retries = 0;
		SCOPED(error_drop) struct error *err = send_and_judge(call, &passage);
		note_if_unanswered(call, err);
		if (err && call->cured && cures++ < MOST_CURES)
			continue;
		if (!error_is(err, ERR_TRANSIENT) ||
		    (retries >= retries_allowed(call, setting) && !insists(call, began)))
			return TAKE(err);
		struct http_stream *stream = call->request.stream;
		SCOPED(error_drop) struct error *too_late = stream ? stream->rewind(stream) : NULL;
		if (too_late)
			return error_recast(TAKE(err), ERR_TRANSIENT, too_late->kind);
		unsigned growth =
			call->request.metadata ? LESSER(retries, METADATA_RETRIES - 1) : retries;
		retries++;
		TRY(clock_sleep(pause_before(growth, &call->reply)));
	}
}

struct error *http_call_run(struct http_call *call)
{
	struct error *err = try_until_final(call);
	if (error_is(err, ERR_INTERRUPTED))
		return err;
	const char *stranger = call->backend ? call->backend->stranger : NULL;
	if (error_is(err, ERR_DENIED) && !err->is_cold)
		err = stranger ? named_hint(err, stranger) : backend_point_to_doctor(err);
	return error_wrap(err, "cannot %s %s%s", call->verb,
			  call->backend ? call->backend->url_prefix : "", call->path);
}

void http_call_release(struct http_call *call)
{
	http_request_release(&call->request);
	http_reply_release(&call->reply);
}

const char *http_call_header(const struct http_call *call, const char *name)
{
	return http_header(&call->reply.headers, name);
}

bool http_call_renew(struct http_call *call, struct credentials *login, struct credential *rejected)
{
	if (!login || call->renewed)
		return false;
	call->renewed = true;
	return credentials_renew(login, rejected);
}
