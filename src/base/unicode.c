#include "base/unicode.h"

#include <archive_entry.h>
#include <iconv.h>
#include <limits.h>
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "base/str.h"

#define LONGEST_LETTER 4

bool unicode_is_ascii(const char *text)
{
	while (*text && !(*text & 0x80))
		text++;
	return !*text;
}

/* libc has no normalisation, but libarchive applies it to each name that is given as UTF-8. */
char *unicode_normalize(const char *text)
{
	struct archive_entry *entry = memory_check(archive_entry_new());
	bool converted = archive_entry_update_pathname_utf8(entry, text);
	char *normal = str_copy(converted ? archive_entry_pathname(entry) : text);
	archive_entry_free(entry);
	return normal;
}

bool unicode_composes(void)
{
	SCOPED(str_drop) char *normal = unicode_normalize("e\u0301");
	return str_equal(normal, "\u00e9");
}

struct error *unicode_from(const char *charset, const char *text, char **out)
{
	iconv_t converter = iconv_open("UTF-8", charset);
	if ((intptr_t)converter == -1)
		return error_new(ERR_USAGE, "'%s' is no character set that 'iconv -l' lists",
				 charset);
	size_t left = strlen(text), room = 2 * LONGEST_LETTER * left;
	SCOPED(str_drop) char *original = str_copy(text), *converted = memory_zeroed(room + 1, 1);
	char *from = original, *to = converted;
	/* The second call gives up a last letter that was held back in case an accent followed. */
	bool valid = iconv(converter, &from, &left, &to, &room) != (size_t)-1 &&
		     iconv(converter, NULL, NULL, &to, &room) != (size_t)-1;
	iconv_close(converter);
	if (!valid)
		return error_new(ERR_FAILED, "the name %s is not %s", text, charset);
	*out = TAKE(converted);
	return NULL;
}

char *unicode_lower(const char *text)
{
	SCOPED(buffer_release) struct buffer lower = { 0 };
	locale_t utf8 = unicode_is_ascii(text) ? NULL : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t before = uselocale(utf8);
	for (const char *end = text + strlen(text); text < end;) {
		char bytes[MB_LEN_MAX];
		wchar_t letter;
		size_t size = mbrtowc(&letter, text, (size_t)(end - text), &(mbstate_t){ 0 });
		size_t made = size > MB_LEN_MAX ? SIZE_MAX
						: wcrtomb(bytes, (wchar_t)towlower((wint_t)letter),
							  &(mbstate_t){ 0 });
		buffer_add(&lower, made == SIZE_MAX ? text : bytes, made == SIZE_MAX ? 1 : made);
		text += made == SIZE_MAX ? 1 : size;
	}
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	return buffer_take(&lower);
}
