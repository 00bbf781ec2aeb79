#include "store/http/http.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/rate.h"
#include "base/report.h"
#include "base/timestamp.h"
#include "store/backend.h"
#include "store/http/handle.h"
#include "store/http/libcurl.h"
#include "store/http/proxy.h"
#include "store/http/secret.h"
#include "store/http/url.h"

#define DEFAULT_TIMEOUT MINUTE
#define CONNECT_TIMEOUT (10 * SECOND)
#define METADATA_CONNECT_TIMEOUT SECOND
#define METADATA_TIMEOUT (5 * SECOND)
#define DEFAULT_LIMIT (32 * MIB)
#define REFUSAL_LIMIT (64 * KIB)
#define HEADERS_LIMIT 500
#define BULK_BUFFER (256 * KIB)

DEFINE_DROP(slist_drop, struct curl_slist, curl_slist_free_all)

struct exchange {
	const struct http_request *request;
	struct http_reply *reply;
	CURL *curl;
	const char *proxy_variable; /* NULL without a proxy */
	struct passage *passage;
	uint64_t position; /* in the request's body */
	size_t received;
	bool sent, silent;
	bool withheld; /* the end of the body was not sent, so the request had no effect */
	int status;
	struct error *stopped; /* why a callback ended the exchange */
	char detail[CURL_ERROR_SIZE];
};

void http_add_header(struct http_request *request, const char *name, const char *format, ...)
{
	SCOPED(str_drop) char *value = STR_FORMAT_ARGS(format);
	strlist_take(&request->headers, str_format("%s: %s", name, value));
}

const char *http_header(const struct strlist *headers, const char *name)
{
	size_t length = strlen(name);
	for (size_t i = 0; i < headers->count; i++) {
		const char *line = headers->items[i];
		if (!strncasecmp(line, name, length) && line[length] == ':')
			return line + length + 1 + strspn(line + length + 1, " \t");
	}
	return NULL;
}

static bool method_reads(const char *method)
{
	return str_equal(method, "GET") || str_equal(method, "HEAD");
}

bool http_is_write(const struct http_request *request)
{
	return !request->harmless && !method_reads(request->method);
}

bool http_is_web_page(const struct http_reply *reply)
{
	const char *type = http_header(&reply->headers, "Content-Type");
	return type && strcasestr(type, "text/html");
}

void http_request_release(struct http_request *request)
{
	free(TAKE(request->url));
	strlist_release(&request->headers);
}

void http_reply_release(struct http_reply *reply)
{
	strlist_release(&reply->headers);
	buffer_release(&reply->body);
	*reply = (struct http_reply){ 0 };
}

static void stop(struct exchange *exchange, struct error *why)
{
	exchange->stopped = error_first(exchange->stopped, why);
}

/*
 * When a kept connection dies without a word, libcurl quietly sends the request again on a new
 * one. The first may have taken effect, so whether to resend must be the caller's choice.
 */
static bool may_send(struct exchange *exchange)
{
	if (!exchange->sent || exchange->status)
		return true;
	stop(exchange, error_new(ERR_TRANSIENT, "the connection closed without a reply"));
	return false;
}

static bool begin_sending(struct exchange *exchange)
{
	if (!may_send(exchange))
		return false;
	exchange->sent = true;
	exchange->status = 0;
	exchange->position = 0;
	link_restart_silence(exchange->passage);
	return true;
}

