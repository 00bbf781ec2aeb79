#include "core/delta/schema.h"

#include "base/unicode.h"
#include "core/delta/types.h"

/*
 * Readers know no type for a column that has held only nulls, so they are told that it has
 * strings. This key of the column's metadata keeps what is really known.
 */
#define KNOWN_TYPE "dsver.knownType"
#define EARLIER_FILES "the table's earlier files"

/* A type is a name, or an object with "fields" or with some of these. */
static const char *const inner_types[] = { "elementType", "keyType", "valueType" };

struct delta_schema {
	json_t *data;	    /* a struct of the columns that are read from the files */
	json_t *partitions; /* the type of each partition column; NULL until a path is added */
	char *first_path;   /* NULL if the partition columns come from the log */
	json_t *origins;    /* for each field, the file that gave it its type */
	json_t *last_file;  /* the type of the last file, which most files repeat */
};

struct delta_schema *delta_schema_new(void)
{
	struct delta_schema *schema = NEW(struct delta_schema);
	schema->data = memory_check(json_pack("{ss s[]}", "type", "struct", "fields"));
	schema->origins = memory_check(json_object());
	return schema;
}

void delta_schema_free(struct delta_schema *schema)
{
	if (!schema)
		return;
	json_decref(schema->data);
	json_decref(schema->partitions);
	json_decref(schema->origins);
	json_decref(schema->last_file);
	free(schema->first_path);
	free(schema);
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static json_t *fields_of(const json_t *type)
{
	return json_object_get(type, "fields");
}

static const char *kind_of(const json_t *type)
{
	return json_string_value(type) ?: text_at(type, "type");
}

static bool is_well_formed(const json_t *type)
{
	const char *kind = kind_of(type);
	if (json_is_string(type))
		return !str_equal(kind, "array") && !str_equal(kind, "map") &&
		       !str_equal(kind, "struct");
	if (str_equal(kind, "array"))
		return is_well_formed(json_object_get(type, "elementType"));
	if (str_equal(kind, "map"))
		return is_well_formed(json_object_get(type, "keyType")) &&
		       is_well_formed(json_object_get(type, "valueType"));
	for (size_t i = 0; i < json_array_size(fields_of(type)); i++) {
		const json_t *field = json_array_get(fields_of(type), i);
		if (!text_at(field, "name") || !is_well_formed(json_object_get(field, "type")))
			return false;
	}
	return str_equal(kind, "struct") && json_is_array(fields_of(type));
}

static struct error *damaged(void)
{
	return error_new(ERR_DAMAGED, "the table's schema is malformed");
}

struct error *delta_schema_parse(const json_t *metadata, struct delta_schema **out)
{
	SCOPED(delta_schema_drop) struct delta_schema *schema = delta_schema_new();
	json_auto_t *table = json_loads(text_at(metadata, "schemaString") ?: "", 0, NULL);
	const json_t *names = json_object_get(metadata, "partitionColumns");
	if (!str_equal(kind_of(table), "struct") || !is_well_formed(table) || !json_is_array(names))
		return damaged();
	schema->partitions = json_object();
	for (size_t i = 0; i < json_array_size(names); i++)
		json_object_set_new(schema->partitions, json_string_value(json_array_get(names, i)),
				    json_null());
	size_t found = 0;
	for (size_t i = 0; i < json_array_size(fields_of(table)); i++) {
		const json_t *field = json_array_get(fields_of(table), i);
		const char *name = text_at(field, "name");
		const char *known = text_at(json_object_get(field, "metadata"), KNOWN_TYPE);
		json_auto_t *type = known ? json_loads(known, JSON_DECODE_ANY, NULL)
					  : json_incref(json_object_get(field, "type"));
		if (!is_well_formed(type))
			return damaged();
		if (json_is_null(json_object_get(schema->partitions, name)) && json_is_string(type))
			found += json_object_set(schema->partitions, name, type) == 0;
		else
			json_array_append_new(fields_of(schema->data),
					      delta_field(name, TAKE(type)));
	}
	if (found != json_array_size(names))
		return damaged();
	*out = TAKE(schema);
	return NULL;
}

/* One file's type on its way into the table's. */
struct merge {
	struct delta_schema *schema;
	const char *path;
};

/* A field that has no origin of its own came with the nearest field around it that has. */
static const char *origin_of(const struct merge *merge, const char *column, const char *outer)
{
	return text_at(merge->schema->origins, column) ?: outer;
}

static void note_origin(const struct merge *merge, const char *column)
{
	json_object_set_new(merge->schema->origins, column, json_string(merge->path));
}

static struct error *merge_fields(const struct merge *merge, json_t *fields, const json_t *more,
				  const char *parent, const char *origin);

/* Merges the member `key` of `from` into that of `into`. */
static struct error *merge_type(const struct merge *merge, json_t *into, const json_t *from,
				const char *key, const char *column, const char *origin)
{
	json_t *old = json_object_get(into, key), *new = json_object_get(from, key);
	if (!new || str_equal(kind_of(new), DELTA_UNTYPED))
		return NULL;
	if (str_equal(kind_of(old), DELTA_UNTYPED)) {
		json_object_set_new(into, key, json_deep_copy(new));
		note_origin(merge, column);
		return NULL;
	}
	if (!str_equal(kind_of(old), kind_of(new)))
		return error_hint(error_new(ERR_UNSUPPORTED,
					    "column '%s' has the type %s in %s, but %s in %s",
					    column, kind_of(new), merge->path, kind_of(old),
					    origin),
				  "cast it to one type in all files, or give it another name");
	for (size_t i = 0; i < COUNT_OF(inner_types); i++)
		TRY(merge_type(merge, old, new, inner_types[i], column, origin));
	return fields_of(new) ? merge_fields(merge, fields_of(old), fields_of(new), column, origin)
			      : NULL;
}

static struct error *merge_fields(const struct merge *merge, json_t *fields, const json_t *more,
				  const char *parent, const char *origin)
{
	json_auto_t *by_name = json_object();
	for (size_t i = 0; i < json_array_size(fields); i++) {
		SCOPED(str_drop)
		char *folded = unicode_lower(text_at(json_array_get(fields, i), "name"));
		json_object_set(by_name, folded, json_array_get(fields, i));
	}
	for (size_t i = 0; i < json_array_size(more); i++) {
		const json_t *new = json_array_get(more, i);
		const char *name = text_at(new, "name");
		SCOPED(str_drop) char *folded = unicode_lower(name);
		json_t *old = json_object_get(by_name, folded);
		SCOPED(str_drop)
		char *column = delta_column_name(parent, text_at(old, "name") ?: name);
		/* A copy, since the merge may note another origin. */
		SCOPED(str_drop) char *first = str_copy(origin_of(merge, column, origin));
		if (!old) {
			json_array_append_new(fields, json_deep_copy(new));
			note_origin(merge, column);
		} else if (str_equal(text_at(old, "name"), name)) {
			TRY(merge_type(merge, old, new, "type", column, first));
		} else {
			return error_hint(error_new(ERR_UNSUPPORTED,
						    "column '%s' of %s is spelled '%s' in %s",
						    column, first, name, merge->path),
					  "spell it alike in all files");
		}
	}
	return NULL;
}

static void widen_partition(struct delta_schema *schema, const char *name, const char *type)
{
	const char *old = text_at(schema->partitions, name);
	if (!str_equal(old, type))
		json_object_set_new(schema->partitions, name,
				    json_string(str_equal(old, DELTA_UNTYPED) ? type : "string"));
}

static char *names_of(json_t *object)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
		strlist_add(&names, json_object_iter_key(at));
	return names.count ? strlist_join(&names, ", ") : str_copy("nothing");
}

