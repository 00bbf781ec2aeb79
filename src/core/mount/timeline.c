#include "core/mount/timeline.h"

#include "base/report.h"
#include "core/mount/payload.h"
#include "core/read/catalog.h"
#include "core/read/resolve.h"
#include "core/version/tag.h"

#define TAGS_NAME ".tags"
#define LATEST "latest"
#define MOST_AT_ONCE 32
#define SPARE_SLOTS 1000

enum {
	SPOT_FOLDER,
	SPOT_TAGS, /* of a timeline */
	SPOT_LINK, /* of a slot: every link to it */
};

/* The folder V. */
struct slot {
	struct branch branch;
	struct timeline *timeline;
	char *name;
	/* These are under the timeline's lock. */
	bool is_listed;		   /* the last listing had it */
	int64_t trusted_until;	   /* by clock_elapsed() */
	struct snapshot *snapshot; /* NULL if it was no version when it was last looked at */
};

struct named {
	const char *name;
	struct slot *slot;
};

struct link {
	char *name, *version;
	uint64_t next; /* by its name, so that a listing goes on rightly whatever tags change */
};

struct timeline {
	struct branch branch;
	struct origin origin;
	pthread_mutex_t lock;
	struct {
		struct named *items; /* sorted */
		size_t count, capacity;
	} slots;
	struct links {
		struct link *items; /* sorted by `next` */
		size_t count, capacity;
	} links;
	int64_t listing_trusted_until;
	size_t slots_after_listing;
	/* The last slot that renew() has looked at, and how many it took at once. */
	uint32_t last_looked;
	size_t run;
	atomic_bool has_lone_files; /* going by the last version that was looked at */
};

static void unlock(struct timeline **timeline)
{
	pthread_mutex_unlock(&(*timeline)->lock);
}

static struct timeline *lock(struct timeline *timeline)
{
	pthread_mutex_lock(&timeline->lock);
	return timeline;
}

#define LOCKED(name, which) SCOPED(unlock) struct timeline *name = lock(which)

/* For a second, or for longer where asking again would take over a twentieth of the time. */
static int64_t trust_until(int64_t asked_at)
{
	int64_t now = clock_elapsed();
	return now + GREATER(SECOND, LESSER(20 * (now - asked_at), MINUTE));
}

static struct entry lasting_until(struct entry entry, int64_t until)
{
	entry.lasts = until - clock_elapsed();
	return entry;
}

static bool can_be_version(const char *name)
{
	return *name && *name != '.' && !strchr(name, '/');
}

static size_t place_of(const struct timeline *timeline, const char *name)
{
	return STR_LOWER_BOUND(timeline->slots.items, timeline->slots.count, name, name);
}

static struct entry slot_entry(const struct slot *slot, uint32_t spot)
{
	struct entry entry =
		branch_entry(&slot->branch, spot, spot == SPOT_LINK ? ENTRY_LINK : ENTRY_DIR);
	entry.size = spot == SPOT_LINK ? strlen("../") + strlen(slot->name) : 0;
	if (name_time(slot->name) != TIME_NONE)
		entry.modified = name_time(slot->name);
	return entry;
}

static void slot_show(struct slot *slot, struct snapshot *snapshot)
{
	branch_retire((struct branch *)slot->snapshot);
	slot->snapshot = snapshot;
	if (snapshot)
		payload_add(snapshot);
}

static struct error *slot_look(struct slot *slot)
{
	struct timeline *timeline = slot->timeline;
	struct dataset *dataset = timeline->origin.dataset;
	SCOPED(version_release) struct version version = { 0 };
	struct look look = { timeline->has_lone_files ? RECORD_WHOLE : RECORD_HEADER,
			     .in_listing = slot->is_listed &&
					   clock_elapsed() < timeline->listing_trusted_until,
			     .thorough = slot->is_listed, .cursory = true };
	bool is_same = false;
	TRY(version_look(dataset, slot->name, look, &version));
	TRY(version_check_not_lost(dataset, &version));
	if (version.state != VERSION_VISIBLE) {
		slot_show(slot, NULL);
		return NULL;
	}
	timeline->has_lone_files = !version.tree;
	if (slot->snapshot)
		TRY(snapshot_matches(slot->snapshot, &version, &is_same));
	if (is_same)
		return NULL;
	SCOPED(memory_drop) struct snapshot *snapshot = NEW(struct snapshot);
	TRY(snapshot_init(snapshot, timeline->origin, &version));
	slot_show(slot, TAKE(snapshot));
	return NULL;
}

