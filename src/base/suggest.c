#include "base/suggest.h"

#include <string.h>

#include "base/memory.h"

#define LONGEST_WORD 32

/* The fewest insertions, deletions, changes and swaps of neighbours between two words. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
	size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = { 0 };
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;
			if (i && j)
				best = LESSER(cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]),
					      LESSER(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = LESSER(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->typed);
	bool is_part = length > 2 && strstr(candidate, suggestion->typed);
	size_t distance = is_part ? 1 : edit_distance(suggestion->typed, candidate);
	if (distance > 1 + length / 5 || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = candidate;
	suggestion->distance = distance;
}
