#include "core/dataset/hint.h"

#include "base/str.h"

static char *own_host;

void hint_set_host(const char *host)
{
	str_replace(&own_host, str_copy(host));
}

char *hint_operand(const char *location)
{
	SCOPED(str_drop) char *word = str_shell_word(location);
	if (!own_host)
		return TAKE(word);
	SCOPED(str_drop) char *host = str_shell_word(own_host);
	return str_format("--via %s %s", host, word);
}

bool hint_is_far(void)
{
	return own_host && !str_equal(own_host, THIS_MACHINE);
}

char *hint_location(const char *location)
{
	return hint_is_far() && *location == '/' ? str_format("ssh://%s%s", own_host, location)
						 : str_copy(location);
}