/*
 * A glob passes over what it cannot see, so Kedro would quietly load an older version. A version
 * that cannot be read is therefore shown all the same, and fails when it is opened.
 */
static struct error *renew_slot(size_t index, void *slots)
{
	struct slot *slot = ((struct named *)slots)[index].slot;
	int64_t asked_at = clock_elapsed();
	if (asked_at < slot->trusted_until)
		return NULL;
	struct error *err = slot_look(slot);
	if (error_catch(&err, ERR_NOT_FOUND))
		slot_show(slot, NULL);
	if (err && !slot->snapshot && !slot->is_listed)
		return err;
	if (err && !slot->snapshot) {
		struct snapshot *unread = NEW(struct snapshot);
		snapshot_init_unread(unread, slot->timeline->origin, slot->name);
		report_warning("version %s cannot be read: %s", slot->name, err->message);
		slot_show(slot, unread);
	}
	slot->trusted_until = trust_until(asked_at);
	return error_ignore_any(err);
}

/* A glob asks for one version after another, and so gets more and more of them at once. */
static struct error *renew(struct timeline *timeline, struct slot *slot)
{
	size_t place = place_of(timeline, slot->name);
	struct named *named = timeline->slots.items + place;
	bool is_retired = place == timeline->slots.count || named->slot != slot;
	if (is_retired || clock_elapsed() < slot->trusted_until)
		return NULL;
	bool follows = place && named[-1].slot->branch.number == timeline->last_looked;
	size_t most = follows ? LESSER(2 * timeline->run, MOST_AT_ONCE) : 1;
	for (timeline->run = 1; timeline->run < LESSER(most, timeline->slots.count - place) &&
				named[timeline->run].slot->is_listed;)
		timeline->run++;
	timeline->last_looked = named[timeline->run - 1].slot->branch.number;
	return pool_for(timeline->run, store_traits(timeline->origin.dataset->store)->width,
			renew_slot, named);
}

static struct error *slot_describe(struct branch *branch, uint32_t spot, struct entry *out)
{
	*out = slot_entry((struct slot *)branch, spot);
	return NULL;
}

static struct error *slot_look_up(struct branch *branch, uint32_t spot, const char *name,
				  struct entry *out)
{
	(void)spot;
	struct slot *slot = (struct slot *)branch;
	LOCKED(timeline, slot->timeline);
	*out = (struct entry){ ENTRY_NONE };
	if (!str_equal(name, timeline->origin.dataset->name))
		return NULL;
	TRY(renew(timeline, slot));
	if (slot->snapshot)
		*out = lasting_until(payload_top(slot->snapshot), slot->trusted_until);
	return NULL;
}

static struct error *slot_list(struct branch *branch, uint32_t spot, struct listener to)
{
	const struct slot *slot = (struct slot *)branch;
	const struct dataset *dataset = slot->timeline->origin.dataset;
	struct entry payload;
	if (to.from)
		return NULL;
	TRY(slot_look_up(branch, spot, dataset->name, &payload));
	if (payload.kind == ENTRY_NONE)
		return error_new(ERR_NOT_FOUND, "%s has no version %s any more", dataset->url,
				 slot->name);
	to.visit(dataset->name, &payload, 1, to.arg);
	return NULL;
}

static char *slot_read_link(struct branch *branch)
{
	return str_format("../%s", ((struct slot *)branch)->name);
}

static void slot_free(struct branch *branch)
{
	free(((struct slot *)branch)->name);
	free(branch);
}

