/* The calls in the packed layout's table that reader.c and writer.c provide. */
#pragma once

#include "core/layout/layout.h"

struct content *packed_open(struct dataset *dataset, struct version *version);

bool packed_needs_whole_list(const struct version *base);
struct layout_writer *packed_begin(const struct layout_target *to);
struct error *packed_put(struct layout_writer *writer, const struct plan *plan,
			 struct placings *out);
struct error *packed_finish(struct layout_writer *writer, struct record *manifest);
void packed_end(struct layout_writer *writer, bool discard);
