#include "core/read/resolve.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/report.h"
#include "core/dataset/hint.h"
#include "core/dataset/recognize.h"
#include "core/read/archive.h"
#include "core/version/foreign.h"
#include "core/version/gap.h"
#include "core/version/renamed.h"
#include "core/version/tag.h"
#include "core/version/tag_log.h"
#include "core/version/tag_record.h"

/* A name this far ahead is not explained by a wrong time zone or a sloppy clock. */
#define FAR_FUTURE DAY
#define STRAYS_TO_CHECK 3

bool selector_counts_back(const char *text, uint64_t *steps)
{
	const char *rest = text ? str_after(text, "latest") : "";
	*steps = 0;
	return rest && (!*rest || (*rest == '~' && str_to_u64(rest + 1, steps)));
}

/* A way down the history, to one visible version. */
struct descent {
	int64_t until;
	uint64_t steps; /* how many visible versions to pass over */
	enum record_depth depth;
	bool knows_name;     /* the check for a renamed dataset has been made */
	struct strlist gone; /* the names that were listed, and turned out to be gone */
	int64_t removed;     /* the newest name that a prune is removing, or TIME_NONE */
};

static void descent_release(struct descent *descent)
{
	strlist_release(&descent->gone);
}

static struct error *descend(struct history *history, struct descent *descent, struct version *out)
{
	struct dataset *dataset = history->dataset;
	size_t known = descent->gone.count;
	for (uint64_t steps = descent->steps;;) {
		int64_t time;
		char name[NAME_SIZE];
		version_release(out);
		TRY(history_next(history, &time));
		if (time == TIME_NONE)
			return NULL;
		name_format(time, name);
		struct look look = { steps ? RECORD_HEADER : descent->depth, .in_listing = true };
		TRY(version_look(dataset, name, look, out));
		if (!descent->knows_name)
			TRY(renamed_check_by(dataset, out));
		descent->knows_name |= !out->removed;
		TRY(version_check_not_lost(dataset, out));
		/* Only a name that is newly gone calls for another listing. */
		if (out->state == VERSION_GONE &&
		    strlist_find(&(struct strlist){ descent->gone.items, known }, name) < 0)
			strlist_add(&descent->gone, name);
		if (out->removed)
			descent->removed = GREATER(descent->removed, time);
		if (out->state == VERSION_VISIBLE && !steps--)
			return NULL;
	}
}

/* A listed version may have been pruned because a newer version came, so then list again. */
static struct error *count_back(struct history *history, struct descent *descent,
				struct version *out)
{
	for (;;) {
		size_t known = descent->gone.count;
		TRY(descend(history, descent, out));
		if (descent->gone.count == known)
			return NULL;
		strlist_sort(&descent->gone);
		history_release(history);
		history_start(history, history->dataset, descent->until);
	}
}

struct error *resolve_newest(struct history *history, enum record_depth depth, struct version *out)
{
	SCOPED(descent_release)
	struct descent descent = { TIME_LAST, 0, depth, .removed = TIME_NONE };
	TRY(count_back(history, &descent, out));
	/* An older manifest does not say what its payload is called. */
	bool is_unproven = out->manifest && !record_text(out->manifest, "payload") &&
			   !store_traits(history->dataset->store)->directories;
	return is_unproven ? renamed_check_at(history->dataset, out->name) : NULL;
}

void resolve_warn(struct history *history, const char *newest)
{
	struct dataset *dataset = history->dataset;
	if (name_time(newest) > clock_now() + FAR_FUTURE)
		report_warning("the newest version of %s, %s, lies far in the future; new versions "
			       "are named after it until it is removed",
			       dataset->url, newest);
	strlist_sort(&history->strays);
	size_t count = history->strays.count;
	for (size_t i = 1; i <= LESSER(count, STRAYS_TO_CHECK); i++) {
		const char *stray = history->strays.items[count - i];
		if (strcmp(stray, newest) < 0)
			return;
		struct store_info info;
		SCOPED(str_drop) char *key = dataset_payload_key(dataset, stray);
		SCOPED(error_drop) struct error *err = store_find(dataset->store, key, &info);
		if (!err) {
			report_warning("Kedro would take the stray folder %s/%s for the latest "
				       "version, not %s",
				       dataset->url, stray, newest);
			return;
		}
	}
}

