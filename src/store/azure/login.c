#include "base/clock.h"
#include "base/json.h"
#include "store/azure/internal.h"
#include "store/http/az.h"
#include "store/http/machine.h"
#include "store/http/oauth.h"
#include "store/http/secret.h"

#define RESOURCE "https://storage.azure.com"
#define AUTHORITY "https://login.microsoftonline.com"
#define INSTANCE_SERVICE "http://169.254.169.254"
/* What Azure's machines have as their chassis' asset tag. */
#define AZURE_ASSET_TAG "7783-7084-3265-9085-8269-3286-77"
/* Azure says that an update of the service takes no longer. */
#define LONGEST_UPDATE (70 * SECOND)

/* Each source leaves `out` without a token if it does not apply. */
typedef struct error *source_fn(struct azure_login *login, struct credential *out);

/* `form` holds the application's proof, which came from the variable `proof`. */
static struct error *log_in_as_application(struct buffer *form, const char *proof,
					   struct credential *out)
{
	const char *tenant = str_env("AZURE_TENANT_ID"), *client = str_env("AZURE_CLIENT_ID");
	if (!tenant || !client)
		return error_new(ERR_DENIED, "%s is set, but %s is not", proof,
				 tenant ? "AZURE_CLIENT_ID" : "AZURE_TENANT_ID");
	SCOPED(str_drop) char *url = NULL;
	TRY(az_token_url(AUTHORITY, tenant, "oauth2/v2.0/token", &url));
	query_add(form, "grant_type", "client_credentials");
	query_add(form, "client_id", client);
	query_add(form, "scope", RESOURCE "/.default");
	return oauth_post(&(struct oauth_grant){ "Microsoft Entra ID", url, form->data }, out);
}

static struct error *from_client_secret(struct azure_login *login, struct credential *out)
{
	(void)login;
	static const char variable[] = "AZURE_CLIENT_SECRET";
	if (!str_env(variable))
		return NULL;
	SCOPED(buffer_release) struct buffer form = { 0 };
	secret_register(str_env(variable));
	query_add(&form, "client_secret", str_env(variable));
	return log_in_as_application(&form, variable, out);
}

