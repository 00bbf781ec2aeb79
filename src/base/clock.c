#include "base/clock.h"

#include <pthread.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/portable.h"
#include "base/str.h"

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

int64_t clock_now(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t clock_elapsed(void)
{
	return read_clock(portable_elapsed_clock());
}

struct error *clock_sleep(int64_t duration)
{
	int64_t end = clock_elapsed() + duration;
	for (; duration > 0; duration = end - clock_elapsed())
		TRY(interrupt_wait(-1, 0, (int)LESSER(duration, HOUR)));
	return interrupt_check();
}

static uint64_t random_bits(void)
{
	uint64_t bits;
	/* Tokens keep writers apart, so it is better to end than to use a predictable token. */
	if (getentropy(&bits, sizeof(bits)) != 0)
		abort();
	return bits;
}

void random_token(char out[TOKEN_SIZE])
{
	uint64_t bits = random_bits();
	str_hex(&bits, sizeof(bits), out);
}

int64_t random_below(int64_t bound)
{
	return bound > 0 ? (int64_t)(random_bits() % (uint64_t)bound) : 0;
}

struct ticker {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t stop_asked;
	bool stopping;
	int64_t period;
	void (*tick)(void *);
	void *arg;
};

/* Returns false once the ticker is to stop. */
static bool ticker_rest(struct ticker *ticker)
{
	int64_t end = read_clock(CLOCK_MONOTONIC) + ticker->period;
	struct timespec until = { .tv_sec = end / SECOND, .tv_nsec = end % SECOND * 1000000 };
	pthread_mutex_lock(&ticker->lock);
	while (!ticker->stopping &&
	       portable_condition_wait(&ticker->stop_asked, &ticker->lock, until))
		continue;
	bool going = !ticker->stopping;
	pthread_mutex_unlock(&ticker->lock);
	return going;
}

static void *ticker_run(void *arg)
{
	struct ticker *ticker = arg;
	while (ticker_rest(ticker))
		ticker->tick(ticker->arg);
	return NULL;
}

struct ticker *ticker_start(int64_t period, void (*tick)(void *), void *arg)
{
	struct ticker *ticker = NEW(struct ticker);
	*ticker = (struct ticker){ .period = period, .tick = tick, .arg = arg };
	portable_condition_init(&ticker->stop_asked);
	pthread_mutex_init(&ticker->lock, NULL);
	return memory_check(pthread_create(&ticker->thread, NULL, ticker_run, ticker) ? NULL
										      : ticker);
}

void ticker_stop(struct ticker *ticker)
{
	pthread_mutex_lock(&ticker->lock);
	ticker->stopping = true;
	pthread_cond_signal(&ticker->stop_asked);
	pthread_mutex_unlock(&ticker->lock);
	pthread_join(ticker->thread, NULL);
	pthread_cond_destroy(&ticker->stop_asked);
	pthread_mutex_destroy(&ticker->lock);
	free(ticker);
}
