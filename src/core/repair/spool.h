/* An archive as content that can be read in any order. */
#pragma once

#include "core/content/content.h"

/* Unpacks the archive into a scratch file when a file is first read. For one thread at a time. */
struct content *spool_archive(struct dataset *dataset, struct version *version);
