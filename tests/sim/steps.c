/*
 * Every step of every command fails in turn, in each way and on each kind of store. Readers must
 * see only the states that the command passes through, a second run must reach the last, and a
 * sweep must leave nothing else.
 */
#include <stdio.h>
#include <unistd.h>

#include "core/dataset/keyring.h"
#include "core/dataset/scan.h"
#include "core/layout/layout.h"
#include "core/layout/packed/toc.h"
#include "core/local/load.h"
#include "core/read/catalog.h"
#include "core/read/open.h"
#include "core/read/resolve.h"
#include "core/version/manifest.h"
#include "core/version/tag.h"
#include "core/write/adopt.h"
#include "core/write/restore.h"
#include "sim/memory.h"
#include "sim/sim.h"
#include "sim/table.h"
#include "sim/user.h"
#include "unit/unit.h"

#define OLD "2020-01-01T00.00.00.000Z"
#define OLDER "2019-01-01T00.00.00.000Z"

struct scenario {
	const char *name;
	struct error *(*prepare)(void);
	struct error *(*act)(void);
	/* From the start to the end: the versions, oldest first, after the {archives}. */
	const char *states[10];
	/* Optional: what the manual tells the user to do before running it again. */
	struct error *(*recover)(void);
	/* The layouts before this one have nothing that the scenario is about. */
	enum layout_id first_layout;
};

static char *job;

static struct error *nothing(void)
{
	return NULL;
}

static struct error *one_version(void)
{
	return user_save("p/a=1 q/b=1", (struct publish_options){ .version = OLD }, NULL);
}

static struct error *two_versions(void)
{
	TRY(one_version());
	return user_save("p/a=1 q/b=2", (struct publish_options){ 0 }, NULL);
}

static struct error *three_with_foreign(void)
{
	TRY(user_plant(HOME "/" OLDER "/data", "p/a=0 q/b=0"));
	return two_versions();
}

static struct error *open_job(void)
{
	bool won;
	TRY(one_version());
	TRY(user_begin(&job));
	TRY(user_task(job, "q", "q/c=3", &won));
	SCOPED(str_drop) char *staged = str_format(HOME "/" JOBS_DIR "/%s/staged-data", job);
	return user_plant(staged, "r/d=4");
}

static struct error *save(void)
{
	return user_save("p/a=1 q/b=2", (struct publish_options){ .if_changed = true }, NULL);
}

/* A plain save waits for nobody, so not for the manifest that a killed one has under way. */
static struct error *fence_the_dead(void)
{
	sim_pass(2 * MINUTE);
	return error_ignore(user_prune(HOME, (struct prune_options){ .leftovers = true }),
			    ERR_NOT_FOUND);
}

/* A key record that is left half written has to go by hand, and the next save says so. */
static struct error *begin_afresh(void)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(error_drop) struct error *damage = keyring_unlock(dataset);
	if (damage) {
		SCOPED(error_drop) struct error *err = save();
		ck_assert(err && err->hint && strstr(err->hint, "delete " KEYS_DIR));
		TRY(store_remove_tree(dataset->store, KEYS_DIR));
	}
	return fence_the_dead();
}

static struct error *save_derived(void)
{
	return user_save("q/c=3",
			 (struct publish_options){ .merge = MERGE_PARTITIONS, .if_changed = true },
			 NULL);
}

static struct error *commit_plain(void)
{
	return user_commit(job, (struct publish_options){ 0 }, NULL);
}

static struct error *commit_derived(void)
{
	return user_commit(job, (struct publish_options){ .merge = MERGE_PARTITIONS }, NULL);
}

/* A sealed job is one that an earlier run got past its task with. */
static struct error *task_and_commit(void)
{
	bool won;
	TRY(error_ignore(user_task(job, "s", "s/e=5 s/f=6", &won), ERR_CONFLICT));
	return commit_plain();
}

static struct error *abort_job(void)
{
	return user_abort(job);
}

static struct error *prune_old(void)
{
	return user_prune(HOME, (struct prune_options){ .rules.last = 1 });
}

static struct error *archive_old(void)
{
	return user_prune(HOME, (struct prune_options){ .rules.last = 1, .archive = true });
}

static struct error *tag_old(void)
{
	return user_tag("prod", OLD);
}

