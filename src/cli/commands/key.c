#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/table.h"
#include "core/dataset/fields.h"
#include "core/dataset/passwords.h"

struct key_args {
	const char *add, *delete;
};

static json_t *key_object(const struct cmdline *line, const struct dataset *dataset, const char *id)
{
	SCOPED(str_drop) char *home = present_url(line, dataset->url);
	json_t *object = memory_check(json_pack("{ss}", "id", id));
	record_set(object, "dataset", home);
	return object;
}

static struct error *list(const struct cmdline *line, struct dataset *dataset)
{
	static const char *const words[] = { [KEY_UNTRIED] = "-",
					     [KEY_OPENS] = "yours",
					     [KEY_STAYS_SHUT] = "other",
					     [KEY_UNUSABLE] = "damaged" };
	SCOPED(key_records_release) struct key_records records = { 0 };
	struct table table = { { "ID", "MADE", "PASSWORD" } };
	TRY(passwords_list(dataset, &records));
	for (size_t i = 0; i < records.count; i++) {
		const struct key_record *record = &records.items[i];
		char made[TIMESTAMP_SIZE];
		timestamp_format(record->modified, ':', made);
		if (line->json) {
			json_t *object = key_object(line, dataset, record->id);
			record_set(object, "made", made);
			json_object_set_new(object, "password",
					    record->fit == KEY_UNTRIED
						    ? json_null()
						    : json_string(words[record->fit]));
			console_json(object);
			continue;
		}
		table_add(&table, "%s", record->id);
		table_add(&table, "%s", made);
		table_add(&table, "%s", words[record->fit]);
	}
	table_print(&table);
	return NULL;
}

static struct error *add(const struct cmdline *line, struct dataset *dataset, const char *file)
{
	char id[TOKEN_SIZE];
	bool is_new;
	TRY(passwords_add(dataset, str_equal(file, "-") ? "/dev/stdin" : file, id, &is_new));
	if (line->json) {
		json_t *object = key_object(line, dataset, id);
		json_object_set_new(object, "unchanged", json_boolean(!is_new));
		console_json(object);
	} else {
		console_line("%s", id);
	}
	if (!is_new)
		console_summary("That password opens the dataset already.");
	return NULL;
}

static struct error *key_run(struct cmdline *line)
{
	const struct key_args *args = line->args;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	TRY(dataset_open(line->operands[0], &dataset));
	if (!args->delete)
		return args->add ? add(line, dataset, args->add) : list(line, dataset);
	TRY(passwords_delete(dataset, args->delete));
	if (line->json)
		console_json(key_object(line, dataset, args->delete));
	console_summary(
		"Whoever has kept the dataset's key can still read it; see 'man dsver-key'.");
	return NULL;
}

static struct error *key_check(struct cmdline *line)
{
	const struct key_args *args = line->args;
	return args->add && args->delete
		       ? cmdline_refuse(line, "--add and --delete cannot go together")
		       : NULL;
}

static const struct cli_option key_options[] = {
	OPTION(text, key_args, add, 0, "add", "FILE", "add the password that this file holds"),
	OPTION(text, key_args, delete, 'd', "delete", "ID", "delete a password's record"),
	{ 0 },
};

const struct command key_command = {
	.name = "key",
	.summary = "List, add or delete the passwords of an encrypted dataset",
	.usage = { "DATASET", "DATASET --add FILE", "DATASET --delete ID" },
	.example = "dsver key s3://backups/app.sql --add new-password.txt",
	.operands = "D",
	.required = 1,
	ARGS(key_args, .add = NULL),
	.options = { { key_options } },
	.run = key_run,
	.check = key_check,
};
