/* One request: which NameNode it goes to, and what its errors mean. */
#include "store/webhdfs/internal.h"

static unsigned namenode_count(const struct webhdfs_call *call)
{
	return (unsigned)call->hdfs->cluster.namenodes.count;
}

/*
 * Skips the NameNodes that gave no reply in this call, as long as there is another. A failover
 * takes time, and the retries are best spent on the standby that is about to take over.
 */
static void turn_to_next_namenode(struct webhdfs_call *call)
{
	unsigned from = call->namenode, next = from;
	for (unsigned i = 0; i <= namenode_count(call); i++) {
		next = next + 1 < namenode_count(call) ? next + 1 : 0;
		if (!(call->silent & 1U << next))
			break;
	}
	/* Another thread may have turned already, and further. */
	atomic_compare_exchange_strong(&call->hdfs->active, &from, next);
}

const char *webhdfs_name_problem(const char *path)
{
	if (strchr(path, ':'))
		return "a name in HDFS cannot have a colon";
	/* The server would put a stand-in for each such byte, and so mix up names. */
	return str_is_utf8(path) ? NULL : "a name in HDFS must be UTF-8";
}

static struct error *prepare(struct http_call *http)
{
	struct webhdfs_call *call = (struct webhdfs_call *)http;
	if (http->reply.outcome == HTTP_UNREACHABLE || http->reply.outcome == HTTP_LOST) {
		call->silent |= 1U << call->namenode;
		turn_to_next_namenode(call);
	}
	/*
	 * The server would refuse such a name. No file can have it, so to any request but a write
	 * it is simply missing.
	 */
	const char *problem = webhdfs_name_problem(http->path);
	if (problem)
		return error_new(str_equal(http->request.method, "PUT") ? ERR_FAILED
									: ERR_NOT_FOUND,
				 "%s", problem);
	SCOPED(buffer_release) struct buffer query = { 0 };
	buffer_add(&query, call->query.data, call->query.size);
	TRY(webhdfs_login_add(call, &query));
	call->namenode = call->hdfs->active;
	SCOPED(str_drop) char *path = url_encode_path(http->path);
	str_replace(&http->request.url,
		    str_format("%s%s" WEBHDFS_ROOT "%s?%s",
			       call->hdfs->cluster.namenodes.items[call->namenode],
			       call->hdfs->gateway_path, path, query.data));
	return NULL;
}

static const struct known_exception {
	const char *name;
	enum error_kind kind;
} known_exceptions[] = {
	{ "AccessControlException", ERR_DENIED },
	{ "AlreadyBeingCreatedException", ERR_TRANSIENT },
	{ "AuthenticationException", ERR_DENIED },
	{ "AuthorizationException", ERR_DENIED },
	{ "FileAlreadyExistsException", ERR_CONFLICT },
	{ "FileNotFoundException", ERR_NOT_FOUND },
	{ "InvalidToken", ERR_DENIED },
	{ "NotReplicatedYetException", ERR_TRANSIENT },
	{ "ParentNotDirectoryException", ERR_CONFLICT },
	{ "PathIsNotEmptyDirectoryException", ERR_CONFLICT },
	{ "RecoveryInProgressException", ERR_TRANSIENT },
	{ "RetriableException", ERR_TRANSIENT },
	{ "SafeModeException", ERR_TRANSIENT },
	{ "SecurityException", ERR_DENIED },
};

/* HttpFS passes on much that the NameNode throws as a RemoteException, with only its message. */
static const struct wrapped_exception {
	const char *phrase, *name;
} wrapped_exceptions[] = {
	{ "is not supported in state standby", "StandbyException" },
	{ "Name node is in safe mode", "SafeModeException" },
	{ "NameNode still not started", "RetriableException" },
	{ "Server too busy", "RetriableException" },
	{ "lease is currently owned by", "AlreadyBeingCreatedException" },
	{ "is already the current lease holder", "AlreadyBeingCreatedException" },
	{ "recovery is in progress", "RecoveryInProgressException" },
	{ "is not allowed to impersonate", "AuthorizationException" },
	{ "is non empty", "PathIsNotEmptyDirectoryException" },
};

static void unwrap(struct remote_exception *exception)
{
	for (size_t i = 0; i < COUNT_OF(wrapped_exceptions); i++)
		if (str_equal(exception->name, "RemoteException") &&
		    strstr(exception->message, wrapped_exceptions[i].phrase))
			str_replace(&exception->name, str_copy(wrapped_exceptions[i].name));
}

static bool exception_is(const struct webhdfs_call *call, const char *name)
{
	return str_equal(call->exception.name, name);
}

/* Hadoop 2.7 ends the line with the mode of what could not be entered, as ls would print it. */
static bool denies_entering_a_file(const char *message)
{
	SCOPED(str_drop) char *line = str_slice(message, strcspn(message, "\n"));
	const char *mode = strrchr(line, ':');
	return strstr(line, "access=EXECUTE,") && mode && mode[1] == '-';
}

