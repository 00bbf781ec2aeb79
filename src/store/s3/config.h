/* The AWS CLI's settings: its variables, and the profiles in its two files. */
#pragma once

#include "base/config.h"
#include "store/http/url.h"

struct aws_config {
	struct config config_file, credentials_file;
	const char *profile; /* the one in use */
};

/* Fails if a variable names a profile that neither file has, or the region is no name. */
struct error *aws_config_load(struct aws_config *out) MUST_USE;
void aws_config_release(struct aws_config *config);

/* The credentials file wins over the config file. NULL if neither has the key. */
const char *aws_profile_get(const struct aws_config *config, const char *profile, const char *key);
/* The variable if it is set, and otherwise that key of the profile in use. */
const char *aws_setting(const struct aws_config *config, const char *variable, const char *key);
bool aws_is_true(const char *value);

const char *aws_region(const struct aws_config *config);
/* A region becomes part of a host name, and may come from a server. */
bool aws_region_is_valid(const char *region);
/* Which of AWS's own endpoints to use. */
struct aws_variant {
	bool fips, dual_stack;
};

struct aws_variant aws_variant(const struct aws_config *config);
/*
 * "amazonaws.com", or what stands for it in that region. Services other than S3 have another domain
 * for IPv6.
 */
const char *aws_domain(const char *region, bool for_ipv6);
/* The custom endpoint of "s3" or "sts". Leaves `out` zeroed if there is none. */
struct error *aws_endpoint(const struct aws_config *config, const char *service,
			   struct endpoint *out) MUST_USE;
