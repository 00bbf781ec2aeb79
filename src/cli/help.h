/* What 'dsver help' and --help show. */
#pragma once

#include "cli/command.h"

/* For one command or, given NULL, for `all` of them. */
void help_print(const struct command *command, const struct listed_command all[]);

/* A topic is a page of the manual that is about no command. */
bool help_is_topic(const char *word);
struct error *help_open_topic(const char *topic) MUST_USE;
