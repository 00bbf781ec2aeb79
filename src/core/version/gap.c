#include "core/version/gap.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/version/search.h"
#include "core/version/version.h"

struct gap {
	int64_t first, last;
};

struct gaps {
	struct gap *items;
	size_t count, capacity;
	bool of_mirror; /* the listing showed a ledger */
};

static void gaps_release(struct gaps *gaps)
{
	free(gaps->items);
}

static char *gap_key(struct gap gap)
{
	char first[NAME_SIZE], last[NAME_SIZE];
	name_format(gap.first, first);
	name_format(gap.last, last);
	return str_format(RECORDS_DIR "/" GAP_PREFIX "%s_%s", first, last);
}

static struct error *note_gap(const char *name, const struct store_info *info, void *arg)
{
	(void)info;
	struct gaps *gaps = arg;
	gaps->of_mirror |= str_after(name, LEDGER_PREFIX) != NULL;
	name = str_after(name, GAP_PREFIX);
	SCOPED(str_drop) char *first = name ? name_leading(name) : NULL;
	const char *last = first ? str_after(name + strlen(first), "_") : NULL;
	if (last && name_time(last) >= name_time(first))
		ARRAY_PUSH(gaps, (struct gap){ name_time(first), name_time(last) });
	return NULL;
}

static struct error *gaps_list(struct dataset *dataset, struct gaps *out)
{
	return store_list(dataset->store, RECORDS_DIR, &(struct store_query){ 0 }, note_gap, out);
}

static struct error *list_survivors(struct dataset *dataset, const struct strlist *removed,
				    bool archives, struct strlist *out)
{
	SCOPED(strlist_release) struct strlist folders = { 0 }, archived = { 0 };
	TRY(history_names(dataset, &folders));
	TRY(history_archives(dataset, &archived));
	for (size_t i = 0; i < folders.count; i++)
		if (archives || strlist_find(removed, folders.items[i]) < 0)
			strlist_add(out, folders.items[i]);
	for (size_t i = 0; i < archived.count; i++)
		if (!archives || strlist_find(removed, archived.items[i]) < 0)
			strlist_add(out, archived.items[i]);
	strlist_sort(out);
	return NULL;
}

