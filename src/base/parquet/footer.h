/*
 * The footer of a Parquet file: its schema and its number of rows. Read the end of the file, ask
 * parquet_footer_size() how much of it the footer takes, read more if need be, and parse that.
 *
 * What is not Parquet, or is malformed, encrypted or beyond the limits, is ERR_UNSUPPORTED. The
 * messages do not name the file.
 */
#pragma once

#include "base/stream.h"

#define PARQUET_MAGIC "PAR1"
#define PARQUET_TRAILER_SIZE 8 /* the footer's length, and the magic */
#define PARQUET_LARGEST_FOOTER (256 * MIB)
#define PARQUET_MOST_FIELDS 200000
#define PARQUET_DEEPEST 100

/* The next two enums have the numbers of the format. */
enum parquet_type {
	PARQUET_GROUP = -1,
	PARQUET_BOOLEAN,
	PARQUET_INT32,
	PARQUET_INT64,
	PARQUET_INT96,
	PARQUET_FLOAT,
	PARQUET_DOUBLE,
	PARQUET_BYTES,
	PARQUET_FIXED_BYTES,
};
enum parquet_repetition {
	PARQUET_REQUIRED,
	PARQUET_OPTIONAL,
	PARQUET_REPEATED
};

/* What the stored values stand for: the logical type, or else the older converted type. */
enum parquet_meaning {
	PARQUET_AS_STORED,
	PARQUET_STRING,
	PARQUET_MAP,
	PARQUET_LIST,
	PARQUET_ENUM,
	PARQUET_DECIMAL,
	PARQUET_DATE,
	PARQUET_TIME,
	PARQUET_TIMESTAMP,
	PARQUET_INTERVAL,
	PARQUET_INTEGER,
	PARQUET_NULL,
	PARQUET_JSON,
	PARQUET_BSON,
	PARQUET_UUID,
	PARQUET_FLOAT16,
	PARQUET_VARIANT,
	PARQUET_GEOMETRY,
	PARQUET_GEOGRAPHY,
	PARQUET_NEWER, /* than this parser */
};
enum parquet_unit {
	PARQUET_MILLIS = 1,
	PARQUET_MICROS,
	PARQUET_NANOS
};

struct parquet_field {
	char *name; /* UTF-8 */
	enum parquet_type type;
	enum parquet_repetition repetition;
	enum parquet_meaning meaning;
	int precision, scale;	/* of a decimal */
	int bits;		/* of an integer */
	bool is_unsigned;	/* of an integer */
	bool is_utc;		/* of a timestamp: it is an instant, and not a clock's reading */
	enum parquet_unit unit; /* of a timestamp */
	bool uses_nanos;	/* of a timestamp: its statistics show a part of a microsecond */
	int child_count;
	const struct parquet_field *child, *next; /* its first child, and its next sibling */
};

struct parquet_footer {
	uint64_t rows; /* at most INT64_MAX */
	struct {
		struct parquet_field *items; /* the first is the root, whose children are columns */
		size_t count, capacity;
	} fields;
};

/* How many of the file's last bytes the parser needs. `tail` has its trailer, or all of it. */
struct error *parquet_footer_size(struct span tail, uint64_t file_size, size_t *out) MUST_USE;
/* `tail` may hold more than is needed. Release `out` even after a failure. */
struct error *parquet_footer_parse(struct span tail, uint64_t file_size, struct parquet_footer *out)
	MUST_USE;
void parquet_footer_release(struct parquet_footer *footer);
