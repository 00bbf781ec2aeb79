/* From the words of a command line to a struct cmdline. */
#pragma once

#include "cli/cmdline.h"

/* `words` start with the name of the program, and end with NULL. */
struct error *cmdline_parse(char **words, struct cmdline *out) MUST_USE;
void cmdline_release(struct cmdline *line);
