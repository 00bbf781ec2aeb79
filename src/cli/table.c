#include "cli/table.h"

#include <wchar.h>

#include "cli/console.h"
#include "cli/text.h"

#define GAP 2

void table_take(struct table *table, char *owned)
{
	strlist_take(&table->cells, text_escape(owned));
	free(owned);
}

void table_add(struct table *table, const char *format, ...)
{
	table_take(table, STR_FORMAT_ARGS(format));
}

void table_add_key(struct table *table, const char *key)
{
	if (!table->omits_key)
		table_add(table, "%s", *key ? key : ".");
}

/* Returns the width on screen of as much of the text as fits `limit`, and its size in `bytes`. */
static size_t measure(const char *text, size_t limit, size_t *bytes)
{
	size_t width = 0, size = strlen(text);
	for (*bytes = 0; *bytes < size;) {
		wchar_t letter = 0;
		size_t length = mbrtowc(&letter, text + *bytes, size - *bytes, &(mbstate_t){ 0 });
		size_t columns = (size_t)GREATER(wcwidth(letter), 0);
		if (length > size || width + columns > limit)
			break;
		width += columns;
		*bytes += length;
	}
	return width;
}

static size_t width_of(const char *text)
{
	size_t bytes;
	return measure(text, SIZE_MAX, &bytes);
}

struct grid {
	size_t columns, widths[MAX_COLUMNS];
	bool to_right[MAX_COLUMNS], aligned;
};

/* The last cell is free text, so it is cut to fit the terminal. No other cell is ever cut. */
static void print_row(const struct grid *grid, const char *const *cells)
{
	SCOPED(buffer_release) struct buffer line = { 0 };
	size_t used = 0, last = grid->columns - 1, bytes;
	for (size_t i = 0; i < last; i++) {
		int padding = (int)(grid->widths[i] - width_of(cells[i]));
		if (!grid->aligned)
			buffer_format(&line, "%s\t", cells[i]);
		else if (grid->to_right[i])
			buffer_format(&line, "%*s%s%*s", padding, "", cells[i], GAP, "");
		else
			buffer_format(&line, "%s%*s", cells[i], padding + GAP, "");
		used += grid->widths[i] + GAP;
	}
	size_t room =
		console.terminal && used + 4 < console.columns ? console.columns - used : SIZE_MAX;
	bool fits = width_of(cells[last]) <= room;
	measure(cells[last], fits ? room : room - 1, &bytes);
	buffer_format(&line, "%.*s%s", (int)bytes, cells[last], fits ? "" : "~");
	while (grid->aligned && line.size && line.data[line.size - 1] == ' ')
		buffer_truncate(&line, line.size - 1);
	console_print("%s\n", buffer_text(&line));
}

void table_print(struct table *table)
{
	struct grid grid = { .aligned = table->aligned || console.terminal };
	const char *headings[MAX_COLUMNS];
	for (const char *heading; (heading = table->headings[table->omits_key + grid.columns]);
	     grid.columns++) {
		grid.to_right[grid.columns] = *heading == '>';
		headings[grid.columns] = heading + (*heading == '>');
		grid.widths[grid.columns] = console.terminal ? strlen(headings[grid.columns]) : 0;
	}
	if (!grid.columns || !table->cells.count)
		return;
	for (size_t i = 0; i < table->cells.count; i++) {
		size_t *width = &grid.widths[i % grid.columns];
		*width = GREATER(*width, width_of(table->cells.items[i]));
	}
	if (console.terminal)
		print_row(&grid, headings);
	for (size_t i = 0; i < table->cells.count; i += grid.columns)
		print_row(&grid, (const char *const *)table->cells.items + i);
	strlist_release(&table->cells);
}
