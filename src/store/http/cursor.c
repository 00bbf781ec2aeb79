#include "store/http/cursor.h"

#include "base/str.h"

struct error *cursor_advance(struct cursor *cursor, const char *token)
{
	if (!token || !*token)
		return error_new(ERR_FAILED, "the server does not say where its listing goes on");
	if (str_equal(token, cursor->token) || str_equal(token, cursor->remembered))
		return error_new(ERR_FAILED, "the server's listing goes in a circle");
	/*
	 * Brent's method: remember the token of batch 1, 2, 4, 8 and so on. Tokens that go in a
	 * circle of any size come back to the remembered one.
	 */
	cursor->batches++;
	if ((cursor->batches & (cursor->batches - 1)) == 0)
		str_replace(&cursor->remembered, str_copy(token));
	str_replace(&cursor->token, str_copy(token));
	return NULL;
}

void cursor_release(struct cursor *cursor)
{
	free(cursor->token);
	free(cursor->remembered);
	*cursor = (struct cursor){ 0 };
}
