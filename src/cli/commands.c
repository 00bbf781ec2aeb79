#include "cli/commands.h"

#include "base/suggest.h"
#include "cli/help.h"

const struct listed_command commands[] = {
	{ &save_command, "Save and load" },
	{ &load_command },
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
		{ "ls", "'dsver list-versions' lists versions, and 'dsver show --files' the files "
			"of one" },
		{ "log", "'dsver list-versions -l' lists the history, and 'dsver tag --log' that "
			 "of the tags" },
		{ "checkout", "'dsver load --update' brings a folder to a version, and 'dsver "
			      "pull' to its pin" },
		{ "push", "'dsver save' makes a version in any store, and 'dsver copy' takes one "
			  "to another" },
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

static struct error *help_run(struct cmdline *line)
{
	const struct command *command = NULL;
	if (line->operand_count && help_is_topic(line->operands[0]))
		return help_open_topic(line->operands[0]);
	if (line->operand_count)
		TRY(command_find(line->operands[0], &command));
	help_print(command, commands);
	return NULL;
}

/* It is here because it needs the list that it is in. */
const struct command help_command = {
	.name = "help",
	.summary = "Show how a command is used",
	.usage = { "[COMMAND]", "TOPIC" },
	.operands = "C",
	.run = help_run,
};
