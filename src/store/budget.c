#include "store/internal.h"

#define BUDGET (9 * BLOCK_SIZE)

static atomic_size_t borrowed;

bool budget_borrow(size_t bytes)
{
	size_t affordable = memory_allowance(BUDGET);
	if (atomic_fetch_add(&borrowed, bytes) + bytes <= LESSER(BUDGET, affordable))
		return true;
	borrowed -= bytes;
	return false;
}

void budget_return(size_t bytes)
{
	borrowed -= bytes;
}
