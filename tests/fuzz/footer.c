/* Parquet footers, and the Delta schemas made of them. The first line is the file's path. */
#include "base/parquet/thrift.h"
#include "core/delta/schema.h"
#include "fuzz/fuzz.h"

/* What is accepted survives the log, and a second look at the same file, unchanged. */
static void describe(const char *path, const struct parquet_footer *footer)
{
	SCOPED(delta_schema_drop) struct delta_schema *first = delta_schema_new(), *second = NULL;
	json_auto_t *before = json_object(), *after = json_object();
	bool needs_ntz;
	if (!accepted(delta_schema_add_footer(first, path, footer)) ||
	    !accepted(delta_schema_describe(first, before, &needs_ntz)))
		return;
	assert(accepted(delta_schema_parse(before, &second)));
	assert(accepted(delta_schema_add_footer(second, path, footer)));
	assert(accepted(delta_schema_describe(second, after, &needs_ntz)));
	assert(json_equal(before, after));
}

void fuzz(const struct buffer *input)
{
	SCOPED(parquet_footer_release) struct parquet_footer footer = { 0 };
	SCOPED(buffer_release) struct buffer tail = { 0 };
	SCOPED(str_drop) char *path = str_slice(input->data, strcspn(input->data, "\n"));
	size_t start = LESSER(strlen(path) + 1, input->size);
	accepted(parquet_footer_parse(buffer_span(input), input->size, &footer));
	parquet_footer_release(&footer);

	buffer_add(&tail, input->data + start, input->size - start);
	thrift_put_fixed(&tail, tail.size, 4);
	buffer_add(&tail, PARQUET_MAGIC, 4);
	if (accepted(parquet_footer_parse(buffer_span(&tail), UINT64_MAX, &footer)))
		describe(path, &footer);
}
