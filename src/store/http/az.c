#include "store/http/az.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/process.h"
#include "store/http/url.h"

/* The CLI renews a token that has less than this left. */
#define LEAST_CLI_LIFETIME (5 * MINUTE)

struct error *az_token_url(const char *usual_host, const char *tenant, const char *path, char **out)
{
	static const char variable[] = "AZURE_AUTHORITY_HOST";
	const char *host = str_env(variable) ? str_env(variable) : usual_host;
	SCOPED(endpoint_release) struct endpoint at = { 0 };
	TRY(endpoint_parse_bare(host, "https", variable, &at));
	TRY(endpoint_require_private(&at, variable));
	SCOPED(str_drop) char *encoded = url_encode(tenant);
	SCOPED(str_drop) char *below = str_format("/%s/%s", encoded, path);
	*out = endpoint_url(&at, below);
	return NULL;
}

/*
 * Old versions give the expiry only in local time, which is ambiguous once a year. Their tokens
 * are trusted for the least time that any has left.
 */
static struct error *read_cli_token(const struct buffer *output, struct credential *out)
{
	json_auto_t *reply = json_parse_object(output);
	const char *token = json_member_text(reply, "accessToken");
	double expires = json_number_value(json_object_get(reply, "expires_on"));
	if (!token)
		return error_new(ERR_DENIED, "az printed no access token");
	out->token = str_copy(token);
	out->expires = expires > 0 && expires < 1e12 ? (int64_t)expires * SECOND
						     : clock_now() + LEAST_CLI_LIFETIME;
	return NULL;
}

struct error *az_get_token(const char *resource, const char *tenant, struct credential *out)
{
	SCOPED(strlist_release) struct strlist words = { 0 };
	SCOPED(buffer_release) struct buffer output = { 0 };
	TRY(process_split("az account get-access-token --output json --resource", &words));
	strlist_add(&words, resource);
	if (tenant) {
		strlist_add(&words, "--tenant");
		strlist_add(&words, tenant);
	}
	strlist_terminate(&words);
	TRY(process_capture(words.items, &output));
	return read_cli_token(&output, out);
}
