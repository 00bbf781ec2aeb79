/* How long to wait for a cloud's metadata service, which a new machine or pod starts late. */
#pragma once

#include "base/clock.h"

/* Where nothing says that this is a cloud's machine. It is short, because a laptop waits too. */
#define METADATA_PATIENCE (3 * SECOND + SECOND / 2)

/* Longer if the firmware's `field` starts with `sign`, as it does in that cloud. */
int64_t machine_patience(const char *field, const char *sign);
