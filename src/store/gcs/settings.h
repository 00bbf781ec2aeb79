/* Single settings, from the environment and from a credentials file. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* The certificates to trust in place of the system's, or NULL. */
const char *gcs_ca_file(void);
/* The string that an account must have under `key`, or an error that names the key. */
struct error *gcs_account_field(const json_t *account, const char *key, const char **out) MUST_USE;
