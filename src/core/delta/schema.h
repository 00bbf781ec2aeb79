/*
 * The schema of a Delta table, learnt from its files. Start with nothing, or with what the log
 * says if some of its files stay. Add the footer of each new file, and describe it. Types only
 * widen, so to add an old file again changes nothing. A schema is not thread-safe.
 *
 * What Delta cannot describe is ERR_UNSUPPORTED, with the file, the column and a cure. The schema
 * is then of no further use.
 */
#pragma once

#include "base/json.h"
#include "base/parquet/footer.h"
#include "core/delta/partition.h"

struct delta_schema;

struct delta_schema *delta_schema_new(void);
/* From the body of a metaData action. ERR_DAMAGED if dsver cannot have written that. */
struct error *delta_schema_parse(const json_t *metadata, struct delta_schema **out) MUST_USE;
void delta_schema_free(struct delta_schema *schema);
DEFINE_DROP(delta_schema_drop, struct delta_schema, delta_schema_free)

/* Paths are within the version, such as day=1/part-0.parquet. */
struct error *delta_schema_add_footer(struct delta_schema *schema, const char *path,
				      const struct parquet_footer *footer) MUST_USE;
/* The part of that which learns the partition columns. All paths must agree on them. */
struct error *delta_schema_add_path(struct delta_schema *schema, const char *path) MUST_USE;

/*
 * Sets schemaString and partitionColumns in the body of a metaData action. `needs_ntz` says that
 * the protocol must have reader version 3, and timestampNtz among both lists of features.
 */
struct error *delta_schema_describe(const struct delta_schema *schema, json_t *metadata,
				    bool *needs_ntz) MUST_USE;
