#include "cli/complete.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/text.h"
#include "cli/via/via.h"
#include "core/read/catalog.h"
#include "core/version/manifest.h"
#include "core/version/tag.h"

#define VERSIONS_SHOWN 30

struct typing {
	const struct command *command;
	struct option_list options;
	const char *dataset, *via;
	size_t operands;
	const struct cli_option *awaiting; /* the option whose value is being typed */
	bool past_options;
	const char *prefix; /* what stands before a value in its word */
	const char *typed;
};

static void typing_release(struct typing *line)
{
	option_list_release(&line->options);
}

static const struct cli_option *option_named(const struct typing *line, const char *word)
{
	for (size_t i = 0; i < line->options.count; i++) {
		const struct cli_option *option = line->options.items[i].option;
		const char *name = str_after(word, "--"),
			   *rest = name ? str_after(name, option->name) : NULL;
		if (name ? rest && (!*rest || *rest == '=') : word[1] == option->letter && !word[2])
			return option;
	}
	return NULL;
}

/* The option whose value is the next word. In "-qm", only the last letter can have one. */
static const struct cli_option *option_awaiting(const struct typing *line, const char *word)
{
	for (; word[1] != '-' && word[2]; word++) {
		const struct cli_option *option = option_named(line, (char[]){ '-', word[1], 0 });
		if (!option || option->value)
			return NULL;
	}
	const struct cli_option *option = option_named(line, word);
	return option && option->value && !strchr(word, '=') ? option : NULL;
}

static void read_word(struct typing *line, const char *word)
{
	const struct cli_option *awaited = TAKE(line->awaiting);
	if (awaited) {
		if (str_equal(awaited->name, "via"))
			line->via = word;
	} else if (str_equal(word, "--")) {
		line->past_options = true;
	} else if (*word == '-' && word[1] && !line->past_options) {
		line->awaiting = option_awaiting(line, word);
		if (str_after(word, "--via="))
			line->via = str_after(word, "--via=");
	} else if (!line->command) {
		error_free(command_find(word, &line->command));
		option_list_release(&line->options);
		command_options(line->command, &line->options);
	} else if (!line->operands++) {
		line->dataset = word;
	}
}

static void propose(const struct typing *line, const char *candidate, const char *description)
{
	SCOPED(str_drop) char *whole = str_format("%s%s", line->prefix, candidate);
	if (str_after(whole, line->typed))
		console_print("%s\t%s\n", whole, description);
}

static struct error *propose_from_dataset(const struct typing *line, bool versions)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(tags_release) struct tags tags = { 0 };
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	if (versions)
		propose(line, "latest", "the newest version");
	if (!line->dataset || route_choose_host(line->via, str_env("DSVER_VIA")))
		return NULL;
	/* Nobody wants the shell to hang while an unreachable store is tried again. */
	setenv("DSVER_RETRIES", "0", 1);
	setenv("DSVER_TIMEOUT", "3s", 1);
	const char *in_home = str_env("HOME") ? str_after(line->dataset, "~/") : NULL;
	SCOPED(str_drop)
	char *location =
		in_home ? str_format("%s/%s", str_env("HOME"), in_home) : str_copy(line->dataset);
	TRY(dataset_open(location, &dataset));
	TRY(tags_read(dataset, &tags));
	for (size_t i = 0; i < tags.count; i++)
		propose(line, tags.items[i].name, "tag");
	if (versions)
		TRY(catalog_list(dataset,
				 &(struct catalog_query){ TIME_FIRST, TIME_LAST, VERSIONS_SHOWN },
				 &catalog));
	for (size_t i = 0; i < catalog.count; i++) {
		SCOPED(str_drop) char *age = text_age(name_time(catalog.items[i].name));
		propose(line, catalog.items[i].name, age);
	}
	return NULL;
}

static void propose_operand(const struct typing *line, char kind)
{
	if (kind == OPERAND_VERSION || kind == OPERAND_TAG)
		error_free(propose_from_dataset(line, kind == OPERAND_VERSION));
	else if (kind == OPERAND_COMMAND)
		for (const struct listed_command *listed = commands; listed->command; listed++)
			propose(line, listed->command->name, listed->command->summary);
	else if (kind)
		console_print(":files\n");
	for (size_t i = 0; kind == OPERAND_COMMAND && line->command && help_topics[i]; i++)
		propose(line, help_topics[i], "manual");
}

static bool takes_path(const struct cli_option *option)
{
	static const char *const values[] = { "DATASET", "DIR",	   "FILE", "LOCKFILE",
					      "OLDFILE", "SOURCE", "URL" };
	for (size_t i = 0; i < COUNT_OF(values); i++)
		if (str_equal(option->value, values[i]))
			return true;
	return false;
}

static void propose_value(const struct typing *line, const struct cli_option *option)
{
	if (str_equal(option->value, "SEL"))
		propose_operand(line, OPERAND_VERSION);
	else if (str_equal(option->name, "tag"))
		propose_operand(line, OPERAND_TAG);
	else if (takes_path(option))
		propose_operand(line, OPERAND_DESTINATION);
	for (enum layout_id id = 0; str_equal(option->value, "LAYOUT") && id < LAYOUTS; id++)
		propose(line, layout_name(id), "layout");
}

static void propose_option(struct typing *line)
{
	const struct cli_option *option =
		strchr(line->typed, '=') ? option_named(line, line->typed) : NULL;
	SCOPED(str_drop) char *prefix = option ? str_format("--%s=", option->name) : str_copy("--");
	line->prefix = prefix;
	if (option)
		propose_value(line, option);
	for (size_t i = 0; !option && i < line->options.count; i++)
		propose(line, line->options.items[i].option->name,
			line->options.items[i].option->help);
	line->prefix = "";
}

struct error *complete(char **words)
{
	SCOPED(typing_release) struct typing line = { .prefix = "" };
	command_options(NULL, &line.options);
	for (; words[0] && words[1]; words++)
		read_word(&line, *words);
	line.typed = *words ? *words : "";
	if (line.awaiting)
		propose_value(&line, line.awaiting);
	else if (line.past_options)
		propose_operand(&line, OPERAND_SOURCE);
	else if (*line.typed == '-')
		propose_option(&line);
	else if (!line.command)
		propose_operand(&line, OPERAND_COMMAND);
	else if (line.operands < strlen(line.command->operands))
		propose_operand(&line, line.command->operands[line.operands]);
	return NULL;
}
