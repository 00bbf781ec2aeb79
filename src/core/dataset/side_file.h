/* The files that Spark, Hadoop, Databricks and their kin write beside the data. */
#pragma once

#include "base/memory.h"

enum side_kind {
	SIDE_NONE,
	SIDE_RECEIPT, /* such as _SUCCESS: holds no data, so it may be replaced */
	SIDE_STARTED, /* a write has begun in this directory */
	SIDE_SCRATCH, /* is, or lies in, a directory where unfinished work is kept */
	SIDE_INDEX,   /* is, or lies in, a list of the table's files that readers go by */
};

/* `path` is within a payload. */
enum side_kind side_file_kind(const char *path, bool is_dir, uint64_t size);

/* An index counts as data, because a table with no rows has nothing else. */
static inline bool side_file_is_data(enum side_kind kind)
{
	return kind == SIDE_NONE || kind == SIDE_INDEX;
}

/* Do engines pass over this path? By Spark's rule, _key=value is a partition and _metadata not. */
bool side_file_is_hidden(const char *path);

/* For SIDE_STARTED and SIDE_SCRATCH: the path of the receipt that says that the work is done. */
char *side_file_that_ends(const char *path);
/* For SIDE_INDEX: the length of the part of the path that names the whole index. */
size_t side_file_index_length(const char *path);
