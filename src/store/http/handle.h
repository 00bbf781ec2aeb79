/* libcurl's handles, which hold the open connections. Only http.c needs this. */
#pragma once

#include "store/http/trust.h"

struct handle {
	CURL *curl;
	const struct trust *trust; /* what its open connection was made with, or NULL */
};

/* A handle with no options set. The first call initialises libcurl. */
struct handle *handle_borrow(void);
void handle_return(struct handle *handle);
