#include "core/write/root_restore.h"

#include "core/read/together.h"
#include "core/write/restore.h"

struct restoring {
	struct members *members;
	struct root_restore request;
	struct publish_result *results;
	struct version *latest;
	size_t count; /* of those */
	char name[NAME_SIZE], spare_name[NAME_SIZE];
	json_t *origin;
};

static void restoring_release(struct restoring *restoring)
{
	for (size_t i = 0; i < restoring->count; i++)
		version_release(&restoring->latest[i]);
	free(restoring->latest);
	json_decref(restoring->origin);
}

/* A latest version that is damaged may be the very reason for the rollback. */
static struct error *read_latest(size_t index, void *arg)
{
	const struct restoring *restoring = arg;
	struct error *err =
		resolve(restoring->members->items[index].dataset, &(struct selector){ 0 },
			RECORD_HEADER, &restoring->latest[index]);
	return error_ignore(error_ignore(err, ERR_NOT_FOUND), ERR_DAMAGED);
}

/* Those whose part is done take their latest version, and so turn out to be unchanged. */
static struct together find_unfinished(struct restoring *restoring)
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
	struct together together = together_find(members, restoring->request.selector, "", last);
	name_format(together.time, restoring->name);
	name_format(GREATER(newest, together.time) + 1, restoring->spare_name);
	for (size_t i = 0; i < members->count; i++)
		if (together_has_done(together, last[i]))
			version_move(&restoring->latest[i], &members->items[i].version);
	return together;
}

static struct error *restore_member(const struct restoring *restoring, size_t index,
				    const struct publish_options *options)
{
	const struct member *member = &restoring->members->items[index];
	const char *prefix = restoring->request.path_prefix, *url = member->dataset->url;
	SCOPED(str_drop) char *home = str_format("%s%s", prefix && *url == '/' ? prefix : "", url);
	SCOPED(version_release) struct version version = { 0 };
	publish_result_release(&restoring->results[index]);
	TRY(member_read(member, &version));
	return restore(member->dataset, home, &version, options, &restoring->results[index]);
}

static struct error *compare_member(size_t index, void *arg)
{
	const struct restoring *restoring = arg;
	struct publish_options options = *restoring->request.options;
	options.if_changed = options.dry_run = true;
	return restore_member(restoring, index, &options);
}

/* The name of a run that was cut short may be held by its dead writer, or be the latest no more. */
static struct error *change_member(size_t index, void *arg)
{
	const struct restoring *restoring = arg;
	struct dataset *dataset = restoring->members->items[index].dataset;
	struct publish_options options = *restoring->request.options;
	SCOPED(times_release) struct times later = { 0 };
	if (restoring->results[index].unchanged)
		return publish_tags(dataset, &options, &restoring->results[index]);
	TRY(history_between(dataset, name_time(restoring->name), TIME_LAST, &later));
	options.origin = restoring->origin;
	options.version = restoring->name;
	struct error *err = later.count ? NULL : restore_member(restoring, index, &options);
	if (!later.count &&
	    (restoring->results[index].version.name || !error_catch(&err, ERR_CONFLICT)))
		return err;
	bool is_passed =
		later.count && later.items[later.count - 1] >= name_time(restoring->spare_name);
	options.version = is_passed ? NULL : restoring->spare_name;
	return restore_member(restoring, index, &options);
}

struct error *root_restore(struct members *members, struct root_restore request,
			   struct publish_result out[])
{
	SCOPED(restoring_release)
	struct restoring restoring = { members, request, out,
				       memory_zeroed(members->count, sizeof(struct version)),
				       members->count };
	TRY(pool_for_all(members->count, ROOT_WIDTH, read_latest, &restoring));
	struct together together = find_unfinished(&restoring);
	TRY(root_resolve(members, request.selector));
	struct error *err = pool_for_all(members->count, ROOT_WIDTH, compare_member, &restoring);
	size_t changes = 0;
	for (size_t i = 0; i < members->count; i++) {
		changes += !out[i].unchanged;
		if (err)
			publish_result_release(&out[i]);
	}
	TRY(err);
	together.count = together.count ? together.count : changes;
	SCOPED(str_drop) char *mark = together_mark(together);
	restoring.origin = json_pack("{ss}", "together", mark);
	return pool_for_all(members->count, ROOT_WIDTH, change_member, &restoring);
}
