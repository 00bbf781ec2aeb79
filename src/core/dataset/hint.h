/*
 * Naming a dataset in a command that a message suggests. The user runs that command on their own
 * machine, where a path of the host's could be another dataset, such as the source of a mirror.
 */
#pragma once

/* For a process that serves a caller through ssh, before its threads start. */
void hint_set_host(const char *host);
/* The location as one word for a shell, after "--via HOST" if a host is set. */
char *hint_operand(const char *location);
