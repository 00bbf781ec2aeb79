/*
 * Amazon S3 and the servers that speak its API: s3://bucket/key, and Hadoop's s3a:// and s3n://.
 * The settings are those of the AWS CLI, and s3://PROFILE@bucket/key chooses one of its profiles.
 */
#pragma once

#include "store/backend.h"

/* As backend_connect_fn. A location that is not `trusted` cannot choose a profile. */
struct error *s3_connect(const char *location, bool trusted, struct store **out) MUST_USE;
