#include "cli/commands.h"

#include "base/process.h"
#include "base/suggest.h"
#include "cli/console.h"

const struct listed_command commands[] = {
	{ &save_command, "Save and load" },
	{ &load_command },
	{ &mount_command },
	{ &run_command },
	{ &resolve_command },
	{ &list_versions_command, "Look at the history" },
	{ &show_command },
	{ &diff_command },
	{ &du_command },
	{ &status_command, "Work in a folder" },
	{ &pin_command },
	{ &pull_command },
	{ &tag_command, "Manage versions" },
	{ &restore_command },
	{ &copy_command },
	{ &adopt_command },
	{ &prune_command },
	{ &key_command },
	{ &begin_command, "Publish many tasks as one version" },
	{ &commit_command },
	{ &abort_command },
	{ &jobs_command },
	{ &verify_command, "Check" },
	{ &doctor_command },
	{ &help_command, .is_hidden = true },
	{ 0 },
};

/* Other tools' commands get a hint and no alias, since each does something a little different. */
static const char *hint_for_habit(const char *name)
{
	static const char *const habits[][2] = {
		{ "ls", "'dsver list-versions' lists versions, "
			"and 'dsver show --files' the files of one" },
		{ "log", "'dsver list-versions -l' lists the history, "
			 "and 'dsver tag --log' that of the tags" },
		{ "checkout", "'dsver load --update' brings a folder to a version, "
			      "and 'dsver pull' to its pin" },
		{ "push", "'dsver save' makes a version in any store, "
			  "and 'dsver copy' takes one to another" },
		{ "rollback", "'dsver restore --version' makes an old version the latest again" },
		{ "rm", "'dsver prune --version' removes a version" },
		{ "add", "'dsver save' makes a version, with no step before it" },
		{ "init", "there is nothing to set up: the first 'dsver save' makes a dataset" },
	};
	for (size_t i = 0; i < COUNT_OF(habits); i++)
		if (str_equal(name, habits[i][0]))
			return habits[i][1];
	return NULL;
}

struct error *command_find(const char *name, const struct command **out)
{
	struct suggestion suggestion = { name };
	for (const struct listed_command *listed = commands; listed->command; listed++) {
		if (str_equal(listed->command->name, name)) {
			*out = listed->command;
			return NULL;
		}
		suggestion_offer(&suggestion, listed->command->name);
	}
	struct error *err = error_new(ERR_USAGE, "there is no command '%s'", name);
	if (hint_for_habit(name))
		return error_hint(err, "%s", hint_for_habit(name));
	return suggestion.best ? error_hint(err, "did you mean '%s'?", suggestion.best)
			       : error_hint(err, "'dsver help' lists them");
}

#define TOPICS_PER_LINE 7

const char *const help_topics[] = { "tutorial",	  "recipes", "layouts", "encryption",
				    "delta-lake", "stores",  "hdfs",	"databricks",
				    "azure",	  "gcs",     "via",	"guarantees",
				    "changes",	  "format",  NULL };

static bool is_topic(const char *word)
{
	for (size_t i = 0; help_topics[i]; i++)
		if (str_equal(word, help_topics[i]))
			return true;
	return false;
}

static struct error *open_topic(const char *topic)
{
	SCOPED(str_drop) char *page = str_format("dsver-%s", topic);
	char man[] = "man";
	pid_t child;
	struct error *err = process_start((char *[]){ man, page, NULL },
					  (struct process_streams){ -1, -1, -1 }, &child);
	return error_hint(err ? err : process_finish(child, man),
			  "the page is %s; 'make install' installs the manual, and man shows it",
			  page);
}

static void print_option(const struct cli_option *option)
{
	SCOPED(str_drop) char *letter = option->letter ? str_format("-%c,", option->letter) : NULL;
	SCOPED(str_drop)
	char *form = str_format("--%s %s", option->name, option->value ? option->value : "");
	console_print("  %-3s %-24s %s\n", letter ? letter : "", form, option->help);
}

/* Takes the option out of the list, so that the help shows it only once. */
static const struct cli_option *pick_option(struct option_list *options, const char *name)
{
	for (size_t i = 0; i < options->count; i++)
		if (options->items[i].option && str_equal(options->items[i].option->name, name))
			return TAKE(options->items[i].option);
	abort();
}

static void print_options(const struct command *command)
{
	SCOPED(option_list_release) struct option_list options = { 0 };
	command_options(command, &options);
	const char *heading = "Options";
	if (command && command->common[0]) {
		console_print("\nCommon options:\n");
		for (size_t i = 0; i < COUNT_OF(command->common) && command->common[i]; i++)
			print_option(pick_option(&options, command->common[i]));
		heading = "More options";
	}
	for (size_t i = 0; i < options.count; i++) {
		const struct cli_option *option = options.items[i].option;
		if (!option)
			continue;
		if (option == general_options)
			heading = "Options of every command";
		if (heading)
			console_print("\n%s:\n", TAKE(heading));
		print_option(option);
	}
}

static void print_overview(void)
{
	console_print("dsver keeps timestamped versions of a dataset.\n\n"
		      "Usage: dsver COMMAND [OPTION...] OPERAND...\n");
	for (const struct listed_command *listed = commands; listed->command; listed++) {
		if (listed->heading)
			console_print("\n%s:\n", listed->heading);
		if (!listed->is_hidden)
			console_print("  %-14s %s\n", listed->command->name,
				      listed->command->summary);
	}
	print_options(NULL);
	console_print(
		"\nA DATASET is a path, or a URL such as s3://bucket/cars.csv.\n"
		"Start with 'man dsver-tutorial'. See also 'dsver help COMMAND' and 'man dsver'.\n"
		"'dsver help TOPIC' opens one of:");
	for (size_t i = 0; help_topics[i]; i++)
		console_print("%s %s", i % TOPICS_PER_LINE ? "" : "\n ", help_topics[i]);
	console_print("\n");
}

void help_print(const struct command *command)
{
	if (!command || !command->example) {
		print_overview();
		return;
	}
	console_print("%s.\n\n", command->summary);
	for (size_t i = 0; i < COUNT_OF(command->usage) && command->usage[i]; i++)
		console_print("%-6s dsver %s %s\n", i ? "" : "Usage:", command->name,
			      command->usage[i]);
	print_options(command);
	console_print("\nExample:\n  %s\n\nSee 'man dsver-%s'.\n", command->example, command->name);
}

static struct error *help_run(struct cmdline *line)
{
	const struct command *command = NULL;
	if (line->operand_count && is_topic(line->operands[0]))
		return open_topic(line->operands[0]);
	if (line->operand_count)
		TRY(command_find(line->operands[0], &command));
	help_print(command);
	return NULL;
}

/* This command is defined here because it needs the list of commands, which includes it. */
const struct command help_command = {
	.name = "help",
	.summary = "Show how a command is used",
	.usage = { "[COMMAND]", "TOPIC" },
	.operands = "C",
	.run = help_run,
};