/* The version in force at a time may have been archived, while an older version was kept. */
static struct error *prefer_archived(struct dataset *dataset, const struct descent *descent,
				     struct version *found)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(history_archives(dataset, &names));
	for (size_t i = names.count; i--;) {
		if (found->name && strcmp(names.items[i], found->name) <= 0)
			break;
		if (name_time(names.items[i]) <= descent->until)
			return archive_look_to(dataset, names.items[i], descent->depth, found);
	}
	return NULL;
}

/* Fails if the version in force at the time was removed, so that `found` is an older version. */
static struct error *check_in_force(struct dataset *dataset, const char *as_of,
				    const struct descent *descent, const struct version *found)
{
	int64_t time = found->name ? name_time(found->name) : TIME_NONE;
	struct gap_finding gap;
	TRY(gaps_find(dataset, time, descent->until, &gap));
	int64_t removed = GREATER(gap.removed, descent->removed);
	if (removed <= time) {
		if (gap.maybe_later && found->name)
			report_warning("versions after %s have been removed, and no record says "
				       "whether one of them was in force at %s",
				       found->name, as_of);
		return NULL;
	}
	char name[NAME_SIZE];
	name_format(removed, name);
	struct error *err =
		error_new(ERR_NOT_FOUND,
			  "the version of %s that was in force at %s has been removed: %s%s; %s%s",
			  dataset->url, as_of, name, gap.maybe_later ? " or one after it" : "",
			  found->name ? "the nearest older one is " : "none is older",
			  found->name ? found->name : "");
	return found->name ? error_hint(err, "--or-older takes that one") : err;
}

static struct error *resolve_latest(struct dataset *dataset, uint64_t steps,
				    enum record_depth depth, struct version *out)
{
	SCOPED(history_release) struct history history;
	SCOPED(descent_release)
	struct descent descent = { TIME_LAST, steps, depth, .removed = TIME_NONE };
	history_start(&history, dataset, TIME_LAST);
	history.wants_one = !steps;
	TRY(count_back(&history, &descent, out));
	if (out->state == VERSION_VISIBLE) {
		if (!steps)
			resolve_warn(&history, out->name);
		return NULL;
	}
	if (steps && history.taken)
		return error_new(ERR_NOT_FOUND,
				 "%s has no latest~%" PRIu64 ": there are fewer than %" PRIu64
				 " versions",
				 dataset->url, steps, steps + 1);
	TRY(dataset_check_exists(dataset));
	return error_new(ERR_NOT_FOUND, "%s has no version", dataset->url);
}

static struct error *parse_as_of(const char *text, int64_t *out)
{
	return timestamp_parse_typed(text, out) ? NULL
						: error_new(ERR_USAGE, "'%s' is not a time", text);
}

static struct error *resolve_as_of(struct dataset *dataset, const struct selector *selector,
				   uint64_t steps, enum record_depth depth, struct version *out)
{
	SCOPED(descent_release) struct descent descent = { .depth = depth, .removed = TIME_NONE };
	TRY(parse_as_of(selector->as_of, &descent.until));
	SCOPED(history_release) struct history history;
	history_start(&history, dataset, descent.until);
	history.wants_one = !steps;
	TRY(count_back(&history, &descent, out));
	TRY(prefer_archived(dataset, &descent, out));
	if (!selector->or_older)
		TRY(check_in_force(dataset, selector->as_of, &descent, out));
	if (steps) {
		/* The history has no archives, so going back from an archive is one step. */
		descent.steps = out->archive ? steps - 1 : steps;
		history_release(&history);
		history_start(&history, dataset, descent.until);
		TRY(count_back(&history, &descent, out));
	}
	if (out->state == VERSION_VISIBLE)
		return NULL;
	TRY(renamed_check(dataset));
	return error_new(ERR_NOT_FOUND, "%s has no %s as of %s", dataset->url,
			 steps ? selector->version : "version", selector->as_of);
}

