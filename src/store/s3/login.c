/* The credential chain. A step that does not apply succeeds and leaves the credential zeroed. */
#include "base/process.h"
#include "store/http/secret.h"
#include "store/s3/internal.h"
#include "store/s3/wire.h"

#define LONGEST_ROLE_CHAIN 8

static struct error *from_keys(const char *id, const char *secret, const char *token,
			       struct credential *out)
{
	if (id && secret)
		*out = (struct credential){ str_trim(id), str_trim(secret),
					    token ? str_trim(token) : NULL };
	else if (id || secret)
		return error_new(ERR_DENIED, "the %s is missing",
				 id ? "secret access key" : "access key id");
	return NULL;
}

static struct error *from_environment(struct credential *out)
{
	const char *token = str_env("AWS_SESSION_TOKEN");
	return error_wrap(from_keys(str_env("AWS_ACCESS_KEY_ID"), str_env("AWS_SECRET_ACCESS_KEY"),
				    token ? token : str_env("AWS_SECURITY_TOKEN"), out),
			  "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY go together");
}

/* All three come from one section, so that a stale token elsewhere cannot join fresh keys. */
static struct error *from_section(const struct config *file, const char *section,
				  struct credential *out)
{
	const char *token = config_get(file, section, "aws_session_token");
	return error_wrap(from_keys(config_get(file, section, "aws_access_key_id"),
				    config_get(file, section, "aws_secret_access_key"),
				    token ? token : config_get(file, section, "aws_security_token"),
				    out),
			  "in the AWS settings under [%s]", section);
}

static struct error *from_process(const char *command, struct credential *out)
{
	SCOPED(strlist_release) struct strlist argv = { 0 };
	SCOPED(buffer_release) struct buffer output = { 0 };
	TRY(process_split(command, &argv));
	TRY(process_capture(argv.items, &output));
	return wire_read_json_credential(&output, out);
}

static bool has_any(const struct aws_config *config, const char *profile, const char *const keys[])
{
	while (*keys && !aws_profile_get(config, profile, *keys))
		keys++;
	return *keys != NULL;
}

/*
 * Only the AWS CLI can renew a session of its own. Where it finds none it would fall back on the
 * role of the container or the instance, so those are hidden from it.
 */
static struct error *from_cli(const struct aws_config *config, const char *profile,
			      const char *login, struct credential *out)
{
	SCOPED(strlist_release) struct strlist argv = { 0 };
	SCOPED(buffer_release) struct buffer output = { 0 };
	strlist_add(&argv, "env");
	if (config->is_chosen)
		TRY(process_split("-u AWS_ENDPOINT_URL -u AWS_ENDPOINT_URL_STS", &argv));
	TRY(process_split(
		"-u AWS_CONTAINER_CREDENTIALS_RELATIVE_URI -u "
		"AWS_CONTAINER_CREDENTIALS_FULL_URI "
		"AWS_EC2_METADATA_DISABLED=true aws configure export-credentials --format process",
		&argv));
	strlist_take(&argv, str_format("--profile=%s", profile));
	strlist_terminate(&argv);
	struct error *err = process_capture(argv.items, &output);
	if (!err)
		err = credential_from("the AWS CLI's session", out,
				      wire_read_json_credential(&output, out));
	return error_hint(error_wrap(err, "profile %s logs in through '%s'", profile, login),
			  "install the AWS CLI, and run '%s --profile %s'", login, profile);
}

/* What a profile has without assuming a role. If it names a way to log in, no other is tried. */
static struct error *from_profile_itself(const struct aws_config *config, const char *profile,
					 struct credential *out)
{
	static const char *const sso_keys[] = { "sso_session", "sso_start_url", "sso_account_id",
						"sso_role_name", NULL };
	static const char *const role_keys[] = { "source_profile", "credential_source",
						 "web_identity_token_file", "mfa_serial", NULL };
	const char *command = aws_profile_get(config, profile, "credential_process");
	SCOPED(str_drop) char *section = str_format("profile %s", profile);
	/* Keys under the name of an SSO profile are stale ones, from before it used SSO. */
	bool is_sso = has_any(config, profile, sso_keys);
	if (!is_sso)
		TRY(credential_from("the profile's keys in the credentials file", out,
				    from_section(&config->credentials_file, profile, out)));
	if (!out->id && command)
		TRY(credential_from("the profile's credential_process", out,
				    error_wrap(from_process(command, out),
					       "credential_process of profile %s", profile)));
	if (!out->id && (is_sso || aws_profile_get(config, profile, "login_session")))
		return from_cli(config, profile, is_sso ? "aws sso login" : "aws login", out);
	if (!out->id)
		TRY(from_section(&config->config_file, section, out));
	if (!out->id && str_equal(profile, "default"))
		TRY(from_section(&config->config_file, profile, out));
	if (!out->id && has_any(config, profile, role_keys))
		return error_new(ERR_DENIED,
				 "profile %s has settings for a role, but no role_arn and no keys",
				 profile);
	return credential_from("the profile's keys in the config file", out, NULL);
}

