#include "core/layout/packed/opaque.h"

#define WORTH_A_WORD MIB

enum compression opaque_sniff(struct span start)
{
	static const struct {
		char magic[OPAQUE_MAGIC_SIZE + 1];
		enum compression compression;
	} known[] = {
		{ "\x1f\x8b\x08", COMPRESSION_STREAM },	    /* gzip */
		{ "\x28\xb5\x2f\xfd", COMPRESSION_STREAM }, /* zstd */
		{ "\xfd\x37zXZ", COMPRESSION_STREAM },	    { "BZh", COMPRESSION_STREAM },
		{ "\x04\x22\x4d\x18", COMPRESSION_STREAM }, /* lz4 */
		{ "PGDMP", COMPRESSION_PG_DUMP },	    { "PAR1", COMPRESSION_PARQUET },
	};
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		size_t size = strlen(known[i].magic);
		if (start.size >= size && !memcmp(start.data, known[i].magic, size))
			return known[i].compression;
	}
	return COMPRESSION_NONE;
}

/* A name with a date in it sorts right after the name of the night before. */
static bool replaces_one(const struct base *base, const struct filelist *fresh,
			 const struct file *file)
{
	const struct filelist *files = base->content->files;
	size_t next = filelist_lower_bound(files, file->path);
	if (filelist_find(files, file->path))
		return true;
	const struct file *before = next ? &files->items[next - 1] : NULL;
	return before && before->size >= WORTH_A_WORD && !filelist_find(fresh, before->path) &&
	       !(base->kept && subset_has(base->kept, before));
}

/* Parquet and pg_dump's format may be uncompressed, and then they shrink by half or more. */
bool opaque_is_wasteful(const struct base *base, const struct filelist *fresh,
			const struct file *file, struct outlay outlay)
{
	return base && file->size >= WORTH_A_WORD && outlay.whole >= file->size / 10 * 9 &&
	       outlay.stored >= outlay.whole / 10 * 6 && replaces_one(base, fresh, file);
}