static int on_connected(void *arg, char *remote, char *local, int remote_port, int local_port)
{
	(void)remote, (void)local, (void)remote_port, (void)local_port;
	return begin_sending(arg) ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

/* An older libcurl shows a request only once it has gone out, and a proxy's CONNECT as well. */
static int on_trace(CURL *curl, curl_infotype type, char *data, size_t size, void *arg)
{
	(void)curl;
	struct exchange *exchange = arg;
	const char *method = exchange->request->method;
	size_t length = strlen(method);
	if (type == CURLINFO_HEADER_OUT && size > length && !memcmp(data, method, length) &&
	    data[length] == ' ')
		begin_sending(exchange);
	return 0;
}

/* An older libcurl cannot be stopped once it is connected, so its second connection is refused. */
static int on_new_socket(void *arg, curl_socket_t socket, curlsocktype purpose)
{
	(void)socket, (void)purpose;
	return may_send(arg) ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

static void watch_sending(struct exchange *exchange)
{
	CURL *curl = exchange->curl;
	curl_easy_setopt(curl, CURLOPT_PREREQDATA, exchange);
	if (curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_connected) == CURLE_OK)
		return;
	curl_easy_setopt(curl, CURLOPT_DEBUGFUNCTION, on_trace);
	curl_easy_setopt(curl, CURLOPT_DEBUGDATA, exchange);
	curl_easy_setopt(curl, CURLOPT_VERBOSE, 1L);
	curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, on_new_socket);
	curl_easy_setopt(curl, CURLOPT_SOCKOPTDATA, exchange);
}

static int on_progress(void *arg, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
		       curl_off_t up)
{
	(void)up_total;
	struct exchange *exchange = arg;
	const struct http_request *request = exchange->request;
	link_note(exchange->passage, (uint64_t)up, (uint64_t)down,
		  str_equal(request->method, "HEAD") ? 0 : (uint64_t)down_total);
	if (!http_is_write(request))
		stop(exchange, interrupt_check());
	int64_t allowed = exchange->sent ? link_overdue(exchange->passage, request->patience) : 0;
	if (allowed) {
		SCOPED(str_drop) char *duration = duration_format(allowed);
		exchange->silent = true;
		stop(exchange, error_new(ERR_TRANSIENT, "the server was silent for %s", duration));
	}
	return exchange->stopped != NULL;
}

static size_t on_header(char *line, size_t one, size_t size, void *arg)
{
	(void)one;
	struct exchange *exchange = arg;
	struct http_reply *reply = exchange->reply;
	size_t length = size;
	while (length && strchr(" \t\r\n", line[length - 1]))
		length--;
	if (length > 5 && !memcmp(line, "HTTP/", 5)) {
		/* Another reply may have come first: a proxy's, or a step of Negotiate. */
		long status = 0;
		curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &status);
		exchange->status = (int)status;
		http_reply_release(reply);
	} else if (reply->headers.count == HEADERS_LIMIT) {
		stop(exchange, error_new(ERR_FAILED, "the reply has too many headers"));
		return 0;
	} else if (length) {
		strlist_take(&reply->headers, str_slice(line, length));
	}
	return size;
}

