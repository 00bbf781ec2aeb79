/* The ssh process that carries a channel, and what its failure means. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "cli/via/channel.h"
#include "cli/via/via.h"

struct ssh {
	const struct route *route;
	struct channel channel;
	pid_t child;
	int to_fd, from_fd;
	FILE *complaints; /* the standard error of ssh */
	bool greeted;
};

/* If this succeeds, ssh_finish() must follow. */
struct error *ssh_start(struct ssh *ssh, const struct route *route) MUST_USE;
/* Hangs up. If the connection caused `err`, returns an error that explains the cause. */
struct error *ssh_finish(struct ssh *ssh, struct error *err) MUST_USE;
