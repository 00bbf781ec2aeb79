/*
 * Who is asking: the holder of a delegation token if one is given, and otherwise a named user,
 * until a server asks for Kerberos. token.c then trades the ticket for a token.
 */
#include <pwd.h>
#include <strings.h>
#include <unistd.h>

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

struct error *webhdfs_login_fetch(void *arg, struct credential *out)
{
	(void)arg;
	const char *token = str_env("DSVER_HDFS_TOKEN"), *file = str_env("DSVER_HDFS_TOKEN_FILE");
	if (token) {
		out->token = str_trim(token);
		return NULL;
	}
	if (file)
		return error_wrap(credential_read_file(file, &out->token), "DSVER_HDFS_TOKEN_FILE");
	out->id = str_copy(str_env("HADOOP_USER_NAME"));
	return out->id ? NULL : read_account_name(&out->id);
}

struct error *webhdfs_login_add(struct webhdfs_call *call, struct buffer *query)
{
	struct webhdfs *hdfs = call->hdfs;
	const struct credential *credential = &call->credential;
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
