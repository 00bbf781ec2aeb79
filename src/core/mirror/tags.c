#include "core/mirror/tags.h"

#include "base/path.h"
#include "core/version/tag.h"
#include "core/version/tag_log.h"
#include "core/version/tag_record.h"
#include "core/version/tag_seal.h"

/* The name, the token and the version may come from another host, and become parts of keys. */
static bool is_sound(const struct dataset *target, const char *name, const json_t *entry)
{
	const char *token = record_text(entry, "token"), *version = record_text(entry, "version");
	return !tag_fault_of_name(target, name) && token && path_is_contained(token) &&
	       !strchr(token, '/') && (!version || name_time(version) != TIME_NONE);
}

/*
 * A later change to the tag in the mirror stands. But a tag that a forced prune took along comes
 * back with its version, since such a prune is how a bad copy is replaced.
 */
static struct error *check_not_changed_later(struct dataset *target, const char *name,
					     const json_t *ours, const json_t *entry)
{
	SCOPED(tag_log_release) struct tag_log log = { 0 };
	if (!ours)
		TRY(tag_log_read_for(target, name, TIME_LAST, 0, &log));
	const struct tag_event *last = log.count ? &log.items[log.count - 1] : NULL;
	json_auto_t *change = last ? json_deep_copy(last->entry) : NULL;
	TRY(change ? tag_entry_unseal(target, change) : NULL);
	if (last && last->time >= tag_entry_time(entry) &&
	    !str_equal(record_text(change, "message"), TAG_WENT_WITH_VERSION))
		return error_new(ERR_STOP, "it was deleted there later");
	return ours && tag_entry_time(ours) > tag_entry_time(entry)
		       ? error_new(ERR_STOP, "it was moved there later, to %s",
				   record_text(ours, "version"))
		       : NULL;
}

static struct error *copy_tag(const struct tag_copying *copying, const char *name,
			      const json_t *entry)
{
	struct dataset *target = copying->target;
	const char *version = record_text(entry, "version");
	json_auto_t *ours = NULL;
	if (!version || !is_sound(target, name, entry))
		return error_new(ERR_STOP,
				 "the tag or its version has a name that cannot be copied");
	TRY(error_ignore(tag_record_read_as_entry(target, name, &ours), ERR_DAMAGED));
	if (str_equal(record_text(ours, "version"), version))
		return NULL;
	TRY(check_not_changed_later(target, name, ours, entry));
	struct error *err = copying->check_version(copying->arg, version);
	return error_recast(
		err ? err
		    : tag_set(target, (struct tag_change){ name, version, true, .entry = entry },
			      NULL),
		ERR_NOT_FOUND, ERR_STOP);
}

static struct error *find_state(const struct tag_copying *copying, struct strlist *logged,
				char **out)
{
	char ours[HASH_TEXT_SIZE];
	TRY(overview_hash_tags(copying->target, logged, ours));
	str_replace(out, str_format("%s %s", copying->listed, ours));
	return NULL;
}

/* Reads the source's tags, unless there is nothing to copy, and the log entries that are new. */
static struct error *read_if_changed(struct tag_copying *copying)
{
	const struct mirror_source *source = copying->source;
	SCOPED(strlist_release) struct strlist logged = { 0 };
	SCOPED(str_drop) char *now = NULL;
	if (copying->has_looked || overview_shows_no_tags(copying->listed))
		return NULL;
	TRY(find_state(copying, &logged, &now));
	if (!str_equal(now, copying->state))
		TRY(source->read_tags(source->arg, &logged, &copying->theirs));
	copying->has_looked = true;
	return NULL;
}

void tag_copying_release(struct tag_copying *copying)
{
	free(copying->state);
	source_tags_release(&copying->theirs);
}

static bool is_about_one_tag(const struct error *err)
{
	return error_is(err, ERR_STOP) || error_is(err, ERR_CONFLICT) || error_is(err, ERR_DAMAGED);
}

