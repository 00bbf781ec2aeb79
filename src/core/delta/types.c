/* The rules for lists and maps are those of LogicalTypes.md, in apache/parquet-format. */
#include "core/delta/types.h"

#include "base/unicode.h"

#define MOST_DIGITS 38

json_t *delta_field(const char *name, json_t *type)
{
	return memory_check(json_pack("{ss so sb s{}}", "name", name, "type", type, "nullable",
				      true, "metadata"));
}

char *delta_column_name(const char *parent, const char *name)
{
	return str_format("%s%s%s", parent, *parent ? "." : "", name);
}

static struct error *refuse(const char *column, const char *what, const char *cure)
{
	return error_hint(error_new(ERR_UNSUPPORTED,
				    "column '%s' is %s, which Delta Lake cannot describe", column,
				    what),
			  "%s", cure);
}

static struct error *refuse_odd(const char *column)
{
	return refuse(column, "of an unknown or malformed type",
		      "write it as a number, a string, bytes, a struct, a list or a map");
}

/* Delta's integers are signed, so an unsigned one takes the next larger. */
static const char *integer_name(const struct parquet_field *field)
{
	static const char *const names[] = { "byte", "short", "integer", "long", "decimal(20,0)" };
	for (int i = 0; i < 4; i++)
		if (field->bits == 8 << i && field->type == (i < 3 ? PARQUET_INT32 : PARQUET_INT64))
			return names[i + field->is_unsigned];
	return NULL;
}

/* NULL if there is no such type. Readers convert a timestamp of any unit. */
static const char *simple_name(const struct parquet_field *field)
{
	static const char *const as_stored[] = { "boolean", "integer", "long",	 "timestamp",
						 "float",   "double",  "binary", "binary" };
	switch (field->meaning) {
	case PARQUET_AS_STORED:
		return as_stored[field->type];
	case PARQUET_NULL:
		return DELTA_UNTYPED;
	case PARQUET_INTEGER:
		return integer_name(field);
	case PARQUET_STRING:
	case PARQUET_ENUM:
	case PARQUET_JSON:
		return field->type == PARQUET_BYTES ? "string" : NULL;
	case PARQUET_BSON:
	case PARQUET_UUID:
		return field->type >= PARQUET_BYTES ? "binary" : NULL;
	case PARQUET_FLOAT16:
		return field->type == PARQUET_FIXED_BYTES ? "float" : NULL;
	case PARQUET_DATE:
		return field->type == PARQUET_INT32 ? "date" : NULL;
	case PARQUET_TIMESTAMP:
		if (field->type != PARQUET_INT64 || !field->unit)
			return NULL;
		return field->is_utc ? "timestamp" : "timestamp_ntz";
	default:
		return NULL;
	}
}

static struct error *of_decimal(const struct parquet_field *field, const char *column, json_t **out)
{
	if (field->precision > MOST_DIGITS)
		return refuse(column, "a decimal of more than 38 digits",
			      "cast it to a smaller decimal, or to a string");
	if (field->precision < 1 || field->scale < 0 || field->scale > field->precision)
		return refuse(column, "a decimal whose point lies outside its digits",
			      "cast it to a decimal whose scale is from 0 to its precision");
	if (field->type != PARQUET_INT32 && field->type != PARQUET_INT64 &&
	    field->type < PARQUET_BYTES)
		return refuse_odd(column);
	*out = json_sprintf("decimal(%d,%d)", field->precision, field->scale);
	return NULL;
}

static struct error *of_primitive(const struct parquet_field *field, const char *column,
				  json_t **out)
{
	if (field->meaning == PARQUET_DECIMAL)
		return of_decimal(field, column, out);
	if (field->meaning == PARQUET_TIME)
		return refuse(column, "a time of day", "cast it to a string, or to an integer");
	if (field->meaning == PARQUET_INTERVAL)
		return refuse(column, "an interval", "write it as a number of seconds or of days");
	/* Readers would drop the last three digits without a word. */
	if (field->uses_nanos)
		return refuse(column, "a timestamp with parts of a microsecond",
			      "round it to microseconds, or cast it to an integer");
	*out = json_string(simple_name(field));
	return *out ? NULL : refuse_odd(column);
}

