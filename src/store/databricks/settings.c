#include "base/config.h"
#include "store/databricks/internal.h"
#include "store/http/secret.h"

#define FIELD(key, variable, needed_by)                                              \
	{                                                                            \
#key, variable, offsetof(struct databricks_settings, key), needed_by \
	}
#define NO_LOGIN (-1)

static const struct field {
	const char *key, *variable; /* some are only in a profile, and have no variable */
	size_t offset;
	int needed_by; /* a kind of login */
} fields[] = {
	FIELD(host, "DATABRICKS_HOST", NO_LOGIN),
	FIELD(workspace_id, "DATABRICKS_WORKSPACE_ID", NO_LOGIN),
	FIELD(account_id, "DATABRICKS_ACCOUNT_ID", NO_LOGIN),
	FIELD(scopes, NULL, NO_LOGIN),
	FIELD(auth_type, "DATABRICKS_AUTH_TYPE", NO_LOGIN),
	FIELD(databricks_cli_path, "DATABRICKS_CLI_PATH", NO_LOGIN),
	FIELD(token, "DATABRICKS_TOKEN", DATABRICKS_PAT),
	FIELD(client_id, "DATABRICKS_CLIENT_ID", DATABRICKS_OAUTH_M2M),
	FIELD(client_secret, "DATABRICKS_CLIENT_SECRET", DATABRICKS_OAUTH_M2M),
	FIELD(azure_tenant_id, "ARM_TENANT_ID", DATABRICKS_AZURE_PRINCIPAL),
	FIELD(azure_client_id, "ARM_CLIENT_ID", DATABRICKS_AZURE_PRINCIPAL),
	FIELD(azure_client_secret, "ARM_CLIENT_SECRET", DATABRICKS_AZURE_PRINCIPAL),
};

#define FIELDS_END (fields + COUNT_OF(fields))

static const char *const login_names[] = {
	[DATABRICKS_PAT] = "pat",
	[DATABRICKS_OAUTH_M2M] = "oauth-m2m",
	[DATABRICKS_AZURE_PRINCIPAL] = "azure-client-secret",
	[DATABRICKS_CLI] = "databricks-cli",
	[DATABRICKS_AZURE_CLI] = "azure-cli",
};

static char **slot_of(struct databricks_settings *settings, const struct field *field)
{
	return (char **)((char *)settings + field->offset);
}

/* The first setting that belongs to a login other than `except`, or NULL. */
static const struct field *credential_given(struct databricks_settings *settings, int except)
{
	for (const struct field *field = fields; field < FIELDS_END; field++) {
		if (field->needed_by != NO_LOGIN && field->needed_by != except &&
		    *slot_of(settings, field))
			return field;
	}
	return NULL;
}

static struct error *read_profile(struct databricks_settings *settings)
{
	SCOPED(str_drop) char *path = config_path("DATABRICKS_CONFIG_FILE", ".databrickscfg");
	SCOPED(config_release) struct config config = { 0 };
	TRY(config_load(path, &config));
	if (!settings->profile)
		settings->profile =
			str_copy(config_get(&config, "__settings__", "default_profile"));
	if (settings->profile && !config_has_section(&config, settings->profile))
		return error_new(ERR_USAGE, "there is no profile named %s in %s", settings->profile,
				 path ? path : "~/.databrickscfg");
	if (!settings->profile && config_get(&config, "DEFAULT", "host"))
		settings->profile = str_copy("DEFAULT");
	for (const struct field *field = fields; field < FIELDS_END; field++) {
		char **slot = slot_of(settings, field);
		if (!*slot && settings->profile)
			*slot = str_copy(config_get(&config, settings->profile, field->key));
	}
	return NULL;
}

static struct error *read_sources(struct databricks_settings *settings)
{
	for (const struct field *field = fields; field < FIELDS_END; field++) {
		const char *value = field->variable ? str_env(field->variable) : NULL;
		*slot_of(settings, field) = value ? str_trim(value) : NULL;
	}
	settings->profile = str_copy(str_env("DATABRICKS_CONFIG_PROFILE"));
	/*
	 * If the environment gives a host or a login, a profile is read only when one is named.
	 * Otherwise a token from one could go to a host from the other.
	 */
	if (!settings->profile && (settings->host || credential_given(settings, NO_LOGIN)))
		return NULL;
	return read_profile(settings);
}

