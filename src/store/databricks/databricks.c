/* The tables of the two APIs, and whether a location leads to one or to a cluster's mount. */
#include <unistd.h>

#include "base/path.h"
#include "store/databricks/internal.h"
#include "store/location.h"
#include "store/posix/posix.h"

#define VOLUMES_MOUNT "/" VOLUMES

struct place {
	char *path; /* as the APIs have it, without the leading slash */
	/* Spark takes /dbfs/p for dbfs:/dbfs/p, but /Volumes/p suits it and other programs too. */
	const char *url_prefix;
};

static void place_release(struct place *place)
{
	free(place->path);
}

/* A cluster that runs the user's own container has only the file. */
static bool is_cluster(void)
{
	return str_env("DATABRICKS_RUNTIME_VERSION") ||
	       access("/databricks/DBR_VERSION", F_OK) == 0;
}

static bool is_in_volumes(const struct place *place)
{
	return path_below(place->path, VOLUMES) != NULL;
}

static bool place_of_local_path(const char *local_path, struct place *out)
{
	SCOPED(str_drop) char *absolute = NULL;
	SCOPED(error_drop) struct error *err = path_absolute(local_path, &absolute);
	if (!err && path_below(absolute, DBFS_MOUNT))
		*out = (struct place){ str_copy(path_below(absolute, DBFS_MOUNT)), DBFS_PREFIX };
	else if (!err && path_below(absolute, VOLUMES_MOUNT))
		*out = (struct place){ str_copy(absolute + 1), "/" };
	return out->path != NULL;
}

bool databricks_claims(const char *local_path)
{
	SCOPED(place_release) struct place place = { 0 };
	return place_of_local_path(local_path, &place) && is_cluster();
}

static struct error *place_of_url(const char *url, struct place *out)
{
	SCOPED(location_release) struct location parts = { 0 };
	TRY(location_parse(url, &parts));
	if (*parts.authority)
		return error_hint(error_new(ERR_USAGE, "a dbfs URL names no host"),
				  "write it with one slash, as dbfs:/path; the workspace goes in "
				  "DATABRICKS_HOST");
	*out = (struct place){ TAKE(parts.path), DBFS_PREFIX };
	return NULL;
}

static struct error *find_place(const char *location, struct place *out)
{
	if (location_is_remote(location) || !place_of_local_path(location, out))
		TRY(place_of_url(location, out));
	if (is_in_volumes(out) && path_depth(out->path) < VOLUME_DEPTH)
		return error_hint(error_new(ERR_USAGE, "%s names no volume", location),
				  "write it as %s" VOLUMES "/catalog/schema/volume/path",
				  out->url_prefix);
	return NULL;
}

static void workspace_free(struct backend *backend)
{
	struct workspace *workspace = (struct workspace *)backend;
	credentials_free(workspace->login);
	databricks_settings_release(&workspace->settings);
	free(workspace);
}

static struct error *workspace_describe(struct backend *backend, store_fact_fn *tell, void *arg)
{
	const struct workspace *workspace = (struct workspace *)backend;
	tell("endpoint", workspace->settings.host, arg);
	if (workspace->settings.profile)
		tell("profile", workspace->settings.profile, arg);
	return credentials_describe(workspace->login, tell, arg);
}

static const struct backend_ops dbfs_ops = {
	.stat = dbfs_stat,
	.list = dbfs_list,
	.remove = dbfs_remove,
	.free = workspace_free,
	.describe = workspace_describe,
	.get = dbfs_get,
	.put = dbfs_put,
	.upload_begin = dbfs_upload_begin,
	.upload_part = dbfs_upload_part,
	.upload_complete = dbfs_upload_complete,
	.upload_end = dbfs_upload_end,
	.remove_tree = dbfs_remove_tree,
	.remove_dir = dbfs_remove_dir,
	.make_dir = dbfs_make_dir,
};

