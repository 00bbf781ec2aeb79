#include <ctype.h>
#include <strings.h>

#include "store/s3/internal.h"

static bool has_profile(const struct aws_config *config, const char *profile)
{
	SCOPED(str_drop) char *section = str_format("profile %s", profile);
	return config_has_section(&config->credentials_file, profile) ||
	       config_has_section(&config->config_file, section) ||
	       (str_equal(profile, "default") && config_has_section(&config->config_file, profile));
}

struct error *aws_config_load(const char *chosen, struct aws_config *out)
{
	SCOPED(str_drop) char *config = config_path("AWS_CONFIG_FILE", ".aws/config");
	SCOPED(str_drop)
	char *credentials = config_path("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials");
	TRY(config_load(config, &out->config_file));
	TRY(config_load(credentials, &out->credentials_file));
	const char *variable = str_env("AWS_PROFILE") ? "AWS_PROFILE" : "AWS_DEFAULT_PROFILE";
	out->profile = chosen ? chosen : str_env(variable) ? str_env(variable) : "default";
	out->is_chosen = chosen != NULL;
	if (chosen && !has_profile(out, chosen))
		return error_hint(error_new(ERR_DENIED,
					    "the URL names the profile %s, which does not exist",
					    chosen),
				  "profiles are in %s and %s", config ? config : "~/.aws/config",
				  credentials ? credentials : "~/.aws/credentials");
	if (!str_equal(out->profile, "default") && !has_profile(out, out->profile))
		return error_new(ERR_DENIED, "%s names the profile %s, which does not exist",
				 variable, out->profile);
	/* The second line is not shown, as it may be a mistyped line with a secret. */
	if (strchr(aws_region(out), '\n'))
		return error_new(ERR_USAGE, "the region goes on over a second line; check the "
					    "indentation below it");
	if (!aws_region_is_valid(aws_region(out)))
		return error_new(ERR_USAGE, "\"%s\" is not an AWS region", aws_region(out));
	return NULL;
}

void aws_config_release(struct aws_config *config)
{
	config_release(&config->config_file);
	config_release(&config->credentials_file);
}

const char *aws_profile_get(const struct aws_config *config, const char *profile, const char *key)
{
	SCOPED(str_drop) char *section = str_format("profile %s", profile);
	const char *value = config_get(&config->credentials_file, profile, key);
	if (!value)
		value = config_get(&config->config_file, section, key);
	if (!value && str_equal(profile, "default"))
		value = config_get(&config->config_file, profile, key);
	return value;
}

const char *aws_setting(const struct aws_config *config, const char *variable, const char *key)
{
	const char *value = str_env(variable), *own = aws_profile_get(config, config->profile, key);
	return !value || (own && config->is_chosen) ? own : value;
}

bool aws_is_true(const char *value)
{
	return value &&
	       (!strcasecmp(value, "true") || !strcasecmp(value, "yes") || str_equal(value, "1"));
}

const char *aws_region(const struct aws_config *config)
{
	const char *variable = str_env("AWS_REGION") ? "AWS_REGION" : "AWS_DEFAULT_REGION";
	const char *region = aws_setting(config, variable, "region");
	return region ? region : "us-east-1";
}

bool aws_region_is_valid(const char *region)
{
	size_t length = 0;
	while (isalnum((unsigned char)region[length]) || region[length] == '-' ||
	       region[length] == '_')
		length++;
	return length && length < 64 && !region[length];
}

struct aws_variant aws_variant(const struct aws_config *config)
{
	return (struct aws_variant){ aws_is_true(aws_setting(config, "AWS_USE_FIPS_ENDPOINT",
							     "use_fips_endpoint")),
				     aws_is_true(aws_setting(config, "AWS_USE_DUALSTACK_ENDPOINT",
							     "use_dualstack_endpoint")) };
}

const char *aws_domain(const char *region, bool for_ipv6)
{
	static const char *const partitions[][3] = {
		{ "cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn" },
		{ "eusc-de-", "amazonaws.eu", "api.amazonwebservices.eu" },
		{ "us-iso-", "c2s.ic.gov", "api.aws.ic.gov" },
		{ "us-isob-", "sc2s.sgov.gov", "api.aws.scloud" },
		{ "eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk" },
		{ "us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov" },
		{ "", "amazonaws.com", "api.aws" },
	};
	size_t i = 0;
	while (!str_after(region, partitions[i][0]))
		i++;
	return partitions[i][1 + for_ipv6];
}

static const char *endpoint_in_profile(const struct aws_config *config, const char *service)
{
	const char *services = aws_profile_get(config, config->profile, "services");
	SCOPED(str_drop) char *section = str_format("services %s", services ? services : "");
	SCOPED(str_drop) char *key = str_format("%s.endpoint_url", service);
	const char *url = config_get(&config->config_file, section, key);
	/*
	 * Many providers' guides put the endpoint under the service's name in the profile itself,
	 * where a plug-in of the AWS CLI used to read it.
	 */
	if (!url)
		url = aws_profile_get(config, config->profile, key);
	return url ? url : aws_profile_get(config, config->profile, "endpoint_url");
}

struct error *aws_endpoint(const struct aws_config *config, const char *service,
			   struct endpoint *out)
{
	const char *key = "ignore_configured_endpoint_urls";
	if (aws_is_true(config->is_chosen
				? aws_profile_get(config, config->profile, key)
				: aws_setting(config, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", key)))
		return NULL;
	SCOPED(str_drop) char *own = str_format("AWS_ENDPOINT_URL_%s", service);
	for (char *letter = own; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	const char *variable = str_env(own) ? own : "AWS_ENDPOINT_URL";
	if (str_env(variable) && !config->is_chosen)
		return endpoint_parse(str_env(variable), variable, out);
	const char *url = endpoint_in_profile(config, service);
	return url ? endpoint_parse(url, "the profile's endpoint_url", out) : NULL;
}
