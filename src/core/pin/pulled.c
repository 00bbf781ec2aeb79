#include "core/pin/pulled.h"

#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "core/local/note.h"

#define PULLED_BY "pulled by"
#define DESTS "pinned folders"

void pulled_remember(const struct lockfile *lock, const struct pin *pin, const char *folder)
{
	SCOPED(buffer_release) struct buffer body = { 0 };
	note_put_text(&body, lock->path);
	note_put_text(&body, pin->dest);
	error_free(note_write((struct note_name){ folder, PULLED_BY }, &body));
}

bool pulled_find(const char *folder, struct pulled_by *out)
{
	SCOPED(note_release) struct note note = { 0 };
	if (!note_read((struct note_name){ folder, PULLED_BY }, &note))
		return false;
	out->lock_path = str_copy(note_take_text(&note));
	out->dest = str_copy(note_take_text(&note));
	return true;
}

void pulled_by_release(struct pulled_by *by)
{
	free(by->lock_path);
	free(by->dest);
}

static bool is_there(const struct lockfile *lock, const char *dest)
{
	SCOPED(str_drop) char *path = path_join(lock->dir, dest);
	return access(path, F_OK) == 0;
}

void pulled_mention_unpinned(const struct lockfile *lock, bool remembers)
{
	SCOPED(str_drop) char *path = path_join(lock->dir, path_base(lock->path));
	SCOPED(note_release) struct note note = { 0 };
	SCOPED(buffer_release) struct buffer body = { 0 };
	struct note_name name = { path, DESTS };
	bool is_known = note_read(name, &note);
	for (const char *dest; is_known && *(dest = note_take_text(&note));)
		if (!lockfile_find(lock, dest) && is_there(lock, dest))
			report_warning("%s is no longer pinned in %s; its files stay until you "
				       "delete them",
				       dest, path_base(path));
	for (size_t i = 0; i < lock->count; i++)
		if (is_there(lock, lock->items[i].dest))
			note_put_text(&body, lock->items[i].dest);
	note_put_text(&body, "");
	if (remembers)
		error_free(note_write(name, &body));
}
