#include "core/mount/reading.h"

struct reading {
	struct reading_options options;
};

struct open_file {
	struct content *content;
	const struct file *file;
};

struct error *reading_new(struct reading_options options, struct reading **out)
{
	*out = NEW(struct reading);
	(*out)->options = options;
	return NULL;
}

void reading_free(struct reading *reading)
{
	free(reading);
}

void reading_adopt(struct reading *reading, struct dataset *dataset)
{
	(void)reading, (void)dataset;
}

struct open_file *reading_open(struct reading *reading, struct content *content,
			       const struct file *file)
{
	(void)reading;
	struct open_file *opened = NEW(struct open_file);
	*opened = (struct open_file){ content, file };
	return opened;
}

struct error *reading_read(struct open_file *file, uint64_t offset, size_t length, char *out,
			   size_t *got)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	TRY(content_read_at(file->content, file->file, offset, length, &bytes));
	*got = bytes.size;
	memcpy(out, buffer_text(&bytes), bytes.size);
	return NULL;
}

void reading_close(struct open_file *file)
{
	free(file);
}

void reading_forget(struct reading *reading, struct content *content)
{
	(void)reading, (void)content;
}
