/* Writing a tar file as a stream, through libarchive. */
#pragma once

#include "base/stream.h"

enum pack_kind {
	PACK_FILE,
	PACK_DIR,
	PACK_SYMLINK,
	PACK_HARDLINK,
	PACK_SPECIAL
};

struct pack_entry {
	const char *path;
	const char *target; /* of a link; otherwise NULL */
	enum pack_kind kind;
	uint64_t size;
	unsigned mode; /* the permission bits */
	int64_t modified;
};

/* Writes a tar file, plain or compressed with zstd, to a sink that it borrows. */
struct packer;
struct error *packer_open(struct sink *to, bool compress, struct packer **out) MUST_USE;
struct error *packer_add(struct packer *packer, const struct pack_entry *entry) MUST_USE;
/* Takes the bytes of the file that was added last. It is the packer's. */
struct sink *packer_sink(struct packer *packer);
/* Writes the end. Without this there is none, so that no reader takes a part for the whole. */
struct error *packer_finish(struct packer *packer) MUST_USE;
void packer_free(struct packer *packer);
DEFINE_DROP(packer_drop, struct packer, packer_free)
