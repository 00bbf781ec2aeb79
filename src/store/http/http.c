#include "store/http/http.h"

#include <errno.h>
#include <pthread.h>
#include <strings.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/report.h"
#include "base/timestamp.h"
#include "store/backend.h"
#include "store/http/proxy.h"
#include "store/http/secret.h"
#include "store/http/trust.h"

#define DEFAULT_TIMEOUT MINUTE
#define CONNECT_TIMEOUT (10 * SECOND)
#define METADATA_CONNECT_TIMEOUT SECOND
#define METADATA_TIMEOUT (5 * SECOND)
#define DEFAULT_LIMIT (32 * MIB)
#define REFUSAL_LIMIT (64 * KIB)
#define HEADERS_LIMIT 500
#define BULK_BUFFER (256 * KIB)

/* libcurl's handles, which hold the open connections. */

struct handle {
	CURL *curl;
	const struct trust *trust; /* what its open connection was made with, or NULL */
};

static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
/* A stack: the handle that was used last is the likeliest to have a live connection. */
static struct {
	struct handle **items;
	size_t count, capacity;
} idle;

/* A connection that resumes another's TLS session has no certificates to decode and verify. */
static CURLSH *sessions;
static pthread_mutex_t session_locks[CURL_LOCK_DATA_LAST];

static void lock_sessions(CURL *curl, curl_lock_data data, curl_lock_access access, void *arg)
{
	(void)curl, (void)access, (void)arg;
	pthread_mutex_lock(&session_locks[data]);
}

static void unlock_sessions(CURL *curl, curl_lock_data data, void *arg)
{
	(void)curl, (void)arg;
	pthread_mutex_unlock(&session_locks[data]);
}

static void initialise_curl(void)
{
	curl_global_init(CURL_GLOBAL_DEFAULT);
	for (size_t i = 0; i < COUNT_OF(session_locks); i++)
		pthread_mutex_init(&session_locks[i], NULL);
	sessions = memory_check(curl_share_init());
	curl_share_setopt(sessions, CURLSHOPT_LOCKFUNC, lock_sessions);
	curl_share_setopt(sessions, CURLSHOPT_UNLOCKFUNC, unlock_sessions);
	curl_share_setopt(sessions, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
}

/* A handle with no options set. The first call initialises libcurl. */
static struct handle *handle_borrow(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, initialise_curl);
	pthread_mutex_lock(&idle_lock);
	struct handle *handle = idle.count ? idle.items[--idle.count] : NULL;
	pthread_mutex_unlock(&idle_lock);
	if (!handle) {
		handle = NEW(struct handle);
		handle->curl = memory_check(curl_easy_init());
		curl_easy_setopt(handle->curl, CURLOPT_SHARE, sessions);
	}
	return handle;
}

static void handle_return(struct handle *handle)
{
	curl_socket_t connection = CURL_SOCKET_BAD;
	curl_easy_getinfo(handle->curl, CURLINFO_ACTIVESOCKET, &connection);
	if (connection == CURL_SOCKET_BAD)
		handle->trust = NULL;
	curl_easy_reset(handle->curl);
	pthread_mutex_lock(&idle_lock);
	ARRAY_PUSH(&idle, handle);
	pthread_mutex_unlock(&idle_lock);
}

DEFINE_DROP(handle_drop, struct handle, handle_return)
DEFINE_DROP(slist_drop, struct curl_slist, curl_slist_free_all)

