#include <strings.h>
#include <unistd.h>

#include "base/config.h"
#include "base/json.h"
#include "base/path.h"
#include "store/gcs/internal.h"
#include "store/http/machine.h"
#include "store/http/oauth.h"

#define TOKEN_PATH "/computeMetadata/v1/instance/service-accounts/default/token"

static struct error *from_file(const char *path, struct credential *out)
{
	SCOPED(str_drop) char *text = NULL;
	TRY(credential_read_file(path, &text));
	json_error_t problem;
	json_auto_t *account = json_loads(text, 0, &problem);
	/* The parser's own message would quote the file. */
	if (!account)
		return error_new(ERR_DENIED, "%s is not JSON, at line %d", path, problem.line);
	out->id = str_copy(json_member_text(account, "quota_project_id"));
	return error_wrap(gcs_account_login(account, out), "%s", path);
}

static struct error *no_credentials(void)
{
	return error_hint(error_new(ERR_DENIED, "found no Google credentials"), GCS_LOGIN_HINT);
}

/*
 * Outside Google's cloud, the metadata server's name leads nowhere, or to whatever a captive portal
 * puts there.
 */
static bool found_no_server(const struct http_reply *reply)
{
	return reply->outcome == HTTP_UNREACHABLE ||
	       (reply->outcome == HTTP_ANSWERED &&
		!str_equal(http_header(&reply->headers, "Metadata-Flavor"), "Google"));
}

static struct error *from_metadata_server(struct credential *out)
{
	const char *host = str_env("GCE_METADATA_HOST");
	char *url = str_format("http://%s" TOKEN_PATH, host ? host : "metadata.google.internal");
	SCOPED(http_call_release)
	struct http_call call = {
		.request = { "GET", url, .limit = MIB, .metadata = true },
		.verb = "get credentials from",
		.path = "Google's metadata server",
		.insists_for = machine_patience("product_name", "Google"),
	};
	http_add_header(&call.request, "Metadata-Flavor", "Google");
	SCOPED(error_drop) struct error *err = http_call_run(&call);
	if (!error_is(err, ERR_INTERRUPTED) && found_no_server(&call.reply))
		return no_credentials();
	if (error_is(err, ERR_NOT_FOUND))
		return error_hint(TAKE(err), "attach a service account to this machine");
	return err ? TAKE(err) : error_wrap(oauth_parse(&call.reply.body, out), "%s", call.path);
}

static struct error *from_first_source(struct credential *out)
{
	const char *named = str_env("GOOGLE_APPLICATION_CREDENTIALS");
	if (named)
		return credential_from(
			"the file in GOOGLE_APPLICATION_CREDENTIALS", out,
			error_wrap(from_file(named, out), "GOOGLE_APPLICATION_CREDENTIALS"));
	SCOPED(str_drop) char *dir = config_path("CLOUDSDK_CONFIG", ".config/gcloud");
	SCOPED(str_drop)
	char *kept = dir ? path_join(dir, "application_default_credentials.json") : NULL;
	if (kept && access(kept, F_OK) == 0)
		return credential_from("gcloud's application default credentials", out,
				       from_file(kept, out));
	const char *skip = str_env("NO_GCE_CHECK");
	return skip && !strcasecmp(skip, "true")
		       ? no_credentials()
		       : credential_from("the metadata server", out, from_metadata_server(out));
}

struct error *gcs_login(void *arg, struct credential *out)
{
	(void)arg;
	TRY(from_first_source(out));
	const char *project = str_env("GOOGLE_CLOUD_QUOTA_PROJECT");
	if (project)
		str_replace(&out->id, str_copy(project));
	return NULL;
}
