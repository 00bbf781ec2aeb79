/*
 * Finding the tensors in a file as it streams by: in safetensors, .npy, and the stored members of
 * .npz and PyTorch's zip files. Any other file has none. What is found depends only on the file's
 * bytes and size, and not on the pieces in which they come.
 */
#pragma once

#include "base/numbers/headers.h"

#define ZIP_DESCRIPTOR_SIZE 16

/* Zeroed, it is ready for finder_start(). */
struct finder {
	uint64_t at, size;
	uint64_t origin; /* of the zip member that is being read, or else 0 */
	enum finder_state {
		FINDER_DONE,
		FINDER_IN_LEAD,
		FINDER_IN_SAFETENSORS_HEADER,
		FINDER_IN_NPY_HEADER,
		FINDER_IN_PROBE, /* the start of an array, which is read as part of its header */
		FINDER_IN_MEMBER_HEADER,
		FINDER_IN_DATA,
	} state;
	struct buffer header;
	size_t wanted; /* the header's size, as far as that is known */
	struct tensor_list tensors;
	size_t next; /* the first tensor that has not ended */

	bool in_zip;
	struct zip_member {
		uint64_t start, end; /* of its data; the end may be unknown as yet */
		uint64_t name;
		bool is_blind;			    /* its size comes only after it */
		uint64_t searched;		    /* for the end, up to here */
		char tail[ZIP_DESCRIPTOR_SIZE - 1]; /* what comes just before that */
	} member;
	uint64_t blind_tensors;	   /* how many were taken without knowing their sizes */
	uint64_t in_large_members; /* the bytes since then, which earn the right to more */
};

/* `size` may be SIZE_UNKNOWN. */
void finder_start(struct finder *finder, uint64_t size);
void finder_release(struct finder *finder);

/*
 * Looks at the next bytes, and returns how many of them, at least one, lie all in one tensor or all
 * in none. `tensor` gets that tensor or NULL, and holds until the next call.
 */
size_t finder_look(struct finder *finder, struct span bytes, const struct tensor **tensor);
/*
 * Moves past up to as many bytes as finder_look() has counted. Returns whether a tensor starts or
 * ends where they end.
 */
bool finder_pass(struct finder *finder, struct span bytes);

/*
 * For going on in the middle of a file. Starts at an `origin` that an earlier reading had, and is
 * then given bytes only where it asks for them.
 */
void finder_start_at(struct finder *finder, uint64_t size, uint64_t origin);
/* Moves towards `offset` without the bytes. Returns how many it needs where it has stopped. */
size_t finder_skip(struct finder *finder, uint64_t offset);
