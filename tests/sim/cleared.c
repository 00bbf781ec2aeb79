/*
 * A writer is held up at each of its steps in turn, for less than its own lease. About when it goes
 * on, a prune with no patience clears its name. It must publish all of its version or nothing.
 */
#include "core/read/catalog.h"
#include "sim/memory.h"
#include "sim/sim.h"
#include "sim/user.h"
#include "unit/unit.h"

#define STALL (20 * SECOND)
#define SCHEDULES 12
#define OLD "p/a=1"
#define NEW_FILES "q/b=2 r/c=3"

enum way {
	SAVE,
	APPEND,
	COMMIT,
	WAYS
};

static struct {
	enum way way;
	bool forced;
	char *job, *printed;
	enum error_kind failure;
} trial;

static void write_version(void *unused)
{
	(void)unused;
	struct publish_options options = { .merge = trial.way == SAVE ? MERGE_NONE : MERGE_APPEND };
	SCOPED(error_drop)
	struct error *err = trial.way == COMMIT ? user_commit(trial.job, options, &trial.printed)
						: user_save(NEW_FILES, options, &trial.printed);
	trial.failure = err ? err->kind : ERR_STOP;
}

static void clear_name(void *unused)
{
	(void)unused;
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(claims_release) struct claims claims = { 0 };
	SCOPED(prune_result_release) struct prune_result result = { 0 };
	OK(clock_sleep(STALL - random_below(400)));
	OK(claims_list(dataset, &claims));
	if (!claims.count)
		return;
	const char *name = claims.items[0].version;
	dataset->lease = SECOND;
	/* With no grace period at all, the open job would go too. */
	dataset->grace = trial.way == COMMIT ? STALL / 2 : 0;
	if (trial.way == COMMIT) {
		SCOPED(str_drop) char *alive = str_format(JOBS_DIR "/%s/_alive", trial.job);
		OK(store_touch(dataset->store, alive));
	}
	error_free(prune(dataset,
			 &(struct prune_options){ .version = trial.forced ? name : NULL,
						  .force = trial.forced,
						  .leftovers = !trial.forced },
			 &result));
	trial.forced &= result.decisions.count && result.decisions.items[0].removed;
}

/* Gives the newest version, after reading them all. */
static char *read_versions(bool with_foreign)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	char *tree = NULL;
	OK(catalog_list(dataset, &(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX, true },
			&catalog));
	for (size_t i = catalog.count; i--;) {
		if (!catalog.items[i].manifest && !with_foreign)
			continue;
		free(TAKE(tree));
		OK(user_read(dataset, &catalog.items[i], &tree));
	}
	return tree;
}

static void watch(const char *path)
{
	if (str_after(path, HOME "/"))
		free(read_versions(false));
}

static void check_outcome(const char *label)
{
	const char *whole = trial.way == SAVE ? NEW_FILES : OLD " " NEW_FILES;
	SCOPED(str_drop) char *newest = read_versions(true);
	/* A forced prune that came after the commit point has removed a version like any other. */
	bool may_be_removed = trial.forced && str_equal(newest, OLD);
	ck_assert_msg(may_be_removed || str_equal(newest, trial.printed ? whole : OLD),
		      "%s: found %s", label, newest);
	ck_assert_msg(trial.printed || trial.failure == ERR_CONFLICT, "%s: failed with kind %d",
		      label, trial.failure);
	if (trial.way != COMMIT || trial.printed)
		return;
	write_version(NULL);
	str_replace(&newest, read_versions(true));
	ck_assert_msg(trial.printed && (may_be_removed || str_equal(newest, whole)),
		      "%s: the job gave %s", label, newest);
}

/* Returns false once the writer has ended before that step. */
static bool stall_at(unsigned step, unsigned schedule, enum memory_kind kind, unsigned *refusals)
{
	SCOPED(str_drop)
	char *label = str_format("way %d on store %d, step %u, schedule %u", trial.way, kind, step,
				 schedule);
	bool won;
	sim_reset(step * SCHEDULES + schedule);
	memory_reset((struct memory_setup){ kind, watch });
	OK(user_save(OLD, (struct publish_options){ 0 }, NULL));
	OK(user_begin(&trial.job));
	OK(user_task(trial.job, "task", NEW_FILES, &won));
	trial.forced = schedule % 2;
	sim_plan_stall(step, STALL, clear_name);
	sim_spawn(write_version, NULL);
	sim_run();
	*refusals += !trial.printed;
	check_outcome(label);
	free(TAKE(trial.printed));
	free(TAKE(trial.job));
	return !sim_fault_is_pending();
}

TEST_LOOP(a_writer_whose_name_is_cleared_publishes_nothing, WAYS *MEMORY_KINDS)
{
	unsigned refusals = 0, stride = (unsigned)unit_setting("STRIDE", 1);
	trial.way = _i / MEMORY_KINDS;
	for (unsigned schedule = 0; schedule < SCHEDULES; schedule += stride)
		for (unsigned step = 1; stall_at(step, schedule, _i % MEMORY_KINDS, &refusals);)
			step++;
	ck_assert_uint_gt(refusals, 0);
}
