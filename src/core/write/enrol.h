/* Giving a foreign version a manifest, so that it can be checked from then on. */
#pragma once

#include "core/version/version.h"

/* Reads all the files, and then resolves the version anew. Does nothing if it has a manifest. */
struct error *enrol(struct dataset *dataset, struct version *version) MUST_USE;
