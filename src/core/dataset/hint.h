/*
 * Naming a dataset in a command that a message suggests. The user runs that command on their own
 * machine, where a path of the host's could be another dataset, such as the source of a mirror.
 */
#pragma once

#include <stdbool.h>

/* The HOST of --via that stands for this machine, whatever DSVER_VIA says. */
#define THIS_MACHINE "."

/*
 * Sets the HOST that a suggested command needs after --via, to run on this process's machine. Call
 * it before any thread starts.
 */
void hint_set_host(const char *host);
/* The location as one word for a shell, after "--via HOST" if a host is set. */
char *hint_operand(const char *location);
/* The location as the user would type it without --via: a path on another host gets ssh://. */
char *hint_location(const char *location);
/* Does this process serve a caller through ssh? */
bool hint_is_far(void);