struct exchange {
	const struct http_request *request;
	struct http_reply *reply;
	CURL *curl;
	const char *proxy_variable; /* NULL without a proxy */
	int64_t timeout, last_moved;
	curl_off_t moved;
	uint64_t file_position;
	size_t received;
	bool sent;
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
static int on_connected(void *arg, char *remote, char *local, int remote_port, int local_port)
{
	(void)remote, (void)local, (void)remote_port, (void)local_port;
	struct exchange *exchange = arg;
	if (exchange->sent && !exchange->status) {
		stop(exchange, error_new(ERR_TRANSIENT, "the connection closed without a reply"));
		return CURL_PREREQFUNC_ABORT;
	}
	exchange->sent = true;
	exchange->status = 0;
	exchange->file_position = 0;
	exchange->last_moved = clock_elapsed();
	return CURL_PREREQFUNC_OK;
}

static int on_progress(void *arg, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
		       curl_off_t up)
{
	(void)down_total, (void)up_total;
	struct exchange *exchange = arg;
	int64_t now = clock_elapsed(), allowed = exchange->timeout + exchange->request->patience;
	if (down + up != exchange->moved) {
		exchange->moved = down + up;
		exchange->last_moved = now;
	}
	if (!http_is_write(exchange->request))
		stop(exchange, interrupt_check());
	if (exchange->sent && now - exchange->last_moved > allowed) {
		SCOPED(str_drop) char *duration = duration_format(allowed);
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
	return size;
}

static size_t on_file_read(char *data, size_t one, size_t size, void *arg)
{
	(void)one;
	struct exchange *exchange = arg;
	const struct http_file *file = exchange->request->file;
	size = (size_t)LESSER(size, file->size - exchange->file_position);
	ssize_t got = pread(file->fd, data, size, (off_t)(file->offset + exchange->file_position));
	if (got < 0 || (size && !got)) {
		stop(exchange, error_errno(got ? errno : EIO, "cannot read the file to send"));
		return CURL_READFUNC_ABORT;
	}
	exchange->file_position += (uint64_t)got;
	return (size_t)got;
}

static int on_file_seek(void *arg, curl_off_t offset, int origin)
{
	(void)origin; /* libcurl only ever seeks from the start */
	((struct exchange *)arg)->file_position = (uint64_t)offset;
	return CURL_SEEKFUNC_OK;
}

static size_t on_stream_read(char *data, size_t one, size_t size, void *arg)
{
	(void)one;
	struct exchange *exchange = arg;
	struct http_stream *stream = exchange->request->stream;
	size_t got = stream->read(stream, data, size);
	exchange->last_moved = clock_elapsed();
	if (got == SIZE_MAX)
		stop(exchange, error_new(ERR_FAILED, "the upload was given up"));
	return got == SIZE_MAX ? CURL_READFUNC_ABORT : got;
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
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	/* A connection carries one request at a time, so HTTP/2 would add only its flow control. */
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "dsver/" DSVER_VERSION);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS,
			 (long)LESSER(connecting, exchange->timeout));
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
	curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_connected);
	curl_easy_setopt(curl, CURLOPT_PREREQDATA, exchange);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
	if (exchange->request->into)
		curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BULK_BUFFER);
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
	if (request->file) {
		curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
		curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->file->size);
		curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_file_read);
		curl_easy_setopt(curl, CURLOPT_READDATA, exchange);
		curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_file_seek);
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
	if (exchange->sent)
		reply->outcome = HTTP_LOST;
	else if (err->kind == ERR_TRANSIENT)
		reply->outcome = HTTP_UNREACHABLE;
	return err;
}

/* Nothing has been sent when a certificate is refused, so it is safe to connect again. */
static CURLcode perform_over_tls(const struct http_request *request, struct handle *handle)
{
	CURL *curl = handle->curl;
	handle->trust = trust_choose(curl, request->url, request->ca_file, handle->trust);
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

static struct error *perform(const struct http_request *request, struct http_reply *reply)
{
	struct exchange exchange = { .request = request, .reply = reply };
	SCOPED(slist_drop) struct curl_slist *headers = NULL;
	TRY(read_timeout(request, &exchange.timeout));
	SCOPED(handle_drop) struct handle *handle = handle_borrow();
	CURL *curl = exchange.curl = handle->curl;
	TRY(list_headers(&request->headers, &headers));
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	set_connection(&exchange);
	set_proxy(&exchange);
	set_callbacks(&exchange);
	set_method_and_body(&exchange);
	bool tls = uses_tls(request->url);
	return conclude(&exchange,
			tls ? perform_over_tls(request, handle) : curl_easy_perform(curl));
}

struct error *http_send(const struct http_request *request, struct http_reply *reply)
{
	http_reply_release(reply);
	if (!http_is_write(request))
		TRY(interrupt_check());
	if (request->stream)
		TRY(request->stream->rewind(request->stream));
	size_t kept = request->into ? request->into->size : 0;
	struct error *err = perform(request, reply);
	SCOPED(str_drop) char *url = secret_hide_in_url(request->url, request->secret_path);
	if (err)
		report_request("%s %s -> %s", request->method, url, err->message);
	else
		report_request("%s %s -> %d", request->method, url, reply->status);
	if (err && request->into && !request->keeps_part)
		buffer_truncate(request->into, kept);
	return err;
}
