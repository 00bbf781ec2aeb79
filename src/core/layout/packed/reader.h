/* A packed version as content. A pass over its files fetches them together, by pack. */
#pragma once

#include "core/content/content.h"

struct content *packed_open(struct dataset *dataset, struct version *version);
