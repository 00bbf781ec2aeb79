#include "base/pack.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/clock.h"

DEFINE_DROP(entry_drop, struct archive_entry, archive_entry_free)

struct packer {
	struct sink entry;
	struct archive *archive;
	struct sink *to; /* NULL once nothing more is to be written */
	struct error *cause;
};

static la_ssize_t write_packed(struct archive *archive, void *arg, const void *data, size_t size)
{
	(void)archive;
	struct packer *packer = arg;
	if (packer->to && !packer->cause)
		packer->cause = sink_write(packer->to, data, size);
	return packer->cause ? -1 : (la_ssize_t)size;
}

/* An error of our own sink is the cause of whatever libarchive then says. */
static struct error *packer_check(struct packer *packer, bool ok)
{
	const char *text = archive_error_string(packer->archive);
	if (ok || packer->cause)
		return TAKE(packer->cause);
	return error_new(ERR_FAILED, "%s", text ? text : "a file has the wrong size");
}

static struct error *entry_write(struct sink *sink, struct chunk chunk)
{
	struct packer *packer = (struct packer *)sink;
	la_ssize_t taken = archive_write_data(packer->archive, chunk.data, chunk.size);
	return packer_check(packer, taken == (la_ssize_t)chunk.size);
}

struct error *packer_open(struct sink *to, bool compress, struct packer **out)
{
	struct packer *packer = *out = NEW(struct packer);
	struct archive *archive = memory_check(archive_write_new());
	*packer = (struct packer){ .entry.write = entry_write, .archive = archive, .to = to };
	/* Unlike pax, GNU's format keeps names as bytes, with no conversion on either side. */
	archive_write_set_format_gnutar(archive);
	archive_write_set_bytes_per_block(archive, 256 * KIB);
	archive_write_set_bytes_in_last_block(archive, 1);
	TRY(packer_check(packer,
			 !compress || archive_write_add_filter_zstd(archive) == ARCHIVE_OK));
	return packer_check(packer, archive_write_open(archive, packer, NULL, write_packed, NULL) ==
					    ARCHIVE_OK);
}

struct error *packer_add(struct packer *packer, const struct pack_entry *entry)
{
	SCOPED(entry_drop) struct archive_entry *header = memory_check(archive_entry_new());
	archive_entry_copy_pathname(header, entry->path);
	archive_entry_set_filetype(header, entry->kind == PACK_DIR ? AE_IFDIR : AE_IFREG);
	archive_entry_set_perm(header, entry->mode);
	archive_entry_set_size(header, (la_int64_t)entry->size);
	archive_entry_set_mtime(header, GREATER(entry->modified, 0) / SECOND, 0);
	return packer_check(packer, archive_write_header(packer->archive, header) >= ARCHIVE_WARN);
}

struct sink *packer_sink(struct packer *packer)
{
	return &packer->entry;
}

struct error *packer_finish(struct packer *packer)
{
	return packer_check(packer, archive_write_close(packer->archive) == ARCHIVE_OK);
}

void packer_free(struct packer *packer)
{
	packer->to = NULL;
	archive_write_free(packer->archive);
	error_free(packer->cause);
	free(packer);
}
