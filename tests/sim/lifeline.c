/* write/lifeline.h with a cache in memory. The linker takes this in place of the library's. */
#include "core/write/lifeline.h"

#include "sim/sim.h"
#include "sim/user.h"

#define MAX_WRITERS 64

static struct lifeline {
	char token[TOKEN_SIZE];
	bool is_held, is_closing;
} cache[MAX_WRITERS];

static size_t count;

void sim_forget_writers(void)
{
	count = 0;
}

struct lifeline *lifeline_begin(const char *token, const char *source)
{
	(void)source;
	if (!user_shares_cache || sim_is_dead() || count == MAX_WRITERS)
		return NULL;
	cache[count] = (struct lifeline){ .is_held = true };
	memcpy(cache[count].token, token, TOKEN_SIZE);
	return &cache[count++];
}

void lifeline_note_closing(struct lifeline *lifeline)
{
	if (lifeline && !sim_is_dead())
		lifeline->is_closing = true;
}

void lifeline_end(struct lifeline *lifeline, bool unsettled)
{
	if (!lifeline)
		return;
	lifeline->is_held = false;
	if (!unsettled && !sim_is_dead())
		*lifeline->token = '\0';
}

static struct lifeline *find(const char *token)
{
	for (size_t i = 0; i < count; i++)
		if (str_equal(cache[i].token, token))
			return &cache[i];
	return NULL;
}

enum lifeline_state lifeline_look(const char *token)
{
	const struct lifeline *lifeline = find(token);
	if (!lifeline)
		return LIFELINE_UNKNOWN;
	if (lifeline->is_held)
		return LIFELINE_ALIVE;
	return lifeline->is_closing ? LIFELINE_DIED_LATE : LIFELINE_DIED_EARLY;
}

void lifeline_forget(const char *token)
{
	if (find(token) && !sim_is_dead())
		*find(token)->token = '\0';
}
