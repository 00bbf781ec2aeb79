/* The types of credentials file, and the exchanges by which each yields an access token. */
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/process.h"
#include "base/timestamp.h"
#include "store/gcs/internal.h"
#include "store/gcs/wire.h"
#include "store/http/crypto.h"
#include "store/http/oauth.h"
#include "store/http/secret.h"

#define TOKEN_URL "https://oauth2.googleapis.com/token"
#define STORAGE_SCOPE "https://www.googleapis.com/auth/devstorage.read_write"
/* What an account needs in order to act as another. */
#define PLATFORM_SCOPE "https://www.googleapis.com/auth/cloud-platform"
#define IMPERSONATION_URL "service_account_impersonation_url"
#define LIFETIME_SECONDS 3600
/* gcloud does not say how long its token lasts. */
#define GCLOUD_LIFETIME (15 * MINUTE)

typedef struct error *login_fn(const json_t *account, const char *scope, struct credential *out);
static login_fn by_type;

/* The string that an account must have under `key`, or an error that names the key. */
static struct error *account_field(const json_t *account, const char *key, const char **out)
{
	*out = json_member_text(account, key);
	return *out ? NULL : error_new(ERR_DENIED, "\"%s\" is missing", key);
}

static struct error *add_field(struct buffer *form, const json_t *account, const char *key)
{
	const char *value;
	TRY(account_field(account, key, &value));
	query_add(form, key, value);
	return NULL;
}

static const char *token_uri_of(const json_t *account)
{
	const char *uri = json_member_text(account, "token_uri");
	return uri ? uri : TOKEN_URL;
}

static struct oauth_grant grant_at(const char *url, const struct buffer *form)
{
	return (struct oauth_grant){ "Google", url, buffer_text(form), .ca_file = gcs_ca_file() };
}

static struct error *post_to_token_uri(const json_t *account, const struct buffer *form,
				       struct credential *out)
{
	struct oauth_grant grant = grant_at(token_uri_of(account), form);
	return oauth_post(&grant, out);
}

/* The Security Token Service takes its client, if there is one, as Basic authentication. */
static struct error *post_to_token_service(const json_t *account, const struct buffer *form,
					   struct credential *out)
{
	const char *url, *secret = json_member_text(account, "client_secret");
	TRY(account_field(account, "token_url", &url));
	struct oauth_grant grant = grant_at(url, form);
	grant.basic_id = json_member_text(account, "client_id");
	grant.basic_secret = secret ? secret : "";
	return oauth_post(&grant, out);
}

static struct error *add_refresh_grant(struct buffer *form, const json_t *account)
{
	secret_register(json_member_text(account, "refresh_token"));
	secret_register(json_member_text(account, "client_secret"));
	query_add(form, "grant_type", "refresh_token");
	return add_field(form, account, "refresh_token");
}

static struct error *hint_at_login(struct error *err)
{
	return error_is(err, ERR_DENIED) ? error_hint(err, GCS_LOGIN_HINT) : err;
}

/* A refresh token has the scopes that it was granted with. */
static struct error *as_user(const json_t *account, const char *scope, struct credential *out)
{
	(void)scope;
	SCOPED(buffer_release) struct buffer form = { 0 };
	TRY(add_refresh_grant(&form, account));
	TRY(add_field(&form, account, "client_id"));
	TRY(add_field(&form, account, "client_secret"));
	return hint_at_login(post_to_token_uri(account, &form, out));
}

static struct error *as_external_user(const json_t *account, const char *scope,
				      struct credential *out)
{
	(void)scope;
	SCOPED(buffer_release) struct buffer form = { 0 };
	TRY(add_refresh_grant(&form, account));
	return hint_at_login(post_to_token_service(account, &form, out));
}

/* Service accounts: the signed assertion with which they log in. */

DEFINE_DROP(bio_drop, BIO, BIO_free)
DEFINE_DROP(key_drop, EVP_PKEY, EVP_PKEY_free)
DEFINE_DROP(digest_drop, EVP_MD_CTX, EVP_MD_CTX_free)

