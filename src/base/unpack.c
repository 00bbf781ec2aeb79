#include "base/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

#include "base/decompress.h"
#include "base/interrupt.h"
#include "base/unicode.h"
#include "base/zip.h"

#define TAR_BLOCK 512
#define TAR_MAGIC_AT 257
/* A zip file may follow a program that unpacks it. Other junk must not fill TMPDIR. */
#define LONGEST_STUB (64 * MIB)

static const char zeros[64 * KIB];

struct unpacker {
	struct source entry;
	struct archive *archive;
	struct unpack_options options;
	struct error *cause; /* of our own source; it explains whatever libarchive then says */

	struct source *input, *decompressed;
	uint64_t tar_bytes;
	locale_t plain_locale;
	bool is_zip;
	struct zip zip;
	uint64_t zip_position; /* libarchive's */
	struct buffer zip_block;

	char *path, *target;
	/* The current entry: how much has been given out, and the piece that comes after a hole. */
	uint64_t offset, piece_offset;
	struct span piece;
	bool has_piece;
};

static struct error *check(struct unpacker *unpacker, bool ok)
{
	const char *text = archive_error_string(unpacker->archive);
	if (ok || unpacker->cause)
		return TAKE(unpacker->cause);
	return error_new(ERR_DAMAGED, "%s", text ? text : "it is cut short");
}

/* archive_read_data() would leave out a hole at the end of a sparse file. */
static struct error *entry_read(struct source *source, struct span *out)
{
	struct unpacker *unpacker = (struct unpacker *)source;
	while (!unpacker->has_piece) {
		la_int64_t offset = (la_int64_t)unpacker->offset;
		struct span *piece = &unpacker->piece;
		int status = archive_read_data_block(unpacker->archive, &piece->data, &piece->size,
						     &offset);
		TRY(check(unpacker, status == ARCHIVE_OK || status == ARCHIVE_EOF));
		if (piece->size && offset < (la_int64_t)unpacker->offset)
			return error_new(ERR_DAMAGED, "the parts of %s are out of order",
					 unpacker->path);
		unpacker->piece_offset = (uint64_t)GREATER(offset, (la_int64_t)unpacker->offset);
		unpacker->has_piece = piece->size || status == ARCHIVE_EOF;
	}
	uint64_t hole = unpacker->piece_offset - unpacker->offset;
	*out = hole ? (struct span){ zeros, (size_t)LESSER(hole, sizeof(zeros)) } : unpacker->piece;
	unpacker->offset += out->size;
	unpacker->has_piece = hole || !out->size;
	return NULL;
}

/* libarchive refuses padding that is no whole block, so the last block is filled with zeros. */
static la_ssize_t feed_tar(struct archive *archive, void *arg, const void **data)
{
	(void)archive;
	struct unpacker *unpacker = arg;
	struct span span = { 0 };
	if (!unpacker->cause)
		unpacker->cause = interrupt_check();
	if (!unpacker->cause)
		unpacker->cause = source_read(
			unpacker->decompressed ? unpacker->decompressed : unpacker->input, &span);
	if (!span.size)
		span = (struct span){ zeros, -unpacker->tar_bytes % TAR_BLOCK };
	unpacker->tar_bytes += span.size;
	*data = span.data;
	return unpacker->cause ? -1 : (la_ssize_t)span.size;
}

static struct error *open_tar(struct unpacker *unpacker)
{
	unpacker->plain_locale = memory_check(newlocale(LC_CTYPE_MASK, "C", NULL));
	archive_read_support_format_tar(unpacker->archive);
	/* Otherwise a zeroed header would pass for the end, and hide all that follows it. */
	archive_read_set_options(unpacker->archive, "tar:read_concatenated_archives");
	return check(unpacker, archive_read_open(unpacker->archive, unpacker, NULL, feed_tar,
						 NULL) == ARCHIVE_OK);
}

static struct error *neither_format(void)
{
	return error_new(ERR_DAMAGED, "it is neither a tar file nor a whole zip file");
}

