#include "cli/options.h"

#include <ctype.h>

#include "base/path.h"
#include "base/pool.h"
#include "base/rate.h"
#include "cli/cmdline.h"
#include "core/version/manifest.h"

static struct error *not_a(const char *text, const char *what)
{
	return error_new(ERR_USAGE, "'%s' is not %s", text, what);
}

struct error *take_flag(void *flag, const char *text)
{
	(void)text;
	*(bool *)flag = true;
	return NULL;
}

/* An unset shell variable must not silently stand for the default. */
struct error *take_text(void *slot, const char *text)
{
	*(const char **)slot = text;
	return *text ? NULL : error_new(ERR_USAGE, "its value is empty");
}

struct error *take_location(void *slot, const char *text)
{
	return take_text(slot, text);
}

struct error *take_list(void *list, const char *text)
{
	strlist_add(list, text);
	return *text ? NULL : error_new(ERR_USAGE, "its value is empty");
}

struct error *take_count(void *count, const char *text)
{
	bool valid = str_to_u64(text, count) && *(uint64_t *)count <= INT64_MAX;
	return valid ? NULL : not_a(text, "a whole number");
}

struct error *take_duration(void *duration, const char *text)
{
	return duration_parse(text, duration)
		       ? NULL
		       : not_a(text, "a duration such as 90s, 36h, 7d or 2w");
}

struct error *take_time(void *time, const char *text)
{
	return timestamp_parse_typed(text, time)
		       ? NULL
		       : not_a(text, "a time such as 2026-03-01, 2026-03-01T14:30Z or 7d");
}

static struct error *take_time_text(void *slot, const char *text)
{
	int64_t time;
	TRY(take_time(&time, text));
	return take_text(slot, text);
}

static struct error *take_age(void *age, const char *text)
{
	TRY(take_duration(age, text));
	return *(int64_t *)age ? NULL : error_new(ERR_USAGE, "no version can be that young");
}

static struct error *take_threads(void *threads, const char *text)
{
	TRY(take_count(threads, text));
	uint64_t count = *(uint64_t *)threads;
	return count && count <= POOL_LIMIT_MAX ? NULL : not_a(text, "between 1 and 1024");
}

static struct error *take_rate(void *slot, const char *text)
{
	uint64_t rate;
	return rate_parse(text, &rate) ? take_text(slot, text) : not_a(text, RATE_EXAMPLES);
}

struct error *take_message(void *slot, const char *text)
{
	*(const char **)slot = *text ? text : NULL;
	return NULL;
}

struct error *take_meta(void *slot, const char *text)
{
	json_t **meta = slot;
	size_t length = strcspn(text, "=");
	if (!length || !text[length] || !str_is_utf8(text))
		return not_a(text, "KEY=VALUE in UTF-8");
	SCOPED(str_drop) char *key = str_slice(text, length);
	const char *earlier = record_text(*meta, key);
	if (earlier && !str_equal(earlier, text + length + 1))
		return error_new(ERR_USAGE, "%s is given twice, with different values", key);
	if (!*meta)
		*meta = json_object();
	record_set(*meta, key, text + length + 1);
	return NULL;
}

static struct error *take_name(void *name, const char *text)
{
	return name_from_text(text, name)
		       ? NULL
		       : not_a(text, "a version such as 2026-03-01T02.00.00.000Z");
}

static struct error *take_latest(void *name, const char *text)
{
	if (!str_equal(text, "none"))
		return take_name(name, text);
	memcpy(name, "none", sizeof("none"));
	return NULL;
}

static struct error *take_partition(void *list, const char *text)
{
	SCOPED(str_drop) char *path = path_tidy(text);
	TRY(error_recast(filelist_check_path(path), ERR_FAILED, ERR_USAGE));
	strlist_add(list, path);
	strlist_sort(list);
	return NULL;
}

struct error *take_layout(void *slot, const char *text)
{
	enum layout_id layout;
	return layout_parse(text, &layout) ? take_text(slot, text)
					   : not_a(text, "plain, shared, packed or encrypted");
}

static struct error *wish_for(enum delta_wish *slot, enum delta_wish wish)
{
	if (*slot && *slot != wish)
		return error_new(ERR_USAGE, "--delta-lake cannot go with --no-delta-lake");
	*slot = wish;
	return NULL;
}

static struct error *take_delta_lake(void *slot, const char *text)
{
	(void)text;
	return wish_for(slot, DELTA_START);
}

static struct error *take_no_delta_lake(void *slot, const char *text)
{
	(void)text;
	return wish_for(slot, DELTA_REMOVE);
}

static struct error *take_inputs(void *field, const char *text)
{
	struct inputs *inputs = field;
	inputs->pins = json_array();
	return take_text(&inputs->lockfile, text);
}

static struct error *take_shrink(void *field, const char *text)
{
	char *end;
	double percent = strtod(text, &end);
	if (!isdigit((unsigned char)*text) || (*end && !str_equal(end, "%")) || percent > 100)
		return not_a(text, "a percentage from 0 to 100");
	*(struct shrink_limit *)field = (struct shrink_limit){ true, percent };
	return NULL;
}

bool option_is_repeatable(const struct cli_option *option)
{
	return option->take == take_list || option->take == take_partition ||
	       option->take == take_meta;
}

void option_release(const struct cli_option *option, void *field)
{
	if (option->take == take_list || option->take == take_partition)
		strlist_release(field);
	else if (option->take == take_meta)
		json_decref(TAKE(*(json_t **)field));
	else if (option->take == take_inputs)
		json_decref(TAKE(((struct inputs *)field)->pins));
}

