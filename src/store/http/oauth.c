#include "store/http/oauth.h"

#include "base/clock.h"
#include "base/json.h"
#include "store/http/crypto.h"
#include "store/http/retry.h"
#include "store/http/secret.h"

/* In milliseconds, or 0 if it is missing or absurd. */
static int64_t seconds_at(const json_t *object, const char *key)
{
	const char *digits = json_member_text(object, key);
	double seconds =
		digits ? strtod(digits, NULL) : json_number_value(json_object_get(object, key));
	return seconds > 0 && seconds < 1e12 ? (int64_t)seconds * SECOND : 0;
}

struct error *oauth_parse(const struct buffer *json, struct credential *out)
{
	json_auto_t *reply = json_parse_object(json);
	const char *token = json_member_text(reply, "access_token");
	if (!token)
		return error_new(ERR_DENIED, "the reply holds no access token");
	int64_t lifetime = seconds_at(reply, "expires_in");
	str_replace(&out->token, str_copy(token));
	out->expires = lifetime ? clock_now() + lifetime : seconds_at(reply, "expires_on");
	return NULL;
}

/* Some services send these with a 400. */
static bool is_passing(const char *code)
{
	return str_equal(code, "temporarily_unavailable") || str_equal(code, "server_error") ||
	       str_equal(code, "internal_failure");
}

static struct error *judge(struct http_call *call)
{
	if (http_succeeded(&call->reply))
		return oauth_parse(&call->reply.body, call->arg);
	json_auto_t *reply = json_parse_object(&call->reply.body);
	struct error *err = http_refusal(&call->reply, json_member_text(reply, "error"),
					 json_member_text(reply, "error_description"));
	if (err->kind != ERR_TRANSIENT)
		err->kind =
			is_passing(json_member_text(reply, "error")) ? ERR_TRANSIENT : ERR_DENIED;
	return err;
}

struct error *oauth_request(struct http_request *request, const char *service,
			    struct credential *out)
{
	SCOPED(http_call_release)
	struct http_call call = { *request, .verb = "log in to", .path = service, .judge = judge,
				  .arg = out };
	*request = (struct http_request){ 0 };
	call.request.harmless = true;
	call.request.limit = MIB;
	return http_call_run(&call);
}

struct error *oauth_post(const struct oauth_grant *grant, struct credential *out)
{
	struct http_request request = { .method = "POST",
					.url = str_copy(grant->url),
					.body = { grant->form, strlen(grant->form) },
					.ca_file = grant->ca_file };
	http_add_header(&request, "Content-Type", "application/x-www-form-urlencoded");
	if (grant->basic_id) {
		SCOPED(str_drop)
		char *pair = str_format("%s:%s", grant->basic_id, grant->basic_secret);
		SCOPED(str_drop) char *encoded = base64_encode(pair, strlen(pair));
		secret_register(grant->basic_secret);
		secret_register(encoded);
		http_add_header(&request, "Authorization", "Basic %s", encoded);
	}
	return oauth_request(&request, grant->service, out);
}