/* Reserving all at once spares a large body from being moved as its buffer grows. */
static void reserve_announced(const struct exchange *exchange, struct buffer *body, size_t limit)
{
	curl_off_t announced = 0;
	curl_easy_getinfo(exchange->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
	if (announced > 0 && (uint64_t)announced <= limit)
		buffer_reserve(body, (size_t)announced);
}

/* Keeps to the limit on the rate. The wait is our own, so it does not count as silence. */
static struct error *pace(struct exchange *exchange, size_t size)
{
	if (!rate_is_limited())
		return NULL;
	struct error *err = rate_spend(size);
	link_restart_silence(exchange->passage);
	return err;
}

static size_t on_body(char *data, size_t one, size_t size, void *arg)
{
	(void)one;
	struct exchange *exchange = arg;
	const struct http_request *request = exchange->request;
	struct buffer *body = &exchange->reply->body;
	bool wanted = exchange->status / 100 == 2;
	size_t limit = wanted && request->limit ? request->limit : DEFAULT_LIMIT;
	if (size > limit - exchange->received) {
		stop(exchange, error_new(ERR_FAILED, "the reply is longer than %zu bytes", limit));
		return 0;
	}
	if (wanted && request->into)
		body = request->into;
	if (wanted && !exchange->received)
		reserve_announced(exchange, body, limit);
	exchange->received += size;
	buffer_add(body, data, wanted ? size : LESSER(size, REFUSAL_LIMIT - body->size));
	/* The reply to a write is short, and a heartbeat must not wait for it. */
	if (method_reads(request->method))
		stop(exchange, pace(exchange, size));
	return size;
}

static uint64_t body_size(const struct http_request *request)
{
	return request->file ? request->file->size : request->body.size;
}

static struct error *read_body(const struct exchange *exchange, char *data, size_t *size)
{
	const struct http_file *file = exchange->request->file;
	if (!file) {
		memcpy(data, (const char *)exchange->request->body.data + exchange->position,
		       *size);
		return NULL;
	}
	ssize_t got = pread(file->fd, data, *size, (off_t)(file->offset + exchange->position));
	if (got <= 0)
		return error_errno(got ? errno : EIO, "cannot read the file to send");
	*size = (size_t)got;
	return NULL;
}

static size_t on_body_read(char *data, size_t one, size_t size, void *arg)
{
	(void)one;
	struct exchange *exchange = arg;
	uint64_t whole = body_size(exchange->request);
	size = rate_step((size_t)LESSER(size, whole - exchange->position));
	struct error *err = pace(exchange, size);
	if (whole <= LINK_BULK)
		error_free(TAKE(err));
	exchange->withheld = err != NULL;
	if (!err && size)
		err = read_body(exchange, data, &size);
	stop(exchange, err);
	exchange->position += size;
	return exchange->stopped ? CURL_READFUNC_ABORT : size;
}

static int on_body_seek(void *arg, curl_off_t offset, int origin)
{
	(void)origin; /* libcurl only ever seeks from the start */
	((struct exchange *)arg)->position = (uint64_t)offset;
	return CURL_SEEKFUNC_OK;
}

static size_t on_stream_read(char *data, size_t one, size_t size, void *arg)
{
	(void)one;
	struct exchange *exchange = arg;
	struct http_stream *stream = exchange->request->stream;
	size_t got = stream->read(stream, data, rate_step(size));
	link_restart_silence(exchange->passage);
	stop(exchange, got == SIZE_MAX ? error_new(ERR_FAILED, "the upload was given up")
				       : pace(exchange, got));
	return exchange->stopped ? CURL_READFUNC_ABORT : got;
}

static int on_stream_seek(void *arg, curl_off_t offset, int origin)
{
	(void)origin;
	struct exchange *exchange = arg;
	stop(exchange, exchange->request->stream->rewind(exchange->request->stream));
	return offset || exchange->stopped ? CURL_SEEKFUNC_FAIL : CURL_SEEKFUNC_OK;
}

static void set_connection(struct exchange *exchange)
{
	const struct http_request *request = exchange->request;
	CURL *curl = exchange->curl;
	int64_t connecting = request->metadata ? METADATA_CONNECT_TIMEOUT : CONNECT_TIMEOUT;
	curl_easy_setopt(curl, CURLOPT_URL, request->url);
	curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	/* A connection carries one request at a time, so HTTP/2 would add only its flow control. */
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "dsver/" DSVER_VERSION);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS,
			 (long)LESSER(connecting, exchange->passage->timeout));
	if (request->negotiate) {
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE);
		curl_easy_setopt(curl, CURLOPT_USERPWD, ":");
	}
}

static bool uses_tls(const char *url)
{
	return !strncasecmp(url, "https://", strlen("https://"));
}

static void set_proxy(struct exchange *exchange)
{
	const struct http_request *request = exchange->request;
	const char *variable = request->metadata ? NULL : proxy_variable(request->url);
	/* An empty value keeps libcurl from reading the variables itself. */
	curl_easy_setopt(exchange->curl, CURLOPT_PROXY, variable ? str_env(variable) : "");
	if (!variable)
		return;
	exchange->proxy_variable = variable;
	SCOPED(str_drop) char *exceptions = proxy_exceptions(request->url);
	curl_easy_setopt(exchange->curl, CURLOPT_NOPROXY, exceptions);
	if (uses_tls(str_env(variable)))
		trust_apply_to_proxy(exchange->curl, str_env(variable), request->ca_file);
}

static void set_callbacks(struct exchange *exchange)
{
	CURL *curl = exchange->curl;
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->detail);
	watch_sending(exchange);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
	if (exchange->request->into || rate_is_limited())
		curl_easy_setopt(curl, CURLOPT_BUFFERSIZE,
				 (long)GREATER(rate_step(BULK_BUFFER), KIB));
}

