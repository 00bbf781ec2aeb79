/* What users type: locations, selectors, times, durations, and whole command lines. */
#include "base/process.h"
#include "cli/parse.h"
#include "cli/via/via.h"
#include "core/job/job.h"
#include "core/read/resolve.h"
#include "fuzz/fuzz.h"
#include "store/azure/internal.h"
#include "store/http/date.h"
#include "store/http/range.h"
#include "store/location.h"

static void read_times(const char *text)
{
	int64_t time;
	uint64_t first, last, total;
	char name[NAME_SIZE];
	if (name_from_text(text, name))
		assert(timestamp_parse(text, &time) && name_time(name) == time);
	if (duration_parse(text, &time))
		assert(time >= 0);
	if (http_range_parse(text, &first, &last, &total))
		assert(first <= last);
	http_date_parse(text, &time);
	selector_counts_back(text, &total);
	job_began(text);
}

static void read_location(const char *text)
{
	SCOPED(location_release) struct location location = { 0 };
	SCOPED(azure_address_release) struct azure_address address = { 0 };
	if (!accepted(location_parse(text, &location)))
		return;
	assert(!*location.path || path_is_contained(location.path));
	if (accepted(azure_address_parse(text, &address)))
		assert(!*address.path || path_is_contained(address.path));
}

static void read_command(const char *text)
{
	SCOPED(strlist_release) struct strlist words = { 0 };
	SCOPED(cmdline_release) struct cmdline line = { 0 };
	SCOPED(route_release) struct route route = { 0 };
	if (accepted(process_split(text, &words)) && accepted(cmdline_parse(words.items, &line)) &&
	    line.command && !line.help && !line.show_release &&
	    accepted(route_find(&line, NULL, &route)) && route.host)
		assert(*route.host != '-' && !strpbrk(route.host, " ;$`'\"\n"));
}

void fuzz(const struct buffer *input)
{
	read_times(input->data);
	read_location(input->data);
	read_command(input->data);
}