/* Kubernetes replaces the file, so it is read for each login. */
static struct error *from_workload_identity(struct azure_login *login, struct credential *out)
{
	(void)login;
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

static struct error *from_app_service(struct azure_login *login, struct credential *out)
{
	(void)login;
	const char *url = str_env("IDENTITY_ENDPOINT"), *password = str_env("IDENTITY_HEADER");
	if (!url || !password)
		return NULL;
	secret_register(password);
	struct http_request request = identity_request(url, "2019-08-01");
	http_add_header(&request, "X-IDENTITY-HEADER", "%s", password);
	return oauth_request(&request, "the managed identity at IDENTITY_ENDPOINT", out);
}

/*
 * A 404 or a 410 comes while the service is being updated. Other refusals mean that it has no
 * identity for us.
 */
static struct error *judge_instance(struct http_call *call)
{
	if (http_succeeded(&call->reply))
		return oauth_parse(&call->reply.body, call->arg);
	json_auto_t *reply = json_parse_object(&call->reply.body);
	struct error *err = http_refusal(&call->reply, json_member_text(reply, "error"),
					 json_member_text(reply, "error_description"));
	if (call->reply.status == 404 || call->reply.status == 410)
		err->kind = ERR_TRANSIENT;
	if (err->kind == ERR_TRANSIENT)
		call->insists_for = call->reply.status == 410
					    ? LONGEST_UPDATE
					    : GREATER(call->insists_for, METADATA_PATIENCE);
	return err;
}

static struct error *ask_instance(struct azure_login *login, int64_t patience,
				  struct credential *out)
{
	static const char variable[] = "AZURE_POD_IDENTITY_AUTHORITY_HOST";
	SCOPED(endpoint_release) struct endpoint at = { 0 };
	TRY(endpoint_parse(str_env(variable) ? str_env(variable) : INSTANCE_SERVICE, variable,
			   &at));
	SCOPED(str_drop) char *url = endpoint_url(&at, "/metadata/identity/oauth2/token");
	SCOPED(http_call_release)
	struct http_call call = { identity_request(url, "2018-02-01"),
				  .verb = "log in to",
				  .path = "the instance metadata service",
				  .insists_for = patience,
				  .judge = judge_instance,
				  .arg = out };
	http_add_header(&call.request, "Metadata", "true");
	SCOPED(error_drop) struct error *err = http_call_run(&call);
	/* Another cloud has another service at this address, which answers 404 for good. */
	bool answered = call.reply.outcome == HTTP_ANSWERED;
	bool busy = error_is(err, ERR_TRANSIENT) && answered && call.reply.status != 404;
	str_replace(&login->refusal, err && answered ? str_copy(err->message) : NULL);
	return busy || error_is(err, ERR_INTERRUPTED) ? TAKE(err) : NULL;
}

/* Off Azure, whoever uses the CLI must not be kept waiting at each command. */
static struct error *from_instance(struct azure_login *login, struct credential *out)
{
	int64_t patience = machine_patience("chassis_asset_tag", AZURE_ASSET_TAG);
	return ask_instance(login, patience > METADATA_PATIENCE || login->settled ? patience : 0,
			    out);
}

static struct error *from_cli(struct azure_login *login, struct credential *out)
{
	pthread_mutex_lock(&login->lock);
	SCOPED(str_drop)
	char *tenant = str_copy(login->tenant ? login->tenant : str_env("AZURE_TENANT_ID"));
	pthread_mutex_unlock(&login->lock);
	return az_get_token(RESOURCE, tenant, out);
}

static const struct token_source {
	source_fn *fetch;
	const char *name;
} sources[] = {
	{ from_client_secret, "the service principal of AZURE_CLIENT_SECRET" },
	{ from_workload_identity, "the workload identity of AZURE_FEDERATED_TOKEN_FILE" },
	{ from_app_service, "the managed identity at IDENTITY_ENDPOINT" },
	{ from_instance, "this machine's managed identity" },
	{ from_cli, "the Azure CLI" },
};

/* Indexes into `sources`. */
enum {
	FROM_INSTANCE = 3,
	FROM_CLI
};

static struct error *try_source(struct azure_login *login, size_t source, struct credential *out)
{
	TRY(credential_from(sources[source].name, out, sources[source].fetch(login, out)));
	login->source = source;
	login->settled |= out->token != NULL;
	return NULL;
}

/* With nothing else to log in with, it is worth waiting for a metadata service that starts late. */
static struct error *try_last_sources(struct azure_login *login, struct credential *out)
{
	SCOPED(error_drop) struct error *err = try_source(login, FROM_CLI, out);
	if (!err || err->kind == ERR_INTERRUPTED)
		return TAKE(err);
	if (!login->refusal)
		TRY(credential_from(sources[FROM_INSTANCE].name, out,
				    ask_instance(login, METADATA_PATIENCE, out)));
	login->source = FROM_INSTANCE;
	login->settled = out->token != NULL;
	if (login->settled)
		return NULL;
	return error_hint(
		error_wrap(TAKE(err),
			   "found no credentials for Azure in the environment, a managed "
			   "identity%s%s%s or the Azure CLI",
			   login->refusal ? " (" : "", login->refusal ? login->refusal : "",
			   login->refusal ? ")" : ""),
		"run 'az login', or set AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_KEY, "
		"AZURE_STORAGE_SAS_TOKEN or AZURE_CLIENT_SECRET; see 'man dsver-azure'");
}

struct error *azure_login_fetch(void *arg, struct credential *out)
{
	struct azure_login *login = arg;
	if (login->settled)
		TRY(try_source(login, login->source, out));
	for (size_t i = 0; !login->settled && i < FROM_CLI; i++)
		TRY(try_source(login, i, out));
	if (!login->settled)
		TRY(try_last_sources(login, out));
	return out->token ? NULL
			  : error_new(ERR_TRANSIENT, "the managed identity gives no new token");
}

/*
 * A challenge has authorization_uri=https://HOST/TENANT/oauth2/authorize. Only the tenant is taken,
 * so that the server cannot choose where we log in.
 */
void azure_login_heed(struct azure_login *login, const char *challenge)
{
	const char *uri = challenge ? strstr(challenge, "authorization_uri=") : NULL;
	const char *host = uri ? strstr(uri, "://") : NULL;
	const char *slash = host ? strchr(host + strlen("://"), '/') : NULL;
	size_t length = slash ? strspn(slash + 1, "0123456789abcdefghijklmnopqrstuvwxyz-.") : 0;
	if (!length || slash[1] == '-')
		return;
	pthread_mutex_lock(&login->lock);
	str_replace(&login->tenant, str_slice(slash + 1, length));
	pthread_mutex_unlock(&login->lock);
}

void azure_login_release(struct azure_login *login)
{
	free(login->tenant);
	free(login->refusal);
}