static size_t survivors_until(const struct strlist *survivors, int64_t time)
{
	size_t low = 0, high = survivors->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (name_time(survivors->items[middle]) <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int compare_gaps(const void *a, const void *b)
{
	int64_t one = ((const struct gap *)a)->first, other = ((const struct gap *)b)->first;
	return (one > other) - (one < other);
}

/*
 * Gives the keys of the records that there should be, with neighbouring gaps joined. Before the
 * oldest survivor no version could pass for a removed one, so only a mirror keeps a gap there.
 */
static void join_gaps(struct gaps *gaps, const struct strlist *survivors, struct strlist *out)
{
	SCOPED(gaps_release) struct gaps joined = { 0 };
	size_t previous = 0;
	ARRAY_SORT(gaps, compare_gaps);
	for (size_t i = 0; i < gaps->count; i++) {
		struct gap gap = gaps->items[i];
		size_t before = survivors_until(survivors, gap.first - 1);
		if (before != survivors_until(survivors, gap.last)) {
			/* A version within the gap has been copied back, or was archived. */
			if (gap.first != gap.last)
				strlist_take(out, gap_key(gap));
		} else if (before > previous || (gaps->of_mirror && !joined.count)) {
			ARRAY_PUSH(&joined, gap);
			previous = before;
		} else if (joined.count) {
			struct gap *open = &joined.items[joined.count - 1];
			open->last = GREATER(open->last, gap.last);
		}
	}
	for (size_t i = 0; i < joined.count; i++)
		strlist_take(out, gap_key(joined.items[i]));
	strlist_sort(out);
}

struct writing {
	struct store *store;
	const struct strlist *keys;
};

static struct error *write_gap(size_t index, void *arg)
{
	const struct writing *writing = arg;
	return store_touch(writing->store, writing->keys->items[index]);
}

/* New records are written before old records go, so that a prune may be killed anywhere. */
static struct error *replace_records(struct store *store, const struct strlist *old,
				     const struct strlist *new)
{
	SCOPED(strlist_release) struct strlist missing = { 0 }, outdated = { 0 };
	for (size_t i = 0; i < new->count; i++)
		if (strlist_find(old, new->items[i]) < 0)
			strlist_add(&missing, new->items[i]);
	for (size_t i = 0; i < old->count; i++)
		if (strlist_find(new, old->items[i]) < 0)
			strlist_add(&outdated, old->items[i]);
	TRY(pool_for(missing.count, store_traits(store)->width, write_gap,
		     &(struct writing){ store, &missing }));
	TRY(store_flush(store, missing.items, missing.count));
	return store_remove_files(store, &outdated);
}

/* Adds the `added` gaps to the store's records, which `gaps` lists. */
static struct error *add_records(struct store *store, struct gaps *gaps, const struct gaps *added,
				 const struct strlist *survivors)
{
	SCOPED(strlist_release) struct strlist old = { 0 }, new = { 0 };
	for (size_t i = 0; i < gaps->count; i++)
		strlist_take(&old, gap_key(gaps->items[i]));
	strlist_sort(&old);
	for (size_t i = 0; i < added->count; i++)
		ARRAY_PUSH(gaps, added->items[i]);
	join_gaps(gaps, survivors, &new);
	return replace_records(store, &old, &new);
}

static void note_removed(struct gaps *gaps, const struct strlist *names)
{
	for (size_t i = 0; i < names->count; i++) {
		int64_t time = name_time(names->items[i]);
		if (time != TIME_NONE)
			ARRAY_PUSH(gaps, (struct gap){ time, time });
	}
}

/* The records are listed before the versions, or two gaps might be joined across a new version. */
struct error *gaps_record(struct dataset *dataset, const struct strlist *removed, bool archives)
{
	SCOPED(gaps_release) struct gaps gaps = { 0 }, added = { 0 };
	SCOPED(strlist_release) struct strlist survivors = { 0 };
	if (!removed->count)
		return NULL;
	TRY(gaps_list(dataset, &gaps));
	TRY(list_survivors(dataset, removed, archives, &survivors));
	note_removed(&added, removed);
	return add_records(dataset->store, &gaps, &added, &survivors);
}

struct error *gaps_describe(struct dataset *dataset, json_t *names)
{
	SCOPED(gaps_release) struct gaps gaps = { 0 };
	TRY(gaps_list(dataset, &gaps));
	for (size_t i = 0; i < gaps.count; i++) {
		SCOPED(str_drop) char *key = gap_key(gaps.items[i]);
		json_array_append_new(names, json_string(path_base(key)));
	}
	return NULL;
}

static void parse_gaps(const json_t *names, struct gaps *out)
{
	for (size_t i = 0; i < json_array_size(names); i++)
		if (json_is_string(json_array_get(names, i)))
			error_free(
				note_gap(json_string_value(json_array_get(names, i)), NULL, out));
}

static bool lies_in(const struct gaps *gaps, int64_t time)
{
	for (size_t i = 0; i < gaps->count; i++)
		if (gaps->items[i].first <= time && time <= gaps->items[i].last)
			return true;
	return false;
}

bool gaps_span(const json_t *names, const char *version)
{
	SCOPED(gaps_release) struct gaps gaps = { 0 };
	parse_gaps(names, &gaps);
	return lies_in(&gaps, name_time(version));
}

static bool survives(const struct strlist *survivors, int64_t time)
{
	return survivors_until(survivors, time) != survivors_until(survivors, time - 1);
}

struct error *gaps_take_over(struct dataset *dataset, const json_t *names,
			     const struct strlist *removed, const struct strlist *awaited)
{
	SCOPED(gaps_release) struct gaps gaps = { 0 }, theirs = { 0 }, added = { 0 };
	SCOPED(strlist_release) struct strlist survivors = { 0 };
	parse_gaps(names, &theirs);
	note_removed(&theirs, removed);
	TRY(gaps_list(dataset, &gaps));
	if (!theirs.count && !gaps.count)
		return NULL;
	for (size_t i = 0; i < awaited->count; i++)
		strlist_add(&survivors, awaited->items[i]);
	TRY(list_survivors(dataset, &(struct strlist){ 0 }, false, &survivors));
	/* A gap before the oldest version proves a prune of the mirror, so none is taken over. */
	for (size_t i = 0; i < theirs.count; i++)
		if (survivors_until(&survivors, theirs.items[i].last) &&
		    !survives(&survivors, theirs.items[i].last))
			ARRAY_PUSH(&added, theirs.items[i]);
	return add_records(dataset->store, &gaps, &added, &survivors);
}

/* The parent of the first version after `until`, or TIME_NONE. */
static struct error *parent_of_next(struct dataset *dataset, int64_t until, int64_t *out)
{
	SCOPED(times_release) struct times later = { 0 };
	SCOPED(version_release) struct version next = { 0 };
	TRY(history_first_after(dataset, until, &later));
	for (size_t i = 0; i < later.count && next.state != VERSION_VISIBLE; i++) {
		char name[NAME_SIZE];
		name_format(later.items[i], name);
		struct look look = { RECORD_HEADER, .in_listing = true, .cursory = true };
		struct error *err = version_look(dataset, name, look, &next);
		/* A fault in a later version is no reason to refuse an earlier version. */
		if (error_catch(&err, ERR_DAMAGED) || error_catch(&err, ERR_UNSUPPORTED) ||
		    error_catch(&err, ERR_DENIED))
			break;
		TRY(err);
	}
	const char *parent = record_text(next.manifest, "parent");
	*out = parent ? name_time(parent) : TIME_NONE;
	return NULL;
}

struct error *gaps_find(struct dataset *dataset, int64_t after, int64_t until,
			struct gap_finding *out)
{
	SCOPED(gaps_release) struct gaps gaps = { 0 };
	int64_t parent;
	*out = (struct gap_finding){ TIME_NONE };
	if (after >= until)
		return NULL;
	TRY(gaps_list(dataset, &gaps));
	TRY(parent_of_next(dataset, until, &parent));
	bool parent_accounted_for = parent <= until;
	if (parent > after && parent <= until)
		out->removed = parent;
	for (size_t i = 0; i < gaps.count; i++) {
		struct gap gap = gaps.items[i];
		int64_t named = gap.last <= until ? gap.last : gap.first;
		if (named > after && named <= until)
			out->removed = GREATER(out->removed, named);
		out->maybe_later |= gap.first < until && gap.last > until;
		/* A gap before the oldest version need not go back to the dataset's beginning. */
		parent_accounted_for |=
			after != TIME_NONE && parent >= gap.first && parent <= gap.last;
	}
	/* If the parent went without a record, any number of versions may have gone before it. */
	if (!parent_accounted_for) {
		char name[NAME_SIZE];
		name_format(parent, name);
		TRY(history_has_archive(dataset, name, &parent_accounted_for));
	}
	out->maybe_later |= !parent_accounted_for;
	return NULL;
}

/* The records are listed first, since a prune drops a gap along with the versions before it. */
struct error *gaps_find_lost(struct dataset *dataset, const struct strlist *names,
			     struct strlist *out)
{
	SCOPED(gaps_release) struct gaps gaps = { 0 };
	SCOPED(strlist_release) struct strlist survivors = { 0 };
	if (!names->count)
		return NULL;
	TRY(gaps_list(dataset, &gaps));
	TRY(list_survivors(dataset, &(struct strlist){ 0 }, false, &survivors));
	for (size_t i = 0; i < names->count; i++) {
		int64_t time = name_time(names->items[i]);
		if (time != TIME_NONE && survivors_until(&survivors, time) &&
		    !survives(&survivors, time) && !lies_in(&gaps, time))
			strlist_add(out, names->items[i]);
	}
	return NULL;
}