static void set_method_and_body(struct exchange *exchange)
{
	const struct http_request *request = exchange->request;
	CURL *curl = exchange->curl;
	bool bodiless = method_reads(request->method) || str_equal(request->method, "DELETE");
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(curl, CURLOPT_NOBODY, (long)str_equal(request->method, "HEAD"));
	if (request->file || request->stream || request->body.size > BULK_BUFFER)
		curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)BULK_BUFFER);
	if (request->file || (request->body.size && rate_is_limited())) {
		curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
		curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)body_size(request));
		curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_body_read);
		curl_easy_setopt(curl, CURLOPT_READDATA, exchange);
		curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_body_seek);
		curl_easy_setopt(curl, CURLOPT_SEEKDATA, exchange);
	} else if (request->stream) {
		curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
		curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_stream_read);
		curl_easy_setopt(curl, CURLOPT_READDATA, exchange);
		curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_stream_seek);
		curl_easy_setopt(curl, CURLOPT_SEEKDATA, exchange);
	} else if (request->body.size || !bodiless) {
		curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
				 request->body.size ? request->body.data : "");
	}
}

static struct error *list_headers(const struct strlist *headers, struct curl_slist **out)
{
	/* An empty value keeps libcurl from adding its own. */
	*out = memory_check(curl_slist_append(NULL, "Expect:"));
	if (!http_header(headers, "Content-Type"))
		memory_check(curl_slist_append(*out, "Content-Type:"));
	for (size_t i = 0; i < headers->count; i++) {
		const char *line = headers->items[i];
		if (strpbrk(line, "\r\n"))
			return error_new(ERR_FAILED, "the value for %.*s has a line break",
					 (int)strcspn(line, ":\r\n"), line);
		memory_check(curl_slist_append(*out, line));
	}
	return NULL;
}

static struct error *read_timeout(const struct http_request *request, int64_t *out)
{
	const char *setting = str_env("DSVER_TIMEOUT");
	*out = DEFAULT_TIMEOUT;
	if (setting && (!duration_parse(setting, out) || !*out))
		return error_new(ERR_USAGE, "DSVER_TIMEOUT must be a duration such as 30s");
	if (request->metadata)
		*out = LESSER(*out, METADATA_TIMEOUT);
	return NULL;
}

static bool is_incurable(CURLcode code)
{
	switch (code) {
	case CURLE_UNSUPPORTED_PROTOCOL:
	case CURLE_URL_MALFORMAT:
	case CURLE_NOT_BUILT_IN:
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
	case CURLE_SSL_ISSUER_ERROR:
	case CURLE_SSL_CERTPROBLEM:
	case CURLE_OUT_OF_MEMORY:
		return true;
	default:
		return false;
	}
}

static struct error *explain_failure(struct exchange *exchange, CURLcode code)
{
	if (exchange->stopped)
		return TAKE(exchange->stopped);
	/* libcurl's own words repeat the proxy's URL, with its password. */
	if (exchange->proxy_variable && str_after(exchange->detail, "Unsupported proxy"))
		return error_new(ERR_USAGE, "%s must be a proxy's URL, such as http://host:3128",
				 exchange->proxy_variable);
	SCOPED(str_drop)
	char *detail =
		secret_scrub(*exchange->detail ? exchange->detail : curl_easy_strerror(code));
	if (code == CURLE_AUTH_ERROR || code == CURLE_LOGIN_DENIED)
		return error_new(ERR_DENIED, "%s", detail);
	long from_proxy = 0;
	curl_easy_getinfo(exchange->curl, CURLINFO_HTTP_CONNECTCODE, &from_proxy);
	if (from_proxy == 407)
		return error_hint(error_new(ERR_DENIED, "the proxy wants a login: %s", detail),
				  "put a user and a password into %s", exchange->proxy_variable);
	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		return backend_point_to_doctor(trust_hint(error_new(ERR_FAILED, "%s", detail),
							  exchange->request->ca_file));
	return error_new(is_incurable(code) ? ERR_FAILED : ERR_TRANSIENT, "%s", detail);
}