static struct slot *slot_for(struct timeline *timeline, const char *name)
{
	static const struct branch_ops ops = { slot_describe, slot_look_up, slot_list, slot_free,
					       .read_link = slot_read_link };
	size_t place = place_of(timeline, name), after = timeline->slots.count - place;
	if (after && str_equal(timeline->slots.items[place].name, name))
		return timeline->slots.items[place].slot;
	struct slot *slot = NEW(struct slot);
	*slot = (struct slot){ .timeline = timeline, str_copy(name) };
	branch_add(timeline->origin.branches, &slot->branch, &ops);
	ARRAY_PUSH(&timeline->slots, (struct named){ 0 });
	struct named *named = timeline->slots.items + place;
	memmove(named + 1, named, after * sizeof(*named));
	*named = (struct named){ slot->name, slot };
	return slot;
}

static void slot_remove(struct timeline *timeline, size_t place)
{
	struct named *named = timeline->slots.items + place;
	slot_show(named->slot, NULL);
	branch_retire(&named->slot->branch);
	memmove(named, named + 1, (--timeline->slots.count - place) * sizeof(*named));
}

static struct error *find_version(struct timeline *timeline, const char *name, struct entry *out)
{
	struct slot *slot = slot_for(timeline, name);
	struct error *err = renew(timeline, slot);
	if (slot->snapshot)
		*out = lasting_until(slot_entry(slot, SPOT_FOLDER), slot->trusted_until);
	else
		slot_remove(timeline, place_of(timeline, name));
	return err;
}

static struct error *renew_listing(struct timeline *timeline)
{
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	int64_t asked_at = clock_elapsed();
	TRY(catalog_list(timeline->origin.dataset,
			 &(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX }, &catalog));
	for (size_t i = 0; i < timeline->slots.count; i++)
		timeline->slots.items[i].slot->is_listed = false;
	for (size_t i = catalog.count; i--;) {
		struct slot *slot = slot_for(timeline, catalog.items[i].name);
		slot->is_listed = true;
		if (!slot->snapshot)
			slot->trusted_until = 0;
	}
	/* One of Kedro's custom versions is in no listing, but can be asked for by its name. */
	for (size_t i = timeline->slots.count; i--;) {
		const struct slot *slot = timeline->slots.items[i].slot;
		if (!slot->is_listed && name_time(slot->name) != TIME_NONE)
			slot_remove(timeline, i);
	}
	timeline->slots_after_listing = timeline->slots.count;
	timeline->listing_trusted_until = trust_until(asked_at);
	return NULL;
}

/* A listing goes on from a time, so it neither skips nor repeats when versions come and go. */
static struct error *list_versions(struct timeline *timeline, struct listener to)
{
	struct entry tags = branch_entry(&timeline->branch, SPOT_TAGS, ENTRY_DIR);
	char last[NAME_SIZE] = "";
	if (!to.from)
		TRY(renew_listing(timeline));
	if (!to.from && !to.visit(TAGS_NAME, &tags, 1, to.arg))
		return NULL;
	if (to.from > 1)
		name_format(TIME_FIRST + (int64_t)LESSER(to.from - 2, TIME_LAST - TIME_FIRST),
			    last);
	for (size_t i = place_of(timeline, last); i < timeline->slots.count; i++) {
		const struct slot *slot = timeline->slots.items[i].slot;
		if (!slot->is_listed || str_equal(slot->name, last))
			continue;
		struct entry entry = lasting_until(slot_entry(slot, SPOT_FOLDER),
						   timeline->listing_trusted_until);
		if (!to.visit(slot->name, &entry,
			      (uint64_t)(name_time(slot->name) - TIME_FIRST) + 2, to.arg))
			break;
	}
	return NULL;
}

/* Gives NULL if there is no such link. */
static struct error *read_tag(struct dataset *dataset, const char *name, char **out)
{
	if (!str_equal(name, LATEST))
		return tag_read(dataset, name, out);
	SCOPED(history_release) struct history history;
	SCOPED(version_release) struct version newest = { 0 };
	history_start(&history, dataset, TIME_LAST);
	history.wants_one = true;
	TRY(resolve_newest(&history, RECORD_HEADER, &newest));
	*out = newest.state == VERSION_VISIBLE ? TAKE(newest.name) : NULL;
	return NULL;
}