/* If a parent in the path is a file, HDFS may report that as a lack of permission to enter it. */
static bool has_file_for_parent(const struct webhdfs_call *call)
{
	const char *message = call->exception.message;
	return exception_is(call, "ParentNotDirectoryException") ||
	       (exception_is(call, "AccessControlException") &&
		(strstr(message, "is not a directory)") || denies_entering_a_file(message)));
}

/* The status says little: any I/O error is 403 from a NameNode, and 500 from HttpFS. */
static enum error_kind kind_of_exception(const struct webhdfs_call *call)
{
	const char *method = call->http.request.method, *java_class = call->exception.java_class;
	if (has_file_for_parent(call))
		return str_equal(method, "PUT") ? ERR_CONFLICT : ERR_NOT_FOUND;
	for (size_t i = 0; i < COUNT_OF(known_exceptions); i++)
		if (exception_is(call, known_exceptions[i].name))
			return known_exceptions[i].kind;
	int status = call->http.reply.status;
	if (status == 401)
		return ERR_DENIED;
	bool passing = status == 429 || status > 501 || str_after(java_class, "java.net.") ||
		       (status == 500 && str_after(java_class, "java.lang."));
	return passing ? ERR_TRANSIENT : ERR_FAILED;
}

/* A standby that is shown a token fails in checking it, and names the cause only in the text. */
static bool is_standby(const struct webhdfs_call *call)
{
	return exception_is(call, "StandbyException") ||
	       exception_is(call, "ObserverRetryOnActiveException") ||
	       ((exception_is(call, "SecurityException") || exception_is(call, "InvalidToken")) &&
		strstr(call->exception.message, "StandbyException"));
}

static bool is_bad_login(const struct webhdfs_call *call, const struct error *err)
{
	return error_is(err, ERR_DENIED) && !exception_is(call, "AccessControlException");
}

static struct error *refusal(struct webhdfs_call *call)
{
	const struct http_reply *reply = &call->http.reply;
	const struct remote_exception *exception = &call->exception;
	/* A missing service must not pass for a missing dataset. */
	if (!*exception->name && reply->status == 404)
		return error_hint(error_new(ERR_FAILED, "the server does not speak WebHDFS"),
				  "give the NameNode's HTTP port, and check dfs.webhdfs.enabled; "
				  "for Knox, set DSVER_HDFS_GATEWAY_PATH");
	struct error *err = http_refusal(reply, exception->name, exception->message);
	if (is_standby(call)) {
		err->kind = ERR_TRANSIENT;
		turn_to_next_namenode(call);
		call->http.cured = ++call->standbys < namenode_count(call);
	} else if (*exception->name) {
		err->kind = kind_of_exception(call);
	}
	return is_bad_login(call, err) ? webhdfs_login_refused(call, err) : err;
}

static struct error *judge(struct http_call *http)
{
	struct webhdfs_call *call = (struct webhdfs_call *)http;
	remote_exception_release(&call->exception);
	if (call->redirected && http->reply.status == 307)
		return NULL;
	if (http_succeeded(&http->reply))
		return call->read ? error_recast(call->read(call), ERR_DAMAGED, ERR_TRANSIENT)
				  : NULL;
	reply_read_exception(&http->reply.body, &call->exception);
	unwrap(&call->exception);
	return refusal(call);
}

struct webhdfs_call webhdfs_call_new(struct backend *backend, const char *method,
				     const char *operation, const char *verb, const char *path)
{
	struct webhdfs *hdfs = webhdfs_of(backend);
	struct webhdfs_call call = {
		.http = { .request = { .method = method, .ca_file = hdfs->ca_file },
			  .backend = backend,
			  .verb = verb,
			  .path = path,
			  .prepare = prepare,
			  .judge = judge },
		.hdfs = hdfs,
	};
	query_add(&call.query, "op", operation);
	/* A cluster that guards against forged requests may want this, with any value. */
	http_add_header(&call.http.request, "X-XSRF-HEADER", "dsver");
	return call;
}

void webhdfs_call_set_mode(struct webhdfs_call *call, unsigned mode)
{
	SCOPED(str_drop) char *octal = str_format("%o", mode & ~call->hdfs->umask);
	query_add(&call->query, "permission", octal);
	/* Under a default ACL the umask does not count, and Hadoop 3 takes this mode instead. */
	str_replace(&octal, str_format("%o", mode));
	query_add(&call->query, "unmaskedpermission", octal);
}

struct error *webhdfs_call_run(struct webhdfs_call *call)
{
	struct error *err = http_call_run(&call->http);
	if (call->http.reply.outcome != HTTP_UNREACHABLE || !error_is(err, ERR_TRANSIENT))
		return err;
	SCOPED(str_drop) char *tried = strlist_join(&call->hdfs->cluster.namenodes, " or ");
	return error_hint(err, "check that WebHDFS is at %s; 'man dsver-hdfs' says how it is found",
			  tried);
}

void webhdfs_call_release(struct webhdfs_call *call)
{
	http_call_release(&call->http);
	buffer_release(&call->query);
	remote_exception_release(&call->exception);
	credential_release(&call->credential);
}
