/*
 * Passes standard input through the library's age, for the identity in a file:
 *
 *   agetool seal FILE [NAME]
 *   agetool open FILE [NAME]
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/age/age.h"

static struct error *run(const char *verb, const char *path, const char *name)
{
	SCOPED(fd_drop) int fd = open(path, O_RDONLY);
	SCOPED(source_drop) struct source *file = source_from_fd(fd, path);
	SCOPED(source_drop) struct source *input = source_from_fd(0, "standard input");
	SCOPED(sink_drop) struct sink *output = sink_to_fd(1, "standard output");
	SCOPED(buffer_release) struct buffer text = { 0 };
	struct identity identity;
	TRY(source_collect(file, MIB, &text));
	if (!identity_parse(buffer_text(&text), &identity))
		return error_new(ERR_USAGE, "%s holds no identity", path);
	if (str_equal(verb, "seal"))
		output = age_sink(output, (struct age_lock){ &identity, name });
	else
		input = age_source(input, (struct age_lock){ &identity, name });
	TRY(source_pump(input, output));
	return sink_finish(output);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	SCOPED(error_drop) struct error *err = run(argv[1], argv[2], argv[3]);
	if (err)
		fprintf(stderr, "agetool: %s\n", err->message);
	return err != NULL;
}
