#include "core/repair/spool.h"

#include "base/scratch.h"
#include "core/read/archive.h"

#define BLOCK MIB

struct spool {
	struct content content;
	struct version *version;
	struct scratch *scratch;
	/* For each file: 1 + the offset of its end in the scratch file, or 0 if it is lost. */
	uint64_t *ends;
};

static struct error *unpack_file(struct content *archive, const struct file *file, void *arg)
{
	struct spool *spool = arg;
	TRY(content_read(archive, file, scratch_sink(spool->scratch)));
	spool->ends[file - archive->files->items] = scratch_size(spool->scratch) + 1;
	return NULL;
}

/* The files that come before any damage are still of use. */
static struct error *unpack(struct spool *spool)
{
	SCOPED(content_drop) struct content *archive = archive_content(spool->version);
	spool->ends = memory_zeroed(archive->files->count, sizeof(*spool->ends));
	TRY(scratch_open(&spool->scratch));
	return error_ignore(content_each(archive, NULL, 1, unpack_file, spool), ERR_DAMAGED);
}

static struct error *spool_read_at(struct content *content, const struct file *file,
				   uint64_t offset, size_t length, struct buffer *out)
{
	struct spool *spool = (struct spool *)content;
	if (!spool->ends)
		TRY(unpack(spool));
	uint64_t end = spool->ends[file - content->files->items];
	if (!end)
		return error_new(ERR_DAMAGED, "the archive of %s is damaged", content->label);
	return scratch_read(spool->scratch, end - 1 - file->size + offset, length, out);
}

struct spooled_file {
	struct source source;
	struct content *content;
	const struct file *file;
	uint64_t offset;
	struct buffer block;
};

static struct error *read_block(struct source *source, struct span *out)
{
	struct spooled_file *opened = (struct spooled_file *)source;
	size_t length = (size_t)LESSER(opened->file->size - opened->offset, BLOCK);
	buffer_clear(&opened->block);
	TRY(spool_read_at(opened->content, opened->file, opened->offset, length, &opened->block));
	opened->offset += length;
	*out = buffer_span(&opened->block);
	return NULL;
}

static void close_file(struct source *source)
{
	buffer_release(&((struct spooled_file *)source)->block);
	free(source);
}

static struct error *spool_open(struct content *content, const struct file *file,
				struct source **out)
{
	struct spooled_file *opened = NEW(struct spooled_file);
	*opened = (struct spooled_file){ { read_block, close_file }, content, file };
	*out = &opened->source;
	return NULL;
}

static void spool_free(struct content *content)
{
	struct spool *spool = (struct spool *)content;
	scratch_drop(&spool->scratch);
	free(spool->ends);
	free(spool);
}

struct content *spool_archive(struct dataset *dataset, struct version *version)
{
	static const struct content_ops ops = { spool_open, spool_free, .read_at = spool_read_at };
	struct spool *spool = NEW(struct spool);
	*spool = (struct spool){ { &ops, version->name, &version->files, version->tree,
				   .listed = true, .rereadable = true, .stored = true,
				   .dataset = dataset, .version = version },
				 version };
	return &spool->content;
}