/* In base64url, without padding. */
static void add_segment(struct buffer *token, const void *data, size_t size)
{
	SCOPED(str_drop) char *text = base64_encode(data, size);
	for (char *at = text; (at = strpbrk(at, "+/"));)
		*at = *at == '+' ? '-' : '_';
	buffer_format(token, "%s%.*s", token->size ? "." : "", (int)strcspn(text, "="), text);
}

static void add_json_segment(struct buffer *token, const json_t *value)
{
	SCOPED(str_drop) char *text = memory_check(json_dumps(value, JSON_COMPACT));
	add_segment(token, text, strlen(text));
}

static bool add_signature(struct buffer *token, const char *pem)
{
	char no_passphrase[] = ""; /* or libcrypto would ask for one on the terminal */
	SCOPED(bio_drop) BIO *text = memory_check(BIO_new_mem_buf(pem, -1));
	SCOPED(key_drop) EVP_PKEY *key = PEM_read_bio_PrivateKey(text, NULL, NULL, no_passphrase);
	if (!key || EVP_PKEY_base_id(key) != EVP_PKEY_RSA)
		return false;
	size_t size = (size_t)EVP_PKEY_size(key);
	SCOPED(memory_drop) unsigned char *signature = memory_zeroed(size, 1);
	SCOPED(digest_drop) EVP_MD_CTX *digest = memory_check(EVP_MD_CTX_new());
	if (EVP_DigestSignInit(digest, NULL, EVP_sha256(), NULL, key) != 1 ||
	    EVP_DigestSign(digest, signature, &size, (unsigned char *)token->data, token->size) !=
		    1)
		return false;
	add_segment(token, signature, size);
	return true;
}

/* A JSON Web Token, signed with RS256 by a private key in PEM. `key_id` may be NULL. */
static struct error *jwt_sign(const json_t *claims, const char *key, const char *key_id, char **out)
{
	json_auto_t *header =
		memory_check(json_pack("{ss ss ss*}", "alg", "RS256", "typ", "JWT", "kid", key_id));
	SCOPED(buffer_release) struct buffer token = { 0 };
	add_json_segment(&token, header);
	add_json_segment(&token, claims);
	if (!add_signature(&token, key)) {
		ERR_clear_error();
		return error_new(ERR_DENIED,
				 "\"private_key\" is not an unencrypted RSA key in PEM");
	}
	*out = buffer_take(&token);
	return NULL;
}

