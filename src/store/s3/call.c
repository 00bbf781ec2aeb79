/* One request to S3: where it goes, how it is signed, and what its errors mean. */
#include <stdio.h>

#include "base/clock.h"
#include "store/http/crypto.h"
#include "store/s3/internal.h"

/*
 * A larger body is left out of the signature. The manifest has a checksum of each file already, and
 * hashing it twice would cost time.
 */
#define LARGEST_SIGNED_PUT (4 * KIB)

static char *host_of(const struct s3 *s3, const char *region)
{
	if (s3->endpoint.host)
		return str_copy(s3->endpoint.authority);
	return str_format("s3%s%s%s%s.%s%s.%s", s3->zone ? "express" : "",
			  s3->variant.fips ? "-fips" : "", s3->zone ? "-" : "",
			  s3->zone ? s3->zone : "", s3->variant.dual_stack ? "dualstack." : "",
			  region, aws_domain(region, false));
}

void s3_address(const struct s3 *s3, const char *region, const char *key, const char *query,
		struct http_request *request)
{
	const struct endpoint *custom = s3->endpoint.host ? &s3->endpoint : NULL;
	SCOPED(str_drop) char *host = host_of(s3, region);
	SCOPED(str_drop) char *path = url_encode_path(key);
	if (s3->bucket_in_host)
		str_replace(&host, str_format("%s.%s", s3->bucket, host));
	else
		str_replace(&path, str_format("%s%s%s", s3->bucket, *key ? "/" : "", path));
	str_replace(&request->url,
		    str_format("%s://%s%s/%s%s%s", custom ? custom->scheme : "https", host,
			       custom ? custom->path : "", path, *query ? "?" : "", query));
	http_add_header(request, "Host", "%s", host);
}

static bool uses_session(const struct s3_call *call)
{
	return call->s3->session && !call->sessionless;
}

static struct credentials *credentials_of(const struct s3_call *call)
{
	return uses_session(call) ? call->s3->session : call->s3->login;
}

static void sign(struct s3_call *call)
{
	struct http_request *request = &call->http.request;
	if (call->credential.token)
		http_add_header(request,
				uses_session(call) ? "x-amz-s3session-token"
						   : "x-amz-security-token",
				"%s", call->credential.token);
	struct signing how = {
		.credential = &call->credential,
		.region = call->region.name,
		.service = call->s3->zone ? "s3express" : "s3",
		.time = clock_now(),
		.unsigned_payload = str_equal(request->method, "PUT") &&
				    request->body.size > LARGEST_SIGNED_PUT,
	};
	sign_request(request, &how);
}

static void add_checksum(struct http_request *request)
{
	SCOPED(str_drop) char *md5 = md5_base64(request->body.data, request->body.size);
	if (md5)
		http_add_header(request, "Content-MD5", "%s", md5);
}

static struct error *prepare(struct http_call *http)
{
	struct s3_call *call = (struct s3_call *)http;
	struct s3 *s3 = call->s3;
	xml_free(TAKE(call->document));
	/* First, because opening a session may find the bucket in another region. */
	if (s3->login)
		TRY(credentials_get(credentials_of(call), &call->credential));
	pthread_mutex_lock(&s3->lock);
	call->region = s3->region;
	pthread_mutex_unlock(&s3->lock);
	s3_address(s3, call->region.name, call->key, buffer_text(&call->query), &http->request);
	if (call->create && !s3->lacks_conditions)
		http_add_header(&http->request, "If-None-Match", "*");
	if (s3->options.requester_pays)
		http_add_header(&http->request, "x-amz-request-payer", "requester");
	if (call->needs_md5 || (s3->wants_md5 && str_equal(http->request.method, "PUT")))
		add_checksum(&http->request);
	if (s3->login)
		sign(call);
	/*
	 * Without this header, R2 decompresses a gzip-encoded object. The header is not signed,
	 * because proxies rewrite it.
	 */
	if (call->reads_object && !s3->compresses)
		http_add_header(&http->request, "Accept-Encoding", "gzip");
	return NULL;
}

static const struct xml *problem_of(const struct s3_call *call)
{
	return xml_is(call->document, "Error") ? call->document : NULL;
}

bool s3_call_failed_with(const struct s3_call *call, const char *code)
{
	return str_equal(xml_child_text(problem_of(call), "Code"), code);
}

