#include "base/pool.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/report.h"

#define DEFAULT_LIMIT 128
/* Even the tightest cap on memory allows so many, so that sending and receiving overlap. */
#define FEWEST_THREADS 4
/* Address space is scarce under ulimit -v, and nothing here recurses deeply. */
#define STACK_SIZE (512 * KIB)
/*
 * A thread takes a run of indexes at a time. Neighbours tend to be files of one directory, where
 * two threads would wait for each other's lock. With many runs each, all end at about one time.
 */
#define LONGEST_RUN 128
#define RUNS_PER_THREAD 32

static unsigned chosen_limit, ceiling = POOL_LIMIT_MAX;
static atomic_uint extra_threads;

void pool_set_limit(unsigned threads)
{
	chosen_limit = threads;
}

void pool_set_ceiling(unsigned threads)
{
	ceiling = threads;
}

unsigned pool_busy_width(unsigned most, bool calls_wait)
{
	long cores = sysconf(_SC_NPROCESSORS_ONLN);
	size_t wanted = calls_wait || cores < 1 ? most : LESSER((size_t)cores + 2, most);
	size_t affordable = memory_allowance(most);
	return (unsigned)GREATER(LESSER(wanted, affordable), 1);
}

static bool thread_start(pthread_t *thread, void *(*run)(void *), void *arg)
{
	bool started = false;
	unsigned limit = LESSER(chosen_limit ? chosen_limit : DEFAULT_LIMIT, ceiling);
	size_t affordable = memory_allowance(DEFAULT_LIMIT);
	if (++extra_threads < LESSER(limit, GREATER(affordable, FEWEST_THREADS))) {
		pthread_attr_t attributes;
		pthread_attr_init(&attributes);
		pthread_attr_setstacksize(&attributes, STACK_SIZE);
		started = pthread_create(thread, &attributes, run, arg) == 0;
		pthread_attr_destroy(&attributes);
	}
	if (!started)
		extra_threads--;
	return started;
}

struct loop {
	pool_fn *fn;
	void *arg;
	size_t count, run;
	atomic_size_t next;
	struct error *_Atomic err;
};

/* Makes one run of calls; returns false when there are none left to make. */
static bool loop_step(struct loop *loop)
{
	size_t index = atomic_fetch_add(&loop->next, loop->run), end = index + loop->run;
	for (; index < end; index++) {
		if (index >= loop->count || loop->err)
			return false;
		struct error *err = loop->fn(index, loop->arg), *none = NULL;
		if (err && !atomic_compare_exchange_strong(&loop->err, &none, err))
			error_free(err);
	}
	return true;
}

static void *loop_help(void *loop)
{
	while (loop_step(loop))
		continue;
	extra_threads--;
	return NULL;
}

struct error *pool_for(size_t count, unsigned width, pool_fn *fn, void *arg)
{
	size_t wanted = LESSER(count, chosen_limit && width > 1 ? chosen_limit : width);
	/* Callers choose a width by what one call holds, so it is also a measure of memory. */
	size_t affordable = memory_allowance(width);
	wanted = LESSER(wanted, affordable);
	size_t run = LESSER(1 + count / (1 + wanted * RUNS_PER_THREAD), LONGEST_RUN);
	struct loop loop = { .fn = fn, .arg = arg, .count = count, .run = run };
	SCOPED(memory_drop) pthread_t *helpers = memory_zeroed(wanted, sizeof(*helpers));
	size_t started = 0;
	do {
		/* Threads that were busy elsewhere at the start may have come free since. */
		while (started + 1 < wanted && loop.next + 1 < count &&
		       thread_start(&helpers[started], loop_help, &loop))
			started++;
	} while (loop_step(&loop));
	while (started)
		pthread_join(helpers[--started], NULL);
	return loop.err;
}

static void *async_run(void *arg)
{
	struct async *async = arg;
	async->err = async->fn(async->arg);
	async->has_returned = true;
	extra_threads--;
	return NULL;
}

void async_try_start(struct async *async, struct error *(*fn)(void *), void *arg)
{
	*async = (struct async){ .fn = fn, .arg = arg };
	async->threaded = thread_start(&async->thread, async_run, async);
}

void async_start(struct async *async, struct error *(*fn)(void *), void *arg)
{
	async_try_start(async, fn, arg);
	if (!async->threaded)
		async->err = fn(arg);
}

struct error *async_wait(struct async *async)
{
	if (async->threaded)
		pthread_join(async->thread, NULL);
	struct error *err = async->err;
	*async = (struct async){ 0 };
	return err;
}

struct tolerant {
	pool_fn *fn;
	void *arg;
	struct error **failures;
};

static struct error *note_failure(size_t index, void *arg)
{
	const struct tolerant *tolerant = arg;
	TRY(interrupt_check());
	struct error *err = tolerant->fn(index, tolerant->arg);
	if (!error_is(err, ERR_INTERRUPTED))
		tolerant->failures[index] = TAKE(err);
	return err;
}

/* The hint of a transfer that was cut off says what it has left behind. */
static void warn_of(const struct error *err)
{
	bool has_hint = err->hint && err->kind == ERR_TRANSIENT;
	report_warning("%s%s%s", err->message, has_hint ? "; " : "", has_hint ? err->hint : "");
}

struct error *pool_for_all(size_t count, unsigned width, pool_fn *fn, void *arg)
{
	SCOPED(memory_drop) struct error **failures = memory_zeroed(count, sizeof(struct error *));
	struct error *err =
		pool_for(count, width, note_failure, &(struct tolerant){ fn, arg, failures });
	for (size_t i = 0; !err && i < count; i++)
		if (error_is(failures[i], ERR_DAMAGED))
			err = TAKE(failures[i]);
	for (size_t i = 0; i < count; i++) {
		if (err && failures[i])
			warn_of(failures[i]);
		err = error_first(err, failures[i]);
	}
	return err;
}
