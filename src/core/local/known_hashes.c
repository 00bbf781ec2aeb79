#include "core/local/known_hashes.h"

#include "base/path.h"
#include "core/local/note.h"

/* dsver 2.0 kept "hashes", some of them of files that could change unseen. */
#define TOPIC "settled hashes"
/* A file that was not seen may only have been left out. So it takes several times to forget it. */
#define MOST_MISSES 8
/* The new hashes of a large folder are sorted in so many rounds, to bound the memory. */
#define ROUNDS 8
#define MOST_IN_ONE_ROUND 200000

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
	memmove(note.bytes.data, note.bytes.data + note.at, note.bytes.size - note.at);
	out->items = (void *)buffer_take(&note.bytes);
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

/* Gives the hashes of the files whose names lie in a range, sorted. */
static void collect(struct hashed_files from, uint64_t first, uint64_t last,
		    struct known_hashes *out)
{
	out->count = 0;
	for (size_t i = 0; i < from.files->count; i++) {
		const struct file *file = &from.files->items[i];
		uint64_t signature = from.signatures ? from.signatures[i]
				     : file->settled ? file->signature
						     : 0;
		const char *path = path_below(file->path, from.prefix);
		uint64_t name = hash_short(path, strlen(path));
		if (file->hashed && signature && name >= first && name <= last)
			ARRAY_PUSH(out, (struct known_hash){ name, signature, file->hash });
	}
	ARRAY_SORT(out, compare_names);
}

void known_hashes_add(const char *folder, const char *staged, struct hashed_files new)
{
	struct note_name name = { folder, TOPIC, staged };
	SCOPED(known_hashes_release) struct known_hashes old = { 0 }, added = { 0 };
	uint64_t step = UINT64_MAX / (new.files->count > MOST_IN_ONE_ROUND ? ROUNDS : 1);
	read_named(name, &old);
	struct new_note *note = note_begin(name);
	for (uint64_t first = 0, i = 0;; first += step + 1) {
		uint64_t last = first + step;
		collect(new, first, last, &added);
		for (size_t j = 0;
		     j < added.count || (i < old.count && old.items[i].name <= last);) {
			int order = i == old.count ? 1
				    : j == added.count
					    ? -1
					    : compare_names(&old.items[i], &added.items[j]);
			if (order >= 0)
				note_put(note, &added.items[j++], sizeof(*added.items));
			else if (++old.items[i].misses <= MOST_MISSES)
				note_put(note, &old.items[i], sizeof(*old.items));
			i += order <= 0;
		}
		if (last == UINT64_MAX)
			break;
	}
	/* An older note of this kind stays true. */
	error_free(note_finish(note));
}

void known_hashes_forget(const char *folder)
{
	note_forget((struct note_name){ folder, TOPIC });
}
