#include "base/rate.h"

#include <ctype.h>
#include <pthread.h>

#include "base/clock.h"

#define STEPS_A_SECOND 50
/* So many unused milliseconds may be made up for, since a sleep lasts longer than was asked. */
#define SLACK 100

static uint64_t limit;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* When the bytes spent so far will have been paid for. A step can take under a millisecond. */
static double paid_at;

static const char *after_number(const char *text)
{
	text += strspn(text, "0123456789");
	return *text == '.' ? text + 1 + strspn(text + 1, "0123456789") : text;
}

/* A small b after a prefix is refused, because many people mean bits by it. */
bool rate_parse(const char *text, uint64_t *out)
{
	static const char prefixes[] = "KMGTP";
	const char *unit = after_number(text);
	SCOPED(str_drop) char *number = str_slice(text, (size_t)(unit - text));
	const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
	double rate = strtod(number, NULL);
	if (prefix) {
		rate *= (double)((uint64_t)KIB << 10 * (prefix - prefixes));
		unit += str_after(unit + 1, "iB") ? 2 : 1;
	}
	unit += *unit == 'B' || (*unit == 'b' && !prefix);
	if (!strpbrk(number, "0123456789") || (*unit && !str_equal(unit, "/s")) ||
	    (rate > 0 && rate < 1) || rate >= (double)INT64_MAX)
		return false;
	*out = (uint64_t)rate;
	return true;
}

void rate_set_limit(uint64_t rate)
{
	limit = rate;
}

bool rate_is_limited(void)
{
	return limit != 0;
}

size_t rate_step(size_t size)
{
	return limit ? (size_t)LESSER(size, limit / STEPS_A_SECOND + 1) : size;
}

static int64_t wait_for_step(size_t size)
{
	pthread_mutex_lock(&lock);
	double now = (double)clock_elapsed();
	paid_at = GREATER(paid_at, now - SLACK) + (double)size * SECOND / (double)limit;
	int64_t wait = (int64_t)(paid_at - now);
	pthread_mutex_unlock(&lock);
	return wait;
}

struct error *rate_spend(size_t size)
{
	for (size_t step; limit && size; size -= step) {
		step = rate_step(size);
		TRY(clock_sleep(wait_for_step(step)));
	}
	return NULL;
}

/*
 * An interruption only ends the waiting. The stream below decides what else it means, just as it
 * would without a limit.
 */

struct limited_source {
	struct source source;
	struct source *inner;
};

static struct error *limited_read(struct source *source, struct span *out)
{
	TRY(source_read(((struct limited_source *)source)->inner, out));
	return error_ignore_any(rate_spend(out->size));
}

static void limited_source_free(struct source *source)
{
	source_free(((struct limited_source *)source)->inner);
	free(source);
}

struct source *source_at_limited_rate(struct source *source)
{
	struct limited_source *limited = NEW(struct limited_source);
	*limited = (struct limited_source){ { limited_read, limited_source_free }, source };
	return &limited->source;
}

struct limited_sink {
	struct sink sink;
	struct sink *inner;
};

static struct error *limited_write(struct sink *sink, struct span span)
{
	for (size_t done = 0, step; done < span.size; done += step) {
		step = rate_step(span.size - done);
		error_free(rate_spend(step));
		TRY(sink_write(((struct limited_sink *)sink)->inner, (const char *)span.data + done,
			       step));
	}
	return NULL;
}

static struct error *limited_finish(struct sink *sink)
{
	return sink_finish(((struct limited_sink *)sink)->inner);
}

static void limited_sink_free(struct sink *sink)
{
	sink_free(((struct limited_sink *)sink)->inner);
	free(sink);
}

struct sink *sink_at_limited_rate(struct sink *sink)
{
	struct limited_sink *limited = NEW(struct limited_sink);
	*limited =
		(struct limited_sink){ { limited_write, limited_finish, limited_sink_free }, sink };
	return &limited->sink;
}
