#include "core/layout/base.h"

const struct file *base_counterpart(const struct layout_target *to, const struct file *file)
{
	const struct file *old =
		to->shares_base ? filelist_find(to->base->files, file->path) : NULL;
	return old && !old->is_dir && old->hashed && old->size == file->size &&
			       old->withheld == file->withheld
		       ? old
		       : NULL;
}
