/* Opening a location with the back end that it names. Only this file knows them all. */
#include "store/azure/azure.h"
#include "store/databricks/databricks.h"
#include "store/gcs/gcs.h"
#include "store/location.h"
#include "store/posix/posix.h"
#include "store/s3/s3.h"
#include "store/webhdfs/webhdfs.h"

struct error *store_connect(const char *location, struct store **out)
{
	if (!*location)
		return error_new(ERR_USAGE, "a location cannot be empty");
	switch (location_kind_of(location)) {
	case LOCATION_PATH:
		return databricks_claims(location) ? databricks_connect(location, out)
						   : posix_connect(location, out);
	case LOCATION_FILE_URL:
		return posix_connect(location, out);
	case LOCATION_S3:
		return s3_connect(location, out);
	case LOCATION_WEBHDFS:
		return webhdfs_connect(location, out);
	case LOCATION_DATABRICKS:
		return databricks_connect(location, out);
	case LOCATION_AZURE:
		return azure_connect(location, out);
	case LOCATION_GCS:
		return gcs_connect(location, out);
	case LOCATION_UNKNOWN:
		break;
	}
	return error_hint(error_new(ERR_USAGE, "no store has the scheme %.*s://",
				    (int)strcspn(location, ":"), location),
			  "'man dsver-stores' lists them");
}
