/* The "credential_source" of an external account, where that is a file or a URL. */
#include "store/gcs/login.h"
#include "store/gcs/settings.h"
#include "store/http/retry.h"
#include "store/http/secret.h"

/* The source for AWS has a "url" too, but what is there is no token. */
bool gcs_subject_is_readable(const json_t *source)
{
	return !json_member_text(source, "environment_id") &&
	       (json_member_text(source, "file") || json_member_text(source, "url"));
}

static void add_headers(struct http_request *request, json_t *headers)
{
	for (void *at = json_object_iter(headers); at; at = json_object_iter_next(headers, at)) {
		const char *value = json_string_value(json_object_iter_value(at));
		if (!value)
			continue;
		const char *token = str_after(value, "Bearer ");
		secret_register(token ? token : value);
		http_add_header(request, json_object_iter_key(at), "%s", value);
	}
}

/* Without TLS, it can only be a service of the machine itself, such as Azure's. */
static struct error *fetch(const json_t *source, const char *url, char **out)
{
	SCOPED(http_call_release)
	struct http_call call = {
		.request = { "GET", str_copy(url), .limit = MIB, .ca_file = gcs_ca_file(),
			     .metadata = str_after(url, "http://") != NULL, .secret_path = true },
		.verb = "get a token from",
		.path = "the URL in \"credential_source\"",
	};
	add_headers(&call.request, json_object_get(source, "headers"));
	TRY(http_call_run(&call));
	*out = str_trim(buffer_text(&call.reply.body));
	return NULL;
}

static struct error *unwrap(const json_t *format, char **text)
{
	const char *field, *token;
	TRY(gcs_account_field(format, "subject_token_field_name", &field));
	json_auto_t *wrapped = json_loads(*text, 0, NULL);
	TRY(error_wrap(gcs_account_field(wrapped, field, &token), "in the subject token"));
	str_replace(text, str_copy(token));
	return NULL;
}

struct error *gcs_subject_read(const json_t *source, char **out)
{
	const char *file = json_member_text(source, "file");
	const json_t *format = json_object_get(source, "format");
	TRY(file ? credential_read_file(file, out)
		 : fetch(source, json_member_text(source, "url"), out));
	if (str_equal(json_member_text(format, "type"), "json"))
		TRY(unwrap(format, out));
	secret_register(*out);
	return **out ? NULL : error_new(ERR_DENIED, "the subject token is empty");
}
