#include "core/dataset/side_file.h"

#include "base/path.h"
#include "base/str.h"

#define STARTED "_started_"
#define COMMITTED "_committed_"
#define SUCCESS "_SUCCESS"

enum middle {
	NOTHING,
	DIGITS,
	ANYTHING
};

/* A name is a start, a middle and an end. */
static const struct pattern {
	const char *start;
	enum middle middle;
	const char *end;
	enum side_kind kind;
	bool is_dir, must_be_empty;
} patterns[] = {
	{ SUCCESS, NOTHING, "", SIDE_RECEIPT },
	{ ".", ANYTHING, ".crc", SIDE_RECEIPT },
	{ "", ANYTHING, "_$folder$", SIDE_RECEIPT, .must_be_empty = true }, /* EMR and s3n */
	{ ".DS_Store", NOTHING, "", SIDE_RECEIPT },			    /* the Finder's */
	{ STARTED, DIGITS, "", SIDE_STARTED },				    /* Databricks */
	{ COMMITTED, DIGITS, "", SIDE_RECEIPT },
	{ COMMITTED "vacuum", DIGITS, "", SIDE_RECEIPT },
	{ "_temporary", NOTHING, "", SIDE_SCRATCH, .is_dir = true },
	{ ".spark-staging-", ANYTHING, "", SIDE_SCRATCH, .is_dir = true },
	{ ".hive-staging", ANYTHING, "", SIDE_SCRATCH, .is_dir = true },
	{ ".emrfs_staging_", ANYTHING, "", SIDE_SCRATCH, .is_dir = true },
	{ "__magic", NOTHING, "", SIDE_SCRATCH, .is_dir = true }, /* S3A */
	{ "__magic_job-", ANYTHING, "", SIDE_SCRATCH, .is_dir = true },
	{ "_metadata", NOTHING, "", SIDE_INDEX }, /* Parquet's summary */
	{ "_delta_log", NOTHING, "", SIDE_INDEX, .is_dir = true },
	{ "_spark_metadata", NOTHING, "", SIDE_INDEX, .is_dir = true },
	{ ".hoodie", NOTHING, "", SIDE_INDEX, .is_dir = true },
};

static bool matches(const struct pattern *pattern, const char *name, size_t length)
{
	size_t start = strlen(pattern->start), end = strlen(pattern->end);
	if (length < start + end || strncmp(name, pattern->start, start) != 0 ||
	    strncmp(name + length - end, pattern->end, end) != 0)
		return false;
	size_t middle = length - start - end;
	if (pattern->middle == DIGITS)
		return middle && strspn(name + start, "0123456789") >= middle;
	return pattern->middle == ANYTHING || !middle;
}

static enum side_kind kind_of_name(const char *name, size_t length, bool is_dir, uint64_t size)
{
	/* This runs for every component of every path, and nearly all end here. */
	if (!length || (*name != '_' && *name != '.' && name[length - 1] != '$'))
		return SIDE_NONE;
	for (const struct pattern *row = patterns; row < patterns + COUNT_OF(patterns); row++)
		if (row->is_dir == is_dir && !(row->must_be_empty && size) &&
		    matches(row, name, length))
			return row->kind;
	return SIDE_NONE;
}

/* The first component that matches decides the kind. `end` gets the end of that component. */
static enum side_kind classify(const char *path, bool is_dir, uint64_t size, const char **end)
{
	for (;; path = *end + 1) {
		*end = path + strcspn(path, "/");
		enum side_kind kind =
			kind_of_name(path, (size_t)(*end - path), is_dir || **end, size);
		if (kind != SIDE_NONE || !**end)
			return kind;
	}
}

enum side_kind side_file_kind(const char *path, bool is_dir, uint64_t size)
{
	const char *end;
	return classify(path, is_dir, size, &end);
}

bool side_file_is_hidden(const char *path)
{
	for (;; path++) {
		size_t length = strcspn(path, "/");
		if (*path == '.' || (*path == '_' && !memchr(path, '=', length)))
			return true;
		if (!*(path += length))
			return false;
	}
}

/* A job that has succeeded can still leave the scratch files of a task that lost a race. */
char *side_file_that_ends(const char *path)
{
	const char *end;
	bool started = classify(path, false, 0, &end) == SIDE_STARTED;
	SCOPED(str_drop) char *sign = str_slice(path, (size_t)(end - path));
	const char *name = path_base(sign);
	return str_format("%.*s%s%s", (int)(name - sign), sign, started ? COMMITTED : SUCCESS,
			  started ? name + strlen(STARTED) : "");
}

size_t side_file_index_length(const char *path)
{
	const char *end;
	classify(path, false, 0, &end);
	return (size_t)(end - path);
}
