#include "cli/progress.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/timestamp.h"
#include "cli/text.h"

#define REDRAW_EVERY (SECOND / 10)
#define SHOW_AFTER (SECOND / 4)
#define SHORTEST_BAR 5
#define LONGEST_BAR 40

static struct {
	pthread_mutex_t lock;
	struct ticker *ticker;
	char *verb; /* NULL before the first transfer */
	unsigned columns;
	uint64_t total;
	_Atomic uint64_t done;
	int64_t began;
	bool on_screen;
} bar = { PTHREAD_MUTEX_INITIALIZER };

static void add_bar(struct buffer *line, double fraction, size_t room)
{
	if (room < SHORTEST_BAR + 3)
		return;
	size_t length = LESSER(room - 3, LONGEST_BAR);
	buffer_format(line, " [");
	for (size_t i = 0; i < length; i++)
		buffer_add(line, (double)i < fraction * (double)length ? "#" : "-", 1);
	buffer_format(line, "]");
}

static void compose(struct buffer *line, uint64_t done, int64_t elapsed)
{
	double per_ms = (double)done / (double)elapsed;
	SCOPED(str_drop) char *so_far = text_size(done);
	SCOPED(str_drop) char *rate = text_size((uint64_t)(per_ms * SECOND));
	if (bar.total == SIZE_UNKNOWN || !bar.total) {
		buffer_format(line, "%s %9s  %9s/s", bar.verb, so_far, rate);
		return;
	}
	SCOPED(str_drop) char *total = text_size(bar.total);
	double to_go = (double)(bar.total - LESSER(done, bar.total));
	SCOPED(str_drop)
	char *left = done ? duration_format((int64_t)LESSER(to_go / per_ms, 1e12) + SECOND)
			  : str_copy("?");
	buffer_format(line, "%s %9s of %s %9s/s %4s left", bar.verb, so_far, total, rate, left);
	if (line->size < bar.columns)
		add_bar(line, (double)done / (double)bar.total, bar.columns - 1 - line->size);
}

static void draw(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&bar.lock);
	int64_t elapsed = clock_elapsed() - bar.began;
	if (bar.verb && elapsed >= SHOW_AFTER) {
		SCOPED(buffer_release) struct buffer line = { 0 };
		compose(&line, bar.done, elapsed);
		SCOPED(str_drop)
		char *text = str_format("\r%.*s\033[K", (int)bar.columns - 1, line.data);
		bar.on_screen = fd_write_all(STDERR_FILENO, text, strlen(text)) == 0;
	}
	pthread_mutex_unlock(&bar.lock);
}

void progress_start(unsigned columns)
{
	bar.columns = columns;
	bar.ticker = ticker_start(REDRAW_EVERY, draw, NULL);
}

void progress_stop(void)
{
	if (bar.ticker)
		ticker_stop(TAKE(bar.ticker));
	progress_hide();
	str_replace(&bar.verb, NULL);
	progress_show();
}

void progress_transfer(const char *verb, uint64_t total)
{
	pthread_mutex_lock(&bar.lock);
	str_replace(&bar.verb, text_escape(verb));
	bar.total = total;
	bar.done = 0;
	bar.began = clock_elapsed();
	pthread_mutex_unlock(&bar.lock);
}

void progress_add(uint64_t bytes)
{
	bar.done += bytes;
}

void progress_hide(void)
{
	pthread_mutex_lock(&bar.lock);
	if (bar.on_screen)
		bar.on_screen = fd_write_all(STDERR_FILENO, "\r\033[K", 4) != 0;
}

void progress_show(void)
{
	pthread_mutex_unlock(&bar.lock);
}
