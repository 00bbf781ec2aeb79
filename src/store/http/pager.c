#include "store/http/pager.h"

#include "base/str.h"

struct error *pager_advance(struct pager *pager, const char *token)
{
	if (!token || !*token)
		return error_new(ERR_FAILED, "the server does not say where its listing goes on");
	if (str_equal(token, pager->token) || str_equal(token, pager->landmark))
		return error_new(ERR_FAILED, "the server's listing goes in a circle");
	/*
	 * Brent's method: remember the token of page 1, 2, 4, 8 and so on. Tokens that go in a
	 * circle of any size come back to the remembered one.
	 */
	pager->pages++;
	if ((pager->pages & (pager->pages - 1)) == 0)
		str_replace(&pager->landmark, str_copy(token));
	str_replace(&pager->token, str_copy(token));
	return NULL;
}

void pager_release(struct pager *pager)
{
	free(pager->token);
	free(pager->landmark);
	*pager = (struct pager){ 0 };
}
