/* The entries of an archive, and writing them as a tar file through libarchive. */
#pragma once

#include "base/stream.h"

enum tar_kind {
	TAR_FILE,
	TAR_DIR,
	TAR_SYMLINK,
	TAR_HARDLINK,
	TAR_SPECIAL
};

struct tar_entry {
	const char *path;
	const char *target; /* of a link; otherwise NULL */
	enum tar_kind kind;
	uint64_t size;
	unsigned mode; /* the permission bits */
	int64_t modified;
	/* Only of an entry that is read. The name may be NULL, and the number is 0 if unknown. */
	const char *group_name;
	uint32_t group;
};

/* Writes a tar file, plain or compressed with zstd, to a sink that it borrows. */
struct tar_writer;
struct error *tar_open(struct sink *to, bool compress, struct tar_writer **out) MUST_USE;
struct error *tar_add(struct tar_writer *tar, const struct tar_entry *entry) MUST_USE;
/* Takes the bytes of the file that was added last. The writer owns it. */
struct sink *tar_sink(struct tar_writer *tar);
/* Writes the end. Without this there is none, so that no reader takes a part for the whole. */
struct error *tar_finish(struct tar_writer *tar) MUST_USE;
void tar_free(struct tar_writer *tar);
DEFINE_DROP(tar_drop, struct tar_writer, tar_free)
