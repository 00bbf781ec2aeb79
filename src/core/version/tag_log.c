#include "core/version/tag_log.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"
#include "core/dataset/name.h"
#include "core/version/tag_record.h"
#include "core/version/tag_seal.h"

/* So many files are read on either side of those that a lookup needs. */
#define MARGIN 2
#define FEWEST_IN_ORDER 8

static char *key_of(const char *name, const json_t *entry)
{
	return str_format(TAG_LOG_DIR "/%s/%s", name, record_text(entry, "token"));
}

struct error *tag_log_add(struct dataset *dataset, const char *name, json_t *entry)
{
	SCOPED(str_drop) char *key = key_of(name, entry);
	INTERRUPT_HOLD_OFF();
	struct error *err =
		record_write(dataset->store, key, &(struct record){ entry }, WRITE_REPLACE);
	if (!error_is(err, ERR_DENIED) && !error_is(err, ERR_FAILED))
		return err;
	report_warning("a change of the tag %s is missing from its log: %s", name, err->message);
	return error_ignore_any(err);
}

struct error *tag_log_ensure(struct dataset *dataset, const char *name, json_t *entry)
{
	if (!entry)
		return NULL;
	SCOPED(str_drop) char *key = key_of(name, entry);
	SCOPED(record_release) struct record logged = { 0 };
	TRY(error_ignore(record_read(dataset->store, key, RECORD_HEADER, &logged), ERR_DAMAGED,
			 ERR_DENIED));
	return logged.header ? NULL : tag_log_add(dataset, name, entry);
}

static const char *token_of(const struct tag_event *event)
{
	return record_text(event->entry, "token");
}

static int compare_events(const void *a, const void *b)
{
	const struct tag_event *one = a, *other = b;
	return one->time != other->time ? (one->time > other->time) - (one->time < other->time)
					: strcmp(token_of(one), token_of(other));
}

/* If the event with this token comes before `place`, moves the event to just before `place`. */
static void move_up_to(struct tag_log *log, const char *token, size_t place)
{
	for (size_t i = place; token && i--;) {
		struct tag_event event = log->items[i];
		if (!str_equal(token_of(&event), token))
			continue;
		memmove(&log->items[i], &log->items[i + 1], (place - 1 - i) * sizeof(event));
		log->items[place - 1] = event;
		return;
	}
}

/*
 * Taggers that race may land in another order than their times say. But the tag shows which change
 * landed last, and each change names the change that it replaced. If two changes name the same
 * change, they raced, and prove nothing about the order.
 */
static void put_in_order(struct tag_log *log, const json_t *current)
{
	json_auto_t *successors = json_object();
	ARRAY_SORT(log, compare_events);
	for (size_t i = 0; i < log->count; i++) {
		const char *after = record_text(log->items[i].entry, "after");
		if (after)
			record_set_number(successors, after, record_number(successors, after) + 1);
	}
	const char *last = record_text(current, "token");
	for (size_t i = 0; !current && i < log->count; i++)
		if (record_is(log->items[i].entry, "untag") &&
		    str_equal(record_text(log->items[i].entry, "after"),
			      record_text(log->items[log->count - 1].entry, "after")))
			last = token_of(&log->items[i]);
	move_up_to(log, last, log->count);
	for (size_t i = log->count; i--;) {
		const char *after = record_text(log->items[i].entry, "after");
		if (after && record_number(successors, after) == 1)
			move_up_to(log, after, i);
	}
}

/*
 * A tagger names the entry that it replaces. A tagger that found no tag came after a deletion,
 * unless it was slow and raced with the tag's maker. Others may have moved the tag meanwhile.
 */
static bool follows_deletion(const struct tag_event *event, const struct tag_event *before,
			     int64_t race_ends)
{
	return record_text(event->entry, "author") && !record_text(event->entry, "after") &&
	       event->time >= race_ends && before->new;
}

