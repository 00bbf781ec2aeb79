/* libcurl's handles, which hold the open connections. A thread borrows one for each exchange. */
#pragma once

#include "store/http/trust.h"

struct handle {
	CURL *curl;
	const struct trust *trust; /* what its open connection was made with, or NULL */
};

/* A handle with no options set. The first call initialises libcurl. */
struct handle *handle_borrow(void);
void handle_return(struct handle *handle);
DEFINE_DROP(handle_drop, struct handle, handle_return)
