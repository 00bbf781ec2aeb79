/*
 * One HTTP exchange, blocking and thread-safe. Back ends call it through retry.h. Connections are
 * kept alive, certificates are verified, and a redirect is a reply like any other: it is never
 * followed, so no credential can travel to a host that the back end did not choose.
 *
 * An exchange fails when it has been silent for DSVER_TIMEOUT, and for longer than the traffic on
 * the link explains (link.h). Bodies keep to the limit of base/rate.h. After an interruption a read
 * is abandoned, but a write goes on, so that its outcome is known and clean-up can run. Only bulk
 * that is still waiting for the link or for the limit is given up, since it cannot take effect.
 */
#pragma once

#include "base/stream.h"
#include "store/http/link.h"

/* A request body that is read from a seekable file, afresh for each try. */
struct http_file {
	int fd;
	uint64_t offset, size;
};

/* A request body of unknown length, which is sent as it comes. */
struct http_stream {
	/* Waits for some bytes. Gives 0 at the end, and SIZE_MAX to break the request off. */
	size_t (*read)(struct http_stream *, char *data, size_t size);
	/* Comes before each try. Fails if what was read cannot be read again. */
	struct error *(*rewind)(struct http_stream *);
};

/* Owns `url` and `headers`, and borrows the rest. */
struct http_request {
	const char *method;
	char *url;		/* encoded; it is sent as it is */
	struct strlist headers; /* "Name: value" */
	struct span body;
	const struct http_file *file; /* if not NULL, in place of `body` */

	struct http_stream *stream; /* likewise */
	struct buffer *into;	    /* if not NULL, the body of a 2xx reply is appended here */
	size_t limit;		    /* on the body of a 2xx reply; 0 means 32 MiB */
	size_t expected;	    /* the likely size of that body, or 0 */
	int64_t patience; /* on top of DSVER_TIMEOUT, for a server that works in silence */

	const char *ca_file; /* if not NULL, in place of the usual certificates */
	bool negotiate;	     /* log in with Kerberos */
	bool metadata;	     /* to the machine's own metadata service: no proxy, short time-outs */
	bool harmless;	     /* changes nothing, though the method is neither GET nor HEAD */
	bool secret_path;    /* the URL's path is a secret too */
	bool keeps_part;     /* a lost reply leaves its headers, and its bytes so far in `into` */
};

enum http_outcome {
	HTTP_UNSENT,	  /* for a reason that another try would not cure */
	HTTP_UNREACHABLE, /* no connection, so nothing was sent */
	HTTP_LOST,	  /* perhaps sent, but without a whole reply */
	HTTP_ANSWERED,
};

struct http_reply {
	enum http_outcome outcome;
	int status; /* 0 unless answered */
	struct strlist headers;
	struct buffer body; /* unless it went `into`; of a refusal, only the start is kept */
};

/*
 * Succeeds on any whole reply, whatever its status. Otherwise `into` is as it was, unless the
 * request `keeps_part`, and the error is ERR_TRANSIENT if another try could do better. `reply` is
 * zeroed, or holds an earlier one.
 */
struct error *http_send(const struct http_request *request, struct http_reply *reply) MUST_USE;
/*
 * The same in two steps. The first may wait long for the link, so a signature that expires belongs
 * between them. The passage starts zeroed, and is released in any case.
 */
struct error *http_await_turn(const struct http_request *request, struct passage *out) MUST_USE;
struct error *http_send_in_turn(const struct http_request *request, struct passage *passage,
				struct http_reply *reply) MUST_USE;
void passage_release(struct passage *passage);

void http_add_header(struct http_request *request, const char *name, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* The value of the first header of that name, in any case, or NULL. */
const char *http_header(const struct strlist *headers, const char *name);
bool http_is_write(const struct http_request *request);
/* Is it a page for people, such as a login form? No API answers so. */
bool http_is_web_page(const struct http_reply *reply);

static inline bool http_succeeded(const struct http_reply *reply)
{
	return reply->status / 100 == 2;
}

void http_request_release(struct http_request *request);
void http_reply_release(struct http_reply *reply);
