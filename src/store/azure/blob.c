/* Looking at, reading and removing one blob or one directory. */
#include "store/azure/internal.h"
#include "store/azure/wire.h"
#include "store/http/range.h"

static struct error *read_properties(struct azure_call *call)
{
	if (azure_read_properties(&call->http.reply.headers, call->http.arg))
		return NULL;
	return error_new(ERR_FAILED, "the reply gives no size or no time");
}

struct error *azure_stat(struct backend *backend, const char *path, struct store_info *out)
{
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "HEAD", "find", path);
	call.check = read_properties;
	call.http.arg = out;
	return http_call_run(&call.http);
}

struct error *azure_get(struct backend *backend, const char *path, struct backend_range *range,
			struct buffer *out)
{
	if (!*path)
		return error_new(ERR_NOT_FOUND, "%s is a container, not a file",
				 backend->url_prefix);
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "GET", "read", path);
	return http_call_run_range(&call.http, range, out);
}

static struct error *remove_with_snapshots(struct backend *backend, const char *path)
{
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "DELETE", "remove", path);
	http_add_header(&call.http.request, "x-ms-delete-snapshots", "include");
	return error_ignore(http_call_run(&call.http), ERR_NOT_FOUND);
}

struct error *azure_remove(struct backend *backend, const char *path)
{
	if (!*path)
		return NULL; /* the container stays */
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "DELETE", "remove", path);
	SCOPED(error_drop)
	struct error *err = error_ignore(http_call_run(&call.http), ERR_NOT_FOUND);
	/* The first request cannot ask to remove snapshots too, as a directory refuses that. */
	if (str_equal(call.code, "SnapshotsPresent"))
		return remove_with_snapshots(backend, path);
	/*
	 * A directory that was written to since the walk stays. In a flat account the new blobs
	 * would stay too.
	 */
	return str_equal(call.code, "DirectoryIsNotEmpty") ? NULL : TAKE(err);
}

/* The request that removes a directory would remove a file as well, so this looks first. */
struct error *azure_remove_dir(struct backend *backend, const char *path)
{
	if (!*path || !((struct azure *)backend)->hierarchical)
		return NULL;
	struct store_info info;
	TRY(azure_stat(backend, path, &info));
	return info.kind == STORE_DIR ? azure_remove(backend, path) : NULL;
}
