/* The columns of one Parquet file, as the JSON by which Delta Lake describes types. */
#pragma once

#include "base/json.h"
#include "base/parquet/footer.h"

/* The type of a column that can hold only nulls. It gives way to any other. */
#define DELTA_UNTYPED "void"

/*
 * Gives a struct. Columns that are keys in `except` are left out. What Delta cannot describe is
 * ERR_UNSUPPORTED, with the column and a cure.
 */
struct error *delta_type_of_file(const struct parquet_footer *footer, const json_t *except,
				 json_t **out) MUST_USE;

/* Every field is nullable, since a later file may lack it. Takes `type`. */
json_t *delta_field(const char *name, json_t *type);
/* How messages call a field. `parent` is "" for a column. */
char *delta_column_name(const char *parent, const char *name);
