#include "core/write/together.h"

#include <inttypes.h>

char *together_ticket(struct together together)
{
	return str_format("%016" PRIx64 " %" PRId64 " %zu", together.what, together.time,
			  together.count);
}

static struct together read_ticket(const char *ticket)
{
	char *end;
	struct together together = { strtoull(ticket ? ticket : "", &end, 16) };
	together.time = strtoll(end, &end, 10);
	together.count = strtoul(end, &end, 10);
	return together;
}

bool together_has_done(struct together together, struct last_change last)
{
	struct together shown = read_ticket(last.ticket);
	return shown.what == together.what && shown.time == together.time;
}

struct together together_find(const struct members *members, const struct selector *selector,
			      const char *detail, const struct last_change *last, bool afresh)
{
	SCOPED(str_drop)
	char *what = str_format("%s\n%s\n%s\n%s", members->root,
				selector->version ? selector->version : "",
				selector->as_of ? selector->as_of : "", detail);
	struct together new = { hash_short(what, strlen(what)), clock_now() },
			newest = { .time = TIME_NONE };
	for (size_t i = 0; i < members->count; i++) {
		struct together shown = read_ticket(last[i].ticket);
		if (shown.what == new.what && shown.time > newest.time)
			newest = shown;
		new.time = GREATER(new.time, last[i].time + 1);
	}
	/* A dataset that has changed again since may have had the ticket, so it counts too. */
	size_t reached = 0;
	for (size_t i = 0; i < members->count; i++)
		reached += together_has_done(newest, last[i]) || last[i].time >= newest.time;
	return !afresh && reached < newest.count ? newest : new;
}
