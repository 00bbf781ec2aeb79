#include "core/local/loaded.h"

#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "store/store.h"

/* One load in so many forgets the files that are gone, so that the notes do not pile up. */
#define TIDY_EVERY 64

static struct store *open_notes(void)
{
	const char *cache = str_env("XDG_CACHE_HOME"), *home = str_env("HOME");
	SCOPED(str_drop)
	char *path = cache && *cache == '/' ? path_join(cache, "dsver/loaded")
		     : home && *home == '/' ? path_join(home, ".cache/dsver/loaded")
					    : NULL;
	struct store *notes = NULL;
	if (path)
		error_free(store_connect(path, &notes));
	return notes;
}

/* A note is named after the path, and holds the file's hash and then the path. */
static void name_note(const char *path, char out[HASH_TEXT_SIZE])
{
	hash_format(hash_of(path, strlen(path)), out);
}

static char *note_text(const char *path, struct hash hash)
{
	char digits[HASH_TEXT_SIZE];
	hash_format(hash, digits);
	return str_format("%s %s", digits, path);
}

static char *read_note(struct store *notes, const char *name)
{
	struct buffer text = { 0 };
	error_free(store_read_range(notes, name, 0, HASH_TEXT_SIZE + PATH_MAX, &text));
	return buffer_take(&text);
}

static void forget_gone(struct store *notes)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	error_free(store_list_names(notes, "", &names));
	for (size_t i = 0; i < names.count; i++) {
		SCOPED(str_drop) char *text = read_note(notes, names.items[i]);
		if (strlen(text) > HASH_TEXT_SIZE && access(text + HASH_TEXT_SIZE, F_OK) != 0)
			error_free(store_remove(notes, names.items[i]));
	}
}

void loaded_remember(const char *path, struct hash hash)
{
	SCOPED(store_drop) struct store *notes = open_notes();
	SCOPED(str_drop) char *text = note_text(path, hash);
	char name[HASH_TEXT_SIZE];
	name_note(path, name);
	SCOPED(error_drop)
	struct error *err = notes ? store_make_private_dir(notes, "", WITHHELD_FROM_ALL) : NULL;
	if (!notes || err)
		return;
	err = store_put(notes, name, text, strlen(text), WRITE_DATA);
	if (!random_below(TIDY_EVERY))
		forget_gone(notes);
}

bool loaded_recall(const char *path, struct hash hash)
{
	SCOPED(store_drop) struct store *notes = open_notes();
	char name[HASH_TEXT_SIZE];
	name_note(path, name);
	SCOPED(str_drop)
	char *expected = note_text(path, hash), *text = notes ? read_note(notes, name) : NULL;
	return str_equal(text, expected);
}
