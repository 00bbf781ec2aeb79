#include "core/local/shell_word.h"

#include "base/str.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+:@,"

char *shell_word(const char *text)
{
	if (*text && !text[strspn(text, PLAIN)])
		return str_copy(text);
	bool is_printable = mbstowcs(NULL, text, 0) != (size_t)-1;
	struct buffer word = { 0 };
	buffer_add(&word, "'", 1);
	for (const char *at = text; *at; at++) {
		/* A message shows a control character as an escape, which only $'...' reads back.
		 */
		if ((unsigned char)*at < ' ' || *at == 0x7f || (*at & 0x80 && !is_printable))
			buffer_format(&word, "'$'\\%03o''", (unsigned char)*at);
		else if (*at == '\'')
			buffer_format(&word, "'\"'\"'");
		else
			buffer_add(&word, at, 1);
	}
	buffer_add(&word, "'", 1);
	return buffer_take(&word);
}
