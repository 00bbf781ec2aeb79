#include "cli/text.h"

#include <inttypes.h>
#include <wchar.h>

#include "core/dataset/name.h"

char *text_size(uint64_t bytes)
{
	if (bytes < KIB)
		return str_format("%" PRIu64 " B", bytes);
	const char *unit = "KMGTPE";
	double size = (double)bytes / KIB;
	for (; size >= 999.95; unit++)
		size /= KIB;
	return str_format("%.1f %ciB", size, *unit);
}

char *text_age(int64_t time)
{
	if (time == TIME_NONE || time > clock_now() + MINUTE)
		return str_copy(time == TIME_NONE ? "-" : "future");
	int64_t age = clock_now() - time;
	return age < SECOND ? str_copy("0s") : duration_format(age);
}

char *text_totals(struct totals totals)
{
	SCOPED(str_drop) char *size = text_size(totals.bytes);
	return str_format("%" PRIu64 " %s, %s", totals.files, totals.files == 1 ? "file" : "files",
			  size);
}

char *text_update(const char *dest, const struct update_result *result)
{
	SCOPED(str_drop) char *fetched = text_totals(result->fetched);
	if (!result->fetched.files && !result->removed)
		return str_format("%s: there was nothing to fetch.", dest);
	return str_format("%s: fetched %s, and removed %zu.", dest, fetched, result->removed);
}

char *text_escape(const char *text)
{
	struct buffer safe = { 0 };
	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		wchar_t letter = 0;
		length = mbrtowc(&letter, text, left, &(mbstate_t){ 0 });
		if (length <= left && letter >= ' ' && (letter < 0x7f || letter > 0x9f)) {
			buffer_add(&safe, text, length);
			continue;
		}
		length = 1;
		if (*text == '\n' || *text == '\t')
			buffer_format(&safe, "\\%c", *text == '\n' ? 'n' : 't');
		else
			buffer_format(&safe, "\\x%02x", (unsigned char)*text);
	}
	return buffer_take(&safe);
}
