/* The files of a version, wherever they are kept. */
#pragma once

#include "core/content/content.h"

/* For a visible version, archived or not. Borrows both, and shares the version's list of files. */
struct error *content_of_version(struct dataset *dataset, struct version *version,
				 struct content **out) MUST_USE;
