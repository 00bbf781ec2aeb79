/*
 * Trading a Kerberos ticket for a delegation token, as Hadoop's own client does. Without one, a
 * NameNode would issue and store a new token for every file.
 */
#include "base/clock.h"
#include "store/webhdfs/internal.h"

/* Clusters keep a token for a day by default. One that lapses sooner is replaced on refusal. */
#define TOKEN_LIFE (12 * HOUR)

static struct error *read_token(struct webhdfs_call *call)
{
	return reply_read_token(&call->http.reply.body, call->http.arg);
}

/* A cluster that has Kerberos only at its door gives no token, and gets the ticket every time. */
struct error *webhdfs_token_fetch(void *backend, struct credential *out)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call =
		webhdfs_call_new(backend, "GET", "GETDELEGATIONTOKEN", "log in to", "");
	call.with_ticket = true;
	call.read = read_token;
	call.http.arg = &out->token;
	TRY(webhdfs_call_run(&call));
	out->expires = clock_now() + TOKEN_LIFE;
	out->source = "a Kerberos ticket";
	str_replace(&call.hdfs->own_token, str_copy(out->token));
	return NULL;
}

/* It gets one try, since the token lapses by itself in the end. */
void webhdfs_token_cancel(struct webhdfs *hdfs)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call =
		webhdfs_call_new(&hdfs->backend, "PUT", "CANCELDELEGATIONTOKEN", "log out of", "");
	call.with_ticket = true;
	query_add(&call.query, "token", hdfs->own_token);
	SCOPED(error_drop) struct error *err = call.http.prepare(&call.http);
	if (!err)
		err = http_send(&call.http.request, &call.http.reply);
}
