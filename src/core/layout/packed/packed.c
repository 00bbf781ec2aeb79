/*
 * The packed layout: files are cut into chunks, which are compressed and kept in packs. A chunk
 * that the base has is named again, and an edit of a base's chunk is stored as a delta.
 */
#include "core/layout/packed/packed.h"

#include "core/layout/packed/extent.h"
#include "core/layout/packed/toc.h"

static struct error *visit_range(const struct range *range, const struct file *file,
				 const char *damage, stored_fn *visit, void *arg)
{
	SCOPED(str_drop) char *key = object_key(range->object);
	return visit(&(struct stored){ key, range_end(range), true, file, damage }, arg);
}

static struct error *visit_extents(struct extent_walk *walk, const struct file *file,
				   stored_fn *visit, void *arg)
{
	for (;;) {
		struct extent extent;
		struct error *err = extent_walk_next(walk, &extent);
		if (error_is(err, ERR_DAMAGED)) {
			SCOPED(error_drop)
			struct error *damage = error_wrap(err, "%s is damaged",
							  *file->path ? file->path : "the file");
			return visit_range(&extent.frames, file, damage->message, visit, arg);
		}
		if (err || !extent.size)
			return err;
		TRY(visit_range(&extent.frames, file, NULL, visit, arg));
		if (extent.anchor.length)
			TRY(visit_range(&extent.anchor, file, NULL, visit, arg));
	}
}

static struct error *packed_each_stored(struct dataset *dataset, const char *version,
					const struct filelist *files, stored_fn *visit, void *arg)
{
	(void)version;
	SCOPED(extent_walk_release) struct extent_walk walk = { 0 };
	EACH_FILE (file, files) {
		extent_walk_start(&walk, dataset, file);
		TRY(visit_extents(&walk, file, visit, arg));
	}
	return NULL;
}

static enum object_health judge_pack(const char *name, struct span pack)
{
	SCOPED(toc_release) struct toc toc = { 0 };
	bool is_whole = toc_decode_whole(pack, &toc);
	enum toc_label label = toc_check_label(&toc, name);
	return !is_whole || label == TOC_OTHER_LABEL ? OBJECT_DAMAGED
	       : label == TOC_OWN_LABEL		     ? OBJECT_GENUINE
						     : OBJECT_WHOLE;
}

static struct error *packed_check_object(struct dataset *dataset, const char *name, uint64_t size,
					 enum object_health *out)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	*out = OBJECT_DAMAGED;
	if (!size || size > MAX_PACK_SIZE)
		return NULL;
	TRY(error_ignore(object_read(dataset, name, 0, (size_t)size, &bytes), ERR_NOT_FOUND,
			 ERR_DAMAGED));
	if (bytes.size != size)
		return NULL;
	struct span object = buffer_span(&bytes);
	/* A list or a page is known to be whole, as the walk that led here has just decoded it. */
	if (str_ends_with(name, PACK_SUFFIX))
		*out = judge_pack(name, object);
	else
		*out = label_ends(name, object) ? OBJECT_GENUINE : OBJECT_WHOLE;
	return NULL;
}

#define PACKED_CALLS                                                                            \
	.has_objects = true, .open = packed_open, .each_stored = packed_each_stored,            \
	.check_object = packed_check_object, .needs_whole_list = packed_needs_whole_list,       \
	.mend = packed_mend, .locate = packed_locate, .begin = packed_begin, .put = packed_put, \
	.finish = packed_finish, .end = packed_end

const struct layout packed_layout = { LAYOUT_PACKED, PACKED_CALLS };
/* The cipher sits in the pool, so the two differ only in their names. */
const struct layout encrypted_layout = { LAYOUT_ENCRYPTED, PACKED_CALLS };
