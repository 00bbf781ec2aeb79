/* The files of a payload: what a manifest lists, and what a source is scanned into. */
#pragma once

#include <pthread.h>

#include "base/hash.h"
#include "core/dataset/side_file.h"
#include "store/store.h"

#define MAX_FILES 10000000
#define MAX_PATH_BYTES 3072
#define MAX_PATH_DEPTH 128

enum address_kind {
	ADDRESS_NONE,	 /* the file lies under its path, or has no bytes */
	ADDRESS_STAGED,	 /* a key in a job's folder */
	ADDRESS_OBJECT,	 /* the name of an object that is the file itself */
	ADDRESS_EXTENTS, /* a row of extents, as in packed/extent.h */
	ADDRESS_CHUNKS,	 /* only while a packer runs: two places in its sequence of chunks */
};

/* Where a file's bytes lie. Padding here and in a placing would cost 15 MB for a million files. */
struct __attribute__((packed)) address {
	const char *text; /* NULL for ADDRESS_NONE */
	uint8_t kind;	  /* an enum address_kind */
};

/* The text of an address, or NULL if it is of another kind. */
static inline const char *address_as(struct address address, enum address_kind kind)
{
	return address.kind == kind ? address.text : NULL;
}

/*
 * An entry is constant once its list is made, but for a hash that is learned later. A pass over
 * the files takes a struct subset, and a writer returns a struct placing for each file.
 */
struct file {
	const char *path;  /* within the payload; "" if the payload is this one file */
	const char *stamp; /* the store's, or NULL */
	uint64_t size;
	struct hash hash;
	uint64_t signature; /* as in store_info */
	struct address at;
	bool settled; /* any later change of the file is sure to change its signature */
	bool hashed;
	bool is_dir; /* only empty directories are listed */
	bool executable;
	/* Someone else can change it, so it must not be linked to. */
	bool symlinked : 1, hardlinked : 1;
	/* As in store_info. The first includes the second, which is by the directories above it. */
	uint8_t withheld, dir_withheld;
};

static inline void file_withhold_by_dir(struct file *file, unsigned withheld)
{
	file->withheld |= (uint8_t)withheld;
	file->dir_withheld |= (uint8_t)withheld;
}

static inline enum side_kind file_side_kind(const struct file *file)
{
	return side_file_kind(file->path, file->is_dir, file->size);
}

/* Would an engine read rows from it? */
static inline bool file_is_table_data(const struct file *file)
{
	return !file->is_dir && !side_file_is_hidden(file->path) &&
	       file_side_kind(file) == SIDE_NONE;
}

/* Zeroed, it is empty. The list owns the strings that it has kept. */
struct filelist {
	struct file *items;
	size_t count, capacity;
	struct string_block *strings;
};

/* An empty list has no array, and C forbids adding even 0 to NULL. */
#define EACH_FILE(name, list)                         \
	for (const struct file *name = (list)->items; \
	     name && name < (list)->items + (list)->count; name++)

/*
 * Some of a list's entries. It is valid until the list changes. A NULL pointer, or a zeroed
 * subset, stands for all of them.
 */
struct subset {
	const struct file *first;
	bool *has;
};

static inline struct subset subset_none(const struct filelist *list)
{
	return (struct subset){ list->items, memory_zeroed(list->count, sizeof(bool)) };
}

static inline void subset_set(const struct subset *subset, const struct file *file, bool has)
{
	subset->has[file - subset->first] = has;
}

static inline bool subset_has(const struct subset *subset, const struct file *file)
{
	return !subset || !subset->has || subset->has[file - subset->first];
}

static inline void subset_release(struct subset *subset)
{
	free(TAKE(subset->has));
}

/* Declares a subset that has none of a list's entries yet. */
#define SUBSET(name, list) SCOPED(subset_release) struct subset name = subset_none(list)

/* Where a writer has put a file. */
struct __attribute__((packed)) placing {
	const char *stamp;
	struct address at;
};

