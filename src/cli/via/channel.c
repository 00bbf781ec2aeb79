#include "cli/via/channel.h"

#include "base/hash.h"

#define HEADER_SIZE 4
#define SEND_AT (64 * KIB)
#define MAX_NOISE (64 * KIB)
#define GREETING "\001dsver protocol "

/* An error's kind is sent as its index here, so this order is part of the protocol. */
static const enum error_kind kinds[] = { ERR_FAILED, ERR_USAGE,	  ERR_NOT_FOUND, ERR_CONFLICT,
					 ERR_DENIED, ERR_DAMAGED, ERR_TRANSIENT, ERR_DIFFERENT };

void channel_open(struct channel *channel, struct source *in, struct sink *out)
{
	*channel = (struct channel){ in, out, .lock = PTHREAD_MUTEX_INITIALIZER };
}

void channel_release(struct channel *channel)
{
	source_drop(&channel->in);
	sink_drop(&channel->out);
	buffer_release(&channel->received);
	buffer_release(&channel->unsent);
	*channel = (struct channel){ 0 };
}

static struct error *connection_lost(void)
{
	return error_new(ERR_TRANSIENT, "the connection was cut before the end");
}

struct error *channel_garbled(void)
{
	return error_new(ERR_FAILED, "the other end of the connection does not make sense");
}

static struct error *flush_unsent(struct channel *channel)
{
	struct error *err = channel->broken ? connection_lost()
					    : sink_write(channel->out, channel->unsent.data,
							 channel->unsent.size);
	channel->bytes_sent += channel->unsent.size;
	buffer_clear(&channel->unsent);
	channel->broken = err != NULL;
	return error_catch(&err, ERR_FAILED) ? connection_lost() : err;
}

static struct error *put_frames(struct channel *channel, enum frame_type type, const char *data,
				size_t size, size_t send_at)
{
	struct error *err = NULL;
	pthread_mutex_lock(&channel->lock);
	do {
		size_t part = LESSER(size, MAX_FRAME);
		const unsigned char header[HEADER_SIZE] = { (unsigned char)type,
							    (unsigned char)(part >> 16),
							    (unsigned char)(part >> 8),
							    (unsigned char)part };
		buffer_add(&channel->unsent, header, sizeof(header));
		buffer_add(&channel->unsent, data, part);
		data += part;
		size -= part;
		if (channel->unsent.size >= send_at)
			err = flush_unsent(channel);
	} while (size && !err);
	pthread_mutex_unlock(&channel->lock);
	return err;
}

struct error *channel_send(struct channel *channel, enum frame_type type, const void *data,
			   size_t size)
{
	return put_frames(channel, type, data, size, 0);
}

struct error *channel_queue(struct channel *channel, enum frame_type type, const void *data,
			    size_t size)
{
	return put_frames(channel, type, data, size, SEND_AT);
}

struct error *channel_greet(struct channel *channel)
{
	buffer_format(&channel->unsent, GREETING "%d\n", CHANNEL_PROTOCOL);
	return flush_unsent(channel);
}

struct error *channel_conclude(struct channel *channel, const struct error *err)
{
	if (!err)
		return channel_send(channel, FRAME_DONE, "", 0);
	char kind = 0;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (kinds[i] == (err->kind == ERR_RESTART ? ERR_TRANSIENT : err->kind))
			kind = (char)i;
	SCOPED(buffer_release) struct buffer payload = { 0 };
	buffer_add(&payload, &kind, 1);
	buffer_format(&payload, "%.60000s", err->message);
	buffer_add(&payload, "", 1);
	buffer_format(&payload, "%.60000s", err->hint ? err->hint : "");
	return channel_send(channel, FRAME_FAILED, payload.data, payload.size);
}

/* Adds exactly `size` more bytes to `received`. */
static struct error *receive_bytes(struct channel *channel, size_t size)
{
	buffer_reserve(&channel->received, size);
	while (size) {
		if (!channel->unread.size)
			TRY(source_read(channel->in, &channel->unread));
		channel->cut = !channel->unread.size;
		if (channel->cut)
			return connection_lost();
		size_t part = LESSER(size, channel->unread.size);
		buffer_add(&channel->received, channel->unread.data, part);
		channel->unread = (struct span){ (const char *)channel->unread.data + part,
						 channel->unread.size - part };
		size -= part;
	}
	return NULL;
}

