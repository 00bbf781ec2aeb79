#include "core/version/search.h"

#include <math.h>

#include "base/pool.h"
#include "core/dataset/series.h"

#define MAX_LISTINGS 6
#define FULL_BATCH 1000
#define SHORT_BATCH 20
#define MAX_STRAYS 100

/* One listing, of the names from `since` on. */
struct listing {
	struct dataset *dataset;
	int64_t since, until;
	unsigned batch;
	char until_name[NAME_SIZE];

	struct times found;
	struct strlist strays;
	int64_t oldest, newest;
	bool passed_until;
	bool complete; /* no name from `since` to `until` is left out */
	struct async async;
};

void times_release(struct times *times)
{
	free(times->items);
	*times = (struct times){ 0 };
}

static void listing_release(struct listing *listing)
{
	error_free(async_wait(&listing->async));
	times_release(&listing->found);
	strlist_release(&listing->strays);
}

/* Servers differ on where a listing starts, and some ignore the request, so we filter here. */
static struct error *note_name(const char *name, const struct store_info *info, void *arg)
{
	struct listing *listing = arg;
	int64_t time = name_time(name);
	if (time != TIME_NONE ? time > listing->until : strcmp(name, listing->until_name) > 0)
		listing->passed_until = true;
	if (info->kind == STORE_FILE)
		return NULL;
	if (str_equal(name, DELTA_LOG_DIR)) {
		listing->dataset->may_have_delta_log = true;
		return NULL;
	}
	if (time == TIME_NONE && *name != '.' && listing->strays.count < MAX_STRAYS)
		strlist_add(&listing->strays, name);
	if (time >= listing->since && time <= listing->until) {
		ARRAY_PUSH(&listing->found, time);
		listing->oldest = LESSER(listing->oldest, time);
		listing->newest = GREATER(listing->newest, time);
	}
	bool in_order = store_traits(listing->dataset->store)->seeks;
	return in_order && !listing->batch && time > listing->until ? error_stop() : NULL;
}

static struct error *listing_run(void *arg)
{
	struct listing *listing = arg;
	char after[NAME_SIZE];
	name_format(listing->since, after);
	after[NAME_SIZE - 2] = '\0'; /* without the Z, the text sorts just before the name */
	name_format(listing->until, listing->until_name);
	listing->oldest = TIME_LAST;
	listing->newest = TIME_NONE;
	struct store_query query = { .after = listing->since > TIME_FIRST ? after : NULL,
				     .batch = listing->batch,
				     .shortcut = listing->batch && listing->since > TIME_FIRST };
	TRY(store_list(listing->dataset->store, "", &query, note_name, listing));
	listing->complete = !query.truncated || listing->passed_until;
	/* The log's folder sorts after all names, so strays may have pushed it out of the batch. */
	if (query.truncated && listing->passed_until && listing->until == TIME_LAST)
		listing->dataset->may_have_delta_log = true;
	return NULL;
}

static int compare_times(const void *a, const void *b)
{
	int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
	return (first > second) - (first < second);
}

static void take_sorted(struct listing *listing, struct times *out)
{
	ARRAY_SORT(&listing->found, compare_times);
	*out = listing->found;
	listing->found = (struct times){ 0 };
}

struct error *history_between(struct dataset *dataset, int64_t since, int64_t until,
			      struct times *out)
{
	SCOPED(listing_release)
	struct listing listing = { dataset, GREATER(since, TIME_FIRST), LESSER(until, TIME_LAST) };
	if (listing.since > listing.until)
		return NULL;
	TRY(listing_run(&listing));
	take_sorted(&listing, out);
	return NULL;
}

struct error *history_first_after(struct dataset *dataset, int64_t time, struct times *out)
{
	SCOPED(listing_release)
	struct listing listing = { dataset, GREATER(time + 1, TIME_FIRST), TIME_LAST, SHORT_BATCH };
	if (listing.since > listing.until)
		return NULL;
	TRY(listing_run(&listing));
	if (!listing.complete && !listing.found.count)
		return history_between(dataset, listing.since, TIME_LAST, out);
	take_sorted(&listing, out);
	return NULL;
}

