/*
 * The servers that the user has named: in a location that they typed for this command, or in
 * DSVER_TRUSTED_HOSTS. A location from a lock file or a record gets secrets only for these, and for
 * the servers in its back end's own settings. An origin is "https://host" or "http://host:port",
 * and all of it counts, so that a record cannot turn TLS off or choose another port.
 */
#pragma once

#include "base/error.h"
#include "base/str.h"

void named_add(const char *origin);
bool named_has(const char *origin);
/* The entries of the variable, as they are written. */
void named_read_entries(struct strlist *out);
bool origin_is_among(const char *origin, const struct strlist *origins);

/* For the refusal by a server that got no secret: says how to name the server. */
struct error *named_hint(struct error *err, const char *origin);
