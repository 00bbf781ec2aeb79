/* Rows of text. On a terminal the rows are aligned under headings, and cut to its width. */
#pragma once

#include "base/str.h"

#define MAX_COLUMNS 8

struct table {
	/* Ends with NULL. A heading that starts with '>' has its column aligned to the right. */
	const char *headings[MAX_COLUMNS];
	bool aligned;	/* align with spaces, not tabs, even if the output is no terminal */
	bool omits_key; /* leave out the first column, which names the dataset only with -r */
	struct strlist cells;
};

/* Adds the next cell, row by row. */
void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds the next cell, and frees the text. */
void table_take(struct table *table, char *owned);
/* Begins a row with a dataset's key below its root, unless the table `omits_key`. */
void table_add_key(struct table *table, const char *key);
/* Prints the rows, if there are any, and frees them. Every table has to end with this call. */
void table_print(struct table *table);
