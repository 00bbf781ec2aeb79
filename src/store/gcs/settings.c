#include "store/gcs/settings.h"

const char *gcs_ca_file(void)
{
	return str_env("CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE");
}

struct error *gcs_account_field(const json_t *account, const char *key, const char **out)
{
	*out = json_member_text(account, key);
	return *out ? NULL : error_new(ERR_DENIED, "\"%s\" is missing", key);
}
