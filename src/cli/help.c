#include "cli/help.h"

#include "cli/console.h"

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

static void print_overview(const struct command *const all[])
{
	console_print("dsver keeps timestamped versions of a dataset, as plain files.\n\n"
		      "Usage: dsver COMMAND [OPTION...] OPERAND...\n\nCommands:\n");
	for (const struct command *const *command = all; *command; command++)
		console_print("  %-14s %s\n", (*command)->name, (*command)->summary);
	print_options(NULL);
	console_print("\nA DATASET is a path, or a URL such as s3://bucket/cars.csv.\n"
		      "See 'dsver help COMMAND' and 'man dsver'.\n");
}

void help_print(const struct command *command, const struct command *const all[])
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
