/* What another host sends over --via, and what --unpack reads. */
#include "cli/via/relay.h"
#include "fuzz/fuzz.h"

static struct error *take_file(struct content *content, const struct file *file, void *arg)
{
	(void)arg;
	assert(content->tree ? path_is_contained(file->path) : !*file->path);
	/* A copy of a link has been read before, and a sparse file can be terabytes of nothing. */
	return file->hashed && !content->listed ? NULL
	       : file->size > MIB		? error_new(ERR_FAILED, "too long to read")
						: content_hash(content, file);
}

static void receive(const struct buffer *frames)
{
	SCOPED(buffer_release) struct buffer answers = { 0 };
	SCOPED(channel_release) struct channel channel;
	SCOPED(offer_release) struct offer offer = { 0 };
	channel_open(&channel, source_from_memory(frames->data, frames->size),
		     sink_to_buffer(&answers));
	if (accepted(channel_await_greeting(&channel)) &&
	    accepted(relay_receive(&channel, &offer)) && !offer.members.count)
		accepted(offer.content ? content_each(offer.content, NULL, 1, take_file, NULL)
				       : source_pump(offer.stream, NULL));
}

/* No mutation would get past the hashes, so each paragraph is also sent as a stream with its own.
 */
static void receive_framed(const struct buffer *input)
{
	SCOPED(buffer_release) struct buffer frames = { 0 };
	SCOPED(channel_release) struct channel channel;
	channel_open(&channel, NULL, sink_to_buffer(&frames));
	accepted(channel_greet(&channel));
	for (const char *at = input->data, *end; (end = strstr(at, "\n\n")); at = end + 2) {
		SCOPED(sink_drop) struct sink *sink = channel_sink(&channel);
		size_t path = at == input->data ? 0 : strcspn(at, " \n");
		if (at != input->data)
			accepted(channel_queue(&channel, FRAME_FILE, at, path));
		accepted(sink_write(sink, at + path, (size_t)(end + 1 - at) - path));
		accepted(sink_finish(sink));
		if (at == input->data)
			accepted(channel_conclude(&channel, NULL));
	}
	accepted(channel_conclude(&channel, NULL));
	receive(&frames);
}

static void unpack(const struct buffer *input)
{
	SCOPED(content_drop) struct content *content = NULL;
	if (accepted(content_of_tar(
		    (struct stream_origin){ source_from_memory(input->data, input->size), "it" },
		    (struct unpack_options){ 0 }, "", &content)))
		accepted(content_each(content, NULL, 1, take_file, NULL));
}

void fuzz(const struct buffer *input)
{
	receive(input);
	receive_framed(input);
	unpack(input);
}
