#include "cli/parse.h"

#include <getopt.h>

#include "base/suggest.h"
#include "cli/commands.h"

/* getopt_long() gives OPERAND for an operand, and LONG_OPTION plus the index for a long option. */
#define OPERAND 1
#define LONG_OPTION 256

void cmdline_release(struct cmdline *line)
{
	SCOPED(option_list_release) struct option_list options = { 0 };
	if (line->args)
		command_options(line->command, &options);
	for (size_t i = 0; i < options.count; i++)
		option_release(options.items[i].option, option_field(line, &options.items[i]));
	free(line->args);
	dataset_drop(&line->dataset);
	free(line->pinned_version);
	strlist_release(&line->program);
}

struct parser {
	struct cmdline *line;
	json_t *given; /* by name: the value of each option that cannot be repeated */
	struct option_list options;
	struct option *longs;
	struct buffer letters;
};

static void parser_release(struct parser *parser)
{
	option_list_release(&parser->options);
	free(parser->longs);
	buffer_release(&parser->letters);
}

static void parser_prepare(struct parser *parser)
{
	command_options(parser->line->command, &parser->options);
	parser->longs = memory_zeroed(parser->options.count + 1, sizeof(*parser->longs));
	buffer_format(&parser->letters, "-:");
	for (size_t i = 0; i < parser->options.count; i++) {
		const struct cli_option *option = parser->options.items[i].option;
		parser->longs[i] = (struct option){ option->name, option->value != NULL, NULL,
						    LONG_OPTION + (int)i };
		if (option->letter)
			buffer_format(&parser->letters, "%c%s", option->letter,
				      option->value ? ":" : "");
	}
}

/* An abbreviation is not accepted: a later option could make it ambiguous, and break a script. */
static const struct listed_option *option_of(const struct parser *parser, const char *name,
					     int letter)
{
	for (size_t i = 0; i < parser->options.count; i++) {
		const struct cli_option *option = parser->options.items[i].option;
		if (name ? str_equal(option->name, name) : option->letter == letter)
			return &parser->options.items[i];
	}
	return NULL;
}

static struct error *unknown_option(const struct parser *parser, const char *name, int letter)
{
	const struct cmdline *line = parser->line;
	const char *command = line->command ? line->command->name : "dsver";
	if (!name)
		return cmdline_refuse(line, "%s has no option -%c", command, letter);
	struct suggestion suggestion = { name };
	for (size_t i = 0; i < parser->options.count; i++)
		suggestion_offer(&suggestion, parser->options.items[i].option->name);
	struct error *err = cmdline_refuse(line, "%s has no option --%s", command, name);
	if (suggestion.best)
		str_replace(&err->hint, str_format("did you mean --%s?", suggestion.best));
	return err;
}

/* A second value would silently replace the first, so only a repeat of the same value passes. */
static struct error *note_value(const struct parser *parser, const struct cli_option *option,
				bool *is_repeat)
{
	const char *earlier = json_string_value(json_object_get(parser->given, option->name));
	*is_repeat = earlier != NULL;
	if (earlier && !str_equal(earlier, optarg))
		return cmdline_refuse(parser->line, "--%s takes one value, and is given twice",
				      option->name);
	json_object_set_new(parser->given, option->name, json_string_nocheck(optarg));
	return NULL;
}

static struct error *take_option(const struct parser *parser, const char *word, int found)
{
	const char *long_form = str_after(word, "--");
	SCOPED(str_drop)
	char *name = long_form ? str_slice(long_form, strcspn(long_form, "=")) : NULL;
	bool failed = found == '?' || found == ':';
	const struct listed_option *listed = option_of(parser, name, failed ? optopt : found);
	if (!listed)
		return unknown_option(parser, name, optopt);
	const struct cli_option *option = listed->option;
	if (failed)
		return cmdline_refuse(parser->line, "--%s %s", option->name,
				      option->value ? "needs a value" : "takes no value");
	bool is_repeat = false;
	if (option->value && !option_is_repeatable(option))
		TRY(note_value(parser, option, &is_repeat));
	if (is_repeat)
		return NULL;
	return error_wrap(option->take(option_field(parser->line, listed), optarg), "--%s",
			  option->name);
}

static struct error *take_command(struct cmdline *line, const char *word)
{
	TRY(command_find(word, &line->command));
	size_t size = line->command->args_size;
	if (size)
		line->args = memcpy(memory_zeroed(1, size), line->command->defaults, size);
	return NULL;
}

static const char *advice_on_extra(const struct cmdline *line)
{
	if (line->command->takes_program || line->command->may_take_program || line->exec)
		return ": the command to run goes after --";
	return line->command->extra_advice ? line->command->extra_advice : "";
}

static struct error *take_operand(struct cmdline *line, const char *word)
{
	if (!line->command)
		return take_command(line, word);
	/* With --exec, CMD must not pass for SOURCE, or its options would be parsed as dsver's. */
	if (line->operand_count < (line->exec ? 1 : strlen(line->command->operands))) {
		line->operands[line->operand_count++] = word;
		return NULL;
	}
	return cmdline_refuse(line, "'%s' is one operand too many%s", word, advice_on_extra(line));
}

/* Reads up to the end, a "--" or the command's name, and leaves `*words` at the last word read. */
static struct error *parse_options(struct cmdline *line, json_t *given, char ***words)
{
	SCOPED(parser_release) struct parser parser = { line, given };
	const struct command *command = line->command;
	int count = 1;
	while ((*words)[count])
		count++;
	parser_prepare(&parser);
	for (optind = 0; line->command == command;) {
		const char *word = (*words)[GREATER(optind, 1)];
		int found = getopt_long(count, *words, parser.letters.data, parser.longs, NULL);
		if (found < 0)
			break;
		TRY(found == OPERAND ? take_operand(line, optarg)
				     : take_option(&parser, word, found));
	}
	*words += GREATER(optind, 1) - 1;
	return NULL;
}

static struct error *refuse_no_program(const struct cmdline *line)
{
	return cmdline_refuse(line, "the command to run is missing: it goes after --");
}

static struct error *check_complete(struct cmdline *line)
{
	const struct command *command = line->command;
	if (line->operand_count < command->required)
		return cmdline_refuse(line, "an operand is missing: dsver %s %s", command->name,
				      command->usage[0]);
	if ((command->takes_program || line->exec) && !line->program.count)
		return refuse_no_program(line);
	return command->check ? command->check(line) : NULL;
}

static bool wants_program(const struct cmdline *line)
{
	const struct command *command = line->command;
	return command->takes_program || line->exec ||
	       (command->may_take_program && line->operand_count == command->required);
}

struct error *cmdline_parse(char **words, struct cmdline *out)
{
	*out = (struct cmdline){ 0 };
	json_auto_t *given = json_object();
	TRY(parse_options(out, given, &words));
	if (out->command)
		TRY(parse_options(out, given, &words));
	/* With an empty "$@", a script would otherwise wait for ever. */
	if (out->command && out->command->may_take_program && str_equal(*words, "--") && !words[1])
		return refuse_no_program(out);
	while (*++words) {
		if (out->command && wants_program(out))
			strlist_add(&out->program, *words);
		else
			TRY(take_operand(out, *words));
	}
	strlist_terminate(&out->program);
	return out->command && !out->help && !out->show_release ? check_complete(out) : NULL;
}
