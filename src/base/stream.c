#include "base/stream.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/interrupt.h"

struct error *source_read(struct source *source, struct span *out)
{
	*out = (struct span){ 0 };
	return source->read(source, out);
}

void source_free(struct source *source)
{
	if (source->free)
		source->free(source);
}

struct error *sink_write(struct sink *sink, const void *data, size_t size)
{
	return size ? sink->write(sink, (struct span){ data, size }) : NULL;
}

struct error *sink_finish(struct sink *sink)
{
	return sink->finish ? sink->finish(sink) : NULL;
}

void sink_free(struct sink *sink)
{
	sink->free(sink);
}

struct error *source_pump(struct source *from, struct sink *to)
{
	for (;;) {
		struct span span;
		TRY(source_read(from, &span));
		if (!span.size)
			return NULL;
		if (to)
			TRY(sink_write(to, span.data, span.size));
	}
}

struct error *source_collect(struct source *from, size_t limit, struct buffer *out)
{
	for (;;) {
		struct span span;
		TRY(source_read(from, &span));
		if (!span.size)
			return NULL;
		if (out->size + span.size > limit)
			return error_new(ERR_FAILED, "more than the limit of %zu bytes", limit);
		buffer_add(out, span.data, span.size);
	}
}

struct peeked {
	struct source source;
	struct source *from; /* NULL once it has ended */
	struct buffer start;
	struct span pending[2]; /* the start, and the rest of the span that completed it */
};

static struct error *peeked_read(struct source *source, struct span *out)
{
	struct peeked *peeked = (struct peeked *)source;
	struct span *next = &peeked->pending[!peeked->pending[0].size];
	*out = *next;
	next->size = 0;
	if (out->size || !peeked->from)
		return NULL;
	TRY(source_read(peeked->from, out));
	if (!out->size)
		peeked->from = NULL;
	return NULL;
}

static void peeked_free(struct source *source)
{
	buffer_release(&((struct peeked *)source)->start);
	free(source);
}

struct error *source_peek(struct source *from, size_t size, struct span *start,
			  struct source **whole)
{
	struct peeked *peeked = NEW(struct peeked);
	*peeked = (struct peeked){ { peeked_read, peeked_free }, from };
	*whole = &peeked->source;
	while (peeked->from && peeked->start.size < size) {
		struct span span;
		TRY(peeked_read(*whole, &span));
		size_t taken = LESSER(span.size, size - peeked->start.size);
		buffer_add(&peeked->start, span.data, taken);
		if (taken < span.size)
			peeked->pending[1] =
				(struct span){ (const char *)span.data + taken, span.size - taken };
	}
	*start = peeked->pending[0] = buffer_span(&peeked->start);
	return NULL;
}

static void plain_source_free(struct source *source)
{
	free(source);
}

static void plain_sink_free(struct sink *sink)
{
	free(sink);
}

struct memory_source {
	struct source source;
	struct span rest;
};

static struct error *memory_read(struct source *source, struct span *out)
{
	struct memory_source *memory = (struct memory_source *)source;
	*out = memory->rest;
	memory->rest.size = 0;
	return NULL;
}

struct source *source_from_memory(const void *data, size_t size)
{
	struct memory_source *memory = NEW(struct memory_source);
	*memory = (struct memory_source){ { memory_read, plain_source_free }, { data, size } };
	return &memory->source;
}

struct fd_source {
	struct source source;
	int fd;
	const char *name;
	char block[256 * KIB];
};

static struct error *fd_read(struct source *source, struct span *out)
{
	struct fd_source *from = (struct fd_source *)source;
	ssize_t got;
	do {
		TRY(interrupt_wait(from->fd, POLLIN, -1));
		got = read(from->fd, from->block, sizeof(from->block));
	} while (got < 0 && (errno == EINTR || errno == EAGAIN));
	if (got < 0)
		return error_errno(errno, "cannot read %s", from->name);
	*out = (struct span){ from->block, (size_t)got };
	/* Ctrl-C also ends whatever feeds the pipe, and that is no end of the data. */
	return interrupt_check();
}

struct source *source_from_fd(int fd, const char *name)
{
	struct fd_source *from = NEW(struct fd_source);
	from->source = (struct source){ fd_read, plain_source_free };
	from->fd = fd;
	from->name = name;
	return &from->source;
}

struct buffer_sink {
	struct sink sink;
	struct buffer *buffer;
};

static struct error *buffer_write(struct sink *sink, struct span span)
{
	buffer_add(((struct buffer_sink *)sink)->buffer, span.data, span.size);
	return NULL;
}

struct sink *sink_to_buffer(struct buffer *buffer)
{
	struct buffer_sink *to = NEW(struct buffer_sink);
	*to = (struct buffer_sink){ { buffer_write, NULL, plain_sink_free }, buffer };
	return &to->sink;
}

struct fd_sink {
	struct sink sink;
	int fd;
	const char *name;
};

static struct error *fd_write(struct sink *sink, struct span span)
{
	struct fd_sink *to = (struct fd_sink *)sink;
	for (size_t done = 0; done < span.size;) {
		TRY(interrupt_wait(to->fd, POLLOUT, -1));
		ssize_t put = write(to->fd, (const char *)span.data + done, span.size - done);
		if (put < 0 && errno != EINTR && errno != EAGAIN)
			return error_errno(errno, "cannot write to %s", to->name);
		done += (size_t)GREATER(put, 0);
	}
	return NULL;
}

struct sink *sink_to_fd(int fd, const char *name)
{
	struct fd_sink *to = NEW(struct fd_sink);
	*to = (struct fd_sink){ { fd_write, NULL, plain_sink_free }, fd, name };
	return &to->sink;
}

int fd_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, (const char *)data + done, size - done);
		if (put < 0 && errno != EINTR)
			return -1;
		done += (size_t)GREATER(put, 0);
	}
	return 0;
}

void fd_drop(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
