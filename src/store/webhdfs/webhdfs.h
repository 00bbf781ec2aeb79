/*
 * HDFS through its HTTP interface, on a NameNode or an HttpFS gateway: webhdfs://, swebhdfs://, and
 * hdfs://, for which Hadoop's own settings give the address.
 */
#pragma once

#include "store/backend.h"

struct error *webhdfs_connect(const char *location, bool trusted, struct store **out) MUST_USE;
