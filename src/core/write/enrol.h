/* Giving a foreign version a manifest, so that it can be checked from then on. */
#pragma once

#include "core/version/version.h"

/* Reads all its files. Afterwards the version is as any reader finds it. Others are left alone. */
struct error *enrol(struct dataset *dataset, struct version *version) MUST_USE;