struct error *making_complete(struct making *making, const struct cmdline *line)
{
	struct publish_options *publish = &making->publish;
	bool overwrites = making->overwrite_partitions || publish->partitions.count;
	if (overwrites && making->append)
		return error_new(ERR_USAGE, "--append cannot go with a partition overwrite");
	if (publish->lists_changes && !publish->dry_run)
		return error_new(ERR_USAGE, "--files goes only with --dry-run");
	publish->merge = overwrites ? MERGE_PARTITIONS : making->append ? MERGE_APPEND : MERGE_NONE;
	publish->whole_plan = line->json;
	publish->inputs = line->inputs.pins;
	publish->version = *making->given_name ? making->given_name : NULL;
	publish->if_latest = *making->expected_latest ? making->expected_latest : NULL;
	return NULL;
}

bool selector_is_given(const struct selector *selector)
{
	return selector->version || selector->as_of || selector->max_age || selector->or_older;
}

const struct cli_option general_options[] = {
	FLAG(cmdline, json, 0, "json", "print JSON: one object, or one a line"),
	FLAG(cmdline, quiet, 'q', "quiet", "no warnings, summaries or progress"),
	FLAG(cmdline, verbose, 'v', "verbose", "show each request to the store"),
	OPTION(threads, cmdline, threads, 'j', "jobs", "N", "have up to N requests under way"),
	OPTION(rate, cmdline, limit_rate, 0, "limit-rate", "RATE",
	       "use the network at up to RATE, such as 500K"),
	OPTION(text, cmdline, via, 0, "via", "HOST", "run on HOST, through ssh"),
	FLAG(cmdline, help, 'h', "help", "show this help"),
	{ 0 },
};

const struct cli_option top_options[] = {
	FLAG(cmdline, show_release, 0, "version", "show which release of dsver this is"),
	{ 0 },
};

const struct cli_option exit_code_options[] = {
	FLAG(cmdline, exit_code, 0, "exit-code", "exit with 1 if anything differs"),
	{ 0 },
};

const struct cli_option inputs_options[] = {
	OPTION(inputs, cmdline, inputs, 0, "inputs", "LOCKFILE",
	       "record its pins as the version's inputs"),
	{ 0 },
};

const struct cli_option choosing_options[] = {
	OPTION(text, selector, version, 0, "version", "SEL",
	       "choose a version: by name, tag or latest~N"),
	OPTION(time_text, selector, as_of, 0, "as-of", "TIME",
	       "choose the one that was the latest at TIME"),
	FLAG(selector, or_older, 0, "or-older", "with --as-of, take an older one if it is gone"),
	OPTION(age, selector, max_age, 0, "max-age", "DUR",
	       "fail if the version is older than DUR"),
	{ 0 },
};

const struct cli_option describing_options[] = {
	OPTION(message, making, publish.message, 'm', "message", "TEXT", "describe the version"),
	OPTION(meta, making, publish.meta, 0, "meta", "KEY=VALUE",
	       "record a fact with the version (repeatable)"),
	OPTION(list, making, publish.tags, 0, "tag", "NAME", "tag the version (repeatable)"),
	{ 0 },
};

const struct cli_option condition_options[] = {
	FLAG(making, publish.if_changed, 0, "if-changed",
	     "make no version if the data is unchanged"),
	OPTION(latest, making, expected_latest, 0, "if-latest", "V",
	       "fail unless the latest version is V (or none)"),
	OPTION(duration, making, publish.wait, 0, "wait", "DUR",
	       "wait at most DUR for earlier writers"),
	{ 0 },
};

const struct cli_option making_options[] = {
	OPTION(name, making, given_name, 0, "version", "V", "name the version after the time V"),
	FLAG(making, append, 0, "append", "keep the latest version's files, and add these"),
	FLAG(making, overwrite_partitions, 0, "overwrite-partitions",
	     "replace only the partitions that have new data"),
	OPTION(partition, making, publish.partitions, 0, "partition", "P",
	       "replace partition P and no other (repeatable)"),
	OPTION(shrink, making, publish.max_shrink, 0, "max-shrink", "PERCENT",
	       "fail if the data has shrunk by more than this"),
	FLAG(making, publish.allow_empty, 0, "allow-empty", "make a version even with no data"),
	FLAG(making, publish.dry_run, 0, "dry-run", "say what would be done, and make no version"),
	FLAG(making, publish.lists_changes, 0, "files",
	     "in a dry run, name the files that would change"),
	{ 0 },
};

const struct cli_option layout_options[] = {
	OPTION(layout, making, publish.layout, 0, "layout", "LAYOUT",
	       "plain, shared, packed or encrypted, from now on"),
	FLAG(making, publish.rewrite, 0, "rewrite", "share no bytes with other versions"),
	OPTION(delta_lake, making, publish.delta_lake, 0, "delta-lake", NULL,
	       "keep a Delta Lake log from now on"),
	OPTION(no_delta_lake, making, publish.delta_lake, 0, "no-delta-lake", NULL,
	       "remove the Delta Lake log"),
	{ 0 },
};

const struct cli_option committing_options[] = {
	OPTION(count, commit_options, expect_tasks, 0, "expect-tasks", "N",
	       "fail unless N tasks are done"),
	FLAG(commit_options, checksum, 0, "checksum", "read and hash what an engine wrote"),
	{ 0 },
};
