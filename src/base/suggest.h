/* What a mistyped word was probably meant to be. */
#pragma once

#include <stddef.h>

struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing has come close */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