/* Calls `use` with the version OLD of a dataset. */
static struct error *with_old(const char *path,
			      struct error *(*use)(struct dataset *, struct version *))
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(path);
	SCOPED(version_release) struct version version = { 0 };
	TRY(resolve(dataset, &(struct selector){ OLD }, RECORD_WHOLE, &version));
	return use(dataset, &version);
}

static struct error *restore_old(void)
{
	return user_restore(OLD, (struct publish_options){ .if_changed = true }, NULL);
}

static struct error *staging_version(void)
{
	return user_plant("staging/data/" OLD "/data", "p/a=1 q/b=1");
}

static struct error *copy_it(struct dataset *from, struct version *version)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(content_drop) struct content *content = NULL;
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	SCOPED(original_release) struct original original = { 0 };
	TRY(original_of(from->url, version, &original));
	TRY(content_of_version(from, version, &content));
	return restore_copy(dataset, &original, content,
			    &(struct publish_options){ .layout = layout_name(user_layout) },
			    &result);
}

static struct error *copy_old(void)
{
	return with_old("staging/data", copy_it);
}

/* Freeing a name by force is for when its writer's requests have all ended. */
static struct error *free_the_name(void)
{
	sim_land_late();
	struct error *err = copy_old();
	if (!error_catch(&err, ERR_CONFLICT))
		return err;
	return user_prune(HOME, (struct prune_options){ .version = OLD, .force = true });
}

static struct error *plain_files(void)
{
	return user_plant(HOME, "p/a=1 q/b=1");
}

static struct error *adopt_them(void)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	return adopt(dataset, &(struct publish_options){ 0 }, &result);
}

/* The destination is real, and is whole or absent whatever the load returns. */
static struct error *load_it(struct dataset *dataset, struct version *version)
{
	SCOPED(content_drop) struct content *content = NULL;
	TRY(content_of_version(dataset, version, &content));
	SCOPED(str_drop) char *dir = str_format("%s/load-XXXXXX", str_env("TMPDIR") ?: "/tmp");
	SCOPED(str_drop) char *path = str_format("%s/data", mkdtemp(dir));
	struct error *err = load_to_path(content, &(struct destination){ path, "data" });
	SCOPED(store_drop) struct store *store = NULL;
	SCOPED(filelist_release) struct filelist files = { 0 };
	OK(store_connect(dir, &store));
	OK(scan_files(&files, store, "", &(struct store_info){ STORE_DIR }, ""));
	ck_assert_uint_eq(err ? files.count : filelist_totals(&files).bytes,
			  err ? 0 : filelist_totals(content->files).bytes);
	OK(store_remove_tree(store, ""));
	return err;
}

static struct error *load_old(void)
{
	return with_old(HOME, load_it);
}

static struct error *paged_version(void)
{
	return user_save(MANY " q/b=1", (struct publish_options){ .version = OLD }, NULL);
}

static struct error *two_paged_versions(void)
{
	TRY(paged_version());
	return save_derived();
}

/* Each edition is stored as deltas on edition 1. */
#define EDITION(number) MANY " " TABLES(#number)

static struct error *first_edition(void)
{
	return user_save(EDITION(1), (struct publish_options){ .version = OLDER }, NULL);
}

static struct error *two_editions(void)
{
	TRY(first_edition());
	TRY(user_save(EDITION(2), (struct publish_options){ .version = OLD }, NULL));
	user_expect_full_shape(OLD);
	return NULL;
}

/* The anchors have outlived the version that stored them. */
static struct error *second_edition_alone(void)
{
	TRY(two_editions());
	return prune_old();
}

static struct error *save_edition(void)
{
	return user_save(EDITION(3), (struct publish_options){ .if_changed = true }, NULL);
}

static struct error *edition_then_other(void)
{
	TRY(second_edition_alone());
	return save();
}

static struct error *edition_in_job(void)
{
	bool won;
	TRY(second_edition_alone());
	TRY(user_begin(&job));
	return user_task(job, "t", TABLES("3"), &won);
}

static struct error *large_saves(void)
{
	user_saves_are_large = user_shares_cache = true;
	return one_version();
}

static struct error *suspended_edition(void)
{
	TRY(large_saves());
	user_save_in_vain(EDITION(3), (struct publish_options){ 0 });
	return NULL;
}

/* The second checkpoint is stored as differences from the first, which has gone. */
static struct error *second_checkpoint_alone(void)
{
	TRY(user_save(MODELS("1"), (struct publish_options){ .version = OLDER }, NULL));
	TRY(user_save(MODELS("2"), (struct publish_options){ .version = OLD }, NULL));
	user_expect_differences(OLD);
	return prune_old();
}

