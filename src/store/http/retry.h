/*
 * A request that is tried until it has a final answer. A back end fills in a call, with hooks for
 * what only it knows, runs it once, reads the reply and releases it:
 *
 *	SCOPED(http_call_release) struct http_call call = {
 *		.request.method = "GET", .backend = backend, .verb = "read", .path = path,
 *		.prepare = authorise, .judge = judge,
 *	};
 *	TRY(http_call_run(&call));
 *
 * Tries are spaced by jittered exponential back-off, or as Retry-After asks. There are up to
 * DSVER_RETRIES more after the first, and half as many for a host that cannot be reached.
 */
#pragma once

#include "store/backend.h"
#include "store/http/credentials.h"
#include "store/http/http.h"

/* Hooks that need more make this the first member of their own struct, or use `arg`. */
struct http_call {
	struct http_request request;
	struct http_reply reply;

	/* Errors read "cannot <verb> <url_prefix><path>: ...". A login has no back end. */
	struct backend *backend;
	const char *verb, *path;
	/* The request is unsafe to repeat, so no try follows one that may have taken effect. */
	bool once;
	/*
	 * Unless DSVER_RETRIES is set, it is tried for at least so long while the service says that
	 * it is busy. A metadata service is also waited for while it cannot be reached.
	 */
	int64_t insists_for;

	/*
	 * Optional. Sets the URL and adds headers, such as a signature; those that it added for an
	 * earlier try are gone. `reply` is still that try's, so it can turn to another host. Its
	 * error is final.
	 */
	struct error *(*prepare)(struct http_call *);
	/*
	 * Optional. Sees every whole reply, and returns NULL for success, ERR_TRANSIENT for another
	 * try, or a final error. The default passes any 2xx and gives http_refusal() for the rest.
	 */
	struct error *(*judge)(struct http_call *);
	void *arg;
	/* The judge tells the kinds of error in a 2xx apart. Other judges never see that reply. */
	bool expects_late_errors;

	/*
	 * A judge sets this when it has removed the cause of its error, as with a new credential or
	 * address. The next try then follows at once and does not count as a retry. A call allows
	 * only a few such tries.
	 */
	bool cured;
	bool renewed;
	/* Set by `prepare` if the last try has done much of the work. The retries count anew. */
	bool advanced;
	/* A result: some try of this write got no clear answer, and may have taken effect. */
	bool unanswered;
};

/* The last reply stays in `call`, also after an error. Retries that run out are ERR_TRANSIENT. */
struct error *http_call_run(struct http_call *call) MUST_USE;
void http_call_release(struct http_call *call);
/* A header of the last reply, or NULL. */
const char *http_call_header(const struct http_call *call, const char *name);
/* For a judge whose credential was rejected: gets another, once in a call. `login` may be NULL. */
bool http_call_renew(struct http_call *call, struct credentials *login,
		     struct credential *rejected);

/*
 * The error for a reply, with the service's code and message, which may be NULL and are scrubbed.
 * 401, 403 and 407 are ERR_DENIED; 404 ERR_NOT_FOUND; 409 ERR_CONFLICT; 412 ERR_CHANGED; 501
 * ERR_UNSUPPORTED; 408, 429 and other 5xx ERR_TRANSIENT, as is a 2xx that turned out a failure.
 */
struct error *http_refusal(const struct http_reply *reply, const char *code, const char *message)
	__attribute__((returns_nonnull));
