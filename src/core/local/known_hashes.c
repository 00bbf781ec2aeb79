#include "core/local/known_hashes.h"

#include "base/path.h"
#include "core/local/note.h"

/* dsver 2.0 kept "hashes", some of them of files that could change unseen. */
#define TOPIC "settled hashes"
/* A file that was not seen may only have been left out. So it takes several times to forget it. */
#define MOST_MISSES 8

struct known_hash {
	uint64_t name; /* a hash of it, by which these are sorted */
	uint64_t signature;
	struct hash hash;
	uint64_t misses;
};

static void read_named(struct note_name name, struct known_hashes *out)
{
	SCOPED(note_release) struct note note = { 0 };
	if (!note_read(name, &note))
		return;
	out->count = out->capacity = (note.bytes.size - note.at) / sizeof(*out->items);
	out->items = memory_zeroed(out->count, sizeof(*out->items));
	note_take(&note, out->items, out->count * sizeof(*out->items));
}

void known_hashes_read(const char *folder, struct known_hashes *out)
{
	read_named((struct note_name){ folder, TOPIC }, out);
}

static int compare_names(const void *a, const void *b)
{
	const struct known_hash *one = a, *other = b;
	return (one->name > other->name) - (one->name < other->name);
}

static const struct known_hash *find(const struct known_hashes *known, uint64_t name)
{
	return known->count ? bsearch(&(struct known_hash){ name }, known->items, known->count,
				      sizeof(*known->items), compare_names)
			    : NULL;
}

bool known_hashes_recall(const struct known_hashes *known, const char *name, struct file *file)
{
	const struct known_hash *found = find(known, hash_short(name, strlen(name)));
	file->hashed = found && found->signature == file->signature;
	if (file->hashed)
		file->hash = found->hash;
	return file->hashed;
}

void known_hashes_release(struct known_hashes *known)
{
	free(known->items);
	*known = (struct known_hashes){ 0 };
}

void known_hashes_add(const char *folder, const char *staged, const struct filelist *files,
		      const char *prefix)
{
	struct note_name note = { folder, TOPIC, staged };
	SCOPED(known_hashes_release) struct known_hashes old = { 0 }, new = { 0 };
	for (const struct file *file = files->items; file < files->items + files->count; file++) {
		const char *name = path_below(file->path, prefix);
		if (file->hashed && file->settled)
			ARRAY_PUSH(&new, (struct known_hash){ hash_short(name, strlen(name)),
							      file->signature, file->hash });
	}
	if (!new.count)
		return;
	ARRAY_SORT(&new, compare_names);
	read_named(note, &old);
	SCOPED(buffer_release) struct buffer body = { 0 };
	for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
		int order = i == old.count   ? 1
			    : j == new.count ? -1
					     : compare_names(&old.items[i], &new.items[j]);
		if (order >= 0)
			buffer_add(&body, &new.items[j++], sizeof(*new.items));
		else if (++old.items[i].misses <= MOST_MISSES)
			buffer_add(&body, &old.items[i], sizeof(*old.items));
		i += order <= 0;
	}
	/* An older note of this kind stays true. */
	error_free(note_write(note, &body));
}

void known_hashes_forget(const char *folder)
{
	note_forget((struct note_name){ folder, TOPIC });
}
