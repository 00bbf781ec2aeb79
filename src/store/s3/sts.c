/* Temporary credentials for a role, from the Security Token Service. */
#include "base/clock.h"
#include "store/s3/internal.h"
#include "store/s3/wire.h"

struct sts_call {
	struct http_call http;
	const struct credential *source; /* NULL for a request that is not signed */
	const char *region, *result;
	struct credential *out;
};

static struct error *prepare(struct http_call *http)
{
	const struct sts_call *call = (struct sts_call *)http;
	if (!call->source)
		return NULL;
	if (call->source->token)
		http_add_header(&http->request, "x-amz-security-token", "%s", call->source->token);
	sign_request(&http->request,
		     &(struct signing){ call->source, call->region, "sts", clock_now() });
	return NULL;
}

static struct error *judge(struct http_call *http)
{
	const struct sts_call *call = (struct sts_call *)http;
	SCOPED(xml_drop) struct xml *document = NULL;
	error_free(xml_parse(http->reply.body.data, http->reply.body.size, &document));
	if (http_succeeded(&http->reply))
		return wire_read_xml_credential(xml_child(document, call->result), call->out);
	const struct xml *problem =
		xml_is(document, "Error") ? document : xml_child(document, "Error");
	const char *code = xml_child_text(problem, "Code");
	struct error *err = http_refusal(&http->reply, code, xml_child_text(problem, "Message"));
	if (str_equal(code, "Throttling") || str_equal(code, "IDPCommunicationError"))
		err->kind = ERR_TRANSIENT;
	return err;
}

static struct error *find_endpoint(const struct aws_config *config, struct endpoint *out)
{
	TRY(aws_endpoint(config, "sts", out));
	const char *region = aws_region(config);
	struct aws_variant variant = aws_variant(config);
	/* In GovCloud the ordinary name is the one for FIPS. */
	bool says_fips = variant.fips && (variant.dual_stack || !str_after(region, "us-gov-"));
	SCOPED(str_drop)
	char *url = str_format("https://sts%s.%s.%s", says_fips ? "-fips" : "", region,
			       aws_domain(region, variant.dual_stack));
	return out->host ? NULL : endpoint_parse(url, "the address of STS", out);
}

static struct error *assume(const struct aws_config *config, const struct role *role,
			    const char *action, struct buffer *form,
			    const struct credential *source, struct credential *out)
{
	SCOPED(endpoint_release) struct endpoint sts = { 0 };
	TRY(find_endpoint(config, &sts));
	query_add(form, "Action", action);
	query_add(form, "Version", "2011-06-15");
	query_add(form, "RoleArn", role->arn);
	query_add(form, "RoleSessionName", role->session_name ? role->session_name : "dsver");
	query_add(form, "DurationSeconds", role->duration);

	SCOPED(str_drop) char *result = str_format("%sResult", action);
	struct sts_call call = {
		.http = { .verb = "assume the role",
			  .path = role->arn,
			  .prepare = prepare,
			  .judge = judge },
		.source = source,
		.region = aws_region(config),
		.result = result,
		.out = out,
	};
	struct http_request *request = &call.http.request;
	*request = (struct http_request){
		.method = "POST",
		.url = endpoint_url(&sts, "/"),
		.body = { form->data, form->size },
		.ca_file = aws_setting(config, "AWS_CA_BUNDLE", "ca_bundle"),
		.harmless = true,
	};
	http_add_header(request, "Host", "%s", sts.authority);
	http_add_header(request, "Content-Type", "application/x-www-form-urlencoded");
	struct error *err = http_call_run(&call.http);
	http_call_release(&call.http);
	return err;
}

struct error *sts_assume_role(const struct aws_config *config, const struct role *role,
			      const struct credential *source, struct credential *out)
{
	SCOPED(buffer_release) struct buffer form = { 0 };
	query_add(&form, "ExternalId", role->external_id);
	return assume(config, role, "AssumeRole", &form, source, out);
}

struct error *sts_assume_web_identity(const struct aws_config *config, const struct role *role,
				      const char *token_file, struct credential *out)
{
	SCOPED(str_drop) char *token = NULL;
	SCOPED(buffer_release) struct buffer form = { 0 };
	TRY(credential_read_file(token_file, &token));
	query_add(&form, "WebIdentityToken", token);
	return assume(config, role, "AssumeRoleWithWebIdentity", &form, NULL, out);
}
