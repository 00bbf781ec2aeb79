#include "core/local/note.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/access.h"
#include "base/clock.h"
#include "base/path.h"
#include "core/dataset/filelist.h"

/* Notes are in this machine's byte order. Another order or FORM gives the notes other names. */
#define FORM ((uint32_t)1)
/* One write in TIDY_EVERY reviews TIDY_SAMPLE notes, so tidying outpaces writing. */
#define TIDY_EVERY 16
#define TIDY_SAMPLE 64
#define KEPT_UNUSED (180 * DAY)
/* A directory that has left its path may have been moved or deleted, and nothing tells which. */
#define KEPT_ASTRAY (30 * DAY)
/* Without a limit, a program that makes its folder anew for each run would fill the disk. */
#define MOST_ASTRAY_BYTES (512 * MIB)

char *note_find_dir(const char *folder)
{
	const char *cache = str_env("XDG_CACHE_HOME"), *home = str_env("HOME");
	SCOPED(str_drop)
	char *dir = cache && *cache == '/' ? path_join(cache, "dsver")
		    : home && *home == '/' ? path_join(home, ".cache/dsver")
					   : NULL;
	SCOPED(str_drop) char *real = dir ? path_real(dir) : NULL;
	return real && !(folder && path_below(real, folder)) ? TAKE(real) : NULL;
}

/* The suffix that ties a note to this directory's inode and birth time, or NULL if it has none. */
static char *find_ending(const char *folder)
{
	struct birth birth;
	return access_dir_birth(folder, &birth)
		       ? str_format("@%" PRIx64 "-%" PRIx64, birth.inode, birth.time)
		       : NULL;
}

static char *path_in(const char *dir, const char *folder, const char *topic, const char *ending)
{
	SCOPED(buffer_release) struct buffer key = { 0 };
	char digits[HASH_TEXT_SIZE];
	buffer_add(&key, &(uint32_t){ FORM }, sizeof(FORM));
	buffer_add(&key, folder, strlen(folder) + 1);
	buffer_add(&key, topic, strlen(topic) + 1);
	hash_format(hash_of(key.data, key.size), digits);
	return str_format("%s/%s%s", dir, digits, ending);
}

/* dsver 2.0 named a directory's notes by its path too. Such a note gets its new name here. */
static char *find_path(struct note_name name)
{
	SCOPED(str_drop) char *dir = note_find_dir(name.folder);
	if (!dir)
		return NULL;
	SCOPED(str_drop)
	char *by_path = path_in(dir, name.folder, name.topic, ""),
	     *ending = find_ending(name.staged ? name.staged : name.folder),
	     *by_birth = ending ? path_in(dir, "", name.topic, ending) : NULL;
	if (!by_birth)
		return TAKE(by_path);
	if (access(by_path, F_OK) != 0)
		return TAKE(by_birth);
	if (access(by_birth, F_OK) == 0)
		unlink(by_path);
	else if (rename(by_path, by_birth) != 0 && errno != ENOENT)
		return TAKE(by_path);
	return TAKE(by_birth);
}

/* Whoever could write a note could make an update delete the user's work. */
static bool is_ours_alone(const struct stat *status)
{
	return status->st_uid == geteuid() && !(status->st_mode & 022);
}

static bool read_start(const char *path, size_t most, struct buffer *out, struct stat *status)
{
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0 || fstat(fd, status) != 0 || !S_ISREG(status->st_mode) || !is_ours_alone(status))
		return false;
	size_t size = LESSER((size_t)status->st_size, most);
	buffer_reserve(out, size);
	ssize_t got = 1;
	while (out->size < size && (got = read(fd, out->data + out->size, size - out->size)) > 0)
		buffer_truncate(out, out->size + (size_t)got);
	return got > 0;
}

static int64_t age_of(const struct stat *status)
{
	return clock_now() - status->st_mtime * SECOND;
}

/* A snapshot of a directory has the same birth on another device, but must not share its notes. */
static bool is_snapshot(const char *folder, const char *original)
{
	SCOPED(str_drop) char *ours = find_ending(folder), *theirs = find_ending(original);
	struct stat one, other;
	return str_equal(ours, theirs) && stat(folder, &one) == 0 && stat(original, &other) == 0 &&
	       one.st_dev != other.st_dev;
}

