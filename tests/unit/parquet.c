/* Footers, the Delta schemas that they give, and checkpoints. */
#include "base/parquet/thrift.h"
#include "core/delta/checkpoint.h"
#include "core/delta/schema.h"
#include "unit/unit.h"

/* Converted types, plus one so that zero is none. */
enum {
	UTF8 = 1,
	MAP,
	PAIRS,
	LIST,
	DECIMAL = 6,
	DATE,
	TIME,
	MILLIS = 10,
	UINT8 = 12,
	UINT64 = 15
};

struct element {
	const char *name;
	int type, converted, children;
	bool repeats;
	int precision;
	enum parquet_meaning logical; /* a timestamp is of nanoseconds, without a zone */
};

#define GROUP(name, ...)                         \
	{                                        \
		name, PARQUET_GROUP, __VA_ARGS__ \
	}
#define LONG(name, ...)                          \
	{                                        \
		name, PARQUET_INT64, __VA_ARGS__ \
	}
#define COLUMNS(count, ...) \
	((const struct element[]){ GROUP("root", 0, count), __VA_ARGS__, { 0 } })

static void put_logical(struct thrift_writer *element, enum parquet_meaning meaning)
{
	struct thrift_writer choice = thrift_put_struct(element, 10);
	struct thrift_writer chosen = thrift_put_struct(&choice, (int)meaning);
	if (meaning == PARQUET_TIMESTAMP) {
		struct thrift_writer unit = thrift_put_struct(&chosen, 2);
		struct thrift_writer nanos = thrift_put_struct(&unit, PARQUET_NANOS);
		thrift_end_struct(&nanos);
		thrift_end_struct(&unit);
	}
	thrift_end_struct(&chosen);
	thrift_end_struct(&choice);
}

static void make_tail(const struct element *elements, struct buffer *out)
{
	struct thrift_writer file = { out };
	size_t count = 0;
	while (elements[count].name)
		count++;
	thrift_put_list(&file, 2, THRIFT_STRUCT, count);
	for (const struct element *at = elements; at->name; at++) {
		struct thrift_writer element = thrift_put_struct(&file, THRIFT_ITEM);
		if (at->type != PARQUET_GROUP)
			thrift_put_i32(&element, 1, at->type);
		thrift_put_i32(&element, 3, at->repeats ? PARQUET_REPEATED : PARQUET_OPTIONAL);
		thrift_put_text(&element, 4, at->name);
		thrift_put_i32(&element, 5, at->children);
		if (at->converted)
			thrift_put_i32(&element, 6, at->converted - 1);
		thrift_put_i32(&element, 8, at->precision);
		if (at->logical)
			put_logical(&element, at->logical);
		thrift_end_struct(&element);
	}
	thrift_put_i64(&file, 3, INT64_C(5000000000));
	thrift_put_text(&file, 300, "a field of the future");
	thrift_end_struct(&file);
	thrift_put_fixed(out, out->size, 4);
	buffer_add(out, PARQUET_MAGIC, 4);
}

static struct error *parse(struct span tail)
{
	SCOPED(parquet_footer_release) struct parquet_footer footer = { 0 };
	return parquet_footer_parse(tail, tail.size + 4, &footer);
}

static struct error *add(struct delta_schema *schema, const char *path,
			 const struct element *elements)
{
	SCOPED(buffer_release) struct buffer tail = { 0 };
	SCOPED(parquet_footer_release) struct parquet_footer footer = { 0 };
	make_tail(elements, &tail);
	TRY(parquet_footer_parse(buffer_span(&tail), tail.size + 4, &footer));
	ck_assert_uint_eq(footer.rows, UINT64_C(5000000000));
	return delta_schema_add_footer(schema, path, &footer);
}

/* Such as {a:long,b:[string],c:<string,long>}. */
static void sketch(const json_t *type, struct buffer *out)
{
	const json_t *fields = json_object_get(type, "fields");
	if (json_is_string(type)) {
		buffer_format(out, "%s", json_string_value(type));
	} else if (fields) {
		for (size_t i = 0; i < json_array_size(fields); i++) {
			buffer_format(out, "%s%s:", i ? "," : "{",
				      json_member_text(json_array_get(fields, i), "name"));
			sketch(json_object_get(json_array_get(fields, i), "type"), out);
		}
		buffer_format(out, "}");
	} else if (json_object_get(type, "keyType")) {
		buffer_format(out, "<");
		sketch(json_object_get(type, "keyType"), out);
		buffer_format(out, ",");
		sketch(json_object_get(type, "valueType"), out);
		buffer_format(out, ">");
	} else {
		buffer_format(out, "[");
		sketch(json_object_get(type, "elementType"), out);
		buffer_format(out, "]");
	}
}

