/* Options as data: the kinds of value that they take, and the groups that commands share. */
#pragma once

#include "core/read/resolve.h"
#include "core/write/commit.h"

struct cli_option {
	const char *name;
	char letter;
	const char *value; /* the value's name in the help; NULL for a flag */
	const char *help;
	struct error *(*take)(void *field, const char *text);
	size_t offset; /* of the field, within the struct that the option's table is for */
};

#define OPTION(kind, type, field, letter, name, value, help)                         \
	{                                                                            \
		name, letter, value, help, take_##kind, offsetof(struct type, field) \
	}
#define FLAG(type, field, letter, name, help) OPTION(flag, type, field, letter, name, NULL, help)

struct error *take_flag(void *flag, const char *text);
struct error *take_text(void *slot, const char *text);
/* Text that names a place, which route.c may have to find on another host. */
struct error *take_location(void *slot, const char *text);
struct error *take_list(void *list, const char *text);
struct error *take_layout(void *slot, const char *text);
struct error *take_count(void *count, const char *text);
struct error *take_duration(void *duration, const char *text);
struct error *take_time(void *time, const char *text);

/* An empty message counts as no message. */
struct error *take_message(void *slot, const char *text);
/* Adds KEY=VALUE to a JSON object, and creates the object on first use. */
struct error *take_meta(void *slot, const char *text);
/* True if each use of the option adds to its field, instead of replacing the value. */
bool option_is_repeatable(const struct cli_option *option);
/* Frees what the option has put in its field. */
void option_release(const struct cli_option *option, void *field);

/* The options of the commands that make a version. */
struct making {
	struct publish_options publish;
	char given_name[NAME_SIZE], expected_latest[NAME_SIZE];
	bool append, overwrite_partitions;
};

#define MAKING_DEFAULTS                      \
	{                                    \
		.publish.wait = WAIT_FOREVER \
	}

struct cmdline;
/* Completes `publish` from the rest of the command line. */
struct error *making_complete(struct making *making, const struct cmdline *line) MUST_USE;
bool selector_is_given(const struct selector *selector);

/* For struct cmdline. */
extern const struct cli_option general_options[], top_options[], inputs_options[],
	exit_code_options[];
/* For struct selector. */
extern const struct cli_option choosing_options[];
/* For struct making. */
extern const struct cli_option describing_options[], condition_options[], making_options[],
	layout_options[];
/* For struct commit_options. */
extern const struct cli_option committing_options[];