static struct error *copy_to_temp(struct unpacker *unpacker)
{
	TRY(scratch_open(&unpacker->zip.copy));
	struct sink *copy = scratch_sink(unpacker->zip.copy);
	struct span span;
	uint64_t copied = 0;
	do {
		if (copied > LONGEST_STUB)
			return neither_format();
		TRY(source_read(unpacker->input, &span));
		TRY(sink_write(copy, span.data, span.size));
		copied += span.size;
	} while (span.size && !memmem(span.data, span.size, "PK\3\4", 4));
	TRY(source_pump(unpacker->input, copy));
	unpacker->zip.size = scratch_size(unpacker->zip.copy);
	return NULL;
}

static la_ssize_t feed_zip(struct archive *archive, void *arg, const void **data)
{
	(void)archive;
	struct unpacker *unpacker = arg;
	struct buffer *block = &unpacker->zip_block;
	if (!unpacker->cause)
		unpacker->cause = zip_read(&unpacker->zip, unpacker->zip_position, 64 * KIB, block);
	unpacker->zip_position += block->size;
	*data = block->data;
	return unpacker->cause ? -1 : (la_ssize_t)block->size;
}

static la_int64_t seek_zip(struct archive *archive, void *arg, la_int64_t offset, int whence)
{
	(void)archive;
	struct unpacker *unpacker = arg;
	uint64_t *position = &unpacker->zip_position;
	uint64_t from = whence == SEEK_SET   ? 0
			: whence == SEEK_CUR ? *position
					     : unpacker->zip.size;
	if (from + (uint64_t)offset > INT64_MAX)
		return ARCHIVE_FATAL;
	*position = from + (uint64_t)offset;
	return (la_int64_t)*position;
}

static struct error *open_zip(struct unpacker *unpacker)
{
	const char *path = unpacker->options.local_path;
	unpacker->is_zip = true;
	TRY(path ? zip_open(&unpacker->zip, path) : copy_to_temp(unpacker));
	archive_read_support_format_zip_seekable(unpacker->archive);
	archive_read_set_seek_callback(unpacker->archive, seek_zip);
	bool opened =
		zip_is_outermost(&unpacker->zip) &&
		archive_read_open(unpacker->archive, unpacker, NULL, feed_zip, NULL) == ARCHIVE_OK;
	TRY(check(unpacker, true));
	return opened ? NULL : neither_format();
}

static bool starts_like_tar(struct span start)
{
	if (start.size < TAR_BLOCK)
		return false;
	struct archive *trial = memory_check(archive_read_new());
	archive_read_support_format_tar(trial);
	bool valid = archive_read_open_memory(trial, start.data, TAR_BLOCK) == ARCHIVE_OK;
	archive_read_free(trial);
	return valid;
}

static bool has_tar_magic(struct span start)
{
	return start.size >= TAR_BLOCK &&
	       !memcmp((const char *)start.data + TAR_MAGIC_AT, "ustar", 5) &&
	       memcmp(start.data, "PK", 2) != 0;
}

struct error *unpacker_open(struct source *from, struct unpack_options options,
			    struct unpacker **out)
{
	struct unpacker *unpacker = *out = NEW(struct unpacker);
	*unpacker = (struct unpacker){
		{ entry_read }, memory_check(archive_read_new()), options, .zip.fd = -1
	};
	struct span start;
	TRY(source_peek(from, TAR_BLOCK, &start, &unpacker->input));
	if (!start.size)
		return error_new(ERR_DAMAGED, "it is empty");
	if (starts_like_tar(start))
		return open_tar(unpacker);
	unpacker->decompressed = decompress_source(unpacker->input, start);
	/* A tar file with a damaged header is still read as tar, so that the error says so. */
	return unpacker->decompressed || has_tar_magic(start) ? open_tar(unpacker)
							      : open_zip(unpacker);
}

/* libarchive takes the end of the input between two entries for the end of a tar file. */
static struct error *check_end(struct unpacker *unpacker)
{
	struct archive *archive = unpacker->archive;
	TRY(check(unpacker, true));
	if (unpacker->is_zip)
		return NULL;
	if (archive_filter_bytes(archive, 0) - archive_read_header_position(archive) < TAR_BLOCK)
		return error_new(ERR_DAMAGED, "it is cut short");
	/* A checksum comes after the data, and a command's status after its output. */
	if (unpacker->decompressed)
		TRY(source_pump(unpacker->decompressed, NULL));
	return source_pump(unpacker->input, NULL);
}

