/* Opening a location with the back end that it names. Only this file knows them all. */
#include "store/azure/azure.h"
#include "store/databricks/databricks.h"
#include "store/gcs/gcs.h"
#include "store/location.h"
#include "store/posix/posix.h"
#include "store/s3/s3.h"
#include "store/webhdfs/webhdfs.h"

/*
 * Only a location in HDFS, Azure or S3 can choose a server or a login. The other back ends take
 * theirs from the user's settings, and so need not know whether the location is `trusted`.
 */
static struct error *connect_by_kind(const char *location, bool trusted, struct store **out)
{
	if (!*location)
		return error_new(ERR_USAGE, "a location cannot be empty");
	switch (location_kind_of(location)) {
	case LOCATION_PATH:
		return databricks_claims(location) ? databricks_connect(location, out)
						   : posix_connect(location, out);
	case LOCATION_FILE_URL:
		TRY(databricks_check_file_url(location));
		return posix_connect(location, out);
	case LOCATION_S3:
		return s3_connect(location, trusted, out);
	case LOCATION_WEBHDFS:
		return webhdfs_connect(location, trusted, out);
	case LOCATION_DATABRICKS:
		return databricks_connect(location, out);
	case LOCATION_AZURE:
		return azure_connect(location, trusted, out);
	case LOCATION_GCS:
		return gcs_connect(location, out);
	case LOCATION_UNKNOWN:
		break;
	}
	return error_hint(error_new(ERR_USAGE, "no store has the scheme %.*s://",
				    (int)strcspn(location, ":"), location),
			  "'man dsver-stores' lists them");
}

static struct error *connect_with_hint(const char *location, bool trusted, struct store **out)
{
	struct error *err = connect_by_kind(location, trusted, out);
	bool has_settings =
		location_is_remote(location) && location_kind_of(location) != LOCATION_UNKNOWN;
	return has_settings || error_is(err, ERR_DENIED) ? backend_point_to_doctor(err) : err;
}

bool location_is_alias(const char *location)
{
	return *location == '/' && databricks_claims(location);
}

struct error *store_connect(const char *location, struct store **out)
{
	return connect_with_hint(location, true, out);
}

struct error *store_connect_untrusted(const char *location, struct store **out)
{
	return connect_with_hint(location, false, out);
}