static struct error *from_named_source(const struct aws_config *config, const char *source,
				       struct credential *out)
{
	if (str_equal(source, "Environment"))
		return from_environment(out);
	if (str_equal(source, "EcsContainer"))
		return metadata_from_container(out);
	if (str_equal(source, "Ec2InstanceMetadata"))
		return metadata_from_instance(config, out);
	return error_new(ERR_DENIED, "credential_source must be Environment, EcsContainer or "
				     "Ec2InstanceMetadata");
}

static struct error *from_role(const struct aws_config *config, const char *profile, int depth,
			       struct credential *out);

static struct error *from_role_source(const struct aws_config *config, const char *profile,
				      int depth, struct credential *out)
{
	const char *named = aws_profile_get(config, profile, "credential_source");
	const char *source = aws_profile_get(config, profile, "source_profile");
	if (!source)
		return named ? from_named_source(config, named, out) : NULL;
	if (depth == LONGEST_ROLE_CHAIN)
		return error_new(ERR_DENIED, "source_profile goes in a circle at profile %s",
				 profile);
	/* A source's own keys come before its role, which lets a profile be its own source. */
	if (aws_profile_get(config, source, "role_arn") && !str_equal(source, profile) &&
	    !aws_profile_get(config, source, "aws_access_key_id"))
		return from_role(config, source, depth + 1, out);
	return from_profile_itself(config, source, out);
}

static struct error *from_role(const struct aws_config *config, const char *profile, int depth,
			       struct credential *out)
{
	struct role role = {
		.arn = aws_profile_get(config, profile, "role_arn"),
		.session_name = aws_profile_get(config, profile, "role_session_name"),
		.external_id = aws_profile_get(config, profile, "external_id"),
		.duration = aws_profile_get(config, profile, "duration_seconds"),
	};
	const char *token_file = aws_profile_get(config, profile, "web_identity_token_file");
	if (token_file)
		return sts_assume_web_identity(config, &role, token_file, out);
	if (aws_profile_get(config, profile, "mfa_serial"))
		return error_hint(error_new(ERR_DENIED, "profile %s needs an MFA code", profile),
				  "run: eval \"$(aws configure export-credentials --format env)\"");
	SCOPED(credential_release) struct credential source = { 0 };
	TRY(from_role_source(config, profile, depth, &source));
	if (!source.id)
		return error_new(ERR_DENIED,
				 "profile %s has a role_arn, but no source_profile or "
				 "credential_source that gives credentials",
				 profile);
	secret_register(source.secret);
	secret_register(source.token);
	return sts_assume_role(config, &role, &source, out);
}

static struct error *from_web_identity(const struct aws_config *config, struct credential *out)
{
	const char *token_file = str_env("AWS_WEB_IDENTITY_TOKEN_FILE");
	struct role role = {
		.arn = aws_setting(config, "AWS_ROLE_ARN", "role_arn"),
		.session_name = aws_setting(config, "AWS_ROLE_SESSION_NAME", "role_session_name"),
	};
	if (token_file && !role.arn)
		return error_new(ERR_DENIED, "AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN");
	return token_file ? sts_assume_web_identity(config, &role, token_file, out) : NULL;
}

static bool profile_assumes_role(const struct aws_config *config)
{
	const char *profile = config->profile;
	/* A role with no source of its own may be meant for the token file in the environment. */
	return aws_profile_get(config, profile, "role_arn") &&
	       (aws_profile_get(config, profile, "source_profile") ||
		aws_profile_get(config, profile, "credential_source") ||
		!str_env("AWS_WEB_IDENTITY_TOKEN_FILE"));
}

/* Any other login may be another provider's, and must not go to this profile's endpoint. */
static struct error *from_chosen_profile(const char *profile, struct credential *out)
{
	SCOPED(aws_config_release) struct aws_config config = { 0 };
	TRY(aws_config_load(profile, &config));
	if (aws_profile_get(&config, profile, "role_arn"))
		return credential_from("the profile's role_arn", out,
				       from_role(&config, profile, 0, out));
	TRY(from_profile_itself(&config, profile, out));
	if (out->id)
		return NULL;
	return error_hint(error_new(ERR_DENIED, "profile %s has no credentials", profile),
			  "a profile in a URL uses no login but its own");
}

struct error *login_fetch(void *chosen, struct credential *out)
{
	if (chosen)
		return from_chosen_profile(chosen, out);
	SCOPED(aws_config_release) struct aws_config config = { 0 };
	TRY(credential_from("AWS_ACCESS_KEY_ID", out, from_environment(out)));
	if (out->id)
		return NULL;
	TRY(aws_config_load(NULL, &config));
	if (profile_assumes_role(&config))
		return credential_from("the profile's role_arn", out,
				       from_role(&config, config.profile, 0, out));
	TRY(credential_from("the role for AWS_WEB_IDENTITY_TOKEN_FILE", out,
			    from_web_identity(&config, out)));
	if (!out->id)
		TRY(from_profile_itself(&config, config.profile, out));
	if (!out->id)
		TRY(credential_from("the container's agent", out, metadata_from_container(out)));
	if (!out->id)
		TRY(credential_from("this instance's role", out,
				    metadata_from_instance(&config, out)));
	if (out->id)
		return NULL;
	return error_hint(error_new(ERR_DENIED, "found no AWS credentials"),
			  "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; "
			  "AWS_NO_SIGN_REQUEST=true reads a public bucket");
}
