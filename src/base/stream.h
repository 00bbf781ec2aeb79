/*
 * Bytes on the move. Reading pulls from a source and writing pushes into a sink, so any source
 * can feed any sink with a plain loop. Each kind embeds one of these structs as its first member.
 */
#pragma once

#include "base/error.h"
#include "base/str.h"

#define SIZE_UNKNOWN UINT64_MAX

struct span {
	const void *data;
	size_t size;
};

static inline struct span buffer_span(const struct buffer *buffer)
{
	return (struct span){ buffer->data, buffer->size };
}

struct source {
	/* Lends the next bytes until the next call. An empty span is the end, and a good one. */
	struct error *(*read)(struct source *, struct span *out);
	void (*free)(struct source *); /* NULL if it is part of something else */
};

struct sink {
	struct error *(*write)(struct sink *, struct span span);
	/* Only now may the bytes count as written. */
	struct error *(*finish)(struct sink *);
	/* Discards what an unfinished sink has taken, where it can. */
	void (*free)(struct sink *);
};

struct error *source_read(struct source *source, struct span *out) MUST_USE;
void source_free(struct source *source);
DEFINE_DROP(source_drop, struct source, source_free)

struct error *sink_write(struct sink *sink, const void *data, size_t size) MUST_USE;
struct error *sink_finish(struct sink *sink) MUST_USE;
void sink_free(struct sink *sink);
DEFINE_DROP(sink_drop, struct sink, sink_free)

/* Reads to the end, into `to` or, if that is NULL, nowhere. Does not finish the sink. */
struct error *source_pump(struct source *from, struct sink *to) MUST_USE;
/* Reads to the end, and fails if there are more than `limit` bytes. */
struct error *source_collect(struct source *from, size_t limit, struct buffer *out) MUST_USE;

/*
 * Shows the first `size` bytes, or all if there are fewer. `whole` then reads from the start again,
 * and never reads `from` past its end. It borrows `from`, and owns what `start` points to.
 */
struct error *source_peek(struct source *from, size_t size, struct span *start,
			  struct source **whole) MUST_USE;

/* These borrow their arguments. `name` is for messages. Waiting on a pipe can be interrupted. */
struct source *source_from_memory(const void *data, size_t size);
struct source *source_from_fd(int fd, const char *name);
struct sink *sink_to_buffer(struct buffer *buffer);
struct sink *sink_to_fd(int fd, const char *name);

/* Writes everything, or returns -1 and errno. */
int fd_write_all(int fd, const void *data, size_t size);
/* For SCOPED, on a descriptor whose close cannot lose data. -1 is none. */
void fd_drop(const int *fd);