static const struct known_code {
	const char *code;
	enum error_kind kind;
	bool stale_login; /* a newer credential may cure it */
	const char *hint;
} known_codes[] = {
	{ "AccessDenied", ERR_DENIED, false,
	  "check the policy; a bucket may also demand DSVER_S3_SSE or DSVER_S3_REQUESTER_PAYS" },
	{ "AuthorizationHeaderMalformed", ERR_DENIED },
	{ "BadDigest", ERR_TRANSIENT },
	{ "ConditionalRequestConflict", ERR_TRANSIENT },
	{ "ExpiredToken", ERR_DENIED, true, "log in again" },
	{ "IncompleteBody", ERR_TRANSIENT },
	{ "InvalidAccessKeyId", ERR_DENIED, true },
	{ "InvalidObjectState", ERR_DENIED, false, "restore the object from its archive class" },
	{ "InvalidPart", ERR_FAILED, false,
	  "if the server wants parts of one size, set DSVER_S3_PART_MIB" },
	{ "InvalidToken", ERR_DENIED, true },
	{ "InvalidTokenId", ERR_DENIED, true },
	{ "KMS.ThrottlingException", ERR_TRANSIENT },
	{ "NoSuchKey", ERR_NOT_FOUND },
	{ "NoSuchUpload", ERR_RESTART },
	{ "NotImplemented", ERR_UNSUPPORTED },
	{ "OperationAborted", ERR_TRANSIENT },
	{ "PreconditionFailed", ERR_CHANGED },
	{ "PriorRequestNotComplete", ERR_TRANSIENT },
	{ "RequestLimitExceeded", ERR_TRANSIENT },
	{ "RequestThrottled", ERR_TRANSIENT },
	{ "RequestTimeTooSkewed", ERR_DENIED, false, "set this machine's clock" },
	{ "RequestTimeout", ERR_TRANSIENT },
	{ "SignatureDoesNotMatch", ERR_DENIED, true, "check the secret access key" },
	{ "SlowDown", ERR_TRANSIENT },
	{ "Throttling", ERR_TRANSIENT },
	{ "ThrottlingException", ERR_TRANSIENT },
	{ "TokenRefreshRequired", ERR_DENIED, true },
	{ "XAmzContentSHA256Mismatch", ERR_TRANSIENT },
};

static const struct known_code *known_code_of(const struct xml *problem)
{
	const char *code = xml_child_text(problem, "Code");
	for (size_t i = 0; i < COUNT_OF(known_codes); i++)
		if (str_equal(code, known_codes[i].code))
			return &known_codes[i];
	return NULL;
}

/* The reply to a HEAD has no body to explain it. */
static struct error *bare_refusal(const struct s3_call *call)
{
	const struct http_reply *reply = &call->http.reply;
	if (reply->status == 404)
		return error_new(ERR_NOT_FOUND, "there is no such object");
	if (reply->status == 403)
		return error_hint(http_refusal(reply, NULL, "access is denied"),
				  "check the credentials, "
				  "and that they allow s3:GetObject and s3:ListBucket");
	if (reply->status == 400 && call->credential.token)
		return error_new(ERR_DENIED, "HTTP status 400: the session token may have expired");
	return http_refusal(reply, NULL, NULL);
}

struct error *s3_refusal(const struct s3_call *call, const struct xml *problem)
{
	const char *code = xml_child_text(problem, "Code");
	if (str_equal(call->http.request.method, "HEAD"))
		return bare_refusal(call);
	if (str_equal(code, "NoSuchBucket"))
		return error_new(ERR_NOT_FOUND, "there is no bucket named %s", call->s3->bucket);
	struct error *err =
		http_refusal(&call->http.reply, code, xml_child_text(problem, "Message"));
	const struct known_code *known = known_code_of(problem);
	err->is_cold = str_equal(code, "InvalidObjectState");
	if (known)
		err->kind = known->kind;
	else if (err->kind == ERR_CONFLICT)
		err->kind = ERR_FAILED; /* a 409 is about the bucket, and never a lost race */
	return known && known->hint ? error_hint(err, "%s", known->hint) : err;
}

static const char *region_named_in(const struct s3_call *call)
{
	const char *region = http_call_header(&call->http, "x-amz-bucket-region");
	return region ? region : xml_child_text(problem_of(call), "Region");
}

/* Only a region's name is taken from a redirect, so that it cannot lead to a stranger's host. */
static bool adopt_region(const struct s3_call *call, const char *region)
{
	if (!region || !aws_region_is_valid(region) || str_equal(region, call->region.name))
		return false;
	struct s3 *s3 = call->s3;
	pthread_mutex_lock(&s3->lock);
	snprintf(s3->region.name, sizeof(s3->region.name), "%s", region);
	pthread_mutex_unlock(&s3->lock);
	return true;
}