static struct error *other_partitions(struct delta_schema *schema, const char *path, json_t *values)
{
	SCOPED(str_drop) char *new = names_of(values), *old = names_of(schema->partitions);
	return error_hint(error_new(ERR_UNSUPPORTED, "%s is partitioned by %s, but %s by %s", path,
				    new, schema->first_path ?: EARLIER_FILES, old),
			  "put all files in key=value folders with the same keys");
}

struct error *delta_schema_add_path(struct delta_schema *schema, const char *path)
{
	json_auto_t *values = NULL;
	const char *name;
	json_t *value;
	TRY(delta_partition_values(path, &values));
	if (!schema->partitions) {
		schema->partitions = json_object();
		schema->first_path = str_copy(path);
		json_object_foreach (values, name, value)
			json_object_set_new(schema->partitions, name, json_string(DELTA_UNTYPED));
	}
	if (json_object_size(values) != json_object_size(schema->partitions))
		return other_partitions(schema, path, values);
	json_object_foreach (values, name, value) {
		if (!json_object_get(schema->partitions, name))
			return other_partitions(schema, path, values);
		if (json_is_string(value))
			widen_partition(schema, name,
					delta_partition_type(json_string_value(value)));
	}
	return NULL;
}

struct error *delta_schema_add_footer(struct delta_schema *schema, const char *path,
				      const struct parquet_footer *footer)
{
	json_auto_t *type = NULL;
	TRY(delta_schema_add_path(schema, path));
	/* Readers take a partition column from the folders, even if the files have it too. */
	TRY(error_wrap(delta_type_of_file(footer, schema->partitions, &type), "%s", path));
	for (const struct parquet_field *field = footer->fields.items->child; field;
	     field = field->next)
		if (field->meaning == PARQUET_STRING &&
		    json_object_get(schema->partitions, field->name))
			widen_partition(schema, field->name, "string");
	if (json_equal(type, schema->last_file))
		return NULL;
	json_decref(schema->last_file);
	schema->last_file = json_incref(type);
	return merge_fields(&(struct merge){ schema, path }, fields_of(schema->data),
			    fields_of(type), "", EARLIER_FILES);
}