static struct error *missing(const struct databricks_settings *settings, const char *variable,
			     const char *key)
{
	struct error *err =
		error_new(ERR_NOT_FOUND, "cannot log in to Databricks: %s is not set", variable);
	if (settings->profile)
		return error_hint(err, "set it, or %s in the profile %s", key, settings->profile);
	return error_hint(err, "set it, or name a profile of ~/.databrickscfg in "
			       "DATABRICKS_CONFIG_PROFILE; 'man dsver-databricks' has the logins");
}

static char *workspace_id_in(const char *url)
{
	for (const char *at = url; (at = strpbrk(at, "?&")); at++)
		if ((str_after(at + 1, "o=") || str_after(at + 1, "w=")) && strcspn(at + 3, "&#"))
			return str_slice(at + 3, strcspn(at + 3, "&#"));
	return NULL;
}

/* The CLI writes "none" for a login that chose no workspace. */
static void tidy_workspace_id(struct databricks_settings *settings)
{
	if (settings->host &&
	    (!settings->workspace_id || str_equal(settings->workspace_id, "none")))
		str_replace(&settings->workspace_id, workspace_id_in(settings->host));
}

/* An address copied from the browser will do. Its ?o= or ?w= names the workspace. */
static struct error *tidy_host(struct databricks_settings *settings)
{
	if (!settings->host)
		return missing(settings, "DATABRICKS_HOST", "host");
	SCOPED(endpoint_release) struct endpoint endpoint = { 0 };
	TRY(endpoint_parse_bare(settings->host, "https", "DATABRICKS_HOST", &endpoint));
	str_replace(&settings->host, str_format("%s://%s", endpoint.scheme, endpoint.authority));
	return NULL;
}

static struct error *choose_named_login(struct databricks_settings *settings)
{
	for (settings->kind = 0; settings->kind < COUNT_OF(login_names); settings->kind++)
		if (str_equal(settings->auth_type, login_names[settings->kind]))
			return NULL;
	return error_hint(error_new(ERR_UNSUPPORTED, "dsver has no Databricks login of the type %s",
				    settings->auth_type),
			  "set DATABRICKS_AUTH_TYPE to pat, oauth-m2m, azure-client-secret, "
			  "databricks-cli or azure-cli");
}

static struct error *choose_login(struct databricks_settings *settings)
{
	if (settings->auth_type)
		return choose_named_login(settings);
	const struct field *first = credential_given(settings, NO_LOGIN);
	if (!first) {
		/* This is how 'databricks auth login' leaves a profile. */
		settings->kind = DATABRICKS_CLI;
		settings->guesses_login = !settings->profile;
		return NULL;
	}
	settings->kind = (enum databricks_login_kind)first->needed_by;
	const struct field *other = credential_given(settings, first->needed_by);
	if (!other)
		return NULL;
	return error_hint(error_new(ERR_USAGE, "%s and %s belong to different Databricks logins",
				    first->variable, other->variable),
			  "drop one, or set DATABRICKS_AUTH_TYPE to %s or %s",
			  login_names[first->needed_by], login_names[other->needed_by]);
}

struct error *databricks_settings_load(struct databricks_settings *out)
{
	TRY(read_sources(out));
	secret_register(out->client_secret);
	secret_register(out->azure_client_secret);
	tidy_workspace_id(out);
	TRY(tidy_host(out));
	TRY(choose_login(out));
	for (const struct field *field = fields; field < FIELDS_END; field++) {
		if (field->needed_by == (int)out->kind && !*slot_of(out, field))
			return missing(out, field->variable, field->key);
	}
	return NULL;
}

void databricks_settings_release(struct databricks_settings *settings)
{
	for (const struct field *field = fields; field < FIELDS_END; field++)
		free(*slot_of(settings, field));
	free(settings->profile);
	*settings = (struct databricks_settings){ 0 };
}
