#include "core/local/gather.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/access.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "base/report.h"
#include "base/ring.h"
#include "core/local/journal.h"

#define SHORTEST_STEP (256 * KIB)
#define MOST_MARKS_OF_FILE 1024
#define RESUMED_AT_ONCE 8
#define RESTARTS 4
/* About so much of a large file is under way at a time. */
#define MOST_AT_RISK_IN_FILE (12 * MIB)

/* A file of which the payload has the start. */
struct begun {
	const struct file *file;
	struct head head;
};

struct gathering {
	struct content *content;
	const struct subset *left;
	struct stage *stage;
	bool salvages;
	struct journal journal;
	mode_t umask;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t has_room;
	struct {
		struct begun *items;
		size_t count, capacity;
	} begun;
	uint64_t total, missing, at_risk; /* bytes */
};

static void gathering_release(struct gathering *gathering)
{
	for (size_t i = 0; i < gathering->begun.count; i++)
		hasher_free(gathering->begun.items[i].head.hasher);
	free(gathering->begun.items);
	journal_release(&gathering->journal);
}

/* What the journal calls the file. It is 0 if nothing would show that the file has changed. */
static uint64_t identify(const struct gathering *gathering, const struct file *file)
{
	char hash[HASH_TEXT_SIZE];
	if (gathering->journal.fd < 0 || !(file->hashed || (file->stamp && *file->stamp)))
		return 0;
	hash_format(file->hash, hash);
	SCOPED(str_drop)
	char *facts = str_format("%s\n%" PRIu64 " %d %o %o\n%s\n%s", file->path, file->size,
				 file->executable, file->withheld, gathering->umask,
				 file->hashed ? hash : file->stamp,
				 file->hashed ? "" : gathering->content->label);
	return hash_short(facts, strlen(facts));
}

/* Taking over what was left. */

/* Opens a file that is the user's own, and that no link leads to or from. */
static int open_leftover(const char *path, uint64_t *size)
{
	SCOPED(str_drop) char *real = path_real(path);
	int fd = str_equal(real, path) ? open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
				       : -1;
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
	    status.st_uid == geteuid()) {
		*size = (uint64_t)status.st_size;
		return fd;
	}
	fd_drop(&fd);
	return -1;
}

static struct error *hash_leftover(int fd, const char *path, struct head *head)
{
	SCOPED(source_drop) struct source *source = source_from_fd(fd, path);
	struct span span;
	do {
		TRY(interrupt_check());
		TRY(source_read(source, &span));
		hasher_add(head->hasher, span.data, span.size);
		head->size += span.size;
	} while (span.size);
	return NULL;
}

/* Cuts the leftover back to its last mark, and reads it. ERR_SKIP if it is of no use. */
static struct error *check_leftover(const struct gathering *gathering, const struct file *file,
				    uint64_t id, const char *path, struct head *head)
{
	uint64_t size = 0;
	SCOPED(fd_drop) int fd = open_leftover(path, &size);
	uint64_t reach = journal_reach(&gathering->journal, id, LESSER(size, file->size));
	bool is_usable = reach && (reach == file->size || content_can_resume(gathering->content)) &&
			 (reach == size || ftruncate(fd, (off_t)reach) == 0);
	if (is_usable)
		TRY(hash_leftover(fd, path, head));
	struct mark found = { id, head->size, hasher_result(head->hasher) };
	return is_usable && journal_has(&gathering->journal, found)
		       ? NULL
		       : error_new(ERR_SKIP, "%s is not what was fetched", path);
}

static struct error *take_over(struct gathering *gathering, const struct file *file, uint64_t id,
			       const char *earlier)
{
	SCOPED(str_drop) char *key = path_join(earlier, file->path);
	SCOPED(str_drop)
	char *from = store_key_url(gathering->stage->folder, key),
	     *to = store_key_url(gathering->stage->payload, file->path);
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	struct head head = { 0, hasher };
	TRY(check_leftover(gathering, file, id, from, &head));
	bool is_whole = head.size == file->size;
	/* Nothing is left to read, so this only compares the checksum, or learns it. */
	if (is_whole)
		TRY(content_read_rest(gathering->content, file, &head, NULL));
	if (rename(from, to) != 0)
		return error_errno(errno, "cannot move %s", from);
	subset_set(gathering->left, file, !is_whole);
	pthread_mutex_lock(&gathering->lock);
	gathering->missing -= head.size;
	if (!is_whole)
		ARRAY_PUSH(&gathering->begun, (struct begun){ file, { head.size, TAKE(hasher) } });
	pthread_mutex_unlock(&gathering->lock);
	return NULL;
}

