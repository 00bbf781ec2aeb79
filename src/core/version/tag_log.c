#include "core/version/tag_log.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"
#include "core/dataset/name.h"
#include "core/version/tag_record.h"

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

struct log_reading {
	struct store *dir;
	struct strlist files;
	struct tag_log *log;
};

static void log_reading_release(struct log_reading *reading)
{
	store_free(reading->dir);
	strlist_release(&reading->files);
}

static struct error *read_entry(size_t index, void *arg)
{
	const struct log_reading *reading = arg;
	const char *file = reading->files.items[index];
	SCOPED(record_release) struct record record = { 0 };
	if (*file != '.')
		TRY(record_read(reading->dir, file, RECORD_HEADER, &record));
	if (str_equal(record_text(record.header, "token"), file))
		reading->log->items[index].entry = TAKE(record.header);
	return NULL;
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
	return before->new &&record_text(event->entry, "author") &&
	       !record_text(event->entry, "after") && event->time >= race_ends;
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

/* The tag is read last, so that it is no older than anything in the log. */
struct error *tag_log_read(struct dataset *dataset, const char *name, struct tag_log *out)
{
	SCOPED(str_drop) char *key = path_join(TAG_LOG_DIR, name);
	SCOPED(tag_log_release) struct tag_log found = { 0 }, ordered = { 0 };
	SCOPED(log_reading_release)
	struct log_reading reading = { store_child(dataset->store, key), .log = &found };
	json_auto_t *current = NULL;
	TRY(store_list_names(reading.dir, "", &reading.files));
	while (found.count < reading.files.count)
		ARRAY_PUSH(&found, (struct tag_event){ 0 });
	TRY(pool_for(found.count, store_traits(reading.dir)->width, read_entry, &reading));
	TRY(tag_record_read_as_entry(dataset, name, &current));
	for (struct tag_event *event = found.items; event < found.items + found.count; event++) {
		int64_t time = tag_entry_time(event->entry);
		if (event->entry && !str_equal(token_of(event), record_text(current, "token")))
			ARRAY_PUSH(&ordered,
				   (struct tag_event){ TAKE(event->entry), .time = time });
	}
	if (current)
		ARRAY_PUSH(&ordered, (struct tag_event){ json_incref(current),
							 .time = tag_entry_time(current) });
	put_in_order(&ordered, current);
	link_up(&ordered, current != NULL, dataset->lease, out);
	return NULL;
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

struct error *tag_log_names(struct dataset *dataset, struct strlist *out)
{
	TRY(store_list(dataset->store, TAGS_DIR, &(struct store_query){ 0 }, note_name, out));
	TRY(store_list(dataset->store, TAG_LOG_DIR, &(struct store_query){ 0 }, note_name, out));
	strlist_sort(out);
	return NULL;
}

const char *tag_log_find(const struct tag_log *log, int64_t time, uint64_t steps)
{
	size_t count = log->count;
	while (count && log->items[count - 1].time > time)
		count--;
	const char *version = count ? log->items[count - 1].new : NULL;
	for (; steps && count; count--) {
		const char *earlier = log->items[count - 1].old;
		if (earlier && !str_equal(earlier, version)) {
			version = earlier;
			steps--;
		}
	}
	return steps ? NULL : version;
}

static int compare_named(const void *a, const void *b)
{
	const struct named_event *one = a, *other = b;
	int order = (one->event.time > other->event.time) - (one->event.time < other->event.time);
	return order ? order : (one->number > other->number) - (one->number < other->number);
}

struct error *tag_logs_read(struct dataset *dataset, const char *name, struct tag_logs *out)
{
	if (name)
		strlist_add(&out->names, name);
	else
		TRY(tag_log_names(dataset, &out->names));
	for (size_t i = 0; i < out->names.count; i++) {
		struct tag_log log = { 0 };
		TRY(tag_log_read(dataset, out->names.items[i], &log));
		for (size_t j = 0; j < log.count; j++) {
			struct named_event named = { out->names.items[i], log.items[j],
						     out->count };
			ARRAY_PUSH(out, named);
		}
		free(log.items);
	}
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
