/* The credentials that a container or an EC2 instance is given by its surroundings. */
#include <strings.h>

#include "store/http/secret.h"
#include "store/s3/internal.h"
#include "store/s3/wire.h"

#define CONTAINER_HOST "169.254.170.2"
#define INSTANCE_URL "http://169.254.169.254"
#define INSTANCE_URL_IPV6 "http://[fd00:ec2::254]"
#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"

/* Takes the URL. */
static struct http_call metadata_call(const char *method, char *url, const char *service)
{
	return (struct http_call){
		.request = { method, url, .limit = MIB, .metadata = true, .harmless = true },
		.verb = "get credentials from",
		.path = service,
	};
}

/* Without TLS, the token and the keys must not leave the machine. */
static struct error *check_container_url(const char *url)
{
	static const char variable[] = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
	SCOPED(endpoint_release) struct endpoint at = { 0 };
	TRY(endpoint_parse(url, variable, &at));
	if (endpoint_is_private(&at) || str_equal(at.host, CONTAINER_HOST) ||
	    str_equal(at.host, "169.254.170.23") || str_equal(at.host, "[fd00:ec2::23]"))
		return NULL;
	return error_new(ERR_DENIED, "%s must use https to reach %s", variable, at.host);
}

static struct error *authorise_container(struct http_request *request)
{
	const char *file = str_env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
	SCOPED(str_drop) char *token = NULL;
	if (file)
		TRY(credential_read_file(file, &token));
	else
		token = str_copy(str_env("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
	secret_register(token);
	if (token)
		http_add_header(request, "Authorization", "%s", token);
	return NULL;
}

struct error *metadata_from_container(struct credential *out)
{
	const char *relative = str_env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
	const char *full = str_env("AWS_CONTAINER_CREDENTIALS_FULL_URI");
	if (!relative && !full)
		return NULL;
	char *url = relative ? str_format("http://" CONTAINER_HOST "%s", relative) : str_copy(full);
	SCOPED(http_call_release)
	struct http_call call = metadata_call("GET", url, "the container's agent");
	call.request.secret_path = true;
	TRY(check_container_url(url));
	TRY(authorise_container(&call.request));
	TRY(http_call_run(&call));
	return error_wrap(wire_read_json_credential(&call.reply.body, out), "%s", call.path);
}

struct instance {
	struct endpoint at;
	char *token; /* NULL where the service has only its first version */
	bool absent;
};

static void instance_release(struct instance *instance)
{
	endpoint_release(&instance->at);
	free(instance->token);
}

static struct http_call instance_call(const struct instance *instance, const char *method,
				      const char *path)
{
	char *url = endpoint_url(&instance->at, path);
	struct http_call call = metadata_call(method, url, "the instance metadata service");
	if (instance->token)
		http_add_header(&call.request, "x-aws-ec2-metadata-token", "%s", instance->token);
	return call;
}

/*
 * This gets one try only. The service limits how many hops its reply may travel, so in a container
 * the reply may never arrive.
 */
static struct error *open_session(struct instance *instance)
{
	SCOPED(http_call_release)
	struct http_call call = instance_call(instance, "PUT", "/latest/api/token");
	http_add_header(&call.request, "x-aws-ec2-metadata-token-ttl-seconds", "21600");
	TRY(error_ignore(http_send(&call.request, &call.reply), ERR_TRANSIENT));
	if (call.reply.status == 429 || call.reply.status == 503)
		TRY(http_call_run(&call));
	instance->absent = call.reply.outcome == HTTP_UNREACHABLE;
	if (http_succeeded(&call.reply))
		instance->token = str_trim(buffer_text(&call.reply.body));
	secret_register(instance->token);
	return NULL;
}

/* An instance may have no role, and other clouds have other services at the same address. */
static struct error *find_role(const struct instance *instance, char **out)
{
	SCOPED(http_call_release)
	struct http_call call = instance_call(instance, "GET", ROLES_PATH);
	SCOPED(error_drop) struct error *err = http_call_run(&call);
	if (error_is(err, ERR_INTERRUPTED) || (error_is(err, ERR_TRANSIENT) && instance->token))
		return TAKE(err);
	if (!err)
		*out = str_trim(buffer_text(&call.reply.body));
	return NULL;
}

static struct error *find_service(const struct aws_config *config, struct endpoint *out)
{
	static const char variable[] = "AWS_EC2_METADATA_SERVICE_ENDPOINT";
	const char *url = aws_setting(config, variable, "ec2_metadata_service_endpoint");
	const char *mode = aws_setting(config, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
				       "ec2_metadata_service_endpoint_mode");
	if (!url)
		url = mode && !strcasecmp(mode, "IPv6") ? INSTANCE_URL_IPV6 : INSTANCE_URL;
	return endpoint_parse(url, variable, out);
}

struct error *metadata_from_instance(const struct aws_config *config, struct credential *out)
{
	if (aws_is_true(str_env("AWS_EC2_METADATA_DISABLED")))
		return NULL;
	SCOPED(instance_release) struct instance instance = { 0 };
	SCOPED(str_drop) char *role = NULL;
	TRY(find_service(config, &instance.at));
	TRY(open_session(&instance));
	if (!instance.absent)
		TRY(find_role(&instance, &role));
	if (!role || !*role)
		return NULL;
	/* All that a role's name may hold is allowed in a path, and the service decodes nothing. */
	SCOPED(str_drop)
	char *path = str_format(ROLES_PATH "%.*s", (int)strcspn(role, " /?#\r\n"), role);
	SCOPED(http_call_release) struct http_call call = instance_call(&instance, "GET", path);
	TRY(http_call_run(&call));
	return error_wrap(wire_read_json_credential(&call.reply.body, out), "%s", call.path);
}
