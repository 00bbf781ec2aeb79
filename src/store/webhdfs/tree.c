/* Making directories, setting their modes, and removing files and trees. */
#include "base/path.h"
#include "store/webhdfs/internal.h"

static struct error *read_boolean(struct webhdfs_call *call)
{
	return reply_read_boolean(&call->http.reply.body, call->http.arg);
}

static struct error *make_dirs(struct backend *backend, const char *path, unsigned mode)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call = webhdfs_call_new(backend, "PUT", "MKDIRS", "create", path);
	bool made = false;
	webhdfs_call_set_mode(&call, mode);
	call.read = read_boolean;
	call.http.arg = &made;
	TRY(webhdfs_call_run(&call));
	if (!made)
		return error_new(ERR_FAILED, "cannot create %s%s: the server gives no reason",
				 backend->url_prefix, path);
	return NULL;
}

struct error *webhdfs_make_dir(struct backend *backend, const char *path, bool durable)
{
	(void)durable; /* the NameNode answers only once its log is on disk */
	return make_dirs(backend, path, 0777);
}

static struct error *change_mode(struct backend *backend, const char *verb, const char *path,
				 unsigned mode)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call = webhdfs_call_new(backend, "PUT", "SETPERMISSION", verb, path);
	webhdfs_call_set_mode(&call, mode);
	return webhdfs_call_run(&call);
}

struct error *webhdfs_make_private_dir(struct backend *backend, const char *path, unsigned withheld)
{
	struct file_status status;
	struct error *err = webhdfs_status(backend, path, &status);
	if (error_catch(&err, ERR_NOT_FOUND)) {
		/* Missing parents would get the same mode. */
		SCOPED(str_drop) char *parent = path_dir(path);
		TRY(make_dirs(backend, parent, 0777));
		return make_dirs(backend, path, 0777 & ~withheld);
	}
	if (err || !(status.mode & withheld))
		return err;
	return change_mode(backend, "restrict", path, status.mode & ~withheld);
}

struct error *webhdfs_open_up_dir(struct backend *backend, const char *path, unsigned withheld)
{
	return change_mode(backend, "open up", path, 0777 & ~withheld);
}

static struct error *delete_path(struct backend *backend, const char *path, bool recursive)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call = webhdfs_call_new(backend, "DELETE", "DELETE", "remove", path);
	bool existed;
	query_add(&call.query, "recursive", recursive ? "true" : "false");
	call.read = read_boolean;
	call.http.arg = &existed;
	return error_ignore(webhdfs_call_run(&call), ERR_NOT_FOUND);
}

struct error *webhdfs_remove(struct backend *backend, const char *path)
{
	return delete_path(backend, path, false);
}

struct error *webhdfs_remove_tree(struct backend *backend, const char *path)
{
	return delete_path(backend, path, true);
}

/* The request that removes an empty directory would remove a file just as well. */
struct error *webhdfs_remove_dir(struct backend *backend, const char *path)
{
	struct file_status status;
	TRY(webhdfs_status(backend, path, &status));
	if (status.kind != STORE_DIR || status.occupied)
		return error_new(ERR_CONFLICT, "%s%s is no empty directory", backend->url_prefix,
				 path);
	return delete_path(backend, path, false);
}