/* A note holds the path that its folder had, then a body, then a checksum of both. */
bool note_read(struct note_name name, struct note *out)
{
	SCOPED(str_drop) char *path = find_path(name), *dir = path ? path_dir(path) : NULL;
	struct stat status;
	struct hash sum;
	if (!path || faccessat(AT_FDCWD, dir, W_OK, AT_EACCESS) != 0 ||
	    !read_start(path, (size_t)MAX_FILES * 256, &out->bytes, &status) ||
	    out->bytes.size < sizeof(sum))
		return false;
	size_t size = out->bytes.size - sizeof(sum);
	memcpy(&sum, out->bytes.data + size, sizeof(sum));
	buffer_truncate(&out->bytes, size);
	if (age_of(&status) > DAY)
		utimensat(AT_FDCWD, path, NULL, 0);
	if (!hash_equal(sum, hash_of(out->bytes.data, size)))
		return false;
	const char *then = note_take_text(out);
	return str_equal(then, name.folder) || !is_snapshot(name.folder, then);
}

void note_take(struct note *note, void *out, size_t size)
{
	note->spoilt |= size > note->bytes.size - note->at;
	if (note->spoilt) {
		memset(out, 0, size);
		return;
	}
	memcpy(out, note->bytes.data + note->at, size);
	note->at += size;
}

uint64_t note_take_number(struct note *note)
{
	uint64_t number;
	note_take(note, &number, sizeof(number));
	return number;
}

const char *note_take_text(struct note *note)
{
	const char *text = buffer_text(&note->bytes) + note->at;
	size_t size = strlen(text) + 1;
	note->spoilt |= size > note->bytes.size - note->at;
	note->at += note->spoilt ? 0 : size;
	return note->spoilt ? "" : text;
}

struct span note_take_span(struct note *note)
{
	uint64_t size = note_take_number(note);
	note->spoilt |= size > note->bytes.size - note->at;
	struct span bytes = { buffer_text(&note->bytes) + note->at,
			      note->spoilt ? 0 : (size_t)size };
	note->at += bytes.size;
	return bytes;
}

void note_release(struct note *note)
{
	buffer_release(&note->bytes);
}

/* The note of a directory that is not where it was. */
struct stray {
	const char *name;
	struct stat status;
};

/* Drops the note if it is useless. Returns true for a stray, which is left to the caller. */
static bool review(const char *dir, const char *name, struct stat *status)
{
	SCOPED(str_drop) char *path = path_join(dir, name);
	SCOPED(buffer_release) struct buffer folder = { 0 };
	if (!read_start(path, PATH_MAX, &folder, status))
		return false;
	bool unfinished = str_after(name, STORE_TEMP_PREFIX), follows = strchr(name, '@');
	bool is_gone = !unfinished && access(buffer_text(&folder), F_OK) != 0 &&
		       (errno == ENOENT || errno == ENOTDIR);
	if (age_of(status) > (unfinished ? HOUR : KEPT_UNUSED) || (is_gone && !follows)) {
		unlink(path);
		return false;
	}
	SCOPED(str_drop) char *ending = follows ? find_ending(buffer_text(&folder)) : NULL;
	return follows && (is_gone || (ending && !str_ends_with(name, ending)));
}

static int compare_newest_first(const void *a, const void *b)
{
	const struct stray *one = a, *other = b;
	return (one->status.st_mtime < other->status.st_mtime) -
	       (one->status.st_mtime > other->status.st_mtime);
}

/* Backdates each stray so that it has KEPT_ASTRAY left. Reading a note makes it new again. */
static void age_strays(const char *dir, struct stray *strays, size_t count, uint64_t most_bytes)
{
	struct timespec aged = { (clock_now() - KEPT_UNUSED + KEPT_ASTRAY) / SECOND };
	uint64_t bytes = 0;
	qsort(strays, count, sizeof(*strays), compare_newest_first);
	for (const struct stray *stray = strays; stray < strays + count; stray++) {
		SCOPED(str_drop) char *path = path_join(dir, stray->name);
		bytes += (uint64_t)stray->status.st_size;
		if (stray->status.st_mtime > aged.tv_sec)
			utimensat(AT_FDCWD, path, (struct timespec[]){ aged, aged }, 0);
		else if (bytes > most_bytes)
			unlink(path);
	}
}