static struct error *save_checkpoint(void)
{
	return user_save(MODELS("3"), (struct publish_options){ .if_changed = true }, NULL);
}

static struct error *save_beside_checkpoint(void)
{
	return user_save(MODELS("2") " x=1", (struct publish_options){ .if_changed = true }, NULL);
}

static struct error *note_pack(const struct stored *stored, void *packs)
{
	if (str_ends_with(stored->key, PACK_SUFFIX))
		strlist_add(packs, stored->key);
	return NULL;
}

static void list_packs(const char *selector, struct strlist *out)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version version = { 0 };
	OK(resolve(dataset, &(struct selector){ selector }, RECORD_WHOLE, &version));
	OK(layout_each_stored(dataset, &version, note_pack, out));
	strlist_sort(out);
}

TEST(the_gathering_save_moves_differences_and_their_anchors)
{
	SCOPED(strlist_release) struct strlist before = { 0 }, after = { 0 };
	user_layout = LAYOUT_PACKED;
	sim_reset(PREPARATION_SEED);
	memory_reset((struct memory_setup){ MEMORY_COPIES, user_watch_intact });
	OK(second_checkpoint_alone());
	OK(save_beside_checkpoint());
	user_expect_differences("latest");
	list_packs(OLD, &before);
	list_packs("latest", &after);
	ck_assert_uint_eq(before.count, 2);
	for (size_t i = 0; i < before.count; i++)
		ck_assert_int_lt(strlist_find(&after, before.items[i]), 0);
	ck_assert_pstr_eq(sim_first_violation(), NULL);
}

#define C2 "[" MODELS("2") "]"
#define C3 "[" MODELS("3") "]"
#define E1 "[" EDITION(1) "]"
#define E2 "[" EDITION(2) "]"
#define E3 "[" EDITION(3) "]"
#define AE1 "{" EDITION(1) "}"
#define P1 "[" MANY " q/b=1]"
#define P2 "[" MANY " q/c=3]"
#define V0 "[p/a=0 q/b=0]"
#define V1 "[p/a=1 q/b=1]"
#define V2 "[p/a=1 q/b=2]"
#define A0 "{p/a=0 q/b=0}"
#define A1 "{p/a=1 q/b=1}"

static const struct scenario scenarios[] = {
	{ "first save", nothing, save, { "", V2 }, begin_afresh },
	{ "save", one_version, save, { V1, V1 V2 }, fence_the_dead },
	{ "derived save", one_version, save_derived, { V1, V1 "[p/a=1 q/c=3]" } },
	{ "task", open_job, task_and_commit, { V1, V1 "[q/c=3 r/d=4 s/e=5 s/f=6]" } },
	{ "commit", open_job, commit_plain, { V1, V1 "[q/c=3 r/d=4]" } },
	{ "derived commit", open_job, commit_derived, { V1, V1 "[p/a=1 q/c=3 r/d=4]" } },
	{ "abort", open_job, abort_job, { V1 } },
	{ "prune", three_with_foreign, prune_old, { V0 V1 V2, V1 V2, V2 } },
	{ "archive",
	  three_with_foreign,
	  archive_old,
	  { V0 V1 V2, A0 V0 V1 V2, A1 V0 V1 V2, A0 V1 V2, A1 V0 V2, A0 A1 V0 V1 V2, A0 A1 V1 V2,
	    A0 A1 V0 V2, A0 A1 V2 } },
	{ "tag", two_versions, tag_old, { V1 V2, V1 "prod" V2 } },
	{ "restore", two_versions, restore_old, { V1 V2, V1 V2 V1 }, fence_the_dead },
	{ "copy", staging_version, copy_old, { "", V1 }, free_the_name },
	{ "adopt", plain_files, adopt_them, { "", V1 }, fence_the_dead },
	{ "paged save", paged_version, save_derived, { P1, P1 P2 }, .first_layout = LAYOUT_SHARED },
	{ "paged prune",
	  two_paged_versions,
	  prune_old,
	  { P1 P2, P2 },
	  .first_layout = LAYOUT_SHARED },
	{ "edited save",
	  second_edition_alone,
	  save_edition,
	  { E2, E2 E3 },
	  fence_the_dead,
	  LAYOUT_PACKED },
	{ "edited commit", edition_in_job, commit_derived, { E2, E2 E3 }, NULL, LAYOUT_PACKED },
	{ "edited restore",
	  edition_then_other,
	  restore_old,
	  { E2 V2, E2 V2 E2 },
	  fence_the_dead,
	  LAYOUT_PACKED },
	{ "edited prune", two_editions, prune_old, { E1 E2, E2 }, NULL, LAYOUT_PACKED },
	{ "edited archive",
	  two_editions,
	  archive_old,
	  { E1 E2, AE1 E1 E2, AE1 E2 },
	  NULL,
	  LAYOUT_PACKED },
	{ "trained save",
	  second_checkpoint_alone,
	  save_checkpoint,
	  { C2, C2 C3 },
	  fence_the_dead,
	  LAYOUT_PACKED },
	{ "gathering save",
	  second_checkpoint_alone,
	  save_beside_checkpoint,
	  { C2, C2 "[" MODELS("2") " x=1]" },
	  fence_the_dead,
	  LAYOUT_PACKED },
	{ "large save", large_saves, save, { V1, V1 V2 }, fence_the_dead, LAYOUT_SHARED },
	{ "rerun", suspended_edition, save_edition, { V1, V1 E3 }, fence_the_dead, LAYOUT_PACKED },
	{ "edited load", second_edition_alone, load_old, { E2 }, NULL, LAYOUT_PACKED },
	{ "load", one_version, load_old, { V1 } },
	{ "foreign load", three_with_foreign, load_old, { V0 V1 V2 } },
};

