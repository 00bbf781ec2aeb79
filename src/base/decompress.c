#include "base/decompress.h"

#define ZLIB_CONST
#include <archive.h>
#include <zlib.h>

#include "base/interrupt.h"

#define GZIP_FORMAT (16 + MAX_WBITS)

/* libarchive reads gzip too, but without checking its CRC. */
struct gunzip {
	struct source source;
	struct source *from;
	z_stream stream;
	bool between_members;
	unsigned char block[256 * KIB];
};

/* Zeros may follow a member, as a tape or tar itself pads with them. */
static void skip_padding(z_stream *stream)
{
	while (stream->avail_in && !*stream->next_in) {
		stream->next_in++;
		stream->avail_in--;
	}
}

static struct error *gunzip_read(struct source *source, struct span *out)
{
	struct gunzip *gunzip = (struct gunzip *)source;
	z_stream *stream = &gunzip->stream;
	while (!out->size) {
		TRY(interrupt_check());
		if (gunzip->between_members)
			skip_padding(stream);
		if (!stream->avail_in && (gunzip->between_members || stream->avail_out)) {
			struct span in;
			TRY(source_read(gunzip->from, &in));
			if (!in.size)
				return gunzip->between_members
					       ? NULL
					       : error_new(ERR_DAMAGED, "it is cut short");
			stream->next_in = in.data;
			stream->avail_in = (uInt)in.size;
			continue;
		}
		stream->next_out = gunzip->block;
		stream->avail_out = sizeof(gunzip->block);
		int status = inflate(stream, Z_NO_FLUSH);
		if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
			return error_new(ERR_DAMAGED, "its gzip data is damaged: %s",
					 stream->msg ? stream->msg : zError(status));
		*out = (struct span){ gunzip->block, sizeof(gunzip->block) - stream->avail_out };
		gunzip->between_members = status == Z_STREAM_END;
		if (gunzip->between_members)
			inflateReset(stream);
	}
	return NULL;
}

static void gunzip_free(struct source *source)
{
	inflateEnd(&((struct gunzip *)source)->stream);
	free(source);
}

static struct source *gunzip_new(struct source *from)
{
	struct gunzip *gunzip = NEW(struct gunzip);
	gunzip->source = (struct source){ gunzip_read, gunzip_free };
	gunzip->from = from;
	memory_check(inflateInit2(&gunzip->stream, GZIP_FORMAT) == Z_OK ? gunzip : NULL);
	return &gunzip->source;
}

struct filtered {
	struct source source;
	struct source *from;
	struct archive *archive;
	struct error *cause; /* of our own source; it explains whatever libarchive then says */
	bool opened;
};

static la_ssize_t feed(struct archive *archive, void *arg, const void **data)
{
	(void)archive;
	struct filtered *filtered = arg;
	struct span span = { 0 };
	if (!filtered->cause)
		filtered->cause = source_read(filtered->from, &span);
	*data = span.data;
	return filtered->cause ? -1 : (la_ssize_t)span.size;
}

static struct error *filtered_read(struct source *source, struct span *out)
{
	struct filtered *filtered = (struct filtered *)source;
	struct archive *archive = filtered->archive;
	struct archive_entry *only_entry;
	int status = ARCHIVE_OK;
	if (!filtered->opened &&
	    (status = archive_read_open(archive, filtered, NULL, feed, NULL)) == ARCHIVE_OK)
		status = archive_read_next_header(archive, &only_entry);
	filtered->opened = true;
	if (status == ARCHIVE_OK)
		status = archive_read_data_block(archive, &out->data, &out->size,
						 &(la_int64_t){ 0 });
	if (filtered->cause || status == ARCHIVE_OK || status == ARCHIVE_EOF)
		return TAKE(filtered->cause);
	const char *text = archive_error_string(archive);
	struct error *err = error_new(ERR_DAMAGED, "%s", text ? text : "it is cut short");
	/* libarchive has no way to allow zstd a window above 128 MiB. */
	if (text && strstr(text, "Frame requires too much memory"))
		return error_hint(err, "it was made with zstd --long, so pipe it: zstd -dc "
				       "--long=31 FILE | dsver save DATASET - --unpack");
	return err;
}

static void filtered_free(struct source *source)
{
	struct filtered *filtered = (struct filtered *)source;
	archive_read_free(filtered->archive);
	error_free(filtered->cause);
	free(filtered);
}

static struct source *filtered_new(struct source *from, int (*support)(struct archive *))
{
	struct filtered *filtered = NEW(struct filtered);
	*filtered = (struct filtered){ { filtered_read, filtered_free },
				       from,
				       memory_check(archive_read_new()) };
	support(filtered->archive);
	archive_read_support_format_raw(filtered->archive);
	return &filtered->source;
}

static bool has_magic(struct span start, size_t offset, const char *magic)
{
	return start.size >= offset + strlen(magic) &&
	       !memcmp((const char *)start.data + offset, magic, strlen(magic));
}

struct source *decompress_source(struct source *from, struct span start)
{
	static const struct {
		size_t offset;
		const char *magic;
		int (*support)(struct archive *);
	} filters[] = {
		{ 0, "BZh", archive_read_support_filter_bzip2 },
		{ 0, "\xfd\x37zXZ", archive_read_support_filter_xz },
		{ 0, "\x28\xb5\x2f\xfd", archive_read_support_filter_zstd },
		{ 1, "\x2a\x4d\x18", archive_read_support_filter_zstd }, /* a skippable frame */
		{ 0, "\x04\x22\x4d\x18", archive_read_support_filter_lz4 },
		{ 0, "\x02\x21\x4c\x18", archive_read_support_filter_lz4 },
	};
	if (has_magic(start, 0, "\x1f\x8b"))
		return gunzip_new(from);
	for (size_t i = 0; i < COUNT_OF(filters); i++)
		if (has_magic(start, filters[i].offset, filters[i].magic))
			return filtered_new(from, filters[i].support);
	return NULL;
}