static void tidy(const char *dir)
{
	SCOPED(store_drop) struct store *store = NULL;
	SCOPED(strlist_release) struct strlist names = { 0 };
	struct stray strays[TIDY_SAMPLE];
	error_free(store_connect(dir, &store));
	if (store)
		error_free(store_list_names(store, "", &names));
	size_t first = (size_t)random_below((int64_t)names.count + 1), found = 0;
	size_t sample = LESSER(names.count, TIDY_SAMPLE);
	for (size_t i = 0; i < sample; i++) {
		strays[found].name = names.items[(first + i) % names.count];
		found += review(dir, strays[found].name, &strays[found].status);
	}
	if (found)
		age_strays(dir, strays, found, MOST_ASTRAY_BYTES / names.count * sample);
}

/* Makes only the last two levels: a missing home directory is not ours to make. */
void note_make_dir(const char *dir)
{
	SCOPED(str_drop) char *parent = path_dir(dir);
	if (mkdir(dir, 0700) != 0 && errno == ENOENT && mkdir(parent, 0700) == 0)
		mkdir(dir, 0700);
}

struct new_note {
	const char *folder;
	char *path, *temp;
	FILE *file; /* NULL if there is no cache, or the cache cannot be written */
	struct hasher *hasher;
};

struct new_note *note_begin(struct note_name name)
{
	struct new_note *note = NEW(struct new_note);
	*note = (struct new_note){ name.folder, find_path(name), .hasher = hasher_new() };
	if (!note->path)
		return note;
	SCOPED(str_drop) char *dir = path_dir(note->path);
	note_make_dir(dir);
	if (!random_below(TIDY_EVERY))
		tidy(dir);
	note->temp = path_join(dir, STORE_TEMP_PREFIX "XXXXXX");
	int fd = mkostemp(note->temp, O_CLOEXEC);
	note->file = fd < 0 ? NULL : memory_check(fdopen(fd, "w"));
	note_put_text(note, name.folder);
	return note;
}

void note_put(struct new_note *note, const void *data, size_t size)
{
	hasher_add(note->hasher, data, size);
	if (note->file)
		fwrite(data, 1, size, note->file);
}

void note_put_number(struct new_note *note, uint64_t number)
{
	note_put(note, &number, sizeof(number));
}

void note_put_text(struct new_note *note, const char *text)
{
	note_put(note, text ? text : "", text ? strlen(text) + 1 : 1);
}

void note_put_span(struct new_note *note, struct span bytes)
{
	note_put_number(note, bytes.size);
	note_put(note, bytes.data, bytes.size);
}

static bool put_in_place(struct new_note *note)
{
	struct hash sum = hasher_result(note->hasher);
	note_put(note, &sum, sizeof(sum));
	bool is_whole = !ferror(note->file);
	if (fclose(note->file) == 0 && is_whole && rename(note->temp, note->path) == 0)
		return true;
	unlink(note->temp);
	return false;
}

struct error *note_finish(struct new_note *note)
{
	SCOPED(memory_drop) struct new_note *owned = note;
	SCOPED(hasher_drop) struct hasher *hasher = note->hasher;
	SCOPED(str_drop) char *path = note->path, *temp = note->temp;
	struct stat status;
	if (!path || (note->file && put_in_place(note)) || lstat(path, &status) != 0 ||
	    !S_ISREG(status.st_mode) || !is_ours_alone(&status) || unlink(path) == 0)
		return NULL;
	return error_hint(
		error_recast(error_errno(errno,
					 "cannot bring %s up to date, which says what %s holds",
					 path, note->folder),
			     ERR_DENIED, ERR_CONFLICT),
		"make that directory writable, or delete it");
}

void note_forget(struct note_name name)
{
	SCOPED(str_drop) char *path = find_path(name);
	if (path)
		unlink(path);
}
