/* write/presence.h with a cache in memory. The linker takes this in place of the library's. */
#include "core/write/presence.h"

#include "sim/sim.h"
#include "sim/user.h"

#define MAX_WRITERS 64

static struct presence {
	char token[TOKEN_SIZE];
	bool is_held, is_closing;
} cache[MAX_WRITERS];

static size_t count;

void sim_forget_writers(void)
{
	count = 0;
}

struct presence *presence_begin(const char *token, const char *source)
{
	(void)source;
	if (!user_shares_cache || sim_is_dead() || count == MAX_WRITERS)
		return NULL;
	cache[count] = (struct presence){ .is_held = true };
	memcpy(cache[count].token, token, TOKEN_SIZE);
	return &cache[count++];
}

void presence_note_closing(struct presence *presence)
{
	if (presence && !sim_is_dead())
		presence->is_closing = true;
}

void presence_end(struct presence *presence, bool unsettled)
{
	if (!presence)
		return;
	presence->is_held = false;
	if (!unsettled && !sim_is_dead())
		*presence->token = '\0';
}

static struct presence *find(const char *token)
{
	for (size_t i = 0; i < count; i++)
		if (str_equal(cache[i].token, token))
			return &cache[i];
	return NULL;
}

enum presence_state presence_look(const char *token)
{
	const struct presence *presence = find(token);
	if (!presence)
		return PRESENCE_UNKNOWN;
	if (presence->is_held)
		return PRESENCE_ALIVE;
	return presence->is_closing ? PRESENCE_DIED_LATE : PRESENCE_DIED_EARLY;
}

void presence_forget(const char *token)
{
	if (find(token) && !sim_is_dead())
		*find(token)->token = '\0';
}
