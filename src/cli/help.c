#include "cli/help.h"

#include "base/process.h"
#include "cli/console.h"

static const char *const topics[] = { "tutorial", "recipes",	"layouts", "stores",
				      "hdfs",	  "databricks", "azure",   "gcs",
				      "via",	  "guarantees", "changes", "format" };

bool help_is_topic(const char *word)
{
	for (size_t i = 0; i < COUNT_OF(topics); i++)
		if (str_equal(word, topics[i]))
			return true;
	return false;
}

struct error *help_open_topic(const char *topic)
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

static void print_options(const struct command *command)
{
	SCOPED(option_list_release) struct option_list options = { 0 };
	command_options(command, &options);
	for (size_t i = 0; i < options.count; i++) {
		const struct cli_option *option = options.items[i].option;
		SCOPED(str_drop)
		char *letter = option->letter ? str_format("-%c,", option->letter) : NULL;
		SCOPED(str_drop)
		char *form =
			str_format("--%s %s", option->name, option->value ? option->value : "");
		if (!i || option == general_options)
			console_print("\n%s:\n", option == general_options
							 ? "Options of every command"
							 : "Options");
		console_print("  %-3s %-24s %s\n", letter ? letter : "", form, option->help);
	}
}

static void print_overview(const struct listed_command all[])
{
	console_print("dsver keeps timestamped versions of a dataset.\n\n"
		      "Usage: dsver COMMAND [OPTION...] OPERAND...\n");
	for (const struct listed_command *listed = all; listed->command; listed++) {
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
		"'dsver help TOPIC' opens one of:\n ");
	for (size_t i = 0; i < COUNT_OF(topics); i++)
		console_print(" %s", topics[i]);
	console_print("\n");
}

void help_print(const struct command *command, const struct listed_command all[])
{
	if (!command || !command->example) {
		print_overview(all);
		return;
	}
	console_print("%s.\n\n", command->summary);
	for (size_t i = 0; i < COUNT_OF(command->usage) && command->usage[i]; i++)
		console_print("%-6s dsver %s %s\n", i ? "" : "Usage:", command->name,
			      command->usage[i]);
	print_options(command);
	console_print("\nExample:\n  %s\n\nSee 'man dsver-%s'.\n", command->example, command->name);
}
