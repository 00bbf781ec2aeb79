#include "cli/command.h"

#include "cli/offer.h"

struct error *command_run(struct cmdline *line)
{
	const struct command *command = line->command;
	if (command->run)
		return command->run(line);
	SCOPED(offer_release) struct offer offer = { 0 };
	if (line->announce)
		TRY(line->announce(line));
	TRY(command->offer(line, &offer));
	struct error *err = command->accept(line, &offer);
	if (command->conclude)
		command->conclude(&offer, err);
	return error_first(err, TAKE(offer.late_failure));
}

static void add_group(struct option_list *list, struct option_group group)
{
	for (const struct cli_option *option = group.options; option && option->name; option++)
		ARRAY_PUSH(list, (struct listed_option){ option, group.offset });
}

void *option_field(struct cmdline *line, const struct listed_option *listed)
{
	char *group = listed->group_offset == IN_CMDLINE
			      ? (char *)line
			      : (char *)line->args + listed->group_offset;
	return group + listed->option->offset;
}

void command_options(const struct command *command, struct option_list *out)
{
	for (size_t i = 0; command && i < COUNT_OF(command->options); i++)
		add_group(out, command->options[i]);
	add_group(out, (struct option_group){ general_options, IN_CMDLINE });
	if (!command)
		add_group(out, (struct option_group){ top_options, IN_CMDLINE });
}

void option_list_release(struct option_list *list)
{
	free(list->items);
	*list = (struct option_list){ 0 };
}