struct error *mirror_tags_on(struct tag_copying *copying, const struct strlist *versions)
{
	const char *name;
	json_t *entry;
	TRY(read_if_changed(copying));
	json_object_foreach (copying->theirs.tags, name, entry) {
		const char *version = record_text(entry, "version");
		SCOPED(error_drop)
		struct error *err = version && strlist_find(versions, version) >= 0
					    ? copy_tag(copying, name, entry)
					    : NULL;
		if (err && !is_about_one_tag(err))
			return TAKE(err);
	}
	return NULL;
}

/* A change that the mirror has not followed, such as a deletion, must stay out of its log. */
static struct error *copy_entry(const struct tag_copying *copying, const char *key, json_t *entry,
				json_t *limits)
{
	SCOPED(str_drop) char *name = path_dir(key);
	if (!is_sound(copying->target, name, entry))
		return NULL;
	if (!json_object_get(limits, name)) {
		json_auto_t *ours = NULL;
		bool they_have_it = json_object_get(copying->theirs.tags, name);
		TRY(error_ignore(tag_record_read_as_entry(copying->target, name, &ours),
				 ERR_DAMAGED));
		json_object_set_new(limits, name,
				    json_integer(ours		? tag_entry_time(ours)
						 : they_have_it ? TIME_NONE
								: TIME_LAST));
	}
	if (tag_entry_time(entry) > json_integer_value(json_object_get(limits, name)))
		return NULL;
	json_auto_t *stored = json_deep_copy(entry);
	TRY(tag_admit(copying->target));
	TRY(tag_entry_seal(copying->target, stored));
	return tag_log_add(copying->target, name, stored);
}

struct log_entries {
	struct log_entry {
		const char *key;
		json_t *entry;
		int64_t time;
	} * items;
	size_t count, capacity;
};

static void log_entries_release(struct log_entries *entries)
{
	free(entries->items);
}

static int compare_times(const void *a, const void *b)
{
	const struct log_entry *one = a, *other = b;
	return (one->time > other->time) - (one->time < other->time);
}

/* Oldest first, since a lookup finds its way through a log by the times of the files. */
static struct error *copy_log(const struct tag_copying *copying)
{
	SCOPED(log_entries_release) struct log_entries entries = { 0 };
	json_auto_t *limits = json_object();
	const char *key;
	json_t *entry;
	json_object_foreach (copying->theirs.log, key, entry)
		ARRAY_PUSH(&entries, (struct log_entry){ key, entry, tag_entry_time(entry) });
	ARRAY_SORT(&entries, compare_times);
	for (size_t i = 0; i < entries.count; i++)
		TRY(copy_entry(copying, entries.items[i].key, entries.items[i].entry, limits));
	return NULL;
}

bool mirror_tags_have_changed(const struct tag_copying *copying)
{
	return copying->theirs.tags && !str_equal(copying->theirs.hash, copying->listed);
}

struct error *mirror_tags(struct tag_copying *copying, char **out, struct strlist *left)
{
	SCOPED(error_drop) struct error *failure = NULL;
	const char *key;
	json_t *entry;
	TRY(read_if_changed(copying));
	if (!copying->theirs.tags) {
		*out = str_copy(copying->state);
		return NULL;
	}
	json_object_foreach (copying->theirs.tags, key, entry) {
		struct error *err =
			error_wrap(copy_tag(copying, key, entry), "the tag %s is not copied to %s",
				   key, copying->target->url);
		if (err && !is_about_one_tag(err))
			return err;
		if (err && (failure || err->kind == ERR_STOP))
			strlist_add(left, err->message);
		failure = error_first(failure, error_ignore(err, ERR_STOP));
	}
	TRY(copy_log(copying));
	if (failure || left->count || mirror_tags_have_changed(copying))
		return TAKE(failure);
	return find_state(copying, NULL, out);
}