struct findings {
	bool has_untyped, has_ntz;
};

/* Makes the member `key` of `holder` a type that readers know. */
static void publish_type(json_t *holder, const char *key, struct findings *out)
{
	json_t *type = json_object_get(holder, key);
	out->has_ntz |= str_equal(kind_of(type), "timestamp_ntz");
	for (size_t i = 0; json_is_object(type) && i < COUNT_OF(inner_types); i++)
		publish_type(type, inner_types[i], out);
	for (size_t i = 0; i < json_array_size(fields_of(type)); i++)
		publish_type(json_array_get(fields_of(type), i), "type", out);
	if (str_equal(kind_of(type), DELTA_UNTYPED)) {
		out->has_untyped = true;
		json_object_set_new(holder, key, json_string("string"));
	}
}

static void set_dumped(json_t *object, const char *key, const json_t *value)
{
	SCOPED(str_drop)
	char *text = memory_check(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
	json_object_set_new(object, key, json_string(text));
}

static struct error *publish_column(json_t *field, json_t *seen, bool *needs_ntz)
{
	const char *name = text_at(field, "name");
	SCOPED(str_drop) char *folded = unicode_lower(name);
	json_auto_t *known = json_deep_copy(json_object_get(field, "type"));
	struct findings findings = { 0 };
	if (text_at(seen, folded))
		return error_hint(
			error_new(ERR_UNSUPPORTED,
				  "column '%s' and the folders' '%s' are one to Delta Lake, "
				  "which ignores case",
				  text_at(seen, folded), name),
			"spell them alike, or rename one of them");
	json_object_set_new(seen, folded, json_string(name));
	publish_type(field, "type", &findings);
	if (findings.has_untyped)
		set_dumped(json_object_get(field, "metadata"), KNOWN_TYPE, known);
	*needs_ntz |= findings.has_ntz;
	return NULL;
}

struct error *delta_schema_describe(const struct delta_schema *schema, json_t *metadata,
				    bool *needs_ntz)
{
	json_auto_t *table = json_deep_copy(schema->data), *names = json_array(),
		    *seen = json_object();
	const char *name;
	json_t *type;
	*needs_ntz = false;
	if (!json_array_size(fields_of(table)))
		return error_hint(
			error_new(ERR_UNSUPPORTED,
				  "a Delta table needs a column that is not a partition"),
			"write a Parquet file with such a column, even if it has no rows");
	json_object_foreach (schema->partitions, name, type) {
		json_array_append_new(names, json_string(name));
		json_array_append_new(fields_of(table), delta_field(name, json_incref(type)));
	}
	for (size_t i = 0; i < json_array_size(fields_of(table)); i++)
		TRY(publish_column(json_array_get(fields_of(table), i), seen, needs_ntz));
	set_dumped(metadata, "schemaString", table);
	json_object_set(metadata, "partitionColumns", names);
	return NULL;
}
