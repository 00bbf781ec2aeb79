/*
 * Running a command on another host, through ssh. The *caller* is the user's machine, and the
 * *host* is the other. The command line that ssh runs is always the same, so no shell on the host
 * ever sees a user's text. The arguments, the output and any data all travel as frames over the one
 * connection.
 */
#pragma once

#include "cli/cmdline.h"

#define VIA_WORD "__serve"

struct route {
	char *host;	 /* [user@]host; NULL if the command runs here */
	char *port;	 /* or NULL */
	char *authority; /* the host and the port, as they were typed */
	char *prefix;	 /* ssh://..., if that is how the host was named */
};

/*
 * The caller and the host both call this, on the same arguments. It turns ssh:// operands into the
 * host's paths, and sets `elsewhere` for each operand that is not on the caller's machine.
 */
struct error *route_find(struct cmdline *line, const char *default_host, struct route *out)
	MUST_USE;
/* After route_find(): refuses a new place on this side that is spelled as for scp. */
struct error *route_check_spelling(struct cmdline *line, const struct route *route, bool on_host)
	MUST_USE;
void route_release(struct route *route);
/* The host that --via or else DSVER_VIA names, or NULL for this machine. */
const char *route_choose_host(const char *via, const char *default_host);
bool route_is_ssh(const char *location);
/* For the path of an ssh:// URL, in which /~ stands for the home directory. */
const char *route_path_on_host(const char *path);
/* The value of --layout, if the command has that option and was given it. */
const char *route_layout(struct cmdline *line);

/* The caller's end. */
struct error *via_call(struct cmdline *line, const struct route *route, char **argv) MUST_USE;
/* The host's end. `prepare` sees the parsed line before the command runs. */
struct error *via_serve(struct error *(*prepare)(const struct cmdline *)) MUST_USE;