/* Whatever is wrong with a leftover, the file is fetched after all. */
static struct error *look_for_leftover(size_t index, void *arg)
{
	struct gathering *gathering = arg;
	const struct file *file = &gathering->content->files->items[index];
	const struct strlist *earlier = &gathering->stage->earlier;
	uint64_t id = content_wants(gathering->left, file) ? identify(gathering, file) : 0;
	if (!id || !journal_reach(&gathering->journal, id, file->size))
		return NULL;
	for (size_t i = 0; i < earlier->count; i++) {
		SCOPED(error_drop)
		struct error *err = take_over(gathering, file, id, earlier->items[i]);
		if (!err || err->kind == ERR_INTERRUPTED)
			return TAKE(err);
	}
	return NULL;
}

/* Writing. */

/* Passes bytes on to a file, and marks in the journal how far they have come. */
struct marking {
	struct sink sink;
	struct sink *to;
	const struct journal *journal;
	const struct file *file;
	const struct head *head;
	uint64_t id, marked;
};

static struct error *write_and_mark(struct sink *sink, struct span span)
{
	struct marking *marking = (struct marking *)sink;
	const struct head *head = marking->head;
	uint64_t size = marking->file->size;
	TRY(sink_write(marking->to, span.data, span.size));
	if (!marking->id || !span.size ||
	    (head->size < size &&
	     head->size - marking->marked < GREATER(size / MOST_MARKS_OF_FILE, SHORTEST_STEP)))
		return NULL;
	journal_add(marking->journal,
		    (struct mark){ marking->id, head->size, hasher_result(head->hasher) });
	marking->marked = head->size;
	return NULL;
}

static struct error *read_marking(const struct gathering *gathering, struct content *content,
				  const struct file *file, struct head *head, struct sink *to)
{
	struct marking marking = {
		{ write_and_mark },	   to,	      &gathering->journal, file, head,
		identify(gathering, file), head->size
	};
	return content_read_rest(content, file, head, &marking.sink);
}

static struct error *write_whole(const struct gathering *gathering, struct content *content,
				 const struct file *file)
{
	struct store_write how = { WRITE_DATA, file->size, file->executable, .exported = true,
				   .withheld = file->withheld };
	SCOPED(sink_drop) struct sink *sink = NULL;
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	TRY(store_write(gathering->stage->payload, file->path, &how, &sink));
	struct error *err =
		read_marking(gathering, content, file, &(struct head){ 0, hasher }, sink);
	/* A sink that is not finished removes its file. ERR_STOP follows another file's failure. */
	bool stays = !err || is_cut_off(err) || err->kind == ERR_STOP;
	return stays ? error_first(err, sink_finish(sink)) : err;
}

static struct error *write_rest(const struct gathering *gathering, struct content *content,
				struct begun *begun)
{
	SCOPED(str_drop) char *path = store_key_url(gathering->stage->payload, begun->file->path);
	int fd = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return error_new(ERR_FAILED, "cannot write %s: %s", path, strerror(errno));
	SCOPED(sink_drop) struct sink *sink = sink_to_fd(fd, path);
	struct error *err = read_marking(gathering, content, begun->file, &begun->head, sink);
	return close(fd) == 0 ? err : error_first(err, error_errno(errno, "cannot write %s", path));
}

/* If the finished file fails its check, the leftover may be to blame, so all is fetched again. */
static struct error *finish_begun(size_t index, void *arg)
{
	struct gathering *gathering = arg;
	struct begun *begun = &gathering->begun.items[index];
	SCOPED(error_drop) struct error *err = write_rest(gathering, gathering->content, begun);
	subset_set(gathering->left, begun->file, err != NULL);
	return is_cut_off(err) ? TAKE(err) : NULL;
}

