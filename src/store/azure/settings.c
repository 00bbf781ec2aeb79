#include <strings.h>

#include "store/azure/internal.h"
#include "store/http/crypto.h"
#include "store/http/secret.h"

#define CONNECTION_STRING "AZURE_STORAGE_CONNECTION_STRING"
#define SERVICE_ENDPOINT "AZURE_STORAGE_SERVICE_ENDPOINT"
/* What UseDevelopmentStorage=true stands for. The key is public, and the same everywhere. */
#define EMULATOR                                                                               \
	"BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;AccountName=devstoreaccount1;"   \
	"AccountKey=Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr" \
	"/KBHBeksoGMGw=="

struct setting {
	const char *name; /* for messages */
	char *value;	  /* NULL if it is not set */
};

/* What the connection string says, or what the separate variables do. */
struct profile {
	struct setting account, endpoint, key, sas;
};

static void profile_release(struct profile *profile)
{
	free(profile->account.value);
	free(profile->endpoint.value);
	free(profile->key.value);
	free(profile->sas.value);
	*profile = (struct profile){ 0 };
}

void azure_account_release(struct azure_account *account)
{
	free(account->name);
	free(account->url);
	buffer_release(&account->key);
	free(account->sas);
	*account = (struct azure_account){ 0 };
}

void azure_account_drop_secrets(struct azure_account *account)
{
	buffer_release(&account->key);
	free(TAKE(account->sas));
	account->anonymous = true;
}

bool azure_account_needs_token(const struct azure_account *account)
{
	return !account->key.size && !account->sas && !account->anonymous;
}

static struct setting variable(const char *name, const char *other_name)
{
	if (other_name && !str_env(name))
		name = other_name;
	return (struct setting){ name, str_env(name) ? str_trim(str_env(name)) : NULL };
}

static struct profile read_variables(void)
{
	return (struct profile){
		.account = variable("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"),
		.endpoint = variable(SERVICE_ENDPOINT, NULL),
		.key = variable("AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"),
		.sas = variable("AZURE_STORAGE_SAS_TOKEN", NULL),
	};
}

/* The value of a name in "Name=value;...", or NULL. Names ignore case, and values may hold "=". */
static char *field(const char *text, const char *name)
{
	size_t name_length = strlen(name);
	for (size_t length; *text; text += length + (text[length] == ';')) {
		length = strcspn(text, ";");
		SCOPED(str_drop) char *raw = str_slice(text, length);
		SCOPED(str_drop) char *pair = str_trim(raw);
		if (!strncasecmp(pair, name, name_length) && pair[name_length] == '=' &&
		    pair[name_length + 1])
			return str_trim(pair + name_length + 1);
	}
	return NULL;
}

static char *endpoint_in(const char *text, const char *account)
{
	char *endpoint = field(text, "BlobEndpoint");
	if (endpoint || !account)
		return endpoint;
	SCOPED(str_drop) char *protocol = field(text, "DefaultEndpointsProtocol");
	SCOPED(str_drop) char *domain = field(text, "EndpointSuffix");
	if (!protocol && !domain)
		return NULL;
	return str_format("%s://%s.blob.%s", protocol ? protocol : "https", account,
			  domain ? domain : AZURE_PUBLIC_DOMAIN);
}

static struct error *read_connection_string(struct profile *out)
{
	const char *text = str_env(CONNECTION_STRING);
	if (!text)
		return NULL;
	SCOPED(str_drop) char *emulated = field(text, "UseDevelopmentStorage");
	if (emulated && !strcasecmp(emulated, "true"))
		text = EMULATOR;
	out->account =
		(struct setting){ "AccountName in " CONNECTION_STRING, field(text, "AccountName") };
	out->endpoint = (struct setting){ "the endpoint in " CONNECTION_STRING,
					  endpoint_in(text, out->account.value) };
	out->key =
		(struct setting){ "AccountKey in " CONNECTION_STRING, field(text, "AccountKey") };
	out->sas = (struct setting){ "SharedAccessSignature in " CONNECTION_STRING,
				     field(text, "SharedAccessSignature") };
	if (out->account.value || out->endpoint.value)
		return NULL;
	return error_hint(
		error_new(ERR_USAGE, CONNECTION_STRING " has neither AccountName nor BlobEndpoint"),
		"in a shell it needs quotes, because of its semicolons");
}

