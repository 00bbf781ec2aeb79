/*
 * Databricks: dbfs:/path is in DBFS, and dbfs:/Volumes/catalog/schema/volume/path in a Unity
 * Catalog volume. The settings are those of the Databricks CLI.
 *
 * A cluster shows the same files below /dbfs and /Volumes. There every spelling goes through the
 * API if there are credentials, and through the mount if there are none. The mount points in
 * /dbfs/mnt always go through the mount, since the API does not serve them.
 */
#pragma once

#include "store/backend.h"

/* Takes a dbfs: URL, or a local path that databricks_claims(). */
backend_connect_fn databricks_connect;

/* Is this a cluster, and does the local path lie below one of its mounts? */
bool databricks_claims(const char *local_path);

/* On a cluster, fails if a file: URL names a mount that is not there. */
struct error *databricks_check_file_url(const char *url) MUST_USE;