static struct error *write_file(struct gathering *gathering, struct content *content,
				const struct file *file)
{
	for (size_t i = 0; !content->rereadable && i < gathering->begun.count; i++) {
		if (gathering->begun.items[i].file != file)
			continue;
		struct error *err = write_rest(gathering, content, &gathering->begun.items[i]);
		if (error_is(err, ERR_CHANGED))
			error_hint(err, "that part has been dropped; run the command again");
		return err;
	}
	return WITH_RESTARTS(content->rereadable ? RESTARTS : 0,
			     write_whole(gathering, content, file));
}

/*
 * A cut loses what all the files under way have not yet marked. That loss is kept to a share of
 * what is still missing, so fewer files are fetched at once towards the end.
 */
static uint64_t await_room(struct gathering *gathering, const struct file *file)
{
	uint64_t risk = LESSER(file->size, MOST_AT_RISK_IN_FILE);
	uint64_t always = GREATER(gathering->total / 7, STAGE_WORTH_KEEPING);
	pthread_mutex_lock(&gathering->lock);
	while (gathering->content->slow_to_open && gathering->at_risk &&
	       gathering->at_risk + risk > GREATER(ring_share_at_risk(gathering->missing), always))
		pthread_cond_wait(&gathering->has_room, &gathering->lock);
	gathering->at_risk += risk;
	pthread_mutex_unlock(&gathering->lock);
	return risk;
}

static void make_room(struct gathering *gathering, const struct file *file, uint64_t risk)
{
	pthread_mutex_lock(&gathering->lock);
	gathering->at_risk -= risk;
	gathering->missing -= LESSER(gathering->missing, file->size);
	pthread_cond_broadcast(&gathering->has_room);
	pthread_mutex_unlock(&gathering->lock);
}

static struct error *fetch_file(struct content *content, const struct file *file, void *arg)
{
	struct gathering *gathering = arg;
	uint64_t risk = await_room(gathering, file);
	struct error *err = write_file(gathering, content, file);
	make_room(gathering, file, risk);
	subset_set(gathering->left, file, err != NULL);
	/* Another host sends nothing after a failure. */
	return gathering->salvages && !content_is_far(content) ? error_ignore(err, ERR_DAMAGED)
							       : err;
}

static struct error *go_on_with_begun(struct gathering *gathering)
{
	struct content *content = gathering->content;
	if (content->rereadable)
		return pool_for(gathering->begun.count, RESUMED_AT_ONCE, finish_begun, gathering);
	for (size_t i = 0; i < gathering->begun.count; i++)
		TRY(content->ops->ask_rest(content, gathering->begun.items[i].file,
					   gathering->begun.items[i].head.size));
	return NULL;
}

/* A stream ends at damage that it cannot get past, and all that has not come by then is lost. */
static struct error *drop_unfinished(const struct gathering *gathering)
{
	EACH_FILE (file, gathering->content->files)
		if (content_wants(gathering->left, file))
			TRY(store_remove(gathering->stage->payload, file->path));
	return NULL;
}

struct error *gather(struct content *content, const struct subset *left, struct stage *stage,
		     bool salvages)
{
	struct totals wanted = { 0 };
	EACH_FILE (file, content->files)
		if (content_wants(left, file))
			totals_add(&wanted, (struct totals){ 1, file->size });
	bool is_large = wanted.bytes + wanted.files * STAGE_COST_OF_FILE >= STAGE_WORTH_KEEPING;
	SCOPED(gathering_release)
	struct gathering gathering = { content,
				       left,
				       stage,
				       salvages,
				       journal_open(stage->journal, is_large),
				       access_umask(),
				       PTHREAD_MUTEX_INITIALIZER,
				       PTHREAD_COND_INITIALIZER,
				       .total = wanted.bytes,
				       .missing = wanted.bytes };
	if (gathering.journal.count)
		TRY(pool_for(content->files->count, pool_busy_width(RESUMED_AT_ONCE, false),
			     look_for_leftover, &gathering));
	TRY(stage_drop_earlier(stage));
	report_transfer("loading", gathering.missing);
	TRY(go_on_with_begun(&gathering));
	struct error *err = content_each(content, left, store_traits(stage->payload)->width,
					 fetch_file, &gathering);
	TRY(salvages ? error_ignore(err, ERR_DAMAGED) : err);
	if (salvages)
		TRY(drop_unfinished(&gathering));
	return stage_check_ours(stage);
}