static struct error *describe_all(struct dataset *dataset, bool archived, struct buffer *out)
{
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	SCOPED(tags_release) struct tags tags = { 0 };
	TRY(tags_read(dataset, &tags));
	TRY(catalog_list(
		dataset,
		&(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX, true, archived },
		&catalog));
	for (size_t i = catalog.count; i--;) {
		SCOPED(str_drop) char *tree = NULL;
		TRY(user_read(dataset, &catalog.items[i], &tree));
		buffer_format(out, archived ? "{%s}" : "[%s]", tree);
		buffer_format(out, "%s", tags_on(&tags, catalog.items[i].name, NULL) ? "prod" : "");
	}
	return NULL;
}

struct trial {
	const struct scenario *scenario;
	char *label;
	size_t state; /* never goes back */
	bool succeeded;
};

static void expect_ok(const struct trial *trial, const char *when, struct error *err)
{
	ck_assert_msg(!err, "%s, %s: %s", trial->label, when, err->message);
}

static void check_state(struct trial *trial, const char *when, bool at_end)
{
	const char *const *states = trial->scenario->states;
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(buffer_release) struct buffer state = { 0 };
	struct error *err = describe_all(dataset, true, &state);
	/* An archive that is torn says so, while its version is still there. */
	if (!at_end && store_traits(dataset->store)->torn_records && error_catch(&err, ERR_DAMAGED))
		return;
	expect_ok(trial, when, err);
	expect_ok(trial, when, describe_all(dataset, false, &state));
	size_t count = 0;
	while (count < COUNT_OF(trial->scenario->states) && states[count])
		count++;
	while (trial->state < count && !str_equal(states[trial->state], buffer_text(&state)))
		trial->state++;
	ck_assert_msg(at_end ? trial->state == count - 1 : trial->state < count, "%s, %s: found %s",
		      trial->label, when, buffer_text(&state));
}

static void attempt(void *arg)
{
	struct trial *trial = arg;
	SCOPED(error_drop) struct error *err = trial->scenario->act();
	trial->succeeded = !err && !sim_is_dead();
}

static void run_again(struct trial *trial)
{
	if (trial->scenario->recover)
		expect_ok(trial, "recovering", trial->scenario->recover());
	expect_ok(trial, "running it again", trial->scenario->act());
	check_state(trial, "after running it again", true);
	sim_land_late();
	check_state(trial, "after the late write", true);
	expect_ok(trial, "running it a third time", trial->scenario->act());
}

