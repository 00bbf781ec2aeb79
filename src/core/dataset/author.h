/* The author that manifests and the logs of tags record. Anyone can claim to be any author. */
#pragma once

#include "base/error.h"

/* DSVER_AUTHOR, or else user@host. */
struct error *author_get(char **out) MUST_USE;
