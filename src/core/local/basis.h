/*
 * What a save tells the dataset of its folder's baseline, so that the new version undoes nobody's
 * work and keeps what the folder never had. Folder and dataset may be on different hosts.
 */
#pragma once

#include "core/content/selection.h"

/* Zeroed, the source has no baseline. */
struct basis {
	char *version, *newest; /* as in struct baseline, like `loaded` */
	bool loaded;
	/*
	 * The folder stands for the paths that the scope takes. An exception is a path within the
	 * scope that the folder does not stand for, or the reverse. The exceptions are sorted.
	 */
	struct scope scope;
	struct strlist exceptions;
	struct filelist files; /* the tracked files, but only for an overwrite of partitions */
};

static inline bool basis_is_partial(const struct basis *basis)
{
	return scope_is_partial(&basis->scope) || basis->exceptions.count;
}

static inline bool basis_covers(const struct basis *basis, const struct file *file)
{
	return scope_takes(&basis->scope, file) !=
	       (strlist_find(&basis->exceptions, file->path) >= 0);
}

static inline void basis_release(struct basis *basis)
{
	free(basis->version);
	free(basis->newest);
	scope_release(&basis->scope);
	strlist_release(&basis->exceptions);
	filelist_release(&basis->files);
	*basis = (struct basis){ 0 };
}
