/* The ways to a bearer token. */
#include "base/json.h"
#include "base/process.h"
#include "base/timestamp.h"
#include "store/databricks/internal.h"
#include "store/http/az.h"
#include "store/http/oauth.h"

/* Azure Databricks, as an application in Microsoft Entra ID. */
#define AZURE_RESOURCE "2ff814a6-3304-4ab8-85cb-cd0e6f879c1d"
#define ACCOUNT_ISSUER "/oidc/accounts/"

static struct error *describe_host(const char *host, json_t **out)
{
	SCOPED(http_call_release)
	struct http_call call = {
		.request = { "GET", str_format("%s/.well-known/databricks-config", host),
			     .limit = MIB },
		.verb = "log in to",
		.path = "Databricks",
	};
	SCOPED(error_drop) struct error *err = http_call_run(&call);
	*out = err ? NULL : json_parse_object(&call.reply.body);
	/* An older workspace has no such page, and may say so with any status. */
	return call.reply.status && !error_is(err, ERR_TRANSIENT) ? NULL : TAKE(err);
}

/*
 * A host that serves several workspaces gives out tokens by account. Only the account is taken
 * from its description, so that the secret cannot be led to another host.
 */
static struct error *find_issuer(const struct databricks_settings *settings, char **out)
{
	json_auto_t *description = NULL;
	if (settings->workspace_id)
		TRY(describe_host(settings->host, &description));
	const char *issuer = json_member_text(description, "oidc_endpoint");
	const char *path = issuer ? strstr(issuer, ACCOUNT_ISSUER) : NULL;
	if (!path) {
		*out = str_copy("/oidc");
		return NULL;
	}
	const char *account = str_after(path, ACCOUNT_ISSUER);
	if (str_after(account, "{account_id}"))
		account = settings->account_id ? settings->account_id
					       : json_member_text(description, "account_id");
	if (!account)
		return error_new(ERR_DENIED,
				 "cannot log in to Databricks: DATABRICKS_ACCOUNT_ID is not set");
	*out = str_format(ACCOUNT_ISSUER "%.*s", (int)strcspn(account, "/"), account);
	return NULL;
}

/* A profile separates its scopes with commas, and OAuth with spaces. */
static void add_scopes(struct buffer *form, const char *scopes)
{
	SCOPED(buffer_release) struct buffer words = { 0 };
	for (const char *at = scopes ? scopes : ""; *(at += strspn(at, ", "));) {
		size_t length = strcspn(at, ", ");
		buffer_format(&words, "%s%.*s", words.size ? " " : "", (int)length, at);
		at += length;
	}
	query_add(form, "scope", words.size ? words.data : "all-apis");
}

static struct error *log_in_machine(const struct databricks_settings *settings,
				    struct credential *out)
{
	SCOPED(str_drop) char *issuer = NULL;
	TRY(find_issuer(settings, &issuer));
	SCOPED(str_drop) char *url = str_format("%s%s/v1/token", settings->host, issuer);
	SCOPED(buffer_release) struct buffer form = { 0 };
	query_add(&form, "grant_type", "client_credentials");
	add_scopes(&form, settings->scopes);
	struct oauth_grant grant = { .service = "Databricks",
				     .url = url,
				     .form = form.data,
				     .basic_id = settings->client_id,
				     .basic_secret = settings->client_secret };
	return oauth_post(&grant, out);
}

static const char *azure_authority(const char *host)
{
	if (str_ends_with(host, ".databricks.azure.us"))
		return "https://login.microsoftonline.us";
	if (str_ends_with(host, ".databricks.azure.cn"))
		return "https://login.chinacloudapi.cn";
	return "https://login.microsoftonline.com";
}

static struct error *log_in_azure(const struct databricks_settings *settings,
				  struct credential *out)
{
	SCOPED(str_drop) char *url = NULL;
	TRY(az_token_url(azure_authority(settings->host), settings->azure_tenant_id, "oauth2/token",
			 &url));
	SCOPED(buffer_release) struct buffer form = { 0 };
	query_add(&form, "grant_type", "client_credentials");
	query_add(&form, "client_id", settings->azure_client_id);
	query_add(&form, "client_secret", settings->azure_client_secret);
	query_add(&form, "resource", AZURE_RESOURCE);
	return oauth_post(&(struct oauth_grant){ "Microsoft Entra ID", url, form.data }, out);
}

static struct error *run_cli(const struct databricks_settings *settings, struct credential *out)
{
	SCOPED(strlist_release) struct strlist argv = { 0 };
	strlist_add(&argv,
		    settings->databricks_cli_path ? settings->databricks_cli_path : "databricks");
	strlist_add(&argv, "auth");
	strlist_add(&argv, "token");
	strlist_take(&argv, settings->profile ? str_format("--profile=%s", settings->profile)
					      : str_format("--host=%s", settings->host));
	strlist_terminate(&argv);
	SCOPED(buffer_release) struct buffer output = { 0 };
	TRY(process_capture(argv.items, &output));
	TRY(oauth_parse(&output, out));
	/* The token may come from the CLI's cache, so only its expiry tells its life. */
	json_auto_t *reply = json_parse_object(&output);
	const char *expiry = json_member_text(reply, "expiry");
	if (expiry && !timestamp_parse(expiry, &out->expires))
		return error_new(ERR_DENIED, "the token's expiry is not a time");
	return NULL;
}

static struct error *log_in(const struct databricks_settings *settings, struct credential *out)
{
	switch (settings->kind) {
	case DATABRICKS_OAUTH_M2M:
		return log_in_machine(settings, out);
	case DATABRICKS_AZURE_PRINCIPAL:
		return log_in_azure(settings, out);
	case DATABRICKS_CLI:
		return error_hint(error_wrap(run_cli(settings, out),
					     "%scannot log in through the Databricks CLI",
					     settings->guesses_login
						     ? "DATABRICKS_TOKEN is not set, and dsver "
						     : ""),
				  "run 'databricks auth login', or set DATABRICKS_TOKEN");
	case DATABRICKS_AZURE_CLI:
		return error_hint(
			error_wrap(az_get_token(AZURE_RESOURCE, settings->azure_tenant_id, out),
				   "cannot log in through the Azure CLI"),
			"run 'az login'");
	default:
		out->token = str_copy(settings->token);
		return NULL;
	}
}

struct error *databricks_login(void *arg, struct credential *out)
{
	static const char *const sources[] = {
		[DATABRICKS_PAT] = "a token, from DATABRICKS_TOKEN or the profile",
		[DATABRICKS_OAUTH_M2M] = "a service principal's OAuth secret",
		[DATABRICKS_AZURE_PRINCIPAL] = "a service principal of Microsoft Entra ID",
		[DATABRICKS_CLI] = "the Databricks CLI",
		[DATABRICKS_AZURE_CLI] = "the Azure CLI",
	};
	const struct databricks_settings *settings = arg;
	return credential_from(sources[settings->kind], out, log_in(settings, out));
}