static void link_up(struct tag_log *ordered, bool exists, int64_t lease, struct tag_log *out)
{
	struct tag_event last = { .time = TIME_NONE };
	int64_t race_ends = TIME_NONE;
	for (size_t i = 0; i < ordered->count; i++) {
		struct tag_event event = { TAKE(ordered->items[i].entry),
					   .time = GREATER(ordered->items[i].time, last.time) };
		if (follows_deletion(&event, &last, race_ends))
			ARRAY_PUSH(out,
				   last = (struct tag_event){ NULL, last.new, NULL, last.time });
		if (!last.new)
			race_ends = event.time + lease;
		event.old = last.new;
		event.new = record_text(event.entry, "version");
		ARRAY_PUSH(out, last = event);
	}
	if (!exists && last.new)
		ARRAY_PUSH(out, (struct tag_event){ NULL, last.new, NULL, last.time });
}

struct log_file {
	char *token;
	int64_t modified;
	bool is_read;
	json_t *entry; /* NULL if it is unread, or the file holds none */
};

/* A log, of which only some files may have been read. They are in the order of their writing. */
struct log_files {
	struct log_file *items;
	size_t count, capacity;
	struct dataset *dataset;
	struct store *dir;
	json_t *current;  /* the tag itself, or NULL */
	size_t low, high; /* the window: the files from `low` to just before `high` are read */
};

static void log_files_release(struct log_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->items[i].token);
		json_decref(files->items[i].entry);
	}
	free(files->items);
	store_free(files->dir);
	json_decref(files->current);
}

static struct error *note_file(const char *name, const struct store_info *info, void *arg)
{
	struct log_files *files = arg;
	if (*name != '.')
		ARRAY_PUSH(files, (struct log_file){ str_copy(name), info->modified });
	return NULL;
}

static int compare_files(const void *a, const void *b)
{
	const struct log_file *one = a, *other = b;
	int order = (one->modified > other->modified) - (one->modified < other->modified);
	return order ? order : strcmp(one->token, other->token);
}

static struct log_file *find_file(const struct log_files *files, const char *token)
{
	for (size_t i = files->count; i--;)
		if (str_equal(files->items[i].token, token))
			return &files->items[i];
	return NULL;
}

/* The tag is read after the listing, so that it is no older than anything in the log. */
static struct error *open_log(struct dataset *dataset, const char *name, bool with_times,
			      struct log_files *out)
{
	SCOPED(str_drop) char *key = path_join(TAG_LOG_DIR, name);
	*out = (struct log_files){ .dataset = dataset, store_child(dataset->store, key) };
	TRY(store_list(out->dir, "", &(struct store_query){ .details = with_times }, note_file,
		       out));
	ARRAY_SORT(out, compare_files);
	TRY(tag_record_read_as_entry(dataset, name, &out->current));
	struct log_file *copy = find_file(out, record_text(out->current, "token"));
	if (copy) {
		copy->entry = json_incref(out->current);
		copy->is_read = true;
	}
	return NULL;
}

static struct error *read_file(struct store *dir, struct log_file *file)
{
	SCOPED(record_release) struct record record = { 0 };
	if (file->is_read)
		return NULL;
	TRY(record_read(dir, file->token, RECORD_HEADER, &record));
	if (str_equal(record_text(record.header, "token"), file->token))
		file->entry = TAKE(record.header);
	file->is_read = true;
	return NULL;
}

static struct error *read_in_window(size_t index, void *arg)
{
	const struct log_files *files = arg;
	return read_file(files->dir, &files->items[files->low + index]);
}

static struct error *widen(struct log_files *files, size_t earlier, size_t later)
{
	files->low -= LESSER(earlier, files->low);
	files->high += LESSER(later, files->count - files->high);
	return pool_for(files->high - files->low, store_traits(files->dir)->width, read_in_window,
			files);
}

