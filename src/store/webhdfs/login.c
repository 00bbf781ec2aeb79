/*
 * Who is asking: the holder of a delegation token if one is given, and otherwise a named user,
 * until a server asks for Kerberos. webhdfs.c then trades the ticket for a token. A stranger gets
 * only the name: no token, no password and no ticket.
 */
#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include "base/path.h"
#include "store/http/crypto.h"
#include "store/http/secret.h"
#include "store/webhdfs/internal.h"

static struct error *read_account_name(char **out)
{
	struct passwd entry, *found = NULL;
	char space[16 * KIB];
	getpwuid_r(geteuid(), &entry, space, sizeof(space), &found);
	if (!found)
		return error_new(ERR_USAGE, "this account has no name: set HADOOP_USER_NAME");
	*out = str_copy(found->pw_name);
	return NULL;
}

static const char *secret_setting(const struct webhdfs *hdfs, const char *variable)
{
	return hdfs->backend.stranger ? NULL : str_env(variable);
}

struct error *webhdfs_login_fetch(void *arg, struct credential *out)
{
	const char *token = secret_setting(arg, "DSVER_HDFS_TOKEN");
	const char *file = secret_setting(arg, "DSVER_HDFS_TOKEN_FILE");
	if (token) {
		out->token = str_trim(token);
		return credential_from("DSVER_HDFS_TOKEN", out, NULL);
	}
	if (file)
		return credential_from("DSVER_HDFS_TOKEN_FILE", out,
				       error_wrap(credential_read_file(file, &out->token),
						  "DSVER_HDFS_TOKEN_FILE"));
	out->source = "only a user's name";
	out->id = str_copy(str_env("HADOOP_USER_NAME"));
	return out->id ? NULL : read_account_name(&out->id);
}

static struct error *check_private(const char *url)
{
	SCOPED(endpoint_release) struct endpoint at = { 0 };
	TRY(endpoint_parse(url, "the gateway's address", &at));
	if (endpoint_is_private(&at))
		return NULL;
	return error_hint(
		error_new(ERR_USAGE, "DSVER_HDFS_PASSWORD would go to %s in the clear", url),
		"use swebhdfs://");
}

static char *read_gateway_path(void)
{
	const char *typed = str_env("DSVER_HDFS_GATEWAY_PATH");
	SCOPED(str_drop) char *rooted = str_format("/%s", typed ? typed : "");
	SCOPED(str_drop) char *path = path_tidy(rooted);
	/* The address that Knox shows has the API's own path at its end. */
	if (str_ends_with(path, "/webhdfs/v1"))
		path[strlen(path) - strlen("/webhdfs/v1")] = '\0';
	return url_encode_path(str_equal(path, "/") ? "" : path);
}

struct error *webhdfs_login_read_gateway(struct webhdfs *hdfs)
{
	const char *password = secret_setting(hdfs, "DSVER_HDFS_PASSWORD");
	hdfs->gateway_path = read_gateway_path();
	if (!password)
		return NULL;
	secret_register(password);
	for (size_t i = 0; i < hdfs->cluster.namenodes.count; i++)
		TRY(check_private(hdfs->cluster.namenodes.items[i]));
	SCOPED(str_drop) char *user = str_copy(str_env("HADOOP_USER_NAME"));
	if (!user)
		TRY(read_account_name(&user));
	SCOPED(str_drop) char *pair = str_format("%s:%s", user, password);
	hdfs->basic_login = base64_encode(pair, strlen(pair));
	secret_register(hdfs->basic_login);
	return NULL;
}

void webhdfs_login_add_password(const struct webhdfs *hdfs, struct http_request *request)
{
	if (hdfs->basic_login)
		http_add_header(request, "Authorization", "Basic %s", hdfs->basic_login);
}

struct error *webhdfs_login_add(struct webhdfs_call *call, struct buffer *query)
{
	struct webhdfs *hdfs = call->hdfs;
	const struct credential *credential = &call->credential;
	/* The gateway tells the cluster who is asking. */
	webhdfs_login_add_password(hdfs, &call->http.request);
	if (hdfs->basic_login)
		return NULL;
	if (!call->with_ticket) {
		call->login = hdfs->wants_kerberos ? hdfs->kerberos_login : hdfs->given_login;
		TRY(credentials_get(call->login, &call->credential));
	}
	call->http.request.negotiate = !credential->id && !credential->token;
	query_add(query, "user.name", credential->id);
	query_add(query, "delegation", credential->token);
	/* A token already says on whose behalf it is. */
	query_add(query, "doas", credential->token ? NULL : str_env("HADOOP_PROXY_USER"));
	return NULL;
}

static bool asks_for_kerberos(const struct http_reply *reply)
{
	const char *challenge = http_header(&reply->headers, "WWW-Authenticate");
	return reply->status == 401 && challenge &&
	       !strncasecmp(challenge, "Negotiate", strlen("Negotiate"));
}

struct error *webhdfs_login_refused(struct webhdfs_call *call, struct error *err)
{
	struct http_call *http = &call->http;
	if (http->backend->stranger)
		return err;
	if (call->hdfs->basic_login)
		return error_hint(err, "check HADOOP_USER_NAME and DSVER_HDFS_PASSWORD");
	if (http->reply.status == 401 && !asks_for_kerberos(&http->reply) &&
	    *call->hdfs->gateway_path)
		return error_hint(err, "the gateway may want DSVER_HDFS_PASSWORD");
	if (call->credential.token) {
		http->cured = http_call_renew(http, call->login, &call->credential);
		return error_hint(err, "the delegation token may have expired");
	}
	if (http->request.negotiate)
		return error_hint(err, "the cluster wants a Kerberos ticket: run kinit");
	if (!call->at_datanode && asks_for_kerberos(&http->reply))
		call->hdfs->wants_kerberos = http->cured = true;
	return err;
}
