/*
 * Frames over a pair of descriptors. A frame is a type, a length of three bytes, and the payload.
 * Each side ends its turn with FRAME_DONE or FRAME_FAILED, so the end of input is always a failure.
 */
#pragma once

#include <pthread.h>

#include "base/stream.h"

#define CHANNEL_PROTOCOL 3
#define MAX_FRAME (256 * KIB)

enum frame_type {
	/* To the host, to set the command up. */
	FRAME_ARGUMENT = 'A',
	FRAME_SETTINGS = 'S',
	/* From the host, at any time. */
	FRAME_OUTPUT = 'O',
	FRAME_REMARK = 'R',
	FRAME_TRANSFER = 'T',
	FRAME_PROGRESS = 'P',
	/* From the host, for `run`. */
	FRAME_LAUNCH = 'L',
	/* From the host, once it has made a version of the caller's offer. */
	FRAME_RECEIPT = 'C',
	/* To the host, before FRAME_WANT: a list of files follows. Which does the dataset lack? */
	FRAME_QUESTION = 'Q',
	/* To the host, before FRAME_WANT or the caller's offer: a struct inquiry follows. */
	FRAME_INQUIRY = 'N',
	/* Either way: a struct question about a member of the offer follows. */
	FRAME_ASK = 'K',
	/* Either way. A stream is FRAME_BYTES and then FRAME_HASH. */
	FRAME_WANT_HASHES = 'X', /* a stream follows, which picks the files to hash */
	FRAME_OFFSETS = 'G',	 /* JSON follows: by path, how much of a file is not to be sent */
	FRAME_WANT = 'W',	 /* a stream follows, which picks the files to send */
	FRAME_FILE = 'I',
	FRAME_BYTES = 'B',
	FRAME_HASH = 'H',
	FRAME_DONE = 'D',
	FRAME_FAILED = 'F',
};

struct frame {
	int type;
	const char *text; /* valid until the next frame, and followed by a NUL */
	size_t size;
};

struct channel {
	struct source *in;
	struct sink *out;
	/* Optional: handles the frames that may come at any time, and sets `handled` for them. */
	struct error *(*aside)(const struct frame *frame, bool *handled);
	uint64_t conclusions; /* counts the FRAME_DONE and FRAME_FAILED received */
	uint64_t bytes_sent;
	bool cut; /* the input has ended early */

	struct span unread;
	struct buffer received, unsent;
	bool broken; /* a write has failed, perhaps within a frame */
	pthread_mutex_t lock;
};

/* The channel owns the source and the sink. */
void channel_open(struct channel *channel, struct source *in, struct sink *out);
void channel_release(struct channel *channel);

/* Each side starts with a greeting. Whatever a login script prints before that is skipped. */
struct error *channel_greet(struct channel *channel) MUST_USE;
struct error *channel_await_greeting(struct channel *channel) MUST_USE;

/* Thread-safe. Queued frames leave with the next frame that is sent, or once there are many. */
struct error *channel_send(struct channel *, enum frame_type, const void *data, size_t size)
	MUST_USE;
struct error *channel_queue(struct channel *, enum frame_type, const void *data, size_t size)
	MUST_USE;
/* Sends FRAME_DONE, or the error as FRAME_FAILED. */
struct error *channel_conclude(struct channel *channel, const struct error *err) MUST_USE;

/* A FRAME_FAILED is returned as the error that it carries. */
struct error *channel_receive(struct channel *channel, struct frame *out) MUST_USE;
struct error *channel_expect(struct channel *channel, enum frame_type, struct frame *out) MUST_USE;
struct error *channel_garbled(void);

/* A stream of bytes, checked end to end by a hash. sink_finish() ends the stream. */
struct sink *channel_sink(struct channel *channel);
struct source *channel_source(struct channel *channel);
