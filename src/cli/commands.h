/* All the commands. Each but `help` is defined in its own file in commands/. */
#pragma once

#include "cli/cmdline.h"

extern const struct command save_command, load_command, list_versions_command, resolve_command,
	show_command, diff_command, verify_command, tag_command, restore_command, copy_command,
	adopt_command, prune_command, du_command, begin_command, commit_command, abort_command,
	jobs_command, run_command, doctor_command, status_command, pin_command, pull_command,
	mount_command, key_command, help_command;

/* In the order of the help. The last row has no command. */
extern const struct listed_command commands[];

/* The pages of the manual that are about no command, and then NULL. */
extern const char *const help_topics[];

/* ERR_USAGE, with a suggestion, if there is no such command. */
struct error *command_find(const char *name, const struct command **out) MUST_USE;
/* Prints the help of one command or, given NULL, the overview of all commands. */
void help_print(const struct command *command);
/* Runs the program that `dsver run` was given. `outlived` is as for process_run(), or NULL. */
struct error *run_launch(const struct cmdline *line, const char *job, bool *outlived) MUST_USE;
