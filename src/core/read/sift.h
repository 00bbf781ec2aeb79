/* The versions that have some metadata, or that changed some path. */
#pragma once

#include "core/read/catalog.h"

struct sift {
	json_t *meta;	  /* each of its members has to be the same; or NULL */
	const char *path; /* a file or a directory, tidy; or NULL */
};

/* As catalog_list() with details. A path has changed if it differs in the next older version. */
struct error *sift_versions(struct dataset *dataset, const struct catalog_query *query,
			    struct sift sift, struct catalog *out) MUST_USE;
