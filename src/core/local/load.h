/* Handing a payload to the user, checked: at a local path, whole or not at all, or as a stream. */
#pragma once

#include "core/local/destination.h"

struct error *load_to_path(struct content *content, const struct destination *to) MUST_USE;
/* A file's bytes, or a tree as tar. */
struct error *load_to_sink(struct content *content, int64_t modified, struct sink *to) MUST_USE;
