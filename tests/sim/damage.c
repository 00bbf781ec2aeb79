/*
 * Damage is remembered. Once a load has found an object rotten, no later version names the object,
 * whatever befalls its writer. And what a prune takes from under a reader is never called damage.
 */
#include "core/layout/layout.h"
#include "core/read/catalog.h"
#include "core/read/resolve.h"
#include "core/read/verify.h"
#include "core/version/manifest.h"
#include "sim/memory.h"
#include "sim/sim.h"
#include "sim/table.h"
#include "sim/user.h"
#include "unit/unit.h"

#define OLD "2020-01-01T00.00.00.000Z"
#define OLDER "2019-01-01T00.00.00.000Z"

static bool has_models; /* in place of tables */

static const char *old_tree(void)
{
	if (has_models)
		return MODELS("2");
	return user_layout == LAYOUT_PACKED ? MANY " " TABLES("2") : TABLES("2");
}

/* Leaves the version OLD alone in the dataset. */
static void prepare(struct memory_setup setup)
{
	sim_reset(PREPARATION_SEED);
	memory_reset(setup);
	OK(user_save(has_models ? MODELS("1") : TABLES("1"),
		     (struct publish_options){ .version = OLDER }, NULL));
	OK(user_save(old_tree(), (struct publish_options){ .version = OLD }, NULL));
	OK(user_prune(HOME, (struct prune_options){ .rules.last = 1 }));
	if (has_models)
		user_expect_differences(OLD);
	else if (user_layout == LAYOUT_PACKED)
		user_expect_full_shape(OLD);
}

static struct error *load(const char *selector)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(str_drop) char *tree = NULL;
	TRY(resolve(dataset, &(struct selector){ selector }, RECORD_WHOLE, &version));
	return user_read(dataset, &version, &tree);
}

static struct error *save_again(void)
{
	return user_save(old_tree(), (struct publish_options){ 0 }, NULL);
}

static struct error *save_if_changed(void)
{
	return user_save(old_tree(), (struct publish_options){ .if_changed = true }, NULL);
}

static struct error *save_edited(void)
{
	return user_save(has_models ? MODELS("3") : TABLES("3"), (struct publish_options){ 0 },
			 NULL);
}

static struct error *save_renamed(void)
{
	const char *tree =
		has_models ? "u/large=#1900.3 u/small=#400.2" : "u/long=@40.2 u/short=@8.2";
	return user_save(tree, (struct publish_options){ 0 }, NULL);
}

static struct error *append(void)
{
	return user_save("u/a=1", (struct publish_options){ .merge = MERGE_APPEND }, NULL);
}

static struct error *commit_appending(void)
{
	SCOPED(str_drop) char *job = NULL;
	bool won;
	TRY(user_begin(&job));
	TRY(user_task(job, "u", "u/a=1", &won));
	return user_commit(job, (struct publish_options){ .merge = MERGE_APPEND }, NULL);
}

static struct error *restore_old(void)
{
	return user_restore(OLD, (struct publish_options){ 0 }, NULL);
}

static struct error *prune_and_restore(void)
{
	TRY(user_prune(HOME, (struct prune_options){ .leftovers = true }));
	return restore_old();
}

static const struct writing {
	const char *name;
	struct error *(*act)(void);
	bool has_the_bytes; /* and so has to succeed */
} writings[] = {
	{ "save", save_again, true },
	{ "save if changed", save_if_changed, true },
	{ "edited save", save_edited, true },
	{ "renaming save", save_renamed, true },
	{ "append", append },
	{ "commit", commit_appending },
	{ "restore", restore_old },
	{ "prune and restore", prune_and_restore },
};

static struct error *note_object(const struct stored *stored, void *keys)
{
	if (str_after(stored->key, OBJECTS_DIR))
		strlist_add(keys, stored->key);
	return NULL;
}

static struct error *list_objects(const char *name, struct strlist *out)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version version = { 0 };
	TRY(resolve(dataset, &(struct selector){ name }, RECORD_WHOLE, &version));
	TRY(version_list_files(dataset, &version));
	TRY(layout_each_stored(dataset, &version, note_object, out));
	strlist_sort(out);
	return NULL;
}

struct trial {
	const struct writing *writing;
	const char *rotten;
	char *label;
};

static void check_later_versions(const struct trial *trial)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(catalog_release) struct catalog catalog = { 0 };
	OK(catalog_list(dataset, &(struct catalog_query){ TIME_FIRST, TIME_LAST, UINT64_MAX, true },
			&catalog));
	for (size_t i = 0; i < catalog.count; i++) {
		const char *name = catalog.items[i].name;
		if (str_equal(name, OLD))
			continue;
		SCOPED(strlist_release) struct strlist objects = { 0 };
		struct error *err = error_first(load(name), list_objects(name, &objects));
		ck_assert_msg(!err, "%s: %s", trial->label, err->message);
		ck_assert_msg(strlist_find(&objects, trial->rotten) < 0, "%s: %s names it",
			      trial->label, name);
	}
}

static void attempt(void *trial)
{
	error_free(((struct trial *)trial)->writing->act());
}

