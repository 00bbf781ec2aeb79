/* The visible versions of a dataset, newest first, in few requests even when there are many. */
#pragma once

#include "core/version/version.h"

struct catalog_query {
	int64_t since, until;
	uint64_t limit; /* UINT64_MAX for none */
	bool details;	/* otherwise a version may have no more than its name */
	bool archived;	/* list the archives and not the versions */
};

struct catalog {
	struct version *items;
	size_t count, capacity;
};

struct error *catalog_list(struct dataset *dataset, const struct catalog_query *query,
			   struct catalog *out) MUST_USE;
void catalog_release(struct catalog *catalog);

/* Picks the versions that have some metadata, or that changed some path. */
struct sift {
	json_t *meta;	  /* a version's metadata must have each of these members; or NULL */
	const char *path; /* a file or a directory, tidy; or NULL */
};

/* As catalog_list() with details. A path has changed if it differs in the next older version. */
struct error *sift_versions(struct dataset *dataset, const struct catalog_query *query,
			    struct sift sift, struct catalog *out) MUST_USE;
