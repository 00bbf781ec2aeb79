/* The calls in the packed layout's table that the other files here provide. */
#pragma once

#include "core/layout/layout.h"

struct content *packed_open(struct dataset *dataset, struct version *version);
extern const struct block_ops packed_block_ops;

bool packed_needs_whole_list(const struct version *base);
struct error *packed_mend(struct mending *mending, struct harm harm);
struct error *packed_locate(const struct mending *mending, const struct page_draft *draft);

struct layout_writer *packed_begin(const struct layout_target *to);
struct error *packed_put(struct layout_writer *writer, const struct plan *plan,
			 struct placings *out);
struct error *packed_finish(struct layout_writer *writer, struct record *manifest);
void packed_end(struct layout_writer *writer, bool discard);