static const struct backend_ops volume_ops = {
	.stat = volume_stat,
	.list = volume_list,
	.remove = volume_remove,
	.free = workspace_free,
	.describe = workspace_describe,
	.get = volume_get,
	.put = volume_put,
	.upload_begin = volume_upload_begin,
	.upload_part = volume_upload_part,
	.upload_complete = volume_upload_complete,
	.upload_end = volume_upload_end,
	.remove_dir = volume_remove_dir,
	.make_dir = volume_make_dir,
};

/* Takes the settings. */
static struct store *open_api(const struct place *place, struct databricks_settings *settings)
{
	struct workspace *workspace = NEW(struct workspace);
	workspace->settings = *settings;
	*settings = (struct databricks_settings){ 0 };
	workspace->login = credentials_new(databricks_login, &workspace->settings);

	struct backend *backend = &workspace->backend;
	/* Databricks promises neither a single winner of a race nor that a file appears whole. */
	backend->traits = (struct store_traits){ .directories = true,
						 .doubtful_create = true,
						 .torn_records = true,
						 .width = REQUESTS_AT_ONCE };
	backend->url_prefix = str_copy(place->url_prefix);
	backend->identity = str_copy(DBFS_PREFIX);
	backend->ops = &dbfs_ops;
	if (is_in_volumes(place)) {
		workspace->is_volume = true;
		backend->ops = &volume_ops;
		backend->pins_reads = true;
		backend->parallel_parts = true;
		backend->max_parts = VOLUME_MOST_PARTS;
	}
	return store_new(backend, place->path);
}

/*
 * Some kinds of compute lack a mount, and any mkdir as root leaves a plain directory of its name.
 * Writing there would fill a disk that is soon thrown away.
 */
static bool is_mounted(const struct place *place)
{
	SCOPED(str_drop)
	char *path = path_join(is_in_volumes(place) ? "/" : DBFS_MOUNT, place->path);
	return posix_lies_on_fuse(path);
}

static struct error *not_mounted(const struct place *place, const char *more)
{
	return error_hint(error_new(ERR_DENIED, "this cluster has no %s mounted%s",
				    is_in_volumes(place) ? VOLUMES_MOUNT : DBFS_MOUNT, more),
			  "set DATABRICKS_HOST and DATABRICKS_TOKEN, and use a dbfs:/ URL");
}

struct error *databricks_check_file_url(const char *url)
{
	SCOPED(location_release) struct location parts = { 0 };
	SCOPED(place_release) struct place place = { 0 };
	TRY(location_parse(url, &parts));
	SCOPED(str_drop) char *path = path_join("/", parts.path);
	return place_of_local_path(path, &place) && is_cluster() && !is_mounted(&place)
		       ? not_mounted(&place, "")
		       : NULL;
}

static struct store *open_mount(const struct place *place)
{
	SCOPED(str_drop) char *absolute = path_join("/", place->path);
	return is_in_volumes(place) ? posix_mount_new(absolute) : dbfs_mount_new(place->path);
}

struct error *databricks_connect(const char *location, struct store **out)
{
	SCOPED(place_release) struct place place = { 0 };
	SCOPED(databricks_settings_release) struct databricks_settings settings = { 0 };
	TRY(find_place(location, &place));
	SCOPED(error_drop) struct error *err = databricks_settings_load(&settings);
	bool has_no_login = error_is(err, ERR_NOT_FOUND) || error_is(err, ERR_UNSUPPORTED);
	if (is_cluster() &&
	    (has_no_login || settings.guesses_login || path_below(place.path, "mnt")) &&
	    is_mounted(&place)) {
		*out = open_mount(&place);
		return NULL;
	}
	if (is_cluster() && error_is(err, ERR_NOT_FOUND))
		return not_mounted(&place, ", and there are no credentials for the Databricks API");
	TRY(error_recast(error_recast(TAKE(err), ERR_NOT_FOUND, ERR_DENIED), ERR_UNSUPPORTED,
			 ERR_USAGE));
	*out = open_api(&place, &settings);
	return NULL;
}
