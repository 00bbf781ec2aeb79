#include "core/version/search.h"

#include <math.h>

#include "base/pool.h"

#define MAX_PROBES 6
#define FULL_PAGE 1000
#define SHORT_PAGE 20
#define MAX_STRAYS 100

/* One listing, of the names from `since` on. */
struct probe {
	struct dataset *dataset;
	int64_t since, until;
	unsigned page;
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

static void probe_release(struct probe *probe)
{
	error_free(async_wait(&probe->async));
	times_release(&probe->found);
	strlist_release(&probe->strays);
}

/* Servers differ on where a listing starts, and some ignore the request, so we filter here. */
static struct error *note_name(const char *name, const struct store_info *info, void *arg)
{
	struct probe *probe = arg;
	int64_t time = name_time(name);
	if (time != TIME_NONE ? time > probe->until : strcmp(name, probe->until_name) > 0)
		probe->passed_until = true;
	if (info->kind == STORE_FILE)
		return NULL;
	if (time == TIME_NONE && *name != '.' && probe->strays.count < MAX_STRAYS)
		strlist_add(&probe->strays, name);
	if (time >= probe->since && time <= probe->until) {
		ARRAY_PUSH(&probe->found, time);
		probe->oldest = LESSER(probe->oldest, time);
		probe->newest = GREATER(probe->newest, time);
	}
	bool in_order = store_traits(probe->dataset->store)->seeks;
	return in_order && !probe->page && time > probe->until ? error_stop() : NULL;
}

static struct error *probe_run(void *arg)
{
	struct probe *probe = arg;
	char after[NAME_SIZE];
	name_format(probe->since, after);
	after[NAME_SIZE - 2] = '\0'; /* without its Z, this sorts just before the name */
	name_format(probe->until, probe->until_name);
	probe->oldest = TIME_LAST;
	probe->newest = TIME_NONE;
	struct store_query query = { .after = probe->since > TIME_FIRST ? after : NULL,
				     .page = probe->page,
				     .shortcut = probe->page && probe->since > TIME_FIRST };
	TRY(store_list(probe->dataset->store, "", &query, note_name, probe));
	probe->complete = !query.truncated || probe->passed_until;
	return NULL;
}

static int compare_times(const void *a, const void *b)
{
	int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
	return (first > second) - (first < second);
}

struct error *history_between(struct dataset *dataset, int64_t since, int64_t until,
			      struct times *out)
{
	SCOPED(probe_release)
	struct probe probe = { dataset, GREATER(since, TIME_FIRST), LESSER(until, TIME_LAST) };
	if (probe.since > probe.until)
		return NULL;
	TRY(probe_run(&probe));
	ARRAY_SORT(&probe.found, compare_times);
	*out = probe.found;
	probe.found = (struct times){ 0 };
	return NULL;
}

struct error *history_first_after(struct dataset *dataset, int64_t time, struct times *out)
{
	SCOPED(probe_release)
	struct probe probe = { dataset, GREATER(time + 1, TIME_FIRST), TIME_LAST, SHORT_PAGE };
	if (probe.since > probe.until)
		return NULL;
	TRY(probe_run(&probe));
	if (!probe.complete && !probe.found.count)
		return history_between(dataset, probe.since, TIME_LAST, out);
	ARRAY_SORT(&probe.found, compare_times);
	*out = probe.found;
	probe.found = (struct times){ 0 };
	return NULL;
}

/* The newest name is known to lie from `low`, which exists, to before `high`. */
struct search {
	struct history *history;
	int64_t low, high;
	double page_span; /* how much time a full page covers around `low` */
	bool saw_end;
	struct probe probes[MAX_PROBES];
	size_t count;
};

static void drop_probes(struct search *search)
{
	while (search->count)
		probe_release(&search->probes[--search->count]);
}

static void drop_search(struct history *history)
{
	if (history->search)
		drop_probes(history->search);
	free(TAKE(history->search));
}

static void add_probe(struct search *search, int64_t since, unsigned page)
{
	since = GREATER(since, TIME_FIRST);
	for (size_t i = 0; i < search->count; i++)
		if (search->probes[i].since == since)
			return;
	search->probes[search->count++] =
		(struct probe){ search->history->dataset, since, search->history->unlisted, page };
}

/*
 * One of these is enough for a dataset that is small, or is saved anywhere from every five minutes
 * to every third day. More would only load the server. The quicker one goes first.
 */
static void plan_first_round(struct search *search)
{
	add_probe(search, search->high - 3 * DAY, FULL_PAGE);
	add_probe(search, TIME_FIRST, FULL_PAGE);
}

/*
 * The page from `low` always gets somewhere. Two probes at growing distances find the end of a
 * burst, and three at even distances that of a steady history. Until a page has come back empty,
 * the history may go on to the present, so the last of them looks there.
 */
static void plan_next_round(struct search *search)
{
	double range = (double)(search->high - search->low), pages = range / search->page_span;
	add_probe(search, search->low, FULL_PAGE);
	if (pages <= 1)
		return;
	double last = search->saw_end ? range * 3 / 4 : range - search->page_span / 2;
	const double offsets[] = { search->page_span * sqrt(sqrt(pages)),
				   search->page_span * sqrt(pages), range / 4, range / 2, last };
	for (size_t i = 0; i < COUNT_OF(offsets); i++)
		if (offsets[i] >= search->page_span / 2)
			add_probe(search, search->low + (int64_t)offsets[i], FULL_PAGE);
}

/*
 * A complete page is an answer if it shows a name, or that there is none. The best is the one that
 * reaches furthest back or, in haste, the first; the others then end while the caller goes on.
 */
static struct error *run_round(struct search *search, struct probe **answer)
{
	struct probe *end = search->probes + search->count;
	if (search->count == 1)
		search->probes->async.err = probe_run(search->probes);
	for (struct probe *probe = search->probes; search->count > 1 && probe < end; probe++)
		async_start(&probe->async, probe_run, probe);
	for (struct probe *probe = search->probes; probe < end; probe++) {
		TRY(async_wait(&probe->async));
		if (probe->complete && (probe->found.count || probe->since == TIME_FIRST) &&
		    (!*answer || probe->since < (*answer)->since))
			*answer = probe;
		if (*answer && search->history->hasty && !search->history->taken)
			break;
	}
	return NULL;
}

/* Returns false if the pages led nowhere: they held only strays, or did not start where asked. */
static bool narrow(struct search *search)
{
	int64_t low_before = search->low;
	for (struct probe *probe = search->probes; probe < search->probes + search->count;
	     probe++) {
		if (probe->complete) {
			search->high = LESSER(search->high, probe->since);
			search->saw_end = true;
		} else if (probe->newest > search->low) {
			search->low = probe->newest;
			search->page_span = (double)(probe->newest - probe->oldest + 1) *
					    FULL_PAGE / (double)probe->found.count;
		}
	}
	if (search->low >= search->high)
		search->high = search->history->unlisted;
	return search->low > low_before;
}

static void accept_answer(struct history *history, struct probe *probe)
{
	times_release(&history->found);
	history->found = probe->found;
	history->sorted = false;
	history->unlisted = probe->since > TIME_FIRST ? probe->since - 1 : TIME_NONE;
	probe->found = (struct times){ 0 };
	for (size_t i = 0; i < probe->strays.count; i++)
		strlist_add(&history->strays, probe->strays.items[i]);
}

static struct error *list_more(struct history *history)
{
	drop_search(history);
	struct search *search = history->search = NEW(struct search);
	*search = (struct search){ history, TIME_NONE, LESSER(history->unlisted, clock_now()) };
	bool seeking = store_traits(history->dataset->store)->seeks;
	for (;;) {
		if (!seeking)
			add_probe(search, TIME_FIRST, 0);
		else if (search->low == TIME_NONE)
			plan_first_round(search);
		else
			plan_next_round(search);
		struct probe *answer = NULL;
		TRY(run_round(search, &answer));
		if (answer) {
			accept_answer(history, answer);
			return NULL;
		}
		seeking = narrow(search);
		drop_probes(search);
	}
}

/* Usually one name is wanted of very many, and that takes no sort. */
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
