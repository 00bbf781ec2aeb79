#include <getopt.h>

#include "cli/command.h"
#include "cli/suggest.h"
#include "core/write/settle.h"

/* What getopt_long() returns for an operand, and adds to the number of a long option. */
#define OPERAND 1
#define LONG_OPTION 256

struct error *args_refuse(const struct args *args, const char *format, ...)
{
	SCOPED(str_drop) char *message = STR_FORMAT_ARGS(format);
	return error_hint(error_new(ERR_USAGE, "%s", message), "see 'dsver help%s%s'",
			  args->command ? " " : "", args->command ? args->command->name : "");
}

void args_release(struct args *args)
{
	strlist_release(&args->program);
	strlist_release(&args->include);
	strlist_release(&args->making.tags);
	strlist_release(&args->making.partitions);
	json_decref(args->making.meta);
}

struct parser {
	struct args *args;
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
	command_options(parser->args->command, &parser->options);
	parser->longs = memory_zeroed(parser->options.count + 1, sizeof(*parser->longs));
	buffer_format(&parser->letters, "-:");
	for (size_t i = 0; i < parser->options.count; i++) {
		const struct cli_option *option = parser->options.items[i];
		parser->longs[i] = (struct option){ option->name, option->value != NULL, NULL,
						    LONG_OPTION + (int)i };
		if (option->letter)
			buffer_format(&parser->letters, "%c%s", option->letter,
				      option->value ? ":" : "");
	}
}

/* An abbreviation is not accepted: a later option could make it ambiguous, and break a script. */
static const struct cli_option *option_of(const struct parser *parser, const char *name, int letter)
{
	for (size_t i = 0; i < parser->options.count; i++) {
		const struct cli_option *option = parser->options.items[i];
		if (name ? str_equal(option->name, name) : option->letter == letter)
			return option;
	}
	return NULL;
}

static struct error *unknown_option(const struct parser *parser, const char *name, int letter)
{
	const struct args *args = parser->args;
	const char *command = args->command ? args->command->name : "dsver";
	if (!name)
		return args_refuse(args, "%s has no option -%c", command, letter);
	struct suggestion suggestion = { name };
	for (size_t i = 0; i < parser->options.count; i++)
		suggestion_offer(&suggestion, parser->options.items[i]->name);
	struct error *err = args_refuse(args, "%s has no option --%s", command, name);
	if (suggestion.best)
		str_replace(&err->hint, str_format("did you mean --%s?", suggestion.best));
	return err;
}

static struct error *take_option(const struct parser *parser, const char *word, int found)
{
	const char *long_form = str_after(word, "--");
	SCOPED(str_drop)
	char *name = long_form ? str_slice(long_form, strcspn(long_form, "=")) : NULL;
	bool failed = found == '?' || found == ':';
	const struct cli_option *option = option_of(parser, name, failed ? optopt : found);
	if (!option)
		return unknown_option(parser, name, optopt);
	if (failed)
		return args_refuse(parser->args, "--%s %s", option->name,
				   option->value ? "needs a value" : "takes no value");
	return error_wrap(option->take((char *)parser->args + option->offset, optarg), "--%s",
			  option->name);
}

static struct error *take_operand(struct args *args, const char *word)
{
	if (!args->command)
		return command_find(word, &args->command);
	/* Were CMD taken for SOURCE, its options would be taken for ours. */
	if (args->operand_count < (args->exec ? 1 : strlen(args->command->operands))) {
		args->operands[args->operand_count++] = word;
		return NULL;
	}
	return args_refuse(args, "'%s' is one operand too many%s", word,
			   args->command->takes_program || args->exec
				   ? ": the command to run goes after --"
				   : "");
}

/* Reads up to the end, a "--" or the command's name, and leaves `*words` at the last word read. */
static struct error *parse_options(struct args *args, char ***words)
{
	SCOPED(parser_release) struct parser parser = { args };
	const struct command *command = args->command;
	int count = 1;
	while ((*words)[count])
		count++;
	parser_prepare(&parser);
	for (optind = 0; args->command == command;) {
		const char *word = (*words)[GREATER(optind, 1)];
		int found = getopt_long(count, *words, parser.letters.data, parser.longs, NULL);
		if (found < 0)
			break;
		TRY(found == OPERAND ? take_operand(args, optarg)
				     : take_option(&parser, word, found));
	}
	*words += GREATER(optind, 1) - 1;
	return NULL;
}

static struct error *check_complete(struct args *args)
{
	const struct command *command = args->command;
	if (args->operand_count < command->required)
		return args_refuse(args, "an operand is missing: dsver %s %s", command->name,
				   command->usage[0]);
	if ((command->takes_program || args->exec) && !args->program.count)
		return args_refuse(args, "the command to run is missing: it goes after --");
	if (args->selector.or_older && !args->selector.as_of)
		return args_refuse(args, "--or-older goes only with --as-of");
	return command->check ? command->check(args) : NULL;
}

struct error *args_parse(char **words, struct args *out)
{
	*out = (struct args){ .making.wait = WAIT_FOREVER,
			      .commit.expect_tasks = ANY_TASKS,
			      .listing = { TIME_FIRST, TIME_LAST, UINT64_MAX } };
	TRY(parse_options(out, &words));
	if (out->command)
		TRY(parse_options(out, &words));
	while (*++words) {
		if (out->command && (out->command->takes_program || out->exec))
			strlist_add(&out->program, *words);
		else
			TRY(take_operand(out, *words));
	}
	strlist_terminate(&out->program);
	return out->command && !out->help && !out->show_release ? check_complete(out) : NULL;
}
