/*
 * Reading a version at random. Its layout says how a file falls into blocks, each of which can be
 * fetched by itself, and is checked as far as the layout can. All calls are thread-safe.
 */
#pragma once

#include "core/content/content.h"

/* A file of up to this size is one block, and so its hash is checked before any byte is used. */
#define LARGEST_WHOLE_BLOCK MIB

/* What is known of one file's blocks. The first member of each layout's own struct. */
struct chart {
	struct content *content;
	const struct file *file;
};

struct block {
	const struct file *file;
	struct chart *chart; /* NULL if the block is the whole file */
	uint64_t offset;
	size_t size;
	struct hash id; /* within a dataset, blocks of one id and size have the same bytes */
	struct {
		uint32_t offset, length;
		uint64_t checksum;
	} stored;    /* for the layout's own use */
	char *bytes; /* once it is fetched; the caller frees them */
};

struct blocks {
	struct block *items;
	size_t count, capacity;
};

static inline void blocks_release(struct blocks *blocks)
{
	free(blocks->items);
}

struct block_ops {
	struct error *(*chart)(struct content *, const struct file *, struct chart **out);
	void (*free)(struct chart *);
	/* Appends the block at `from`, and perhaps some that follow it and start before `to`. */
	struct error *(*locate)(struct chart *, uint64_t from, uint64_t to, struct blocks *out);
	/* As blocks_fetch(), but leaves the hashes of whole files to the caller. */
	struct error *(*fetch)(struct content *, struct block *const blocks[], size_t count);
	bool has_checksums; /* each block is checked by itself */
};

/* For files that lie whole in a store. */
extern const struct block_ops placed_block_ops;

static inline bool file_is_one_block(const struct file *file)
{
	return file->hashed && file->size <= LARGEST_WHOLE_BLOCK;
}

static inline struct block block_of_file(const struct file *file)
{
	return (struct block){ file, .size = (size_t)file->size, file->hash };
}

/* For any other file of a version. The chart borrows both arguments. */
struct error *chart_new(struct content *content, const struct file *file, struct chart **out)
	MUST_USE;
void chart_free(struct chart *chart);
/* Appends, in order, the blocks that overlap a range within the file. This may take requests. */
struct error *chart_locate(struct chart *chart, uint64_t from, uint64_t to, struct blocks *out)
	MUST_USE;

/*
 * Fetches blocks of any of the content's files, in few requests if they come in order. After a
 * failure, those that have `bytes` are sound all the same.
 */
struct error *blocks_fetch(struct content *content, struct block *const blocks[], size_t count)
	MUST_USE;
/* The error for a file whose blocks together do not have its hash. Records the damage. */
struct error *blocks_do_not_add_up(struct content *content, const struct file *file);
