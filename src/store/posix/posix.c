#include "store/posix/posix.h"

/* The back end's table, and its operations on single names. */
#include <errno.h>
#include <unistd.h>

#include "base/access.h"
#include "base/path.h"
#include "base/portable.h"
#include "base/report.h"
#include "store/location.h"
#include "store/posix/internal.h"

static struct error *posix_stat(struct backend *backend, const char *path, struct store_info *out)
{
	report_request("stat %s", path);
	struct stat status;
	if (lstat(path, &status) != 0)
		return error_errno(errno, "cannot find %s", path);
	bool symlinked = S_ISLNK(status.st_mode);
	if (!symlinked || stat(path, &status) == 0)
		*out = posix_describe(backend, &status, posix_acl_bars_group(path, "", &status));
	else if (errno == ENOENT || errno == ELOOP)
		*out = (struct store_info){ STORE_SPECIAL, .problem = "a link that leads nowhere" };
	else
		return error_errno(errno, "cannot follow %s", path);
	out->symlinked = symlinked;
	if (symlinked)
		out->withheld |= posix_withheld_on_way(path);
	return NULL;
}

static struct error *posix_remove(struct backend *backend, const char *path)
{
	(void)backend;
	report_request("unlink %s", path);
	if (unlink(path) == 0 || errno == ENOENT || errno == ENOTDIR)
		return NULL;
	return error_errno(errno, "cannot remove %s", path);
}

static struct error *posix_remove_dir(struct backend *backend, const char *path)
{
	(void)backend;
	report_request("rmdir %s", path);
	return rmdir(path) == 0 ? NULL : error_errno(errno, "cannot remove %s", path);
}

static struct error *posix_rename(struct backend *backend, const char *from, const char *to)
{
	(void)backend;
	report_request("rename %s %s", from, to);
	if (portable_rename_new(from, to) != 0)
		return error_errno(errno, "cannot rename %s to %s", from, to);
	return posix_sync_parent(to);
}

static void posix_free(struct backend *backend)
{
	free(backend);
}

static const struct backend_ops posix_ops = {
	.stat = posix_stat,
	.list = posix_list,
	.remove = posix_remove,
	.free = posix_free,
	.get = posix_get,
	.read = posix_read,
	.write = posix_write,
	.walk = posix_walk,
	.remove_tree = posix_remove_tree,
	.remove_dir = posix_remove_dir,
	.make_dir = posix_make_dir,
	.make_private_dir = posix_make_private_dir,
	.check_removable = posix_check_removable,
	.is_being_written = posix_is_being_written,
	.touch = posix_touch,
	.open_up_dir = posix_open_up_dir,
	.flush = posix_flush,
	.rename = posix_rename,
	.copy = posix_link,
};

static struct store *posix_new(const char *path, struct store_traits traits)
{
	struct backend *backend = NEW(struct backend);
	backend->ops = &posix_ops;
	backend->traits = traits;
	backend->traits.may_fold_names = true;
	backend->url_prefix = str_copy("");
	return store_new(backend, path);
}

struct store *posix_mount_new(const char *path)
{
	return posix_new(path, (struct store_traits){ .directories = true,
						      .doubtful_create = true,
						      .torn_records = true,
						      .width = 16 });
}

/* More threads than cores pay where files are not cached, and cost little where they are. */
static struct store *posix_disk_new(const char *path)
{
	access_umask();
	long cores = sysconf(_SC_NPROCESSORS_ONLN);
	return posix_new(path,
			 (struct store_traits){ .directories = true,
						.renames = true,
						.copies = true,
						.local = true,
						.permissions = true,
						.width = (unsigned)LESSER(GREATER(cores, 8), 16) });
}

bool posix_lies_on_fuse(const char *path)
{
	SCOPED(str_drop) char *existing = str_copy(path);
	while (access(existing, F_OK) != 0 && !str_equal(existing, "/"))
		str_replace(&existing, path_dir(existing));
	return portable_is_fuse(existing);
}

static struct error *path_of_file_url(const char *url, char **out)
{
	SCOPED(location_release) struct location parts = { 0 };
	TRY(location_parse(url, &parts));
	if (*parts.authority && !str_equal(parts.authority, "localhost"))
		return error_hint(
			error_new(ERR_USAGE, "%s names the host %s", url, parts.authority),
			"an absolute path takes three slashes: file:///path");
	*out = path_join("/", parts.path);
	return NULL;
}

struct error *posix_connect(const char *location, struct store **out)
{
	SCOPED(str_drop) char *path = NULL;
	bool is_url = location_kind_of(location) == LOCATION_FILE_URL;
	TRY(is_url ? path_of_file_url(location, &path) : path_absolute(location, &path));
	*out = posix_lies_on_fuse(path) ? posix_mount_new(path) : posix_disk_new(path);
	return NULL;
}