static void check_swept(struct trial *trial)
{
	SCOPED(str_drop) char *litter = NULL;
	SCOPED(store_drop) struct store *lake = memory_connect("lake");
	SCOPED(strlist_release) struct strlist beside = { 0 };
	expect_ok(trial, "sweeping", user_sweep(HOME));
	check_state(trial, "after the sweep", true);
	expect_ok(trial, "looking for litter", user_find_litter(HOME, &litter));
	ck_assert_msg(!litter, "%s: the sweep left %s", trial->label, litter);
	OK(store_list_names(lake, "", &beside));
	ck_assert_msg(beside.count == 1, "%s: %s was left", trial->label, beside.items[0]);
}

static void check_aftermath(struct trial *trial, bool lands_early)
{
	check_state(trial, "after the fault", trial->succeeded);
	if (lands_early) {
		sim_land_late();
		check_state(trial, "after the write has landed", trial->succeeded);
	}
	run_again(trial);
	check_swept(trial);
}

/* One scenario on one kind of store. */
struct sweep {
	const struct scenario *scenario;
	enum memory_kind kind;
	uint64_t seed;
	/* Many faults leave the same state behind, and going on from it once is enough. */
	struct states aftermaths;
};

/* Returns false once the command has ended before that step. */
static bool try_fault(struct sweep *sweep, enum fault fault, unsigned step, bool lands_early)
{
	SCOPED(str_drop)
	char *label = str_format("%s, %s, on store %d, fault %d at step %u%s",
				 sweep->scenario->name, layout_name(user_layout), sweep->kind,
				 fault, step, lands_early ? ", landing early" : "");
	struct trial trial = { sweep->scenario, label };
	memory_rewind(sweep->seed);
	sim_plan_fault(step, fault);
	sim_spawn(attempt, &trial);
	sim_run();
	bool fired = !sim_fault_is_pending();
	ck_assert_msg(!sim_first_violation(), "%s: %s", label, sim_first_violation());
	ck_assert_msg(trial.succeeded || (fired && fault != FAULT_REPEATED), "%s: it failed",
		      label);
	if (states_add(&sweep->aftermaths, trial.succeeded + 2 * (lands_early && sim_has_late())))
		check_aftermath(&trial, lands_early);
	else
		sim_land_late();
	ck_assert_msg(!sim_first_violation(), "%s: %s", label, sim_first_violation());
	return fired;
}

static void fail_every_step(const struct scenario *scenario, int round)
{
	struct sweep sweep = { scenario, round % MEMORY_KINDS, .seed = (uint64_t)round };
	sim_reset(PREPARATION_SEED);
	memory_reset((struct memory_setup){
		sweep.kind, user_layout == LAYOUT_PLAIN ? NULL : user_watch_intact });
	OK(scenario->prepare());
	ck_assert_msg(!sim_first_violation(), "preparing %s: %s", scenario->name,
		      sim_first_violation());
	memory_keep();

	/* With a stride the ways take turns, so that each step still fails in one at least. */
	unsigned points = 0, ways = 0, stride = (unsigned)unit_setting("STRIDE", 1);
	ck_assert_uint_gt(stride, 0);
	for (enum fault fault = FAULT_ERROR; fault < FAULTS; fault++)
		for (int early = 0; early <= (fault >= FAULT_LATE); early++)
			for (unsigned step = 1 + ways++ % stride;
			     try_fault(&sweep, fault, step, early); step += stride)
				points++;
	ck_assert_uint_gt(points, 0);
	if (str_env("VERBOSE"))
		dprintf(STDOUT_FILENO, "%s, %s: %u fault points, %zu aftermaths\n", scenario->name,
			layout_name(user_layout), points, sweep.aftermaths.count);
	states_release(&sweep.aftermaths);
}

TEST_LOOP(every_step_can_fail, (int)COUNT_OF(scenarios) * MEMORY_KINDS * CLEAR_LAYOUTS)
{
	const struct scenario *scenario = &scenarios[_i / MEMORY_KINDS % COUNT_OF(scenarios)];
	user_layout = _i / MEMORY_KINDS / COUNT_OF(scenarios);
	if (user_layout >= scenario->first_layout)
		fail_every_step(scenario, _i);
}

static const char *const encrypted[] = { "first save", "derived save", "tag" };

TEST_LOOP(every_step_can_fail_when_encrypted, (int)COUNT_OF(encrypted) * MEMORY_KINDS)
{
	const struct scenario *scenario = scenarios;
	while (!str_equal(scenario->name, encrypted[_i / MEMORY_KINDS]))
		scenario++;
	user_layout = LAYOUT_ENCRYPTED;
	user_set_password();
	fail_every_step(scenario, _i);
}