/* Also puts the schema through a log, as the next command would find it. */
static void expect_schema(struct delta_schema **schema, const char *expected)
{
	json_auto_t *metadata = json_object();
	SCOPED(buffer_release) struct buffer text = { 0 };
	bool needs_ntz;
	OK(delta_schema_describe(*schema, metadata, &needs_ntz));
	json_auto_t *type = json_loads(json_member_text(metadata, "schemaString"), 0, NULL);
	sketch(type, &text);
	ck_assert_str_eq(text.data, expected);
	ck_assert(needs_ntz == (strstr(expected, "_ntz") != NULL));
	delta_schema_drop(schema);
	OK(delta_schema_parse(metadata, schema));
}

static void expect_refusal(struct error *err, const char *words)
{
	ck_assert_msg(err && strstr(err->message, words), "%s", err ? err->message : "accepted");
	FAILS(ERR_UNSUPPORTED, err);
}

TEST(what_is_no_plain_footer_is_refused)
{
	SCOPED(buffer_release) struct buffer tail = { 0 };
	expect_refusal(parse((struct span){ "", 0 }), "too short");
	expect_refusal(parse((struct span){ "day,km\n1,10\n", 12 }), "not a Parquet file");
	expect_refusal(parse((struct span){ "\0\0\0\0PARE", 8 }), "encrypted");
	expect_refusal(parse((struct span){ "\x8c\0\0\3\0\0\0PAR1", 11 }), "encrypted");
	expect_refusal(parse((struct span){ "\xff\xff\xff\xffPAR1", 8 }), "malformed");
	make_tail(COLUMNS(2, LONG("a")), &tail);
	expect_refusal(parse(buffer_span(&tail)), "malformed");

	struct element deep[PARQUET_DEEPEST + 3] = { 0 };
	for (size_t i = 0; i < COUNT_OF(deep) - 1; i++)
		deep[i] = (struct element)GROUP("a", 0, 1);
	buffer_clear(&tail);
	make_tail(deep, &tail);
	expect_refusal(parse(buffer_span(&tail)), "deep");

	buffer_clear(&tail);
	while (tail.size < MIB)
		buffer_add(&tail, "\x1c", 1); /* a struct in a struct */
	buffer_add(&tail, "\0\0\x10\0PAR1", 8);
	expect_refusal(parse(buffer_span(&tail)), "malformed");
}

