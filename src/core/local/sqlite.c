/* The formats are those of https://sqlite.org/fileformat2.html. */
#include "core/local/sqlite.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/access.h"
#include "base/path.h"
#include "base/stream.h"

#define WAL "-wal"
#define ROLLBACK "-journal"
#define DATABASE_MAGIC "SQLite format 3"
#define ROLLBACK_MAGIC "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"
#define WAL_MAGIC 0x377f0683U /* with either value in the last bit */
#define MAX_PAGE_SIZE 65536
/* Opening the database rolls a journal back, and the pragma empties a log. */
#define SETTLE "sqlite3 %s 'PRAGMA wal_checkpoint(TRUNCATE)'"

/* All numbers are big-endian. */
struct wal_header {
	uint32_t magic, format, page_size, sequence, salt[2], checksum[2];
};

struct frame_header {
	uint32_t page;
	uint32_t pages_after_commit; /* 0 unless the frame ends a transaction */
	uint32_t salt[2], checksum[2];
};

void sqlite_note_entry(struct strlist *journaled, const char *path, const struct store_info *info)
{
	if (info->kind != STORE_FILE)
		return;
	/* The scan will not see what lies beside a lone file, or beside the target of a link. */
	if (!*path || info->is_link)
		strlist_add(journaled, path);
	if (str_ends_with(path, WAL) || str_ends_with(path, ROLLBACK))
		strlist_take(journaled, str_slice(path, (size_t)(strrchr(path, '-') - path)));
}

