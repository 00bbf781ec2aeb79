/*
 * Making frames anew for a place in a pack. Manifests name that place by its offset and length, so
 * the frames must fill it exactly. The writer's own settings give the very bytes that were there,
 * unless another release of zstd wrote them.
 */
#pragma once

#include "core/dataset/dataset.h"
#include "core/layout/packed/codec.h"

/*
 * Appends `data` as one chunk, padded to `room` bytes with a skippable frame. Tries the coding's
 * own level first. Returns false, and appends nothing, if no level makes it fit.
 */
bool refit_frame(struct codec *codec, struct coding coding, struct span data, struct span anchor,
		 size_t room, struct buffer *out);

/*
 * The same for whole chunks. `ends` are the `count` offsets, in order, at which some extent needs a
 * frame to end. The last is the size of the room.
 */
bool refit_chunks(struct codec *codec, const struct dataset *dataset, struct span data,
		  const uint32_t ends[], size_t count, struct buffer *out);