TEST(each_parquet_type_has_its_delta_type)
{
	const struct {
		const struct element *elements;
		const char *type;
	} cases[] = {
		{ COLUMNS(2, { "a", PARQUET_INT96 }, LONG("b", MILLIS)),
		  "{a:timestamp,b:timestamp}" },
		{ COLUMNS(1, LONG("a", MILLIS, .logical = PARQUET_TIMESTAMP)),
		  "{a:timestamp_ntz}" },
		{ COLUMNS(2, { "a", PARQUET_INT32, UINT8 }, LONG("b", UINT64)),
		  "{a:short,b:decimal(20,0)}" },
		{ COLUMNS(2, { "a", PARQUET_BYTES, UTF8 }, { "b", PARQUET_BYTES }),
		  "{a:string,b:binary}" },
		{ COLUMNS(2, { "a", PARQUET_INT32, DATE },
			  { "b", PARQUET_BYTES, DECIMAL, .precision = 38 }),
		  "{a:date,b:decimal(38,0)}" },
		{ COLUMNS(1, LONG("a", .repeats = true)), "{a:[long]}" },
		{ COLUMNS(1, GROUP("a", LIST, 1), LONG("x", .repeats = true)), "{a:[long]}" },
		{ COLUMNS(1, GROUP("a", LIST, 1), GROUP("bag", 0, 1, true), LONG("x")),
		  "{a:[long]}" },
		{ COLUMNS(1, GROUP("a", LIST, 1), GROUP("array", 0, 1, true), LONG("x")),
		  "{a:[{x:long}]}" },
		{ COLUMNS(1, GROUP("a", LIST, 1), GROUP("a_tuple", 0, 1, true), LONG("x")),
		  "{a:[{x:long}]}" },
		{ COLUMNS(1, GROUP("a", LIST, 1), GROUP("array", LIST, 1, true),
			  LONG("array", .repeats = true)),
		  "{a:[[long]]}" },
		{ COLUMNS(1, GROUP("a", MAP, 1), GROUP("map", PAIRS, 2, true), LONG("k"),
			  LONG("v")),
		  "{a:<long,long>}" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(delta_schema_drop) struct delta_schema *schema = delta_schema_new();
		OK(add(schema, "f", cases[i].elements));
		expect_schema(&schema, cases[i].type);
	}
}

TEST(what_delta_cannot_describe_is_refused_by_name)
{
	const struct {
		const struct element *elements;
		const char *words;
	} cases[] = {
		{ COLUMNS(1, GROUP("a", 0, 1), { "b", PARQUET_INT32, TIME }),
		  "f: column 'a.b' is a time" },
		{ COLUMNS(1, { "a", PARQUET_BYTES, DECIMAL, .precision = 39 }), "38 digits" },
		{ COLUMNS(2, LONG("id"), LONG("ID")), "'id' and 'ID'" },
		{ COLUMNS(2, LONG("é"), LONG("É")), "'é' and 'É'" },
		{ COLUMNS(1, GROUP("a", 0, 0)), "without fields" },
		{ COLUMNS(1, GROUP("a", MAP, 1), GROUP("map", 0, 1, true), LONG("k")),
		  "a map without" },
		{ COLUMNS(1, LONG("a", UTF8)), "malformed type" },
		{ COLUMNS(1, LONG("a", .logical = PARQUET_NEWER)), "unknown" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(delta_schema_drop) struct delta_schema *schema = delta_schema_new();
		expect_refusal(add(schema, "f", cases[i].elements), cases[i].words);
	}
}

TEST(schemas_merge_and_a_conflict_names_both_sides)
{
	SCOPED(delta_schema_drop) struct delta_schema *schema = delta_schema_new();
	OK(add(schema, "1",
	       COLUMNS(2, GROUP("s", 0, 1), LONG("x"), LONG("n", .logical = PARQUET_NULL))));
	expect_schema(&schema, "{s:{x:long},n:string}");
	OK(add(schema, "2", COLUMNS(3, LONG("new"), LONG("n"), GROUP("s", 0, 1), LONG("y"))));
	OK(add(schema, "3", COLUMNS(1, LONG("n", .logical = PARQUET_NULL))));
	expect_refusal(add(schema, "4", COLUMNS(1, GROUP("s", 0, 1), { "y", PARQUET_DOUBLE })),
		       "'s.y' has the type double in 4, but long in 2");
	expect_refusal(add(schema, "5", COLUMNS(1, LONG("s"))),
		       "but struct in the table's earlier");
	expect_refusal(add(schema, "6", COLUMNS(1, LONG("New"))),
		       "'new' of 2 is spelled 'New' in 6");
	expect_schema(&schema, "{s:{x:long,y:long},n:long,new:long}");
}

TEST(a_partition_has_the_narrowest_type_that_keeps_its_text)
{
	static const char *const strings[] = { "007",	     "+1",	  "-0",
					       " 1",	     "1.0",	  "9223372036854775808",
					       "2023-02-29", "2024-1-01", "0000-01-01" };
	for (size_t i = 0; i < COUNT_OF(strings); i++)
		ck_assert_str_eq(delta_partition_type(strings[i]), "string");

	SCOPED(delta_schema_drop) struct delta_schema *schema = delta_schema_new();
	OK(add(schema, "n=/d=2024-02-29/s=1/f",
	       COLUMNS(3, LONG("a"), LONG("n"), { "s", PARQUET_BYTES, UTF8 })));
	expect_schema(&schema, "{a:long,n:string,d:date,s:string}");
	OK(delta_schema_add_path(schema,
				 "n=-9223372036854775808/d=__HIVE_DEFAULT_PARTITION__/s=2/f"));
	expect_schema(&schema, "{a:long,n:long,d:date,s:string}");
	OK(delta_schema_add_path(schema, "n=007/d=1/s=3/f"));
	expect_schema(&schema, "{a:long,n:string,d:string,s:string}");
	expect_refusal(delta_schema_add_path(schema, "n=1/f"), "partitioned by n, but");
	expect_refusal(delta_schema_add_path(schema, "n=1/d=1/x=1/f"), "by n, d, s");
	OK(add(schema, "n=1/d=1/s=1/f", COLUMNS(1, LONG("N"))));
	json_auto_t *metadata = json_object();
	expect_refusal(delta_schema_describe(schema, metadata, &(bool){ 0 }), "ignores case");
}

TEST(partition_values_are_unescaped_as_by_hive)
{
	json_auto_t *values = NULL,
		    *expected = json_pack("{ss ss sn}", "a b", "x/y=é+", "c", "5%x%2", "d");
	OK(delta_partition_values("a%20b=x%2Fy%3d%C3%A9+/other/c=5%x%2/d=/e=1.parquet", &values));
	ck_assert(json_equal(values, expected));
	expect_refusal(delta_partition_values("a=%00/f", &values), "not text");
	expect_refusal(delta_partition_values("a=%ff/f", &values), "not text");
	expect_refusal(delta_partition_values("a=b=c/f", &values), "as %3D");
	expect_refusal(delta_partition_values("a=1/a=2/f", &values), "two of its folders");
}

static json_t *nth_action(size_t n)
{
	if (n == 0)
		return json_pack("{s{si si s[ss]}}", "protocol", "minReaderVersion", 1,
				 "minWriterVersion", 7, "writerFeatures", "a", "b");
	if (n == 1)
		return json_pack("{s{ss s{ss s{}} s[] s{ss}}}", "metaData", "id", "é", "format",
				 "provider", "parquet", "options", "partitionColumns",
				 "configuration", "k", "");
	return json_pack("{s{so s{sn so} sI sb}}", "add", "path", json_sprintf("%zu", n),
			 "partitionValues", "a", "b", n % 5 ? json_string("x") : json_null(),
			 "size", (json_int_t)n << 32, "dataChange", n % 3 == 0);
}

static void write_checkpoint(size_t count, struct buffer *out)
{
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(out);
	SCOPED(checkpoint_writer_drop)
	struct checkpoint_writer *writer = checkpoint_writer_new(sink);
	for (size_t i = 0; i < count; i++) {
		json_auto_t *action = nth_action(i);
		OK(checkpoint_write(writer, action));
	}
	OK(checkpoint_finish(writer));
}

static struct error *expect_next(json_t *action, void *count)
{
	json_auto_t *expected = nth_action((*(size_t *)count)++);
	return json_equal(action, expected) ? NULL : error_new(ERR_FAILED, "another action");
}

static struct error *read_checkpoint(const char *data, size_t size, size_t *count)
{
	SCOPED(source_drop) struct source *source = source_from_memory(data, size);
	return checkpoint_read(source, expect_next, count);
}

TEST_LOOP(a_checkpoint_gives_back_its_actions, 3)
{
	const size_t counts[] = { 0, 2, unit_setting("ACTIONS", 17000) };
	SCOPED(buffer_release) struct buffer file = { 0 };
	size_t count = 0;
	write_checkpoint(counts[_i], &file);
	OK(read_checkpoint(file.data, file.size, &count));
	ck_assert_uint_eq(count, counts[_i]);
}

TEST(a_checkpoint_that_is_changed_or_foreign_is_refused)
{
	SCOPED(buffer_release) struct buffer file = { 0 };
	write_checkpoint(4, &file);
	size_t signature = strcspn(file.data, "\n") + 1;
	for (size_t i = 0; i < file.size; i++) {
		enum error_kind kind = i < signature ? ERR_UNSUPPORTED : ERR_DAMAGED;
		FAILS(kind, read_checkpoint(file.data, i, &(size_t){ 0 }));
		file.data[i] ^= 1;
		FAILS(kind, read_checkpoint(file.data, file.size, &(size_t){ 0 }));
		file.data[i] ^= 1;
	}
}