static int open_file(const char *path, const char *suffix)
{
	SCOPED(str_drop) char *full = str_format("%s%s", path, suffix);
	return open(full, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static bool read_at(int fd, uint64_t offset, void *out, size_t size)
{
	return pread(fd, out, size, (off_t)offset) == (ssize_t)size;
}

static bool starts_with(int fd, const char *magic, size_t size)
{
	char start[sizeof(DATABASE_MAGIC)];
	return read_at(fd, 0, start, size) && !memcmp(start, magic, size);
}

static bool is_database(const char *path)
{
	SCOPED(fd_drop) int fd = open_file(path, "");
	return starts_with(fd, DATABASE_MAGIC, sizeof(DATABASE_MAGIC));
}

/* A write-ahead log, up to its last commit. */
struct wal {
	int fd;
	uint32_t page_size, pages;
	uint64_t frames;
};

static uint64_t frame_offset(const struct wal *wal, uint64_t frame)
{
	return sizeof(struct wal_header) + frame * (sizeof(struct frame_header) + wal->page_size);
}

/* A log that has begun anew still has old frames at its end, but those have another salt. */
static struct wal read_wal(int fd)
{
	struct wal_header header;
	struct frame_header frame;
	struct wal wal = { fd };
	if (!read_at(fd, 0, &header, sizeof(header)) || (ntohl(header.magic) | 1) != WAL_MAGIC ||
	    ntohl(header.page_size) > MAX_PAGE_SIZE)
		return wal;
	wal.page_size = ntohl(header.page_size);
	for (uint64_t i = 0; read_at(fd, frame_offset(&wal, i), &frame, sizeof(frame)) &&
			     frame.page && !memcmp(frame.salt, header.salt, sizeof(frame.salt));
	     i++)
		if (frame.pages_after_commit) {
			wal.frames = i + 1;
			wal.pages = ntohl(frame.pages_after_commit);
		}
	return wal;
}

/* Compares the pages, since only the -shm file records a checkpoint, and may be stale or gone. */
static bool is_checkpointed(const struct wal *wal, const char *path)
{
	SCOPED(fd_drop) int database = open_file(path, "");
	struct stat status;
	size_t size = wal->page_size;
	if (fstat(database, &status) != 0 || !size || (uint64_t)status.st_size / size < wal->pages)
		return false;
	SCOPED(memory_drop) bool *seen = memory_zeroed(wal->pages, sizeof(bool));
	SCOPED(memory_drop) char *bytes = memory_zeroed(2, size);
	for (uint64_t i = wal->frames; i--;) {
		struct frame_header frame;
		if (!read_at(wal->fd, frame_offset(wal, i), &frame, sizeof(frame)))
			return false;
		uint32_t page = ntohl(frame.page) - 1;
		if (page >= wal->pages || seen[page])
			continue;
		seen[page] = true;
		if (!read_at(wal->fd, frame_offset(wal, i) + sizeof(frame), bytes, size) ||
		    !read_at(database, (uint64_t)page * size, bytes + size, size) ||
		    memcmp(bytes, bytes + size, size) != 0)
			return false;
	}
	return true;
}

enum journal_state {
	JOURNAL_NONE,
	JOURNAL_EMPTY,
	JOURNAL_APPLIED, /* the database has its commits already, but a new database would not */
	JOURNAL_PENDING,
};

static enum journal_state state_of(const char *path, const char *suffix)
{
	SCOPED(fd_drop) int fd = open_file(path, suffix);
	if (fd < 0) {
		SCOPED(str_drop) char *full = str_format("%s%s", path, suffix);
		struct stat status;
		return stat(full, &status) == 0 && status.st_size ? JOURNAL_PENDING : JOURNAL_NONE;
	}
	if (str_equal(suffix, ROLLBACK))
		return starts_with(fd, ROLLBACK_MAGIC, strlen(ROLLBACK_MAGIC)) ? JOURNAL_PENDING
									       : JOURNAL_NONE;
	struct wal wal = read_wal(fd);
	if (!wal.frames)
		return JOURNAL_EMPTY;
	return is_checkpointed(&wal, path) ? JOURNAL_APPLIED : JOURNAL_PENDING;
}

static bool is_in_use(const char *path)
{
	return access_find_writers(path) == WRITERS_SOME;
}

/* The suffix of a journal whose state is `least` or later and that is not in `company`, or NULL. */
static const char *find_journal(const char *path, enum journal_state least,
				struct sqlite_company company)
{
	static const char *const suffixes[] = { WAL, ROLLBACK };
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (!(company.has && company.has(company.arg, suffixes[i])) &&
		    state_of(path, suffixes[i]) >= least)
			return suffixes[i];
	return NULL;
}

static const char *contents_of(const char *suffix)
{
	return str_equal(suffix, WAL) ? "it has commits" : "it has an unfinished transaction";
}

/* Beside a link to a database there may be a file that only has its journal's name. */
static bool is_same_journal(const char *path, const char *real, const char *suffix)
{
	SCOPED(str_drop)
	char *beside = str_format("%s%s", path, suffix), *own = str_format("%s%s", real, suffix);
	struct stat a, b;
	return stat(beside, &a) == 0 && stat(own, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

struct error *sqlite_check_saved(const char *path, struct sqlite_company company)
{
	/* SQLite keeps the journals beside the file that a link leads to. */
	SCOPED(str_drop) char *real = path_real(path);
	const char *suffix = find_journal(real, JOURNAL_PENDING, (struct sqlite_company){ 0 });
	if (!suffix || !is_database(real))
		return NULL;
	/* Database and journal are whole together, unless a program writes during the save. */
	if (company.has && company.has(company.arg, suffix) &&
	    is_same_journal(path, real, suffix) && !is_in_use(real))
		return NULL;
	SCOPED(str_drop) char *word = str_shell_word(real);
	return error_hint(
		error_new(ERR_FAILED,
			  "%s is a SQLite database, and is not whole by itself: %s in %s%s", path,
			  contents_of(suffix), real, suffix),
		"if a program is writing to it, save the copy that this makes: sqlite3 %s "
		"'.backup dsver-snapshot.db'; otherwise try again after: " SETTLE,
		word, word);
}

static struct error *in_the_way(const char *path, const char *suffix, const char *why)
{
	SCOPED(str_drop) char *word = str_shell_word(path);
	struct error *err = error_new(ERR_CONFLICT, "%s%s %s", path, suffix, why);
	if (!is_database(path))
		return error_hint(err, "its own database is gone, so remove it: rm %s%s", word,
				  suffix);
	return error_hint(
		err, "stop any program that uses the database, and try again after: " SETTLE, word);
}

struct error *sqlite_check_settled(const char *path, struct sqlite_company company)
{
	const char *suffix = find_journal(path, JOURNAL_PENDING, company);
	if (!suffix || !is_database(path))
		return NULL;
	return in_the_way(path, suffix, "holds changes to the SQLite database beside it");
}

struct error *sqlite_check_replaced(const char *path, const char *staged,
				    struct sqlite_company company)
{
	const char *suffix = find_journal(path, JOURNAL_APPLIED, company);
	/* A program that has the old database open would fill the log later. */
	if (!suffix && state_of(path, WAL) != JOURNAL_NONE && is_in_use(path))
		suffix = WAL;
	return suffix && is_database(staged)
		       ? in_the_way(path, suffix,
				    "is a journal that SQLite would apply to the loaded database")
		       : NULL;
}