static struct error *conclude(struct exchange *exchange, CURLcode code)
{
	struct http_reply *reply = exchange->reply;
	/* A server that refuses an upload may hang up on the rest of it. */
	bool refused_early = code == CURLE_SEND_ERROR && exchange->status >= 300;
	if (code == CURLE_OK || refused_early) {
		error_free(TAKE(exchange->stopped));
		reply->outcome = HTTP_ANSWERED;
		reply->status = exchange->status;
		return NULL;
	}
	struct error *err = explain_failure(exchange, code);
	if (!exchange->request->keeps_part || exchange->status / 100 != 2)
		http_reply_release(reply);
	if (exchange->sent && !exchange->withheld)
		reply->outcome = HTTP_LOST;
	else if (err->kind == ERR_TRANSIENT)
		reply->outcome = HTTP_UNREACHABLE;
	return err;
}

/* Nothing has been sent when a certificate is refused, so it is safe to connect again. */
static CURLcode perform_over_tls(const struct http_request *request, struct handle *handle)
{
	CURL *curl = handle->curl;
	handle->trust = trust_choose(request->url, request->ca_file, handle->trust);
	for (;;) {
		trust_apply(handle->trust, curl);
		CURLcode code = curl_easy_perform(curl);
		if (code == CURLE_OK)
			trust_learn(handle->trust, curl);
		if (code != CURLE_PEER_FAILED_VERIFICATION)
			return code;
		handle->trust = trust_widen(handle->trust);
		if (!handle->trust)
			return code;
	}
}

static enum link_ending ending_of(const struct exchange *exchange)
{
	/* A refusal may come before the body has crossed, and so tells nothing of the speed. */
	if (exchange->reply->status / 100 == 2 || exchange->reply->status == 308)
		return LINK_ANSWERED;
	return exchange->silent || exchange->reply->outcome == HTTP_UNREACHABLE ? LINK_SILENT
										: LINK_DROPPED;
}

static struct error *perform(const struct http_request *request, struct passage *passage,
			     struct http_reply *reply)
{
	struct exchange exchange = { .request = request, .reply = reply, .passage = passage };
	SCOPED(slist_drop) struct curl_slist *headers = NULL;
	SCOPED(handle_drop) struct handle *handle = handle_borrow();
	CURL *curl = exchange.curl = handle->curl;
	TRY(list_headers(&request->headers, &headers));
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	set_connection(&exchange);
	set_proxy(&exchange);
	set_callbacks(&exchange);
	set_method_and_body(&exchange);
	bool tls = uses_tls(request->url);
	struct error *err = conclude(&exchange, tls ? perform_over_tls(request, handle)
						    : curl_easy_perform(curl));
	link_leave(passage, ending_of(&exchange));
	return err;
}

struct error *http_await_turn(const struct http_request *request, struct passage *out)
{
	out->size[LINK_UP] = body_size(request);
	out->size[LINK_DOWN] = request->expected;
	out->writes = http_is_write(request);
	TRY(read_timeout(request, &out->timeout));
	return link_enter(out);
}

void passage_release(struct passage *passage)
{
	link_leave(passage, LINK_DROPPED);
}

struct error *http_send_in_turn(const struct http_request *request, struct passage *passage,
				struct http_reply *reply)
{
	http_reply_release(reply);
	/* libcurl would also read local files, and speak many other protocols. */
	if (!url_is_http(request->url))
		return error_new(ERR_FAILED, "the URL starts with neither http:// nor https://");
	if (!http_is_write(request))
		TRY(interrupt_check());
	if (request->stream)
		TRY(request->stream->rewind(request->stream));
	size_t kept = request->into ? request->into->size : 0;
	struct error *err = perform(request, passage, reply);
	SCOPED(str_drop) char *url = secret_hide_in_url(request->url, request->secret_path);
	if (err)
		report_request("%s %s -> %s", request->method, url, err->message);
	else
		report_request("%s %s -> %d", request->method, url, reply->status);
	if (err && request->into && !request->keeps_part)
		buffer_truncate(request->into, kept);
	return err;
}

struct error *http_send(const struct http_request *request, struct http_reply *reply)
{
	SCOPED(passage_release) struct passage passage = { 0 };
	TRY(http_await_turn(request, &passage));
	return http_send_in_turn(request, &passage, reply);
}
