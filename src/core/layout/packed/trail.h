/*
 * Which chunks the files of a download were cut into. A rerun finds the stored chunks by itself,
 * but without this trail it would have to download every file again to learn that it needs them.
 *
 * The trail is in the writer's logbook. It may run ahead of the packs, since a rerun follows it
 * only as far as the stock has its chunks. For one thread.
 */
#pragma once

#include "core/layout/logbook.h"
#include "core/layout/packed/stock.h"

/* A point in a file at which a chunk ends. */
struct trail_mark {
	const struct file *file;
	/* The places in the packer's sequence of the chunks since the last mark. */
	size_t first, end;
	char *state;	   /* hasher_save() up to here; NULL at the end of the file */
	struct hash after; /* for a file's first mark: the link of what comes before */
	bool is_first;
	uint64_t origin; /* as in struct finder */
};

struct trail {
	struct logbook *logbook; /* NULL if the content is no download; all calls then do nothing */
	struct content *content;
	struct stock *stock;
	struct trail_mark *items; /* that are not in the logbook yet */
	size_t count, capacity;
	struct hash link; /* stands for all chunks of a file up to the last mark in the logbook */

	/* The file that is being read. */
	struct trail_mark next;
	struct hasher *hasher;
	uint64_t unmarked, read;
};

/* What an earlier run has stored of a file. */
struct trail_start {
	struct chunk_numbers chunks;
	uint64_t size;
	bool is_whole;
	char *state; /* unless it is whole or empty */
	struct hash link;
	uint64_t origin;
};

struct error *trail_begin(struct trail *trail, struct logbook *logbook, struct content *content,
			  struct stock *stock) MUST_USE;
void trail_release(struct trail *trail);

/* A file that turns out to be whole gains its hash. */
struct trail_start trail_follow(const struct trail *trail, const struct file *file);
void trail_start_release(struct trail_start *start);

/* `place` is where in the packer's sequence the file's next chunk will be. */
void trail_begin_file(struct trail *trail, const struct file *file, const struct trail_start *start,
		      size_t place);
void trail_add_bytes(struct trail *trail, struct span bytes);
void trail_end_chunk(struct trail *trail, size_t place, uint64_t origin);
void trail_end_file(struct trail *trail, size_t place);
/* Gives the logbook the marks whose chunks are in the sequence by now. */
struct error *trail_note(struct trail *trail, const struct chunk_numbers *sequence) MUST_USE;