static void check_aftermath(const struct trial *trial)
{
	check_later_versions(trial);
	SCOPED(error_drop) struct error *err = trial->writing->act();
	ck_assert_msg(!err || (!trial->writing->has_the_bytes && error_is(err, ERR_DAMAGED)),
		      "%s, running it again: %s", trial->label, err->message);
	check_later_versions(trial);
	SCOPED(error_drop) struct error *unloadable = err ? NULL : load("latest");
	ck_assert_msg(!unloadable, "%s: it succeeded, but %s", trial->label, unloadable->message);
}

static void fail_each_step(const struct writing *writing, const char *rotten, const char *setting)
{
	static const enum fault faults[] = { FAULT_ERROR, FAULT_LOST, FAULT_LATE_CRASH };
	SCOPED(states_release) struct states aftermaths = { 0 };
	unsigned stride = (unsigned)unit_setting("STRIDE", 1);
	for (unsigned i = 0; i < COUNT_OF(faults); i++) {
		for (unsigned step = 1 + i % stride, fired = true; fired; step += stride) {
			SCOPED(str_drop)
			char *label = str_format("%s, %s, %s, fault %d at step %u", writing->name,
						 setting, rotten, faults[i], step);
			struct trial trial = { writing, rotten, label };
			memory_rewind(0);
			sim_plan_fault(step, faults[i]);
			sim_spawn(attempt, &trial);
			sim_run();
			fired = !sim_fault_is_pending();
			sim_land_late();
			if (states_add(&aftermaths, 0))
				check_aftermath(&trial);
		}
	}
}

/* The writing meets each object. The kinds of store and of rot take turns. */
static void rot_each_object(size_t writing)
{
	for (size_t victim = 0, count = 1; victim < count; victim++) {
		SCOPED(strlist_release) struct strlist objects = { 0 };
		size_t turn = writing + victim;
		enum memory_kind kind = turn % MEMORY_KINDS;
		bool vanishes = turn % 3 == 0;
		prepare((struct memory_setup){ kind });
		OK(list_objects(OLD, &objects));
		count = objects.count;
		ck_assert_uint_gt(count, 1);
		SCOPED(str_drop) char *path = str_format(HOME "/%s", objects.items[victim]);
		SCOPED(str_drop)
		char *setting = str_format("%s, on store %d, having %s", layout_name(user_layout),
					   kind, vanishes ? "lost" : "spoilt");
		memory_rot(path, vanishes);
		FAILS(ERR_DAMAGED, load(OLD));
		memory_keep();
		fail_each_step(&writings[writing], objects.items[victim], setting);
	}
}

TEST_LOOP(no_later_version_names_an_object_that_a_load_found_rotten,
	  (int)COUNT_OF(writings) * OBJECT_LAYOUTS)
{
	user_layout = LAYOUT_SHARED + _i % OBJECT_LAYOUTS;
	rot_each_object(_i / OBJECT_LAYOUTS);
}

/* Only the writings that have the bytes look for anchors. */
TEST_LOOP(no_later_version_takes_rotten_numbers_for_anchors, (int)COUNT_OF(writings))
{
	user_layout = LAYOUT_PACKED;
	has_models = true;
	if (writings[_i].has_the_bytes)
		rot_each_object(_i);
	has_models = false;
}

static struct error *load_old(void)
{
	return load(OLD);
}

static struct error *verify_old(void)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(verdict_release) struct verdict verdict = { 0 };
	TRY(resolve(dataset, &(struct selector){ OLD }, RECORD_WHOLE, &version));
	return verify_version(dataset, &version, &(struct strlist){ 0 }, NULL, &verdict);
}

static struct error *(*const readings[])(void) = { load_old, verify_old, restore_old };
static struct error *(*reading)(void);
static unsigned overtaken;

static void read_old(void *unused)
{
	(void)unused;
	SCOPED(error_drop) struct error *err = reading();
	overtaken += err != NULL;
}

static void prune_old(void *unused)
{
	(void)unused;
	error_free(clock_sleep(random_below(2) * random_below(100)));
	error_free(user_prune(HOME, (struct prune_options){ .version = OLD }));
}

/* The reader is held up at each step for about as long as the prune takes, or for longer. */
TEST_LOOP(a_reader_that_a_prune_overtakes_records_no_damage, CLEAR_LAYOUTS *MEMORY_KINDS)
{
	user_layout = _i / MEMORY_KINDS;
	prepare((struct memory_setup){ _i % MEMORY_KINDS, user_watch_no_damage });
	OK(user_save("other=1", (struct publish_options){ 0 }, NULL));
	memory_keep();
	for (uint64_t seed = 0; seed < 30; seed += unit_setting("STRIDE", 1)) {
		reading = readings[seed % COUNT_OF(readings)];
		for (unsigned step = 1, fired = true; fired; step++) {
			memory_rewind(seed);
			sim_plan_stall(step, seed < COUNT_OF(readings) ? SECOND : random_below(300),
				       prune_old);
			sim_spawn(read_old, NULL);
			sim_run();
			fired = !sim_fault_is_pending();
			ck_assert_msg(!sim_first_violation(),
				      "%s, on store %d, seed %d, step %u: %s",
				      layout_name(user_layout), _i % MEMORY_KINDS, (int)seed, step,
				      sim_first_violation());
		}
	}
	ck_assert_uint_gt(overtaken, 0);
}
