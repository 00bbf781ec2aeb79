/* One request to the Blob API: where it goes, how it is authorised, and what its errors mean. */
#include "base/clock.h"
#include "store/azure/internal.h"
#include "store/azure/wire.h"
#include "store/http/date.h"
#include "store/http/xml.h"

/* Recent enough for startFrom, and old enough for every region and emulator. */
#define API_VERSION "2023-11-03"

char *azure_url(const struct azure *azure, const char *blob, const char *query)
{
	SCOPED(str_drop) char *stored = azure_stored_name(blob);
	SCOPED(str_drop) char *name = url_encode_path(stored);
	struct buffer url = { 0 };
	buffer_format(&url, "%s/%s%s%s", azure->account.url, azure->container, *name ? "/" : "",
		      name);
	if (*query)
		buffer_format(&url, "?%s", query);
	if (azure->account.sas)
		buffer_format(&url, "%c%s", *query ? '&' : '?', azure->account.sas);
	return buffer_take(&url);
}

static struct error *prepare(struct http_call *http)
{
	struct azure_call *call = (struct azure_call *)http;
	const struct azure *azure = call->azure;
	struct http_request *request = &http->request;
	free(TAKE(call->code));
	if (azure->tokens) {
		TRY(credentials_get(azure->tokens, &call->token));
		http_add_header(request, "Authorization", "Bearer %s", call->token.token);
	}
	SCOPED(str_drop) char *date = http_date_format(clock_now());
	str_replace(&request->url, azure_url(azure, call->blob, buffer_text(&call->query)));
	http_add_header(request, "x-ms-date", "%s", date);
	http_add_header(request, "x-ms-version", API_VERSION);
	if (call->create)
		http_add_header(request, "If-None-Match", "*");
	if (azure->account.key.size)
		azure_sign(request, azure->account.name, &azure->account.key);
	return NULL;
}

static const struct known_code {
	const char *code;
	enum error_kind kind;
	const char *hint;
} known_codes[] = {
	{ "AuthenticationFailed", ERR_DENIED,
	  "check the key or the SAS, which may have expired, and this machine's clock" },
	{ "AuthorizationFailure", ERR_DENIED,
	  "check the credentials, and that the account's firewall admits this machine" },
	{ "AuthorizationPermissionMismatch", ERR_DENIED,
	  "an identity needs a role such as Storage Blob Data Contributor, and a SAS the "
	  "permissions rcwdl (to read, rl)" },
	{ "BlobAlreadyExists", ERR_CONFLICT },
	{ "BlobArchived", ERR_DENIED, "rehydrate the blob from the archive tier" },
	{ "BlobBeingRehydrated", ERR_DENIED, "wait until the blob has left the archive tier" },
	{ "BlobImmutableDueToLegalHold", ERR_DENIED },
	{ "BlobImmutableDueToPolicy", ERR_DENIED },
	{ "ConditionNotMet", ERR_CHANGED },
	{ "InvalidAuthenticationInfo", ERR_DENIED,
	  "the token may be for another tenant than the account's: run 'az login --tenant', or "
	  "check AZURE_TENANT_ID" },
	/* Another writer of the same name has finished first, which discards our blocks. */
	{ "InvalidBlockList", ERR_RESTART },
	{ "PathAlreadyExists", ERR_CONFLICT },
	{ "PublicAccessNotPermitted", ERR_DENIED },
	{ "SourceConditionNotMet", ERR_CHANGED },
};

/*
 * Azure also answers 409 or 412 for leases and much else. Callers must not take those for a lost
 * race or a changed file.
 */
static struct error *classify(struct error *err, const char *code)
{
	if (err->kind == ERR_CONFLICT || err->kind == ERR_CHANGED)
		err->kind = ERR_FAILED;
	for (size_t i = 0; i < COUNT_OF(known_codes); i++) {
		const struct known_code *known = &known_codes[i];
		if (!str_equal(code, known->code))
			continue;
		err->kind = known->kind;
		err->is_cold =
			str_equal(code, "BlobArchived") || str_equal(code, "BlobBeingRehydrated");
		return known->hint ? error_hint(err, "%s", known->hint) : err;
	}
	return err;
}

static bool source_is_busy(const struct azure_call *call)
{
	const char *code = http_call_header(&call->http, "x-ms-copy-source-error-code");
	return str_equal(code, "ServerBusy") || str_equal(code, "OperationTimedOut") ||
	       str_equal(code, "InternalError");
}

static struct error *read_refusal(struct azure_call *call)
{
	const struct http_reply *reply = &call->http.reply;
	SCOPED(xml_drop) struct xml *problem = NULL;
	error_free(xml_parse(reply->body.data, reply->body.size, &problem));
	const char *code = http_call_header(&call->http, "x-ms-error-code");
	call->code = str_copy(code ? code : xml_child_text(problem, "Code"));
	if (str_equal(call->code, "ContainerNotFound"))
		return error_new(ERR_NOT_FOUND, "there is no container named %s",
				 call->azure->container);
	if (str_equal(call->code, "BlobNotFound"))
		return error_new(ERR_NOT_FOUND, "there is no such blob");
	/* This is how a private container hides from those who have not logged in. */
	if (call->azure->backend.stranger && str_equal(call->code, "ResourceNotFound"))
		return error_new(ERR_DENIED, "the container is not public");
	/* For a key, the detail would quote what was signed. */
	const char *detail =
		call->azure->tokens ? xml_child_text(problem, "AuthenticationErrorDetail") : NULL;
	struct error *err = http_refusal(reply, call->code,
					 detail ? detail : xml_child_text(problem, "Message"));
	if (!source_is_busy(call))
		return classify(err, call->code);
	err->kind = ERR_TRANSIENT;
	return err;
}

static bool cure_login(struct azure_call *call)
{
	bool rejected =
		call->http.reply.status == 401 || str_equal(call->code, "AuthenticationFailed");
	azure_login_heed(&call->azure->login, http_call_header(&call->http, "WWW-Authenticate"));
	return rejected && http_call_renew(&call->http, call->azure->tokens, &call->token);
}

static void learn_about_account(const struct azure_call *call)
{
	if (http_call_header(&call->http, "x-ms-resource-type"))
		call->azure->hierarchical = true;
	if (http_call_header(&call->http, "x-ms-version-id") ||
	    str_equal(http_call_header(&call->http, "x-ms-delete-type-permanent"), "false"))
		call->azure->keeps_removed = true;
}

static struct error *judge(struct http_call *http)
{
	struct azure_call *call = (struct azure_call *)http;
	if (http_succeeded(&http->reply)) {
		learn_about_account(call);
		return call->check ? call->check(call) : NULL;
	}
	struct error *err = read_refusal(call);
	if (call->create && (error_catch(&err, ERR_CONFLICT) || error_catch(&err, ERR_CHANGED)))
		return error_new(ERR_CONFLICT, "it exists already");
	http->cured = cure_login(call);
	return err;
}

struct azure_call azure_call_new(struct backend *backend, const char *method, const char *verb,
				 const char *blob)
{
	return (struct azure_call){
		.http = { .request.method = method,
			  .backend = backend,
			  .verb = verb,
			  .path = blob,
			  .prepare = prepare,
			  .judge = judge },
		.azure = (struct azure *)backend,
		.blob = blob,
	};
}

void azure_call_release(struct azure_call *call)
{
	http_call_release(&call->http);
	buffer_release(&call->query);
	free(call->code);
	credential_release(&call->token);
}