/* The newest name lies at `low`, which is a name that exists, or later, but before `high`. */
struct search {
	struct history *history;
	int64_t low, high;
	double batch_span; /* how much time a full batch covers around `low` */
	bool saw_end;
	struct listing listings[MAX_LISTINGS];
	size_t count;
};

static void drop_listings(struct search *search)
{
	while (search->count)
		listing_release(&search->listings[--search->count]);
}

static void drop_search(struct history *history)
{
	if (history->search)
		drop_listings(history->search);
	free(TAKE(history->search));
}

static void add_listing(struct search *search, int64_t since, unsigned batch)
{
	since = GREATER(since, TIME_FIRST);
	for (size_t i = 0; i < search->count; i++)
		if (search->listings[i].since == since)
			return;
	search->listings[search->count++] = (struct listing){ search->history->dataset, since,
							      search->history->unlisted, batch };
}

/*
 * One of these two listings is enough for a dataset that is small, or is saved anywhere from every
 * five minutes to every third day. More would only load the server. The quicker goes first.
 */
static void plan_first_round(struct search *search)
{
	const struct series *series = search->history->dataset->series;
	if (series && series->recent[0] <= search->history->unlisted) {
		add_listing(search, series->recent[0], FULL_BATCH);
		return;
	}
	add_listing(search, search->high - 3 * DAY, FULL_BATCH);
	add_listing(search, TIME_FIRST, FULL_BATCH);
}

/*
 * The batch from `low` always makes progress. Two listings at growing distances find the end of a
 * burst, and three at even distances find the end of a steady history. Until a batch has come back
 * empty, the history may go on to the present, so the last listing looks there.
 */
static void plan_next_round(struct search *search)
{
	double range = (double)(search->high - search->low), batches = range / search->batch_span;
	add_listing(search, search->low, FULL_BATCH);
	if (batches <= 1)
		return;
	double last = search->saw_end ? range * 3 / 4 : range - search->batch_span / 2;
	const double offsets[] = { search->batch_span * sqrt(sqrt(batches)),
				   search->batch_span * sqrt(batches), range / 4, range / 2, last };
	for (size_t i = 0; i < COUNT_OF(offsets); i++)
		if (offsets[i] >= search->batch_span / 2)
			add_listing(search, search->low + (int64_t)offsets[i], FULL_BATCH);
}

/*
 * A complete batch is an answer if it shows a name, or shows that there is none. The best answer
 * reaches furthest back. A caller that wants one name gets the first answer, and does not wait.
 */
static struct error *run_round(struct search *search, struct listing **answer)
{
	struct listing *end = search->listings + search->count;
	if (search->count == 1)
		search->listings->async.err = listing_run(search->listings);
	for (struct listing *listing = search->listings; search->count > 1 && listing < end;
	     listing++)
		async_start(&listing->async, listing_run, listing);
	for (struct listing *listing = search->listings; listing < end; listing++) {
		TRY(async_wait(&listing->async));
		if (listing->complete && (listing->found.count || listing->since == TIME_FIRST) &&
		    (!*answer || listing->since < (*answer)->since))
			*answer = listing;
		if (*answer && search->history->wants_one && !search->history->taken)
			break;
	}
	return NULL;
}

/* Returns false if the batches led nowhere: they held only strays, or did not start where asked. */
static bool narrow(struct search *search)
{
	int64_t low_before = search->low;
	for (struct listing *listing = search->listings; listing < search->listings + search->count;
	     listing++) {
		if (listing->complete) {
			search->high = LESSER(search->high, listing->since);
			search->saw_end = true;
		} else if (listing->newest > search->low) {
			search->low = listing->newest;
			search->batch_span = (double)(listing->newest - listing->oldest + 1) *
					     FULL_BATCH / (double)listing->found.count;
		}
	}
	if (search->low >= search->high)
		search->high = search->history->unlisted;
	return search->low > low_before;
}

