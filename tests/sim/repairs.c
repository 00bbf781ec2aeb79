/*
 * A repair of each stored file in turn, with a fault at each step, or overtaken by a prune. The
 * source is a dataset of another program's versions, so nothing in it resembles ours.
 */
#include "core/layout/layout.h"
#include "core/read/resolve.h"
#include "core/repair/repair.h"
#include "core/version/manifest.h"
#include "sim/memory.h"
#include "sim/sim.h"
#include "sim/table.h"
#include "sim/user.h"
#include "unit/unit.h"

#define OLD "2020-01-01T00.00.00.000Z"
#define OLDER "2019-01-01T00.00.00.000Z"
#define SOURCE "spare/data"

static struct error *note_key(const struct stored *stored, void *keys)
{
	strlist_add(keys, stored->key);
	return NULL;
}

/* Leaves OLD, with anchors of a version that only the source still has, and a newer version. */
static void prepare(enum memory_kind kind, bool has_models, struct strlist *keys)
{
	const char *tables = user_layout == LAYOUT_PACKED ? MANY " " TABLES("2") : TABLES("2");
	const char *older = has_models ? MODELS("1") : TABLES("1");
	const char *tree = has_models ? MODELS("2") : tables;
	sim_reset(PREPARATION_SEED);
	memory_reset((struct memory_setup){ kind });
	OK(user_plant(SOURCE "/" OLDER "/data", older));
	OK(user_plant(SOURCE "/" OLD "/data", tree));
	OK(user_save(older, (struct publish_options){ .version = OLDER }, NULL));
	OK(user_save(tree, (struct publish_options){ .version = OLD }, NULL));
	OK(user_prune(HOME, (struct prune_options){ .rules.last = 1 }));
	if (has_models)
		user_expect_differences(OLD);
	OK(user_save("other=1", (struct publish_options){ 0 }, NULL));
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version version = { 0 };
	OK(resolve(dataset, &(struct selector){ OLD }, RECORD_WHOLE, &version));
	OK(version_list_files(dataset, &version));
	OK(layout_each_stored(dataset, &version, note_key, keys));
	strlist_sort(keys);
}

static void ignore_finding(void *arg, const char *version, const char *problem, const char *key)
{
	(void)arg, (void)version, (void)problem, (void)key;
}

static struct error *repair_all(void)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(store_drop) struct store *source = memory_connect(SOURCE);
	struct audit audit = { dataset, ignore_finding };
	SCOPED(repair_drop) struct repair *repair = repair_new(&audit, false);
	TRY(repair_add_source(repair, source));
	TRY(audit_all(&audit));
	return audit.damaged ? error_new(ERR_DAMAGED, "some damage is left") : NULL;
}

static struct error *load_old(void)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(str_drop) char *tree = NULL;
	TRY(resolve(dataset, &(struct selector){ OLD }, RECORD_WHOLE, &version));
	return user_read(dataset, &version, &tree);
}

static void attempt(void *has_succeeded)
{
	SCOPED(error_drop) struct error *err = repair_all();
	*(bool *)has_succeeded = !err && !sim_is_dead();
}

static void expect(struct error *err, const char *label, const char *what)
{
	ck_assert_msg(!err, "%s: %s: %s", label, what, err ? err->message : "");
}

static void expect_no_litter(const char *label)
{
	SCOPED(str_drop) char *litter = NULL;
	expect(user_sweep(HOME), label, "the sweep");
	OK(user_find_litter(HOME, &litter));
	ck_assert_msg(!litter, "%s: %s is left", label, litter);
}

static void fail_each_step(const char *setting)
{
	static const enum fault faults[] = { FAULT_ERROR, FAULT_CRASH };
	SCOPED(states_release) struct states aftermaths = { 0 };
	unsigned stride = (unsigned)unit_setting("STRIDE", 1);
	for (unsigned i = 0; i < COUNT_OF(faults); i++) {
		for (unsigned step = 1 + i % stride, fired = true; fired; step += stride) {
			SCOPED(str_drop)
			char *label =
				str_format("%s, fault %d at step %u", setting, faults[i], step);
			bool has_succeeded;
			memory_rewind(0);
			sim_plan_fault(step, faults[i]);
			sim_spawn(attempt, &has_succeeded);
			sim_run();
			fired = !sim_fault_is_pending();
			if (!states_add(&aftermaths, has_succeeded))
				continue;
			if (has_succeeded)
				expect(load_old(), label, "the load");
			expect(repair_all(), label, "the next repair");
			expect(load_old(), label, "the load after that");
			expect_no_litter(label);
		}
	}
}

static void prune_old(void *unused)
{
	(void)unused;
	error_free(user_prune(HOME, (struct prune_options){ .version = OLD, .force = true }));
}

/* Either the version is mended, or nothing is left of it that could pass for a version. */
static void prune_at_each_step(const char *setting)
{
	unsigned stride = (unsigned)unit_setting("STRIDE", 1);
	for (unsigned step = 1, fired = true; fired; step += stride) {
		SCOPED(str_drop) char *label = str_format("%s, a prune at step %u", setting, step);
		bool has_succeeded;
		memory_rewind(0);
		sim_plan_stall(step, 5 * MINUTE, prune_old);
		sim_spawn(attempt, &has_succeeded);
		sim_run();
		fired = !sim_fault_is_pending();
		SCOPED(error_drop) struct error *err = load_old();
		ck_assert_msg(fired ? error_is(err, ERR_NOT_FOUND) : !err, "%s: %s", label,
			      err ? err->message : "the version is back");
		/* This drops the record of a plain file, which outlasts the file's version. */
		expect(repair_all(), label, "the next repair");
		expect_no_litter(label);
	}
}

/* The kinds of store and of rot take turns. A marker's bytes are never read, so it vanishes. */
static void repair_each_file(bool has_models, bool vanishes)
{
	for (size_t victim = 0, count = 1; victim < count; victim++) {
		SCOPED(strlist_release) struct strlist keys = { 0 };
		size_t turn = (vanishes ? 2 : 0) + victim;
		prepare(turn % MEMORY_KINDS, has_models, &keys);
		count = keys.count;
		SCOPED(str_drop) char *path = str_format(HOME "/%s", keys.items[victim]);
		SCOPED(str_drop)
		char *setting = str_format("%s, on store %zu, %s", layout_name(user_layout),
					   turn % MEMORY_KINDS, path);
		memory_rot(path, vanishes || str_ends_with(path, MARKER));
		memory_keep();
		fail_each_step(setting);
		prune_at_each_step(setting);
	}
}

TEST_LOOP(a_repair_is_safe_when_it_is_cut_off_and_beside_a_prune, CLEAR_LAYOUTS * 2)
{
	user_layout = _i % CLEAR_LAYOUTS;
	repair_each_file(false, _i >= CLEAR_LAYOUTS);
}

TEST_LOOP(so_is_a_repair_of_numbers_and_their_anchors, 2)
{
	user_layout = LAYOUT_PACKED;
	repair_each_file(true, _i);
}
