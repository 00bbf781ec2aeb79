#include "core/write/root_restore.h"

#include "base/report.h"
#include "core/version/tag.h"
#include "core/write/restore.h"
#include "core/write/tabling.h"
#include "core/write/together.h"

struct restoring {
	struct members *members;
	struct root_restore request;
	struct publish_result *results;
	struct version *latest;
	size_t count; /* of `latest`, since members may be dropped */
	char name[NAME_SIZE], spare_name[NAME_SIZE];
	json_t *origin;
	json_t *done; /* by key: the members that an unfinished rollback has changed */
};

static void restoring_release(struct restoring *restoring)
{
	for (size_t i = 0; i < restoring->count; i++)
		version_release(&restoring->latest[i]);
	free(restoring->latest);
	json_decref(restoring->origin);
	json_decref(restoring->done);
}

/* A latest version that is damaged may be the very reason for the rollback. */
static struct error *read_latest(struct member *member, size_t index, void *arg)
{
	const struct restoring *restoring = arg;
	struct error *err = resolve(member->dataset, &(struct selector){ 0 }, RECORD_HEADER,
				    &restoring->latest[index]);
	return error_ignore(err, ERR_NOT_FOUND, ERR_DAMAGED);
}

/*
 * With a selector such as latest~1, a second step back would go too far for a member that an
 * unfinished rollback has already changed. Such a member keeps its latest version.
 */
static struct together find_unfinished(struct restoring *restoring, bool afresh)
{
	const struct members *members = restoring->members;
	SCOPED(memory_drop) struct last_change *last = memory_zeroed(members->count, sizeof(*last));
	int64_t newest = clock_now();
	for (size_t i = 0; i < members->count; i++) {
		const struct version *latest = &restoring->latest[i];
		last[i] = (struct last_change){
			record_text(json_object_get(latest->manifest, "origin"), "together"),
			latest->name ? name_time(latest->name) : TIME_NONE
		};
		newest = GREATER(newest, last[i].time);
	}
	const struct selector *selector = restoring->request.selector;
	struct together together = together_find(members, selector, "", last, afresh);
	bool counts_back =
		selector->version && strchr(selector->version, '~') &&
		(str_after(selector->version, "latest~") || restoring->request.options->tags.count);
	name_format(together.time, restoring->name);
	name_format(GREATER(newest, together.time) + 1, restoring->spare_name);
	for (size_t i = 0; i < members->count; i++) {
		if (!together_has_done(together, last[i]))
			continue;
		json_object_set_new_nocheck(restoring->done, members->items[i].key, json_true());
		if (counts_back)
			version_move(&restoring->latest[i], &members->items[i].version);
	}
	return together;
}

/* Counting back mixes runs if one dataset goes back to the very run that another is leaving. */
static void warn_if_runs_mix(const struct restoring *restoring)
{
	const struct members *members = restoring->members;
	const struct selector *selector = restoring->request.selector;
	SCOPED(strlist_release) struct strlist left = { 0 };
	if (selector->as_of || !str_after(selector->version, "latest~"))
		return;
	for (size_t i = 0; i < members->count; i++)
		if (restoring->latest[i].name &&
		    !str_equal(restoring->latest[i].name, members->items[i].version.name))
			strlist_add(&left, restoring->latest[i].name);
	strlist_sort(&left);
	for (size_t i = 0; i < members->count; i++) {
		const char *name = members->items[i].version.name;
		if (strlist_find(&left, name) < 0)
			continue;
		report_warning("%s mixes runs: %s goes back to %s, and others to before it; "
			       "--as-of %s restores that run",
			       selector->version, members->items[i].dataset->url, name, name);
		return;
	}
}

static struct error *restore_member(const struct restoring *restoring, const struct member *member,
				    const struct publish_options *options,
				    struct publish_result *out)
{
	const char *prefix = restoring->request.path_prefix, *url = member->dataset->url;
	SCOPED(str_drop) char *home = str_format("%s%s", prefix && *url == '/' ? prefix : "", url);
	SCOPED(version_release) struct version version = { 0 };
	publish_result_release(out);
	TRY(member_read(member, &version));
	return restore(member->dataset, home, &version, options, out);
}

static struct error *compare_member(struct member *member, size_t index, void *arg)
{
	const struct restoring *restoring = arg;
	struct publish_options options = *restoring->request.options;
	options.if_changed = options.dry_run = true;
	return restore_member(restoring, member, &options, &restoring->results[index]);
}

/*
 * A rollback that was cut short is finished under its own name. If a dead writer holds that name,
 * or the dataset has a later version, the member takes the spare name or a new name.
 */
static struct error *change_member(struct member *member, size_t index, void *arg)
{
	const struct restoring *restoring = arg;
	struct publish_options options = *restoring->request.options;
	struct publish_result *result = &restoring->results[index];
	SCOPED(times_release) struct times later = { 0 };
	if (result->unchanged) {
		TRY(publish_tags(member->dataset, &options, result));
		return tabling_catch_up(member->dataset, &options);
	}
	TRY(history_between(member->dataset, name_time(restoring->name), TIME_LAST, &later));
	options.origin = restoring->origin;
	options.version = restoring->name;
	struct error *err =
		later.count ? NULL : restore_member(restoring, member, &options, result);
	if (!later.count && (result->version.name || !error_catch(&err, ERR_CONFLICT)))
		return err;
	bool is_passed =
		later.count && later.items[later.count - 1] >= name_time(restoring->spare_name);
	options.version = is_passed ? NULL : restoring->spare_name;
	return restore_member(restoring, member, &options, result);
}

/* Sets `is_over`, and changes nothing, if a rollback seemed unfinished but had finished. */
static struct error *restore_all(struct members *members, struct root_restore request, bool afresh,
				 struct publish_result out[], bool *is_over)
{
	SCOPED(restoring_release)
	struct restoring restoring = { members,
				       request,
				       out,
				       memory_zeroed(members->count, sizeof(struct version)),
				       members->count,
				       .done = json_object() };
	TRY(members_each(members, read_latest, &restoring));
	struct together together = find_unfinished(&restoring, afresh);
	TRY(members_resolve(members, request.selector, RECORD_HEADER));
	struct error *err = members_each(members, compare_member, &restoring);
	size_t changes = 0;
	bool redoes = false;
	for (size_t i = 0; i < members->count; i++) {
		changes += !out[i].unchanged;
		redoes |=
			!out[i].unchanged && json_object_get(restoring.done, members->items[i].key);
	}
	*is_over = !err && together.count && (!changes || redoes);
	for (size_t i = 0; (err || *is_over) && i < members->count; i++) {
		publish_result_release(&out[i]);
		version_release(&members->items[i].version);
	}
	if (err || *is_over)
		return err;
	if (!together.count)
		warn_if_runs_mix(&restoring);
	together.count = together.count ? together.count : changes;
	SCOPED(str_drop) char *ticket = together_ticket(together);
	restoring.origin = json_pack("{ss}", "together", ticket);
	return members_each(members, change_member, &restoring);
}

struct error *root_restore(struct members *members, struct root_restore request,
			   struct publish_result out[])
{
	for (size_t i = 0; i < members->count; i++)
		for (size_t j = 0; j < request.options->tags.count; j++)
			TRY(tag_check_name(members->items[i].dataset,
					   request.options->tags.items[j]));
	bool is_over = false;
	TRY(restore_all(members, request, false, out, &is_over));
	return is_over ? restore_all(members, request, true, out, &is_over) : NULL;
}
