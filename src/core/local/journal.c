#include "core/local/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/stream.h"

static int compare_marks(const void *a, const void *b)
{
	const struct mark *one = a, *other = b;
	if (one->file != other->file)
		return one->file < other->file ? -1 : 1;
	if (one->size != other->size)
		return one->size < other->size ? -1 : 1;
	return memcmp(&one->hash, &other->hash, sizeof(one->hash));
}

static void read_marks(struct journal *journal)
{
	struct mark some[256];
	for (ssize_t got; (got = read(journal->fd, some, sizeof(some))) > 0;)
		for (size_t i = 0; i < (size_t)got / sizeof(*some); i++)
			ARRAY_PUSH(journal, some[i]);
	ARRAY_SORT(journal, compare_marks);
}

struct journal journal_open(const char *path, bool creates)
{
	int flags =
		O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (creates ? O_CREAT : 0);
	struct journal journal = { .fd = path ? open(path, flags, 0600) : -1 };
	struct stat status;
	if (journal.fd < 0)
		return journal;
	/* A torn mark at the end would put all later ones out of step. */
	if (fstat(journal.fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
	    ftruncate(journal.fd, status.st_size - status.st_size % (off_t)sizeof(struct mark)) !=
		    0)
		journal_release(&journal);
	else
		read_marks(&journal);
	return journal;
}

uint64_t journal_reach(const struct journal *journal, uint64_t file, uint64_t limit)
{
	size_t low = 0, high = journal->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct mark *mark = &journal->items[middle];
		if (mark->file < file || (mark->file == file && mark->size <= limit))
			low = middle + 1;
		else
			high = middle;
	}
	return low && journal->items[low - 1].file == file ? journal->items[low - 1].size : 0;
}

bool journal_has(const struct journal *journal, struct mark mark)
{
	return journal->count &&
	       bsearch(&mark, journal->items, journal->count, sizeof(mark), compare_marks);
}

void journal_add(const struct journal *journal, struct mark mark)
{
	if (journal->fd >= 0)
		fd_write_all(journal->fd, &mark, sizeof(mark));
}

void journal_release(struct journal *journal)
{
	fd_drop(&journal->fd);
	free(journal->items);
	*journal = (struct journal){ .fd = -1 };
}