static struct error *of_value(const struct parquet_field *field, const char *column, json_t **out);

/* Takes `element`. */
static json_t *array_of(json_t *element)
{
	return memory_check(json_pack("{ss so sb}", "type", "array", "elementType", element,
				      "containsNull", true));
}

/* A repeated field that is not part of a list or a map is a list by itself. */
static struct error *of_field(const struct parquet_field *field, const char *column, json_t **out)
{
	TRY(of_value(field, column, out));
	if (field->repetition == PARQUET_REPEATED)
		*out = array_of(*out);
	return NULL;
}

/* In the older form of a list, no group stands between the list and its element. */
static bool is_element(const struct parquet_field *repeated, const struct parquet_field *list)
{
	return repeated->child_count != 1 || repeated->child->repetition == PARQUET_REPEATED ||
	       str_equal(repeated->name, "array") ||
	       str_equal(str_after(repeated->name, list->name), "_tuple");
}

static struct error *of_list(const struct parquet_field *list, const char *column, json_t **out)
{
	json_t *element = NULL;
	TRY(is_element(list->child, list) ? of_value(list->child, column, &element)
					  : of_field(list->child->child, column, &element));
	*out = array_of(element);
	return NULL;
}

static struct error *of_map(const struct parquet_field *pair, const char *column, json_t **out)
{
	json_auto_t *key = NULL, *value = NULL;
	if (pair->child_count != 2)
		return refuse(column, "a map without a key and a value", "write it as a list");
	TRY(of_field(pair->child, column, &key));
	TRY(of_field(pair->child->next, column, &value));
	*out = memory_check(json_pack("{ss sO sO sb}", "type", "map", "keyType", key, "valueType",
				      value, "valueContainsNull", true));
	return NULL;
}

static struct error *of_struct(const struct parquet_field *group, const char *parent,
			       const json_t *except, json_t **out)
{
	json_auto_t *fields = json_array(), *seen = json_object();
	for (const struct parquet_field *field = group->child; field; field = field->next) {
		SCOPED(str_drop) char *column = delta_column_name(parent, field->name);
		SCOPED(str_drop) char *folded = unicode_lower(field->name);
		const char *twin = json_string_value(json_object_get(seen, folded));
		json_t *type = NULL;
		if (twin)
			return error_hint(error_new(ERR_UNSUPPORTED,
						    "columns '%s' and '%s' are one to Delta Lake, "
						    "which ignores case",
						    twin, column),
					  "rename one of them");
		json_object_set_new(seen, folded, json_string(column));
		if (json_object_get(except, field->name))
			continue;
		TRY(of_field(field, column, &type));
		json_array_append_new(fields, delta_field(field->name, type));
	}
	*out = memory_check(json_pack("{ss sO}", "type", "struct", "fields", fields));
	return NULL;
}

static struct error *of_value(const struct parquet_field *field, const char *column, json_t **out)
{
	if (field->type != PARQUET_GROUP)
		return of_primitive(field, column, out);
	if (!field->child)
		return refuse(column, "a struct without fields", "leave it out");
	if (field->meaning == PARQUET_AS_STORED)
		return of_struct(field, column, NULL, out);
	if (field->meaning == PARQUET_VARIANT)
		return refuse(column, "a variant", "cast it to a string of JSON");
	if (field->child_count != 1 || field->child->repetition != PARQUET_REPEATED)
		return refuse_odd(column);
	if (field->meaning == PARQUET_LIST)
		return of_list(field, column, out);
	return field->meaning == PARQUET_MAP ? of_map(field->child, column, out)
					     : refuse_odd(column);
}

struct error *delta_type_of_file(const struct parquet_footer *footer, const json_t *except,
				 json_t **out)
{
	return of_struct(&footer->fields.items[0], "", except, out);
}