static struct error *look_anywhere(struct dataset *dataset, const char *name,
				   enum record_depth depth, struct version *out)
{
	TRY(version_look(dataset, name, (struct look){ depth, .thorough = true }, out));
	if (out->state != VERSION_GONE || name_time(name) == TIME_NONE)
		return NULL;
	TRY(archive_look_to(dataset, name, depth, out));
	if (out->lost_payload)
		TRY(renamed_check(dataset));
	return version_check_not_lost(dataset, out);
}

static struct error *resolve_by_name(struct dataset *dataset, const char *text,
				     enum record_depth depth, struct version *out)
{
	SCOPED(str_drop) char *name = path_tidy(text);
	if (!*name || *text == '.' || strchr(name, '/'))
		return error_new(ERR_USAGE, "'%s' cannot be a version or a tag: it is a path",
				 text);
	SCOPED(str_drop) char *tagged = NULL;
	TRY(tag_read(dataset, name, &tagged));
	TRY(look_anywhere(dataset, tagged ? tagged : name, depth, out));
	char respelled[NAME_SIZE];
	bool is_time = name_time(name) == TIME_NONE && name_from_text(name, respelled);
	if (out->state == VERSION_GONE && is_time)
		TRY(look_anywhere(dataset, respelled, depth, out));
	if (out->state == VERSION_VISIBLE)
		return NULL;
	TRY(renamed_check(dataset));
	if (out->unfinished)
		return foreign_is_unfinished(dataset, out->name, out->unfinished);
	if (out->state == VERSION_OPEN)
		return error_new(ERR_NOT_FOUND, "version %s of %s is not finished", out->name,
				 dataset->url);
	if (tagged)
		return error_new(ERR_NOT_FOUND, "the tag %s of %s names %s, which is gone", name,
				 dataset->url, tagged);
	TRY(dataset_check_exists(dataset));
	struct error *err =
		error_new(ERR_NOT_FOUND, "%s has no version or tag %s", dataset->url, name);
	return is_time ? error_hint(err, "--as-of finds the version that was current at a time")
		       : tags_suggest(dataset, name, err);
}

static struct error *not_in_log(const struct dataset *dataset, const struct selector *selector)
{
	return error_hint(error_new(ERR_NOT_FOUND, "%s has no %s%s%s", dataset->url,
				    selector->version, selector->as_of ? " as of " : "",
				    selector->as_of ? selector->as_of : ""),
			  "'dsver tag --log' shows where the tag is known to have pointed");
}

/* For TAG~N, and for a tag as of a time. If the tag has no log, TAG~N may be a folder's name. */
static struct error *resolve_by_log(struct dataset *dataset, const struct selector *selector,
				    enum record_depth depth, struct version *out)
{
	const char *tilde = strchr(selector->version, '~');
	SCOPED(str_drop) char *tag = str_slice(selector->version, strcspn(selector->version, "~"));
	SCOPED(tag_log_release) struct tag_log log = { 0 };
	uint64_t steps = 0;
	int64_t time = TIME_LAST;
	bool can_be_tag =
		!tag_fault_of_name(dataset, tag) && (!tilde || str_to_u64(tilde + 1, &steps));
	if (selector->as_of && !can_be_tag)
		return error_new(ERR_USAGE, "--as-of cannot go with --version %s",
				 selector->version);
	if (selector->as_of)
		TRY(parse_as_of(selector->as_of, &time));
	if (can_be_tag)
		TRY(tag_log_read_for(dataset, tag, time, steps, &log));
	if (!log.count && !selector->as_of) {
		struct error *err = resolve_by_name(dataset, selector->version, depth, out);
		return error_is(err, ERR_NOT_FOUND) && !err->hint ? tags_suggest(dataset, tag, err)
								  : err;
	}
	const char *name = tag_log_find(&log, time, steps);
	if (!name || *name == '.' || strchr(name, '/'))
		return log.count ? not_in_log(dataset, selector)
				 : tags_suggest(dataset, tag,
						error_new(ERR_NOT_FOUND, "%s has no tag %s",
							  dataset->url, tag));
	TRY(look_anywhere(dataset, name, depth, out));
	return out->state == VERSION_VISIBLE
		       ? NULL
		       : error_new(ERR_NOT_FOUND, "the tag %s of %s named %s then, which is gone",
				   tag, dataset->url, name);
}