/* Azure has the account in the host's name, and an emulator in the path. A gateway has neither. */
static struct error *name_from_endpoint(struct profile *profile)
{
	if (profile->account.value || !profile->endpoint.value)
		return NULL;
	SCOPED(endpoint_release) struct endpoint at = { 0 };
	TRY(endpoint_parse(profile->endpoint.value, profile->endpoint.name, &at));
	profile->account.name = profile->endpoint.name;
	if (strstr(at.host, ".blob."))
		profile->account.value = str_slice(at.host, strcspn(at.host, "."));
	else if (*at.path && azure_is_account_name(at.path + 1))
		profile->account.value = str_copy(at.path + 1);
	return NULL;
}

/* Settles the account's name if it is still open, and empties a profile that is for another. */
static struct error *match_account(struct profile *profile, struct azure_account *account)
{
	TRY(name_from_endpoint(profile));
	const char *name = profile->account.value;
	if (name && !azure_is_account_name(name))
		return error_new(ERR_USAGE,
				 "%s must name an account, in lower-case letters and digits",
				 profile->account.name);
	if (!account->name)
		account->name = str_copy(name);
	if (name && !str_equal(name, account->name))
		profile_release(profile);
	return NULL;
}

static struct error *take_credential(const struct profile *profile, struct azure_account *account)
{
	const struct setting *key = &profile->key, *sas = &profile->sas;
	if (account->sas || account->key.size)
		return NULL;
	if (!key->value)
		return sas->value ? azure_sas_parse(sas->value, sas->name, &account->sas) : NULL;
	secret_register(key->value);
	if (!base64_decode(key->value, &account->key) || !account->key.size)
		return error_new(ERR_USAGE, "%s is not an account key, which is base64", key->name);
	return NULL;
}

static struct error *read_url(const struct setting *endpoint, struct azure_account *account)
{
	SCOPED(endpoint_release) struct endpoint at = { 0 };
	TRY(endpoint_parse(endpoint->value, endpoint->name, &at));
	if (azure_account_needs_token(account))
		TRY(endpoint_require_private(&at, endpoint->name));
	account->url = endpoint_url(&at, "");
	return NULL;
}

static char *public_url(const char *account)
{
	return str_format("https://%s.blob." AZURE_PUBLIC_DOMAIN, account);
}

static struct error *take_endpoint(const struct setting *endpoint,
				   const struct azure_address *address,
				   struct azure_account *account)
{
	/* Only a signature needs the name, once it is known where the account is. */
	if (!account->name && (!endpoint->value || account->key.size))
		return error_hint(error_new(ERR_USAGE,
					    "%s names no storage account, and "
					    "AZURE_STORAGE_ACCOUNT is not set",
					    address->url_prefix),
				  "set it or " CONNECTION_STRING ", or write "
				  "abfss://%s@ACCOUNT.dfs." AZURE_PUBLIC_DOMAIN "/",
				  address->container);
	if (endpoint->value)
		return read_url(endpoint, account);
	account->url =
		address->host ? str_format("https://%s", address->host) : public_url(account->name);
	return NULL;
}

/* In another of Azure's clouds, an account of the same name may be a stranger's. */
static bool leads_to(const struct profile *profile, const char *url)
{
	const char *name = profile->account.value;
	SCOPED(str_drop) char *own = name ? public_url(name) : NULL;
	return str_equal(own, url);
}

struct error *azure_account_find(const struct azure_address *address, struct azure_account *out)
{
	SCOPED(profile_release) struct profile string = { 0 };
	SCOPED(profile_release) struct profile variables = read_variables();
	const char *anonymous = str_env("AZURE_STORAGE_ANON");
	out->name = str_copy(address->account);
	out->sas = str_copy(address->sas);
	out->anonymous = anonymous && (!strcasecmp(anonymous, "true") || str_equal(anonymous, "1"));
	TRY(read_connection_string(&string));
	TRY(match_account(&string, out));
	TRY(match_account(&variables, out));
	TRY(take_credential(&string, out));
	TRY(take_credential(&variables, out));
	const struct setting *endpoint =
		string.endpoint.value ? &string.endpoint : &variables.endpoint;
	TRY(take_endpoint(endpoint, address, out));
	out->is_in_settings =
		endpoint->value || leads_to(&string, out->url) || leads_to(&variables, out->url);
	return NULL;
}
