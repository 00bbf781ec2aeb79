#include "base/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/clock.h"

DEFINE_DROP(entry_drop, struct archive_entry, archive_entry_free)

struct tar_writer {
	struct sink entry;
	struct archive *archive;
	struct sink *to; /* NULL once nothing more is to be written */
	struct error *cause;
};

static la_ssize_t write_packed(struct archive *archive, void *arg, const void *data, size_t size)
{
	(void)archive;
	struct tar_writer *tar = arg;
	if (tar->to && !tar->cause)
		tar->cause = sink_write(tar->to, data, size);
	return tar->cause ? -1 : (la_ssize_t)size;
}

/* If our own sink has failed, that error is the cause of whatever libarchive then says. */
static struct error *tar_check(struct tar_writer *tar, bool ok)
{
	const char *text = archive_error_string(tar->archive);
	if (ok || tar->cause)
		return TAKE(tar->cause);
	return error_new(ERR_FAILED, "%s", text ? text : "a file has the wrong size");
}

static struct error *entry_write(struct sink *sink, struct span span)
{
	struct tar_writer *tar = (struct tar_writer *)sink;
	la_ssize_t taken = archive_write_data(tar->archive, span.data, span.size);
	return tar_check(tar, taken == (la_ssize_t)span.size);
}

struct error *tar_open(struct sink *to, bool compress, struct tar_writer **out)
{
	struct tar_writer *tar = *out = NEW(struct tar_writer);
	struct archive *archive = memory_check(archive_write_new());
	*tar = (struct tar_writer){ .entry.write = entry_write, .archive = archive, .to = to };
	/* Unlike pax, GNU's format keeps names as bytes, with no conversion on either side. */
	archive_write_set_format_gnutar(archive);
	archive_write_set_bytes_per_block(archive, 256 * KIB);
	archive_write_set_bytes_in_last_block(archive, 1);
	TRY(tar_check(tar, !compress || archive_write_add_filter_zstd(archive) == ARCHIVE_OK));
	return tar_check(tar,
			 archive_write_open(archive, tar, NULL, write_packed, NULL) == ARCHIVE_OK);
}

struct error *tar_add(struct tar_writer *tar, const struct tar_entry *entry)
{
	SCOPED(entry_drop) struct archive_entry *header = memory_check(archive_entry_new());
	archive_entry_copy_pathname(header, entry->path);
	archive_entry_set_filetype(header, entry->kind == TAR_DIR ? AE_IFDIR : AE_IFREG);
	archive_entry_set_perm(header, (mode_t)entry->mode);
	archive_entry_set_size(header, (la_int64_t)entry->size);
	archive_entry_set_mtime(header, GREATER(entry->modified, 0) / SECOND, 0);
	return tar_check(tar, archive_write_header(tar->archive, header) >= ARCHIVE_WARN);
}

struct sink *tar_sink(struct tar_writer *tar)
{
	return &tar->entry;
}

struct error *tar_finish(struct tar_writer *tar)
{
	return tar_check(tar, archive_write_close(tar->archive) == ARCHIVE_OK);
}

void tar_free(struct tar_writer *tar)
{
	tar->to = NULL;
	archive_write_free(tar->archive);
	error_free(tar->cause);
	free(tar);
}