static enum tar_kind kind_of(struct archive_entry *header)
{
	if (archive_entry_hardlink(header))
		return TAR_HARDLINK;
	if (archive_entry_symlink(header))
		return TAR_SYMLINK;
	mode_t type = archive_entry_filetype(header);
	return type == AE_IFREG ? TAR_FILE : type == AE_IFDIR ? TAR_DIR : TAR_SPECIAL;
}

/*
 * libarchive composes a Unicode name as it converts it to the locale's character set. Where it
 * cannot convert, as to the "C" locale, it warns and hands a tar file's name on as it is.
 */
static int read_header(struct unpacker *unpacker, struct archive_entry **out)
{
	locale_t usual = uselocale(unpacker->plain_locale);
	int status = archive_read_next_header(unpacker->archive, out);
	uselocale(usual);
	return status;
}

/* Undoes what libarchive did to the names. Returns whether the file marks them as Unicode. */
static bool restore_zip_names(struct unpacker *unpacker)
{
	uint64_t position = (uint64_t)archive_filter_bytes(unpacker->archive, 0);
	struct zip_name name =
		zip_name_find(&unpacker->zip, position, unpacker->path, unpacker->target);
	if (name.path)
		str_replace(&unpacker->path, name.path);
	if (name.target)
		str_replace(&unpacker->target, name.target);
	return name.is_unicode;
}

static struct error *convert_name(const struct unpacker *unpacker, bool is_unicode, char **name)
{
	char *converted = NULL;
	if (!*name || !unpacker->options.charset || (is_unicode && str_is_utf8(*name)))
		return NULL;
	TRY(unicode_from(unpacker->options.charset, *name, &converted));
	str_replace(name, converted);
	return NULL;
}

static struct error *take_names(struct unpacker *unpacker, struct archive_entry *header,
				bool warned)
{
	const char *hardlink = archive_entry_hardlink(header);
	str_replace(&unpacker->path, str_copy(archive_entry_pathname(header)));
	str_replace(&unpacker->target,
		    str_copy(hardlink ? hardlink : archive_entry_symlink(header)));
	if (unicode_is_ascii(unpacker->path) &&
	    (!unpacker->target || unicode_is_ascii(unpacker->target)))
		return NULL;
	bool is_unicode = unpacker->is_zip ? restore_zip_names(unpacker) : warned;
	TRY(convert_name(unpacker, is_unicode, &unpacker->path));
	return convert_name(unpacker, is_unicode, &unpacker->target);
}

struct error *unpacker_next(struct unpacker *unpacker, struct tar_entry *out)
{
	struct archive_entry *header;
	*out = (struct tar_entry){ 0 };
	int status = read_header(unpacker, &header);
	if (status == ARCHIVE_EOF)
		return check_end(unpacker);
	TRY(check(unpacker, status == ARCHIVE_OK || status == ARCHIVE_WARN));
	if (!archive_entry_pathname(header) || archive_entry_size(header) < 0)
		return error_new(ERR_DAMAGED, "an entry has no readable name or size");
	TRY(take_names(unpacker, header, status == ARCHIVE_WARN));
	unpacker->offset = 0;
	unpacker->has_piece = false;
	*out = (struct tar_entry){ unpacker->path,
				   unpacker->target,
				   kind_of(header),
				   (uint64_t)archive_entry_size(header),
				   archive_entry_perm(header),
				   .group_name = archive_entry_gname(header),
				   .group = (uint32_t)archive_entry_gid(header) };
	return NULL;
}

struct source *unpacker_source(struct unpacker *unpacker)
{
	return &unpacker->entry;
}

void unpacker_free(struct unpacker *unpacker)
{
	archive_read_free(unpacker->archive);
	source_drop(&unpacker->decompressed);
	source_drop(&unpacker->input);
	if (unpacker->plain_locale)
		freelocale(unpacker->plain_locale);
	zip_release(&unpacker->zip);
	buffer_release(&unpacker->zip_block);
	error_free(unpacker->cause);
	free(unpacker->path);
	free(unpacker->target);
	free(unpacker);
}
