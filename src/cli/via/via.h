/*
 * Running a command on another host, through ssh. The remote command line is always the same, so
 * no shell there ever sees a user's text: the arguments, the output and any data that belongs on
 * the caller's machine all travel as frames over the one connection.
 */
#pragma once

#include "cli/cmdline.h"

#define VIA_WORD "__serve"

struct route {
	char *host;	 /* [user@]host; NULL if the command runs here */
	char *port;	 /* or NULL */
	char *authority; /* both, as they were typed */
	char *prefix;	 /* ssh://..., if that is how the host was named */
};

/*
 * Both ends call this on the same arguments. It turns ssh:// operands into the host's paths, and
 * marks those that are `elsewhere` than on the caller's machine.
 */
struct error *route_find(struct cmdline *line, const char *default_host, struct route *out)
	MUST_USE;
void route_release(struct route *route);

struct error *via_call(struct cmdline *line, const struct route *route, char **argv) MUST_USE;
/* The other end. `prepare` sees the arguments before the command does. */
struct error *via_serve(void (*prepare)(const struct cmdline *)) MUST_USE;