static struct error *as_service_account(const json_t *account, const char *scope,
					struct credential *out)
{
	const char *email, *key;
	TRY(account_field(account, "client_email", &email));
	TRY(account_field(account, "private_key", &key));
	json_int_t now = clock_now() / SECOND;
	json_auto_t *claims =
		memory_check(json_pack("{ss ss ss sI sI}", "iss", email, "scope", scope, "aud",
				       TOKEN_URL, "iat", now, "exp", now + LIFETIME_SECONDS));
	SCOPED(str_drop) char *assertion = NULL;
	TRY(jwt_sign(claims, key, json_member_text(account, "private_key_id"), &assertion));
	secret_register(assertion);
	SCOPED(buffer_release) struct buffer form = { 0 };
	query_add(&form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
	query_add(&form, "assertion", assertion);
	return post_to_token_uri(account, &form, out);
}

static struct error *judge_impersonation(struct http_call *call)
{
	if (!http_succeeded(&call->reply))
		return gcs_refusal(&call->reply);
	struct credential *out = call->arg;
	json_auto_t *reply = json_parse_object(&call->reply.body);
	const char *token = json_member_text(reply, "accessToken"),
		   *expiry = json_member_text(reply, "expireTime");
	if (!token || !expiry || !timestamp_parse(expiry, &out->expires))
		return error_new(ERR_DENIED, "the reply holds no access token");
	str_replace(&out->token, str_copy(token));
	return NULL;
}

static char *impersonation_body(const json_t *account, const char *scope)
{
	json_t *delegates = json_object_get(account, "delegates");
	json_int_t seconds = json_integer_value(
		json_object_get(json_object_get(account, "service_account_impersonation"),
				"token_lifetime_seconds"));
	SCOPED(str_drop)
	char *lifetime =
		str_format("%" JSON_INTEGER_FORMAT "s", seconds ? seconds : LIFETIME_SECONDS);
	json_auto_t *body = memory_check(json_pack("{s[s] ss sO*}", "scope", scope, "lifetime",
						   lifetime, "delegates", delegates));
	return memory_check(json_dumps(body, JSON_COMPACT));
}

/* Trades the token in `credential` for one of the service account that `account` names. */
static struct error *impersonate(const json_t *account, const char *scope,
				 struct credential *credential)
{
	const char *url;
	TRY(account_field(account, IMPERSONATION_URL, &url));
	SCOPED(str_drop) char *body = impersonation_body(account, scope);
	SCOPED(http_call_release)
	struct http_call call = {
		.request = { "POST", str_copy(url), .body = { body, strlen(body) }, .limit = MIB,
			     .ca_file = gcs_ca_file(), .harmless = true },
		.verb = "act as",
		.path = "the service account",
		.judge = judge_impersonation,
		.arg = credential,
	};
	secret_register(credential->token);
	http_add_header(&call.request, "Authorization", "Bearer %s", credential->token);
	http_add_header(&call.request, "Content-Type", "application/json");
	return http_call_run(&call);
}

static struct error *as_impersonator(const json_t *account, const char *scope,
				     struct credential *out)
{
	const json_t *source = json_object_get(account, "source_credentials");
	if (json_object_get(source, "source_credentials"))
		return error_new(ERR_DENIED, "\"source_credentials\" cannot have their own");
	TRY(error_wrap(by_type(source, PLATFORM_SCOPE, out), "source_credentials"));
	return impersonate(account, scope, out);
}

/* gcloud finds the same file, and has what it takes to sign for AWS or to present a certificate. */
static struct error *from_gcloud(struct credential *out)
{
	SCOPED(strlist_release) struct strlist argv = { 0 };
	SCOPED(buffer_release) struct buffer output = { 0 };
	TRY(process_split("gcloud auth application-default print-access-token", &argv));
	TRY(error_wrap(process_capture(argv.items, &output),
		       "its \"credential_source\" needs gcloud"));
	str_replace(&out->token, str_trim(buffer_text(&output)));
	out->expires = clock_now() + GCLOUD_LIFETIME;
	return *out->token ? NULL : error_new(ERR_DENIED, "gcloud printed no access token");
}

/* A workforce pool belongs to no project, so unless a client names one, the file must. */
static void add_user_project(struct buffer *form, const json_t *account)
{
	const char *project = json_member_text(account, "workforce_pool_user_project");
	if (!project || json_member_text(account, "client_id"))
		return;
	json_auto_t *options = memory_check(json_pack("{ss}", "userProject", project));
	SCOPED(str_drop) char *text = memory_check(json_dumps(options, JSON_COMPACT));
	query_add(form, "options", text);
}

/* External accounts: a "credential_source" that is a file or a URL. */

/* The source for AWS has a "url" too, but what is there is no token. */
static bool subject_is_readable(const json_t *source)
{
	return !json_member_text(source, "environment_id") &&
	       (json_member_text(source, "file") || json_member_text(source, "url"));
}

static void add_headers(struct http_request *request, json_t *headers)
{
	for (void *at = json_object_iter(headers); at; at = json_object_iter_next(headers, at)) {
		const char *value = json_string_value(json_object_iter_value(at));
		if (!value)
			continue;
		const char *token = str_after(value, "Bearer ");
		secret_register(token ? token : value);
		http_add_header(request, json_object_iter_key(at), "%s", value);
	}
}

/* A URL without TLS can only be a service of the machine itself, such as Azure's. */
static struct error *subject_fetch(const json_t *source, const char *url, char **out)
{
	SCOPED(http_call_release)
	struct http_call call = {
		.request = { "GET", str_copy(url), .limit = MIB, .ca_file = gcs_ca_file(),
			     .metadata = str_after(url, "http://") != NULL, .secret_path = true },
		.verb = "get a token from",
		.path = "the URL in \"credential_source\"",
	};
	add_headers(&call.request, json_object_get(source, "headers"));
	TRY(http_call_run(&call));
	*out = str_trim(buffer_text(&call.reply.body));
	return NULL;
}

static struct error *subject_unwrap(const json_t *format, char **text)
{
	const char *field, *token;
	TRY(account_field(format, "subject_token_field_name", &field));
	json_auto_t *wrapped = json_loads(*text, 0, NULL);
	TRY(error_wrap(account_field(wrapped, field, &token), "in the subject token"));
	str_replace(text, str_copy(token));
	return NULL;
}

/* Gives the token from another provider that proves who an external account is. */
static struct error *subject_read(const json_t *source, char **out)
{
	const char *file = json_member_text(source, "file");
	const json_t *format = json_object_get(source, "format");
	TRY(file ? credential_read_file(file, out)
		 : subject_fetch(source, json_member_text(source, "url"), out));
	if (str_equal(json_member_text(format, "type"), "json"))
		TRY(subject_unwrap(format, out));
	secret_register(*out);
	return **out ? NULL : error_new(ERR_DENIED, "the subject token is empty");
}

static struct error *exchange_subject(const json_t *account, const json_t *source,
				      const char *scope, struct credential *out)
{
	SCOPED(buffer_release) struct buffer form = { 0 };
	SCOPED(str_drop) char *subject = NULL;
	query_add(&form, "grant_type", "urn:ietf:params:oauth:grant-type:token-exchange");
	query_add(&form, "requested_token_type", "urn:ietf:params:oauth:token-type:access_token");
	query_add(&form, "scope", scope);
	add_user_project(&form, account);
	TRY(add_field(&form, account, "audience"));
	TRY(add_field(&form, account, "subject_token_type"));
	TRY(subject_read(source, &subject));
	query_add(&form, "subject_token", subject);
	return post_to_token_service(account, &form, out);
}

static struct error *as_external_account(const json_t *account, const char *scope,
					 struct credential *out)
{
	const json_t *source = json_object_get(account, "credential_source");
	if (!source)
		return error_new(ERR_DENIED, "\"credential_source\" is missing");
	if (!subject_is_readable(source))
		return from_gcloud(out);
	if (!json_member_text(account, IMPERSONATION_URL))
		return exchange_subject(account, source, scope, out);
	TRY(exchange_subject(account, source, PLATFORM_SCOPE, out));
	return impersonate(account, scope, out);
}

static const struct {
	const char *name;
	login_fn *login;
} types[] = {
	{ "authorized_user", as_user },
	{ "external_account", as_external_account },
	{ "external_account_authorized_user", as_external_user },
	{ "impersonated_service_account", as_impersonator },
	{ "service_account", as_service_account },
};

static struct error *by_type(const json_t *account, const char *scope, struct credential *out)
{
	const char *type, *universe = json_member_text(account, "universe_domain");
	TRY(account_field(account, "type", &type));
	/* The secrets of another universe's account must not go to the public service. */
	if (universe && !str_equal(universe, "googleapis.com"))
		return error_new(ERR_DENIED, "\"universe_domain\" can only be googleapis.com");
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (str_equal(type, types[i].name))
			return types[i].login(account, scope, out);
	SCOPED(str_drop) char *shown = secret_scrub(type);
	return error_new(ERR_DENIED, "credentials of type \"%s\" are not supported", shown);
}

struct error *gcs_account_login(const json_t *account, struct credential *out)
{
	return by_type(account, STORAGE_SCOPE, out);
}
