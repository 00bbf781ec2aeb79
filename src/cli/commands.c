#include "cli/commands.h"

#include "cli/help.h"
#include "cli/suggest.h"

const struct command *const commands[] = {
	&save_command,	  &load_command,  &status_command,
	&pin_command,	  &pull_command,  &list_versions_command,
	&resolve_command, &show_command,  &diff_command,
	&verify_command,  &tag_command,	  &restore_command,
	&copy_command,	  &adopt_command, &prune_command,
	&du_command,	  &begin_command, &commit_command,
	&abort_command,	  &jobs_command,  &run_command,
	&help_command,	  NULL,
};

struct error *command_find(const char *name, const struct command **out)
{
	struct suggestion suggestion = { name };
	for (const struct command *const *command = commands; *command; command++) {
		if (str_equal((*command)->name, name)) {
			*out = *command;
			return NULL;
		}
		suggestion_offer(&suggestion, (*command)->name);
	}
	struct error *err = error_new(ERR_USAGE, "there is no command '%s'", name);
	return suggestion.best ? error_hint(err, "did you mean '%s'?", suggestion.best)
			       : error_hint(err, "'dsver help' lists them");
}

static struct error *help_run(struct cmdline *line)
{
	const struct command *command = NULL;
	if (line->operand_count)
		TRY(command_find(line->operands[0], &command));
	help_print(command, commands);
	return NULL;
}

/* It is here because it needs the list that it is in. */
const struct command help_command = {
	.name = "help",
	.summary = "Show how a command is used",
	.usage = { "[COMMAND]" },
	.operands = "C",
	.run = help_run,
};
