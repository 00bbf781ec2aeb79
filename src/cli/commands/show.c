#include <inttypes.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/text.h"
#include "core/dataset/record.h"
#include "core/pin/lockfile.h"

struct show_args {
	struct selector selector;
	bool files;
};

static void print_field(const char *label, const char *text)
{
	if (text && *text)
		console_line("%-9s %s", label, text);
}

static void print_checksums(const struct version *version, struct totals totals)
{
	if (!version->manifest)
		print_field("checksums", "none: another program wrote it");
	else if (totals.unhashed)
		console_line("checksums none for %" PRIu64 " of the files: "
			     "an engine wrote them, and they are recorded by size and ETag",
			     totals.unhashed);
	else
		print_field("checksums", "XXH3-128");
}

static void print_history(const json_t *object)
{
	const json_t *origin = json_object_get(object, "origin"),
		     *job = json_object_get(object, "job");
	const char *how = record_text(origin, "how"), *version = record_text(origin, "version");
	const char *dataset = record_text(origin, "dataset");
	print_field("parent", record_text(object, "parent"));
	if (how && version && dataset)
		console_line("origin    %s of %s from %s", how, version, dataset);
	else
		print_field("origin", how);
	print_field("job", record_text(job, "id"));
	const json_t *inputs = json_object_get(object, "inputs");
	for (size_t i = 0; i < json_array_size(inputs); i++) {
		SCOPED(pin_release) struct pin pin = { 0 };
		SCOPED(error_drop)
		struct error *err = pin_from_json(json_array_get(inputs, i), &pin);
		if (!err)
			console_line("input     %s of %s, at %s", pin.version, pin.dataset,
				     pin.dest);
	}
}

static void print_version(const struct version *version, json_t *object)
{
	struct totals totals;
	version_totals(version, &totals);
	SCOPED(str_drop)
	char *size = text_totals(totals), *age = text_age(name_time(version->name));
	print_field("version", version->name);
	print_field("age", age);
	print_field("author", record_text(object, "author"));
	print_field(version->archive ? "archive" : "path", record_text(object, "path"));
	print_field("kind", record_text(object, "kind"));
	print_field("layout", record_text(object, "layout"));
	print_field("size", size);
	print_checksums(version, totals);
	const json_t *tags = json_object_get(object, "tags");
	for (size_t i = 0; i < json_array_size(tags); i++)
		print_field("tag", json_string_value(json_array_get(tags, i)));
	print_field("message", record_text(object, "message"));
	const char *key;
	json_t *value;
	json_object_foreach (json_object_get(object, "meta"), key, value)
		console_line("meta      %s=%s", key,
			     json_is_string(value) ? json_string_value(value) : "");
	print_history(object);
}

static void print_file(const struct cmdline *line, const struct dataset *dataset, struct file file)
{
	char hash[HASH_TEXT_SIZE] = "-";
	file.path = *file.path ? file.path : dataset->name;
	if (file.hashed)
		hash_format(file.hash, hash);
	if (line->json)
		console_json(entry_of_file(&file, ADDRESS_NONE));
	else
		console_line("%-32s %12" PRIu64 " %s%s", hash, file.size, file.path,
			     file.is_dir ? "/" : "");
}

static struct error *show_run(struct cmdline *line)
{
	struct show_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(version_release) struct version version = { 0 };
	json_auto_t *object = NULL;
	TRY(operand_take_pinned(line, &args->selector));
	TRY(operand_open(line, &dataset));
	TRY(resolve(dataset, &args->selector, args->files ? RECORD_WHOLE : RECORD_HEADER,
		    &version));
	if (args->files || version.locked)
		TRY(version_list_files(dataset, &version));
	TRY(present_in_full(line, dataset, &version, &object));
	if (line->json)
		console_json(json_incref(object));
	else
		print_version(&version, object);
	if (args->files && !line->json)
		console_print("\n");
	for (size_t i = 0; args->files && i < version.files.count; i++)
		print_file(line, dataset, version.files.items[i]);
	return NULL;
}

static const struct cli_option show_options[] = {
	FLAG(show_args, files, 0, "files", "list each file, with its checksum and size"),
	{ 0 },
};

const struct command show_command = {
	.name = "show",
	.summary = "Show what is known about a version",
	.usage = { "DATASET [--files]" },
	.example = "dsver show s3://models/ranker --version prod --files",
	.operands = "D",
	.required = 1,
	ARGS(show_args, .files = false),
	.options = { { show_options }, GROUP(choosing_options, show_args, selector) },
	.run = show_run,
};
