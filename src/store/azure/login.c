#include "store/azure/login.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/process.h"
#include "store/azure/settings.h"
#include "store/http/oauth.h"
#include "store/http/retry.h"
#include "store/http/secret.h"

#define RESOURCE "https://storage.azure.com"
#define AUTHORITY "https://login.microsoftonline.com"
#define INSTANCE_SERVICE "http://169.254.169.254"
/* The CLI renews a token that has less than this left. */
#define LEAST_CLI_LIFETIME (5 * MINUTE)

/* Each source leaves `out` without a token if it does not apply. */
typedef struct error *source_fn(struct credential *out);

static struct error *token_url(const char *tenant, char **out)
{
	static const char variable[] = "AZURE_AUTHORITY_HOST";
	const char *host = str_env(variable) ? str_env(variable) : AUTHORITY;
	SCOPED(str_drop)
	char *url = str_format("%s%s", strstr(host, "://") ? "" : "https://", host);
	SCOPED(str_drop) char *authority = NULL;
	TRY(azure_private_url(url, variable, &authority));
	SCOPED(str_drop) char *encoded = url_encode(tenant);
	*out = str_format("%s/%s/oauth2/v2.0/token", authority, encoded);
	return NULL;
}

/* `form` holds the application's proof, which came from the variable `proof`. */
static struct error *log_in_as_application(struct buffer *form, const char *proof,
					   struct credential *out)
{
	const char *tenant = str_env("AZURE_TENANT_ID"), *client = str_env("AZURE_CLIENT_ID");
	if (!tenant || !client)
		return error_new(ERR_DENIED, "%s is set, but %s is not", proof,
				 tenant ? "AZURE_CLIENT_ID" : "AZURE_TENANT_ID");
	SCOPED(str_drop) char *url = NULL;
	TRY(token_url(tenant, &url));
	query_add(form, "grant_type", "client_credentials");
	query_add(form, "client_id", client);
	query_add(form, "scope", RESOURCE "/.default");
	return oauth_post(&(struct oauth_grant){ "Microsoft Entra ID", url, form->data }, out);
}

static struct error *from_client_secret(struct credential *out)
{
	static const char variable[] = "AZURE_CLIENT_SECRET";
	if (!str_env(variable))
		return NULL;
	SCOPED(buffer_release) struct buffer form = { 0 };
	secret_register(str_env(variable));
	query_add(&form, "client_secret", str_env(variable));
	return log_in_as_application(&form, variable, out);
}

/* Kubernetes replaces the file, so it is read for each login. */
static struct error *from_workload_identity(struct credential *out)
{
	static const char variable[] = "AZURE_FEDERATED_TOKEN_FILE";
	if (!str_env(variable))
		return NULL;
	SCOPED(str_drop) char *assertion = NULL;
	TRY(error_wrap(credential_read_file(str_env(variable), &assertion), "%s", variable));
	SCOPED(buffer_release) struct buffer form = { 0 };
	query_add(&form, "client_assertion", assertion);
	query_add(&form, "client_assertion_type",
		  "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
	return log_in_as_application(&form, variable, out);
}

static struct http_request identity_request(const char *url, const char *api_version)
{
	SCOPED(buffer_release) struct buffer query = { 0 };
	query_add(&query, "api-version", api_version);
	query_add(&query, "resource", RESOURCE);
	query_add(&query, "client_id", str_env("AZURE_CLIENT_ID"));
	return (struct http_request){ "GET", str_format("%s?%s", url, query.data), .limit = MIB,
				      .metadata = true };
}

static struct error *from_app_service(struct credential *out)
{
	const char *url = str_env("IDENTITY_ENDPOINT"), *password = str_env("IDENTITY_HEADER");
	if (!url || !password)
		return NULL;
	secret_register(password);
	struct http_request request = identity_request(url, "2019-08-01");
	http_add_header(&request, "X-IDENTITY-HEADER", "%s", password);
	return oauth_request(&request, "the managed identity at IDENTITY_ENDPOINT", out);
}

/* Any other refusal means a machine without an identity, or another cloud's service. */
static struct error *judge_instance(struct http_call *call)
{
	if (http_succeeded(&call->reply))
		return oauth_parse(&call->reply.body, call->arg);
	struct error *err = http_refusal(&call->reply, NULL, NULL);
	bool updating = call->reply.status == 410;
	return updating ? error_recast(err, ERR_FAILED, ERR_TRANSIENT) : err;
}

static struct error *from_instance(struct credential *out)
{
	static const char variable[] = "AZURE_POD_IDENTITY_AUTHORITY_HOST";
	SCOPED(endpoint_release) struct endpoint at = { 0 };
	TRY(endpoint_parse(str_env(variable) ? str_env(variable) : INSTANCE_SERVICE, variable,
			   &at));
	SCOPED(str_drop)
	char *url = str_format("%s://%s%s/metadata/identity/oauth2/token", at.scheme, at.authority,
			       at.path);
	SCOPED(http_call_release)
	struct http_call call = { identity_request(url, "2018-02-01"), .verb = "log in to",
				  .path = "the instance metadata service", .judge = judge_instance,
				  .arg = out };
	http_add_header(&call.request, "Metadata", "true");
	SCOPED(error_drop) struct error *err = http_call_run(&call);
	bool busy = error_is(err, ERR_TRANSIENT) && call.reply.outcome == HTTP_ANSWERED;
	return busy || error_is(err, ERR_INTERRUPTED) ? TAKE(err) : NULL;
}

/* Old versions give the expiry only in local time, which is ambiguous once a year. */
static struct error *read_cli_token(const struct buffer *output, struct credential *out)
{
	json_auto_t *reply = json_parse_object(output);
	const char *token = json_member_text(reply, "accessToken");
	double expires = json_number_value(json_object_get(reply, "expires_on"));
	if (!token || !*token)
		return error_new(ERR_DENIED, "az printed no access token");
	out->token = str_copy(token);
	out->expires = expires > 0 && expires < 1e12 ? (int64_t)expires * SECOND
						     : clock_now() + LEAST_CLI_LIFETIME;
	return NULL;
}

/* This is the last source, so its error says that no source gave a token. */
static struct error *from_cli(struct credential *out)
{
	SCOPED(strlist_release) struct strlist words = { 0 };
	SCOPED(buffer_release) struct buffer output = { 0 };
	TRY(process_split("az account get-access-token --output json --resource " RESOURCE,
			  &words));
	struct error *err = process_capture(words.items, &output);
	if (!err || err->kind == ERR_INTERRUPTED)
		return err ? err : read_cli_token(&output, out);
	return error_hint(
		error_wrap(err, "found no credentials for Azure in the environment, a managed "
				"identity or the Azure CLI"),
		"run 'az login', or set AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_KEY, "
		"AZURE_STORAGE_SAS_TOKEN or AZURE_CLIENT_SECRET; see 'man dsver-azure'");
}

struct error *azure_login_fetch(void *arg, struct credential *out)
{
	static source_fn *const sources[] = { from_client_secret, from_workload_identity,
					      from_app_service, from_instance, from_cli };
	struct azure_login *login = arg;
	if (login->settled)
		TRY(sources[login->source](out));
	for (size_t i = 0; !login->settled && i < COUNT_OF(sources); i++) {
		TRY(sources[i](out));
		*login = (struct azure_login){ i, out->token != NULL };
	}
	return out->token ? NULL
			  : error_new(ERR_TRANSIENT, "the managed identity gives no new token");
}