static void accept_answer(struct history *history, struct listing *listing)
{
	times_release(&history->found);
	history->found = listing->found;
	history->sorted = false;
	history->unlisted = listing->since > TIME_FIRST ? listing->since - 1 : TIME_NONE;
	listing->found = (struct times){ 0 };
	for (size_t i = 0; i < listing->strays.count; i++)
		strlist_add(&history->strays, listing->strays.items[i]);
}

static struct error *list_more(struct history *history)
{
	drop_search(history);
	struct search *search = history->search = NEW(struct search);
	*search = (struct search){ history, TIME_NONE, LESSER(history->unlisted, clock_now()) };
	bool seeking = store_traits(history->dataset->store)->seeks;
	for (;;) {
		if (!seeking)
			add_listing(search, TIME_FIRST, 0);
		else if (search->low == TIME_NONE)
			plan_first_round(search);
		else
			plan_next_round(search);
		struct listing *answer = NULL;
		TRY(run_round(search, &answer));
		if (answer) {
			accept_answer(history, answer);
			return NULL;
		}
		seeking = narrow(search);
		drop_listings(search);
	}
}

/* Most callers want only the newest of very many names, and finding that takes no sort. */
static void move_newest_last(struct history *history)
{
	struct times *found = &history->found;
	if (history->taken && !history->sorted) {
		ARRAY_SORT(found, compare_times);
		history->sorted = true;
	}
	int64_t *last = &found->items[found->count - 1];
	for (int64_t *time = found->items; !history->sorted && time < last; time++) {
		int64_t older = LESSER(*time, *last);
		*last = GREATER(*time, *last);
		*time = older;
	}
}

void history_start(struct history *history, struct dataset *dataset, int64_t until)
{
	*history = (struct history){
		.dataset = dataset,
		.unlisted = until < TIME_FIRST ? TIME_NONE : LESSER(until, TIME_LAST),
	};
}

struct error *history_peek(struct history *history, int64_t *out)
{
	*out = TIME_NONE;
	if (!history->found.count && history->unlisted != TIME_NONE)
		TRY(list_more(history));
	if (history->found.count) {
		move_newest_last(history);
		*out = history->found.items[history->found.count - 1];
	}
	return NULL;
}

struct error *history_next(struct history *history, int64_t *out)
{
	TRY(history_peek(history, out));
	if (*out != TIME_NONE) {
		history->found.count--;
		history->taken++;
	}
	return NULL;
}

void history_release(struct history *history)
{
	drop_search(history);
	times_release(&history->found);
	strlist_release(&history->strays);
}

struct error *history_names(struct dataset *dataset, struct strlist *out)
{
	SCOPED(times_release) struct times times = { 0 };
	TRY(history_between(dataset, TIME_FIRST, TIME_LAST, &times));
	for (size_t i = 0; i < times.count; i++) {
		char name[NAME_SIZE];
		name_format(times.items[i], name);
		strlist_add(out, name);
	}
	return NULL;
}

struct error *history_archives(struct dataset *dataset, struct strlist *out)
{
	SCOPED(strlist_release) struct strlist files = { 0 };
	TRY(store_list_names(dataset->store, ARCHIVE_DIR, &files));
	for (size_t i = 0; i < files.count; i++) {
		const char *file = files.items[i];
		SCOPED(str_drop) char *name = name_leading(file);
		const char *suffix = name ? file + strlen(name) : "";
		if (str_equal(suffix, ARCHIVE_SUFFIX) || str_equal(suffix, POINTER_SUFFIX))
			strlist_take(out, TAKE(name));
	}
	strlist_sort(out);
	return NULL;
}

struct error *history_has_archive(struct dataset *dataset, const char *name, bool *out)
{
	SCOPED(strlist_release) struct strlist archives = { 0 };
	TRY(history_archives(dataset, &archives));
	*out = strlist_find(&archives, name) >= 0;
	return NULL;
}
