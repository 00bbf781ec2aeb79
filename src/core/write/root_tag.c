#include "core/write/root_tag.h"

#include <pthread.h>

#include "core/version/tag_record.h"
#include "core/version/tag_seal.h"
#include "core/write/together.h"

struct tagging {
	struct members *members;
	struct tag_change change;
	json_t *records; /* by key: the tag's record before the change */
	bool *done;
	pthread_mutex_t lock;
};

static void tagging_release(struct tagging *tagging)
{
	json_decref(tagging->records);
	free(tagging->done);
}

static const json_t *record_of(const struct tagging *tagging, const struct member *member)
{
	return json_object_get(tagging->records, member->key);
}

static struct error *read_tag(struct member *member, size_t index, void *arg)
{
	(void)index;
	struct tagging *tagging = arg;
	json_t *record = NULL;
	bool torn;
	TRY(tag_check_name(member->dataset, tagging->change.name));
	struct error *err = tag_record_read(member->dataset, tagging->change.name, &record, &torn);
	pthread_mutex_lock(&tagging->lock);
	json_object_set_new_nocheck(tagging->records, member->key, record);
	pthread_mutex_unlock(&tagging->lock);
	return tagging->change.may_move ? error_ignore(err, ERR_DAMAGED) : err;
}

/*
 * In a selector such as TAG~1, a second step back would go too far for a member that an unfinished
 * run has already moved. Such a member keeps the version that its tag names.
 */
static struct error *find_unfinished(const struct tagging *tagging, const struct selector *selector,
				     bool afresh, struct together *out)
{
	const struct members *members = tagging->members;
	SCOPED(memory_drop) struct last_change *last = memory_zeroed(members->count, sizeof(*last));
	for (size_t i = 0; i < members->count; i++) {
		const json_t *record = record_of(tagging, &members->items[i]);
		last[i] = (struct last_change){ record_text(record, "together"),
						tag_entry_time(record) };
	}
	*out = together_find(members, selector, tagging->change.name, last, afresh);
	const char *steps =
		str_after(selector->version ? selector->version : "", tagging->change.name);
	bool counts_from_itself = steps && *steps == '~';
	for (size_t i = 0; counts_from_itself && i < members->count; i++)
		if (together_has_done(*out, last[i]))
			TRY(resolve(members->items[i].dataset,
				    &(struct selector){ tagging->change.name }, RECORD_HEADER,
				    &members->items[i].version));
	return NULL;
}

static struct error *check_member(struct member *member, size_t index, void *arg)
{
	(void)index;
	const struct tagging *tagging = arg;
	const char *tagged = record_text(record_of(tagging, member), "version");
	TRY(tag_admit(member->dataset));
	TRY(tag_check_version(member->dataset, &member->version));
	return tagged && !tagging->change.may_move && !str_equal(tagged, member->version.name)
		       ? tag_already_names(member->dataset, tagging->change.name, tagged)
		       : NULL;
}

static struct error *tag_member(struct member *member, size_t index, void *arg)
{
	const struct tagging *tagging = arg;
	struct tag_change change = tagging->change;
	change.version = member->version.name;
	TRY(tag_set(member->dataset, change, NULL));
	tagging->done[index] = true;
	return NULL;
}

static struct error *choose_versions(struct tagging *tagging, const struct selector *selector,
				     bool afresh, struct together *together, size_t *changes)
{
	struct members *members = tagging->members;
	for (size_t i = 0; i < members->count; i++)
		version_release(&members->items[i].version);
	TRY(find_unfinished(tagging, selector, afresh, together));
	TRY(members_resolve(members, selector, RECORD_HEADER));
	for (const struct member *member = members->items; member < members->items + members->count;
	     member++)
		*changes += !str_equal(record_text(record_of(tagging, member), "version"),
				       member->version.name);
	return NULL;
}

static struct error *tag_all(struct tagging *tagging, const struct selector *selector)
{
	struct members *members = tagging->members;
	struct together together;
	size_t changes = 0;
	TRY(members_each(members, read_tag, tagging));
	TRY(choose_versions(tagging, selector, false, &together, &changes));
	if (together.count && !changes)
		TRY(choose_versions(tagging, selector, true, &together, &changes));
	TRY(members_each(members, check_member, tagging));
	together.count = together.count ? together.count : changes;
	SCOPED(str_drop) char *ticket = together_ticket(together);
	tagging->change.together = ticket;
	struct error *err = members_each(members, tag_member, tagging);
	tagging->change.together = NULL;
	return err;
}

struct error *root_tag(struct members *members, const struct selector *selector,
		       struct tag_change change)
{
	SCOPED(tagging_release)
	struct tagging tagging = { members, change, json_object(),
				   memory_zeroed(members->count, sizeof(bool)),
				   PTHREAD_MUTEX_INITIALIZER };
	struct error *err = tag_all(&tagging, selector);
	members_keep(members, tagging.done);
	return err;
}

static struct error *admit_member(struct member *member, size_t index, void *arg)
{
	(void)index, (void)arg;
	return tag_admit(member->dataset);
}

static struct error *untag_member(struct member *member, size_t index, void *arg)
{
	const struct tagging *tagging = arg;
	struct error *err =
		tag_delete(member->dataset, tagging->change.name, tagging->change.message);
	tagging->done[index] = !err;
	return error_ignore(err, ERR_NOT_FOUND);
}

struct error *root_untag(struct members *members, struct tag_change change)
{
	SCOPED(tagging_release)
	struct tagging tagging = { members, change,
				   .done = memory_zeroed(members->count, sizeof(bool)) };
	struct error *err = members_each(members, admit_member, NULL);
	if (!err)
		err = members_each(members, untag_member, &tagging);
	members_keep(members, tagging.done);
	return err || members->count
		       ? err
		       : error_new(ERR_NOT_FOUND, "none of the datasets has a tag %s", change.name);
}
