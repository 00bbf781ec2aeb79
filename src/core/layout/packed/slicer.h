/*
 * Cutting whole files into chunks. Training changes all of a tensor's bytes, and so would move
 * every cut that goes by content. A tensor is therefore cut at its ends, and at fixed steps between
 * them. All other bytes are left to the cutter.
 */
#pragma once

#include "base/numbers/finder.h"
#include "core/layout/packed/cutter.h"

#define TENSOR_STEP (256 * KIB)

/*
 * The landmark of a tensor's chunk has a tag in its top byte. The rest is the tensor's name for its
 * first chunk, and for any other a hash of its last bytes.
 */
#define LANDMARK_OF_TENSOR (0xFCULL << 56 | 1)
#define LANDMARK_FIRST (2ULL << 56)
#define LANDMARK_LAST (1ULL << 56)

static inline bool landmark_is_of_tensor(uint64_t landmark)
{
	return (landmark & LANDMARK_OF_TENSOR) == LANDMARK_OF_TENSOR;
}

/* The landmark of the tensor's first chunk, but for LANDMARK_LAST. */
uint64_t landmark_of_name(const struct tensor *tensor);
/* The same for any other chunk of a tensor, if it is no shorter than CUTTER_WINDOW. */
uint64_t landmark_of_end(const struct cutter *cutter, struct span chunk);

/* How to cut a tensor's next chunk. */
struct lead {
	size_t size;
	bool seeks; /* it is to end earlier if a landmark that the guide knows comes by */
};

/* Knows how an earlier version was cut. */
struct guide {
	/* `offset` is where in the tensor the chunk starts. */
	struct lead (*lead)(struct guide *, const struct tensor *, uint64_t offset);
	bool (*knows)(struct guide *, uint64_t landmark);
};

struct slicer {
	struct cutter cutter;
	struct finder finder;
	struct guide *guide; /* or NULL */

	/* The tensor's chunk that is being cut, if `size` is not 0. */
	size_t size;
	struct lead lead;
	uint64_t hash, name; /* `name` is 0 unless it is the tensor's first */
	uint8_t width;
	bool may_be_table;
};

struct cut {
	bool is_made;
	uint64_t landmark;
	uint8_t width; /* of a tensor's numbers, if its file says */
	bool may_be_table, in_tensor;
};

void slicer_start(struct slicer *slicer, const struct dataset *dataset, struct guide *guide);
void slicer_release(struct slicer *slicer);
/* `size` may be SIZE_UNKNOWN. */
void slicer_begin_file(struct slicer *slicer, uint64_t size);
/* Returns how many of the bytes belong to the current chunk, and says whether that ends. */
size_t slicer_scan(struct slicer *slicer, struct span bytes, struct cut *out);
/* The cut of the bytes that are left over, if any are. */
struct cut slicer_end_file(struct slicer *slicer);

/* The width of the numbers that a chunk may be stored as, or 0. */
unsigned cut_width(struct cut cut, struct span chunk);

/* A sink that shows each whole chunk of a file. sink_finish() shows the last. */
struct chunk_sink {
	struct sink sink;
	struct error *(*take)(struct chunk_sink *, struct span chunk, struct cut cut);
	struct slicer slicer;
	struct buffer chunk;
};

/* `sink` is zeroed but for `take`, or has been used before. */
struct sink *chunk_sink_begin(struct chunk_sink *sink, const struct dataset *dataset,
			      uint64_t size);
void chunk_sink_release(struct chunk_sink *sink);
