/* From the host or nameservice in a URL to the HTTP addresses of its NameNodes. */
#pragma once

#include "store/location.h"
#include "store/webhdfs/site.h"

#define MOST_NAMENODES 32

/* Starts zeroed. */
struct cluster {
	char *url;		  /* as Hadoop would open its root: "hdfs://nameservice/" */
	struct strlist namenodes; /* "http://host:port"; at least one */
};

/* A setting that is missing or wrong is ERR_USAGE, and is named. */
struct error *cluster_find(const struct site *, const struct location *url, struct cluster *out)
	MUST_USE;
/* The first NameNode that neither Hadoop's settings nor the user have named, or NULL. */
const char *cluster_stranger(const struct cluster *cluster, const struct site *site);
void cluster_release(struct cluster *cluster);
