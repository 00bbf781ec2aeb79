#include "core/dataset/author.h"

#include <pwd.h>
#include <unistd.h>

#include "base/str.h"

#define MAX_AUTHOR_BYTES 256

/* A container often runs as a user that has no name. */
static char *user_at_host(void)
{
	char host[MAX_AUTHOR_BYTES / 2] = "", scratch[4 * KIB];
	struct passwd entry, *user = NULL;
	gethostname(host, sizeof(host) - 1);
	getpwuid_r(geteuid(), &entry, scratch, sizeof(scratch), &user);
	return user ? str_format("%s@%s", user->pw_name, host)
		    : str_format("%u@%s", geteuid(), host);
}

struct error *author_get(char **out)
{
	SCOPED(str_drop)
	char *author = str_env("DSVER_AUTHOR") ? str_copy(str_env("DSVER_AUTHOR")) : user_at_host();
	if (!str_is_utf8(author) || strlen(author) > MAX_AUTHOR_BYTES)
		return error_new(ERR_USAGE,
				 "DSVER_AUTHOR must be set to UTF-8 text of up to %d bytes",
				 MAX_AUTHOR_BYTES);
	*out = TAKE(author);
	return NULL;
}
