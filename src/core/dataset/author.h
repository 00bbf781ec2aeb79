/* Who is doing this, as versions and the log of tags record it. Nothing proves it. */
#pragma once

#include "base/error.h"

/* DSVER_AUTHOR, or else user@host. */
struct error *author_get(char **out) MUST_USE;
