/*
 * Errors that come with the status of a success. A server may send its status before it has acted,
 * and a gateway may pass on an error under a status of its own.
 */
#pragma once

#include "base/error.h"
#include "base/stream.h"

/* ERR_TRANSIENT if the body is an error in the form of any of the stores, and otherwise NULL. */
struct error *disguised_error(struct span body) MUST_USE;
