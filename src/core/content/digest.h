/* One hash for all the paths and bytes of a payload. It is the same in every store and layout. */
#pragma once

#include "core/dataset/filelist.h"

#define DIGEST_PREFIX "sha256:"
#define DIGEST_SIZE (sizeof(DIGEST_PREFIX) + 64)

/* Each file has to have a hash. Modes and empty directories do not
 * count, since some stores lose them. */
void digest_of(const struct filelist *files, char out[DIGEST_SIZE]);
/* ERR_DAMAGED if they have another. `what` names them. Passes if `expected` is NULL. */
struct error *digest_check(const struct filelist *files, const char *expected, const char *what)
	MUST_USE;
