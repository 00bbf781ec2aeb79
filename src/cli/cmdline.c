#include "cli/cmdline.h"

#include "cli/command.h"

struct error *cmdline_refuse(const struct cmdline *line, const char *format, ...)
{
	SCOPED(str_drop) char *message = STR_FORMAT_ARGS(format);
	return error_hint(error_new(ERR_USAGE, "%s", message), "see 'dsver help%s%s'",
			  line->command ? " " : "", line->command ? line->command->name : "");
}

struct error *cmdline_tell_changes(const struct cmdline *line, size_t changes)
{
	return line->exit_code && changes ? error_new(ERR_DIFFERENT, "there are differences")
					  : NULL;
}