static struct error *accept_any(struct http_call *http)
{
	(void)http;
	return NULL;
}

static bool cure_region(const struct s3_call *call)
{
	int status = call->http.reply.status;
	if (status / 100 != 3 && status != 400)
		return false;
	bool unexplained =
		status == 400
			? !problem_of(call) ||
				  s3_call_failed_with(call, "IllegalLocationConstraintException")
			: status != 304;
	/*
	 * A directory bucket is never asked for its region. This call may be opening its session,
	 * and then holds the lock that another request would need.
	 */
	if (region_named_in(call) || !unexplained || call->s3->zone)
		return adopt_region(call, region_named_in(call));
	SCOPED(s3_call_release)
	struct s3_call head = s3_call_new(call->http.backend, "HEAD", "find", "");
	head.http.judge = accept_any;
	error_free(http_call_run(&head.http));
	return adopt_region(call, region_named_in(&head));
}

static bool cure_login(struct s3_call *call, const struct error *err)
{
	const struct known_code *known = known_code_of(problem_of(call));
	bool suspect = known ? known->stale_login : !problem_of(call) && err->kind == ERR_DENIED;
	return suspect && http_call_renew(&call->http, credentials_of(call), &call->credential);
}

static bool cure_headers(const struct s3_call *call, const struct error *err)
{
	struct s3 *s3 = call->s3;
	const struct strlist *sent = &call->http.request.headers;
	int status = call->http.reply.status;
	if (err->kind == ERR_UNSUPPORTED && http_header(sent, "If-None-Match") &&
	    s3->backend.traits.doubtful_create) {
		s3->lacks_conditions = true;
		return true;
	}
	/* A bucket with Object Lock takes no write without a checksum. */
	const char *message = xml_child_text(problem_of(call), "Message");
	if (status == 400 && message && strcasestr(message, "Content-MD5") &&
	    str_equal(call->http.request.method, "PUT") && !http_header(sent, "Content-MD5")) {
		s3->wants_md5 = true;
		return true;
	}
	return false;
}

/* Such a reply has lost the stored object's length, or its exact ETag. */
static bool was_compressed_on_the_way(const struct http_call *http)
{
	const char *etag = http_call_header(http, "ETag");
	return http_header(&http->request.headers, "Accept-Encoding") &&
	       str_equal(http_call_header(http, "Content-Encoding"), "gzip") &&
	       ((etag && str_after(etag, "W/")) ||
		(http->reply.status != 206 && !http_call_header(http, "Content-Length")));
}

static struct error *judge_success(struct s3_call *call)
{
	if (was_compressed_on_the_way(&call->http)) {
		call->s3->compresses = call->http.cured = true;
		return error_new(ERR_TRANSIENT, "the reply was compressed on the way");
	}
	if (call->root && !xml_is(call->document, call->root))
		return error_new(ERR_TRANSIENT, "the reply is cut short, or is not from S3");
	return call->check ? call->check(call) : NULL;
}

struct error *s3_judge(struct http_call *http)
{
	struct s3_call *call = (struct s3_call *)http;
	const struct http_reply *reply = &http->reply;
	if (reply->body.size)
		error_free(xml_parse(reply->body.data, reply->body.size, &call->document));
	/* A slow operation sends its 200 first, and its error afterwards. */
	if (http_succeeded(reply) && !problem_of(call))
		return judge_success(call);
	struct error *err = s3_refusal(call, problem_of(call));
	if (call->create && (err->kind == ERR_CHANGED || reply->status == 304)) {
		error_free(err);
		return error_new(ERR_CONFLICT, "it exists already");
	}
	http->cured = cure_region(call) || cure_login(call, err) || cure_headers(call, err);
	return err;
}

struct s3_call s3_call_new(struct backend *backend, const char *method, const char *verb,
			   const char *key)
{
	struct s3 *s3 = (struct s3 *)backend;
	return (struct s3_call){
		.http = { .request = { .method = method, .ca_file = s3->ca_file },
			  .backend = backend,
			  .verb = verb,
			  .path = key,
			  .prepare = prepare,
			  .judge = s3_judge,
			  .expects_late_errors = true },
		.s3 = s3,
		.key = key,
	};
}

void s3_call_release(struct s3_call *call)
{
	http_call_release(&call->http);
	buffer_release(&call->query);
	xml_free(call->document);
	credential_release(&call->credential);
}