static struct error *find_link(struct timeline *timeline, const char *name, struct entry *out)
{
	SCOPED(str_drop) char *version = NULL;
	int64_t asked_at = clock_elapsed();
	TRY(read_tag(timeline->origin.dataset, name, &version));
	if (version && can_be_version(version))
		*out = lasting_until(slot_entry(slot_for(timeline, version), SPOT_LINK),
				     trust_until(asked_at));
	return NULL;
}

static void links_release(struct links *links)
{
	for (size_t i = 0; i < links->count; i++) {
		free(links->items[i].name);
		free(links->items[i].version);
	}
	free(links->items);
	*links = (struct links){ 0 };
}

static void links_add(struct links *links, const char *name, const char *version)
{
	if (version && can_be_version(version))
		ARRAY_PUSH(links, (struct link){ str_copy(name), str_copy(version),
						 (hash_short(name, strlen(name)) >> 2) + 1 });
}

static int compare_links(const void *a, const void *b)
{
	uint64_t one = ((const struct link *)a)->next, other = ((const struct link *)b)->next;
	return (one > other) - (one < other);
}

static struct error *renew_links(struct timeline *timeline)
{
	SCOPED(tags_release) struct tags tags = { 0 };
	SCOPED(str_drop) char *latest = NULL;
	TRY(tags_read(timeline->origin.dataset, &tags));
	TRY(read_tag(timeline->origin.dataset, LATEST, &latest));
	links_release(&timeline->links);
	links_add(&timeline->links, LATEST, latest);
	for (size_t i = 0; i < tags.count; i++)
		links_add(&timeline->links, tags.items[i].name, tags.items[i].version);
	ARRAY_SORT(&timeline->links, compare_links);
	return NULL;
}

static struct error *list_links(struct timeline *timeline, struct listener to)
{
	if (!to.from)
		TRY(renew_links(timeline));
	for (size_t i = 0; i < timeline->links.count; i++) {
		const struct link *link = &timeline->links.items[i];
		if (link->next <= to.from)
			continue;
		struct entry entry = slot_entry(slot_for(timeline, link->version), SPOT_LINK);
		entry.lasts = SECOND;
		if (!to.visit(link->name, &entry, link->next, to.arg))
			break;
	}
	return NULL;
}

static struct error *timeline_describe(struct branch *branch, uint32_t spot, struct entry *out)
{
	*out = branch_entry(branch, spot, ENTRY_DIR);
	return NULL;
}

static struct error *timeline_look_up(struct branch *branch, uint32_t spot, const char *name,
				      struct entry *out)
{
	LOCKED(timeline, (struct timeline *)branch);
	*out = (struct entry){ ENTRY_NONE };
	/* A reader that only follows `latest` would otherwise pile up the pruned versions. */
	if (timeline->slots.count > 2 * timeline->slots_after_listing + SPARE_SLOTS)
		TRY(renew_listing(timeline));
	if (spot == SPOT_TAGS)
		return find_link(timeline, name, out);
	if (str_equal(name, TAGS_NAME))
		return timeline_describe(branch, SPOT_TAGS, out);
	return can_be_version(name) ? find_version(timeline, name, out) : NULL;
}

static struct error *timeline_list(struct branch *branch, uint32_t spot, struct listener to)
{
	LOCKED(timeline, (struct timeline *)branch);
	return spot == SPOT_TAGS ? list_links(timeline, to) : list_versions(timeline, to);
}

static void timeline_free(struct branch *branch)
{
	struct timeline *timeline = (struct timeline *)branch;
	pthread_mutex_destroy(&timeline->lock);
	links_release(&timeline->links);
	free(timeline->slots.items);
	free(timeline);
}

struct branch *timeline_add(struct origin origin)
{
	static const struct branch_ops ops = { timeline_describe, timeline_look_up, timeline_list,
					       timeline_free };
	struct timeline *timeline = NEW(struct timeline);
	timeline->origin = origin;
	pthread_mutex_init(&timeline->lock, NULL);
	branch_add(origin.branches, &timeline->branch, &ops);
	return &timeline->branch;
}