struct error *channel_await_greeting(struct channel *channel)
{
	struct buffer *line = &channel->received;
	for (size_t count = 0; count < MAX_NOISE; count++) {
		TRY(receive_bytes(channel, 1));
		if (line->data[line->size - 1] != '\n')
			continue;
		buffer_truncate(line, line->size - 1);
		const char *greeting = memmem(line->data, line->size, GREETING, strlen(GREETING));
		uint64_t protocol;
		if (greeting && str_to_u64(greeting + strlen(GREETING), &protocol))
			return protocol == CHANNEL_PROTOCOL
				       ? NULL
				       : error_new(ERR_UNSUPPORTED,
						   "it speaks protocol %llu, and this one %d",
						   (unsigned long long)protocol, CHANNEL_PROTOCOL);
		buffer_clear(line);
	}
	return error_new(ERR_UNSUPPORTED, "what answers there is not dsver");
}

static struct error *receive_frame(struct channel *channel, struct frame *out)
{
	*out = (struct frame){ .text = "" };
	buffer_clear(&channel->received);
	TRY(receive_bytes(channel, HEADER_SIZE));
	const unsigned char *header = (const unsigned char *)channel->received.data;
	out->type = header[0];
	out->size = (size_t)header[1] << 16 | (size_t)header[2] << 8 | header[3];
	if (out->size > MAX_FRAME)
		return channel_garbled();
	TRY(receive_bytes(channel, out->size));
	out->text = channel->received.data + HEADER_SIZE;
	return NULL;
}

static struct error *error_in(const struct frame *frame)
{
	const char *end = frame->size ? memchr(frame->text + 1, '\0', frame->size - 1) : NULL;
	if (!end || (unsigned char)*frame->text >= COUNT_OF(kinds))
		return channel_garbled();
	struct error *err = error_new(kinds[(unsigned char)*frame->text], "%s", frame->text + 1);
	return end[1] ? error_hint(err, "%s", end + 1) : err;
}

struct error *channel_receive(struct channel *channel, struct frame *out)
{
	for (bool handled = true; handled;) {
		handled = false;
		TRY(receive_frame(channel, out));
		if (channel->aside)
			TRY(channel->aside(out, &handled));
	}
	channel->conclusions += out->type == FRAME_DONE || out->type == FRAME_FAILED;
	return out->type == FRAME_FAILED ? error_in(out) : NULL;
}

struct error *channel_expect(struct channel *channel, enum frame_type type, struct frame *out)
{
	TRY(channel_receive(channel, out));
	return out->type == (int)type ? NULL : channel_garbled();
}

struct stream {
	struct sink sink;
	struct source source;
	struct channel *channel;
	struct hasher *hasher;
	bool ended;
};

static struct error *stream_write(struct sink *sink, struct span span)
{
	struct stream *stream = (struct stream *)sink;
	hasher_add(stream->hasher, span.data, span.size);
	return channel_queue(stream->channel, FRAME_BYTES, span.data, span.size);
}

static struct error *stream_finish(struct sink *sink)
{
	struct stream *stream = (struct stream *)sink;
	struct hash hash = hasher_result(stream->hasher);
	return channel_queue(stream->channel, FRAME_HASH, &hash, sizeof(hash));
}

static struct error *stream_read(struct source *source, struct span *out)
{
	struct stream *stream = CONTAINER_OF(source, struct stream, source);
	struct frame frame;
	if (stream->ended)
		return NULL;
	TRY(channel_receive(stream->channel, &frame));
	if (frame.type == FRAME_BYTES && frame.size) {
		*out = (struct span){ frame.text, frame.size };
		hasher_add(stream->hasher, frame.text, frame.size);
		return NULL;
	}
	struct hash hash = hasher_result(stream->hasher);
	if (frame.type != FRAME_HASH || frame.size != sizeof(hash))
		return channel_garbled();
	stream->ended = !memcmp(frame.text, &hash, sizeof(hash));
	return stream->ended ? NULL
			     : error_new(ERR_DAMAGED,
					 "the data was damaged on its way between the hosts");
}

static void stream_free_sink(struct sink *sink)
{
	hasher_free(((struct stream *)sink)->hasher);
	free(sink);
}

static void stream_free_source(struct source *source)
{
	stream_free_sink(&CONTAINER_OF(source, struct stream, source)->sink);
}

static struct stream *stream_new(struct channel *channel)
{
	struct stream *stream = NEW(struct stream);
	*stream = (struct stream){ { stream_write, stream_finish, stream_free_sink },
				   { stream_read, stream_free_source },
				   channel,
				   hasher_new() };
	return stream;
}

struct sink *channel_sink(struct channel *channel)
{
	return &stream_new(channel)->sink;
}

struct source *channel_source(struct channel *channel)
{
	return &stream_new(channel)->source;
}