/* An entry as a new record is to have it. `placings` has one for each entry, or is NULL. */
struct file filelist_placed(const struct filelist *list, const struct placing *placings,
			    const struct file *file);

void filelist_release(struct filelist *list);
/* A copy that lives as long as the list; NULL for NULL. Thread-safe. */
const char *filelist_keep(struct filelist *list, const char *text);
/* Checks the path and the limits, and keeps the file's strings. */
struct error *filelist_add(struct filelist *list, struct file file) MUST_USE;
/* The same for a path that is not to go into a record, and so may be anything. */
struct error *filelist_add_any(struct filelist *list, struct file file) MUST_USE;
struct error *filelist_too_long(void);
struct error *filelist_check_path(const char *path) MUST_USE;

/*
 * Sorts, and drops directories that are listed twice or are not empty. Fails if two entries cannot
 * both exist, and then sets `clash` (if not NULL) to their paths.
 */
struct error *filelist_normalize(struct filelist *list, const char *clash[2]) MUST_USE;
/* Moves all entries to the end of another list, with their strings. */
void filelist_absorb(struct filelist *into, struct filelist *from);
void filelist_sort(struct filelist *list);
/* Drops the entries that are not in the subset. */
void filelist_keep_only(struct filelist *list, const struct subset *subset);
/* Adds the entries in the subset to `out`, which borrows their strings. */
void filelist_pick(const struct filelist *list, const struct subset *subset, struct filelist *out);
/* In a sorted list: the entry with that path or NULL, and the index of the first not before it. */
const struct file *filelist_find(const struct filelist *list, const char *path);
size_t filelist_lower_bound(const struct filelist *list, const char *path);
/* As filelist_find(), but quick for paths that come in the list's order. `cursor` starts at 0. */
const struct file *filelist_find_next(const struct filelist *list, const char *path,
				      size_t *cursor);
/* A view of what lies below a directory, which is all of it for "". */
struct filelist filelist_below(const struct filelist *list, const char *dir);

/* Has the sorted list this path, or something below it? */
static inline bool filelist_reaches(const struct filelist *list, const char *path)
{
	return filelist_find(list, path) || filelist_below(list, path).count;
}

/*
 * The one meaning of "the same bytes". Two files may have them if they have the same size, and do
 * have them if both have the same hash as well. Either may be NULL.
 */
bool file_same_size(const struct file *a, const struct file *b);
bool file_same_bytes(const struct file *a, const struct file *b);
/* Compares all that a record would say of two entries. */
bool file_equal(const struct file *a, const struct file *b);

/* Of two sorted lists, with hashes if they are to be compared too. */
bool filelist_equal(const struct filelist *a, const struct filelist *b, bool by_hash);

/* Directories do not count. */
struct totals {
	uint64_t files, bytes, unhashed;
	uint64_t data_files;
};
struct totals filelist_totals(const struct filelist *list);
void totals_add(struct totals *sum, struct totals more);

/* These take a sorted list. "" is the top, which all entries lie below. */

void filelist_withhold_below(struct filelist *list, const char *dir, unsigned withheld);
/* Passes on what the top and each listed directory withhold, before normalizing drops those. */
void filelist_spread_privacy(struct filelist *list, unsigned top_withheld);
/*
 * What any entry withholds. An archive of the files has to withhold that, and so has the list
 * itself: a short secret can be guessed from its checksum.
 */
unsigned filelist_withheld(const struct filelist *list);

typedef struct error *filelist_dir_fn(const char *dir, unsigned withheld, void *arg);
/*
 * Visits each directory that withholds something, a parent before what it holds. `whole` is the
 * list that `list` is a part of, by which a directory is judged.
 */
struct error *filelist_each_private_dir(const struct filelist *list, const struct filelist *whole,
					filelist_dir_fn *visit, void *arg) MUST_USE;
