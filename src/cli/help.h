#pragma once

#include "cli/command.h"

/* For one command or, given NULL, for `all` of them. */
void help_print(const struct command *command, const struct command *const all[]);