/* Makes a log of the entries that have been read. */
static void assemble(const struct log_files *files, struct tag_log *out)
{
	SCOPED(tag_log_release) struct tag_log ordered = { 0 };
	for (size_t i = 0; i <= files->count; i++) {
		json_t *entry = i < files->count ? files->items[i].entry : files->current;
		if (entry && (i == files->count || entry != files->current))
			ARRAY_PUSH(&ordered, (struct tag_event){ json_incref(entry),
								 .time = tag_entry_time(entry) });
	}
	put_in_order(&ordered, files->current);
	tag_log_release(out);
	link_up(&ordered, files->current != NULL, files->dataset->lease, out);
}

static struct error *read_whole_log(struct dataset *dataset, const char *name, struct tag_log *out)
{
	SCOPED(log_files_release) struct log_files files = { 0 };
	TRY(open_log(dataset, name, false, &files));
	TRY(widen(&files, 0, files.count));
	assemble(&files, out);
	return NULL;
}

static size_t count_until(const struct tag_log *log, int64_t time)
{
	size_t count = log->count;
	while (count && log->items[count - 1].time > time)
		count--;
	return count;
}

/* The event that was in force at `time`, or `steps` moves earlier. NULL if the log lacks it. */
static const struct tag_event *find_event(const struct tag_log *log, int64_t time, uint64_t steps)
{
	size_t count = count_until(log, time);
	const struct tag_event *found = count ? &log->items[--count] : NULL;
	while (steps && count--) {
		if (log->items[count].new && !str_equal(log->items[count].new, found->new)) {
			found = &log->items[count];
			steps--;
		}
	}
	return steps ? NULL : found;
}

const char *tag_log_find(const struct tag_log *log, int64_t time, uint64_t steps)
{
	const struct tag_event *event = find_event(log, time, steps);
	return event ? event->new : NULL;
}

/*
 * Puts an empty window where the changes after `time` begin. The files' times give a first guess.
 * They are later in a mirror, so if the guess and its neighbour both miss, the search halves.
 */
static struct error *place_window(struct log_files *files, int64_t time)
{
	size_t low = 0, high = files->count, at = 0;
	if (time == TIME_LAST || (files->current && time >= tag_entry_time(files->current)))
		low = high;
	while (at + 1 < high && files->items[at].modified <= time)
		at++;
	for (bool is_guess = true; low < high; is_guess = false) {
		TRY(read_file(files->dir, &files->items[at]));
		bool is_later = tag_entry_time(files->items[at].entry) > time;
		if (is_later)
			high = at;
		else
			low = at + 1;
		at = !is_guess ? low + (high - low) / 2 : is_later ? high - 1 : low;
	}
	files->low = files->high = low;
	return NULL;
}

/*
 * Nothing names a deletion as the entry that it replaced, so only the files' times show what came
 * next. They are believed if they put all of the window in order, which in a copied log they do
 * not.
 */
static bool times_show_next(const struct log_files *files, const struct tag_event *deletion)
{
	bool is_inside = false;
	if (!deletion->entry || deletion->new || files->high - files->low < FEWEST_IN_ORDER)
		return false;
	for (size_t i = files->low + 1; i < files->high; i++) {
		const struct log_file *file = &files->items[i];
		if (file->modified == file[-1].modified ||
		    tag_entry_time(file->entry) <= tag_entry_time(file[-1].entry))
			return false;
		is_inside |= file->entry == deletion->entry &&
			     (i + 1 < files->high || files->high == files->count);
	}
	return is_inside;
}

/*
 * Is each event that the answer rests on known to follow the one before it? If not, `missing` gets
 * the file that would show it, or stays NULL if that is unknown, as after a race.
 */
static bool is_unbroken(const struct log_files *files, const struct tag_log *log, int64_t time,
			uint64_t steps, struct log_file **missing)
{
	const struct tag_event *found = find_event(log, time, steps);
	size_t until = count_until(log, time);
	if (!log->count || (until == log->count && !files->current &&
			    !times_show_next(files, &log->items[until - 1])))
		return false;
	for (size_t i = LESSER(until, log->count - 1); &log->items[i] != found; i--) {
		const char *after = record_text(log->items[i].entry, "after");
		if (i && (after ? str_equal(after, token_of(&log->items[i - 1]))
				: times_show_next(files, &log->items[i - 1])))
			continue;
		struct log_file *file = find_file(files, after);
		*missing = file && !file->is_read ? file : NULL;
		return false;
	}
	return true;
}