static struct error *check_age(struct dataset *dataset, const struct version *version,
			       int64_t max_age)
{
	int64_t time = name_time(version->name);
	if (time == TIME_NONE)
		return error_new(ERR_NOT_FOUND,
				 "version %s of %s has no time in its name, so no age",
				 version->name, dataset->url);
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	/* Another time zone may put a name ahead, but that must not silence a monitor for long. */
	if (time - clock_now() > GREATER(LESSER(max_age, FAR_FUTURE), CLOCK_SLACK))
		return error_hint(error_new(ERR_NOT_FOUND,
					    "version %s of %s is dated in the future, so --max-age "
					    "cannot tell its age",
					    version->name, dataset->url),
				  "if this machine's clock is right, load what you need of each "
				  "such version, remove it with 'dsver prune %s --version V "
				  "--force', and save again",
				  url);
	if (clock_now() - time <= max_age)
		return NULL;
	SCOPED(str_drop) char *age = duration_format(clock_now() - time);
	SCOPED(str_drop) char *limit = duration_format(max_age);
	return error_new(ERR_NOT_FOUND, "version %s of %s is %s old, and --max-age is %s",
			 version->name, dataset->url, age, limit);
}

struct error *resolve(struct dataset *dataset, const struct selector *selector,
		      enum record_depth depth, struct version *out)
{
	uint64_t steps;
	if (selector->or_older && !selector->as_of)
		return error_new(ERR_USAGE, "--or-older goes only with --as-of");
	if (selector_counts_back(selector->version, &steps))
		TRY(selector->as_of ? resolve_as_of(dataset, selector, steps, depth, out)
				    : resolve_latest(dataset, steps, depth, out));
	else if (str_after(selector->version, "latest~"))
		return error_new(ERR_USAGE, "'%s' needs a number after the ~", selector->version);
	else if (selector->as_of || strchr(selector->version, '~'))
		TRY(resolve_by_log(dataset, selector, depth, out));
	else
		TRY(resolve_by_name(dataset, selector->version, depth, out));
	if (selector->max_age)
		TRY(check_age(dataset, out, selector->max_age));
	return depth == RECORD_WHOLE ? version_list_wanted(dataset, out) : NULL;
}

struct error *resolve_began_after(struct dataset *dataset, const char *as_of, bool *out)
{
	SCOPED(version_release) struct version version = { 0 };
	struct error *err = resolve(dataset, &(struct selector){ NULL, as_of, .or_older = true },
				    RECORD_HEADER, &version);
	int64_t until;
	struct gap_finding gap;
	*out = false;
	if (!error_catch(&err, ERR_NOT_FOUND) || !timestamp_parse_typed(as_of, &until))
		return err;
	TRY(gaps_find(dataset, TIME_NONE, until, &gap));
	*out = gap.removed == TIME_NONE && !gap.maybe_later;
	return NULL;
}

/* A removed version's full name is not read as a time, or an older version would pass for it. */
struct error *resolve_operand(struct dataset *dataset, const char *word, enum record_depth depth,
			      struct version *out)
{
	struct error *err = resolve(dataset, &(struct selector){ word }, depth, out);
	int64_t time;
	if (!word || name_time(word) != TIME_NONE || !timestamp_parse_typed(word, &time) ||
	    !error_catch(&err, ERR_NOT_FOUND))
		return err;
	return resolve(dataset, &(struct selector){ NULL, word }, depth, out);
}
