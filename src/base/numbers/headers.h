/* Where the headers of safetensors and .npy files say that arrays of floats lie. */
#pragma once

#include "base/stream.h"

#define END_UNKNOWN UINT64_MAX

struct tensor {
	uint64_t start, end; /* offsets in the file */
	uint64_t name;	     /* a hash, which is the same in a model's next checkpoint */
	uint8_t width;	     /* of its numbers; 0 if the file does not say */
	bool may_be_table;   /* whose rows come and go, unlike those of weights */
};

struct tensor_list {
	struct tensor *items;
	size_t count, capacity;
};

/* So many of a file's first bytes tell how long its header is. */
#define HEADER_LEAD 12

/* These two give the size of the header, or 0 for another format or a header that is too long. */
size_t safetensors_header_size(const char lead[HEADER_LEAD]);
size_t npy_header_size(const char lead[HEADER_LEAD]);

/*
 * These add the tensors of floats, in the order of their offsets, which count from the header's
 * start. They add nothing if the header is malformed.
 */
void safetensors_parse(struct span header, struct tensor_list *out);
void npy_parse(const char *header, size_t size, struct tensor_list *out);