/*
 * Each entry names the one that it replaced, but following those links alone would miss a change
 * that lost a race. So the files that were written at about the same time are read too.
 */
struct error *tag_log_read_for(struct dataset *dataset, const char *name, int64_t time,
			       uint64_t steps, struct tag_log *out)
{
	SCOPED(log_files_release) struct log_files files = { 0 };
	TRY(open_log(dataset, name, true, &files));
	TRY(place_window(&files, time));
	TRY(widen(&files, (size_t)LESSER(steps, files.count) + 1 + MARGIN, MARGIN));
	for (size_t followed = 0;; followed++) {
		struct log_file *missing = NULL;
		size_t width = files.high - files.low;
		assemble(&files, out);
		if (width == files.count || is_unbroken(&files, out, time, steps, &missing))
			return NULL;
		if (missing)
			TRY(read_file(files.dir, missing));
		/* In a copied log the window is a random sample, and a larger one starts nearer. */
		if (!missing || followed >= 2 * width)
			TRY(widen(&files, width, width));
	}
}

void tag_log_release(struct tag_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		json_decref(log->items[i].entry);
	free(log->items);
	*log = (struct tag_log){ 0 };
}

static struct error *note_name(const char *name, const struct store_info *info, void *names)
{
	(void)info;
	if (*name != '.' && !str_ends_with(name, STORE_PLACEHOLDER_SUFFIX))
		strlist_add(names, name);
	return NULL;
}

/* The names of the tags that exist or have existed, sorted. */
static struct error *list_names(struct dataset *dataset, struct strlist *out)
{
	TRY(store_list(dataset->store, TAGS_DIR, &(struct store_query){ 0 }, note_name, out));
	TRY(store_list(dataset->store, TAG_LOG_DIR, &(struct store_query){ 0 }, note_name, out));
	strlist_sort(out);
	return NULL;
}

static int compare_named(const void *a, const void *b)
{
	const struct named_event *one = a, *other = b;
	int order = (one->event.time > other->event.time) - (one->event.time < other->event.time);
	return order ? order : (one->number > other->number) - (one->number < other->number);
}

/* Events point into their entries, so the sealed entry's own fields must stay where they are. */
static struct error *unseal_event(struct dataset *dataset, const struct tag_event *event)
{
	json_auto_t *clear = json_deep_copy(event->entry);
	TRY(tag_entry_unseal(dataset, clear));
	json_object_del(event->entry, "author");
	json_object_del(event->entry, "message");
	json_object_update_missing(event->entry, clear);
	return NULL;
}

struct error *tag_logs_read(struct dataset *dataset, const char *name, struct tag_logs *out)
{
	if (name)
		strlist_add(&out->names, name);
	else
		TRY(list_names(dataset, &out->names));
	for (size_t i = 0; i < out->names.count; i++) {
		struct tag_log log = { 0 };
		TRY(read_whole_log(dataset, out->names.items[i], &log));
		for (size_t j = 0; j < log.count; j++) {
			struct named_event named = { out->names.items[i], log.items[j],
						     out->count };
			ARRAY_PUSH(out, named);
		}
		free(log.items);
	}
	for (size_t i = 0; i < out->count; i++)
		TRY(unseal_event(dataset, &out->items[i].event));
	ARRAY_SORT(out, compare_named);
	return NULL;
}

void tag_logs_release(struct tag_logs *logs)
{
	for (size_t i = 0; i < logs->count; i++)
		json_decref(logs->items[i].event.entry);
	free(logs->items);
	strlist_release(&logs->names);
}
