/*
 * Writers and collectors, with a pause of random length at each step of their protocol. Then the
 * same with one step left out or moved, which has to break Intact under some schedule. The linker
 * puts the functions here around the core's own: see WRAPPED in tests.mk.
 */
#include <inttypes.h>
#include <unistd.h>

#include "core/layout/layout.h"
#include "core/prune/removal.h"
#include "core/read/usage.h"
#include "core/version/manifest.h"
#include "core/write/writer.h"
#include "sim/memory.h"
#include "sim/sim.h"
#include "sim/table.h"
#include "sim/user.h"
#include "unit/unit.h"

#define OLD "2020-01-01T00.00.00.000Z"
#define OLDER "2019-01-01T00.00.00.000Z"

static enum mistake {
	UNTOUCHED, /* as in every other test */
	NO_MISTAKE,
	BASE_BEFORE_CLAIM,
	LIST_BEFORE_CLAIM,
	BASE_BEFORE_CANCEL,
	NO_CANCEL,
	ADOPT_ANY_OBJECT,
	PASS_WRITERS,
	CLAIM_LATE,
	MARK_FIRST,
	RENEW_CLAIM,
	OBJECTS_LAST,
	MISTAKES
} mistake;

/* Each actor is a thread. */
static _Thread_local struct {
	bool collects, entering;
	struct usage *usage;
	char claim[64]; /* the collector's own, or the one that a writer has yet to delete */
	unsigned saw_collector;
} self;

static bool is_watched(void)
{
	return mistake != UNTOUCHED && !sim_is_observing();
}

static bool is_collector(void)
{
	return is_watched() && self.collects;
}

static void pause_by_chance(void)
{
	if (is_watched())
		error_free(clock_sleep(random_below(random_below(2) ? SECOND : SECOND / 10)));
}

#define WRAP(name, ...)                           \
	struct error *__real_##name(__VA_ARGS__); \
	struct error *__wrap_##name(__VA_ARGS__)

WRAP(store_touch, struct store *store, const char *key);
WRAP(store_stat, struct store *store, const char *key, struct store_info *out);
WRAP(store_walk_dirs, struct store *store, const struct strlist *dirs, store_visit_dirs_fn *visit,
     void *arg);
WRAP(claims_list, struct dataset *dataset, struct claims *out);
WRAP(usage_mark, struct usage *usage);
WRAP(settle_await_all, struct dataset *dataset, int64_t deadline);
WRAP(writer_enter, struct writer *writer, enum claim_kind kind, const char *name);
WRAP(writer_take_base, struct writer *writer, int64_t deadline, struct version *base);

struct error *__wrap_writer_enter(struct writer *writer, enum claim_kind kind, const char *name)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	pause_by_chance();
	if (mistake == LIST_BEFORE_CLAIM) {
		TRY(__real_claims_list(writer->dataset, &claims));
		self.saw_collector = claims.collectors.count;
		pause_by_chance();
	}
	self.entering = true;
	struct error *err = __real_writer_enter(writer, kind, name);
	self.entering = false;
	return err;
}

struct error *__wrap_claims_list(struct dataset *dataset, struct claims *out)
{
	TRY(__real_claims_list(dataset, out));
	bool overlooks = mistake == NO_CANCEL || mistake == BASE_BEFORE_CANCEL ||
			 (mistake == LIST_BEFORE_CLAIM && !self.saw_collector);
	if (is_watched() && self.entering && overlooks && out->collectors.count) {
		stpncpy(self.claim, out->collectors.items[0], sizeof(self.claim) - 1);
		strlist_release(&out->collectors);
	}
	if (!is_collector())
		return NULL;
	pause_by_chance();
	return mistake == CLAIM_LATE && *self.claim && !self.saw_collector++
		       ? __real_store_touch(dataset->store, self.claim)
		       : NULL;
}

static struct error *find_object(const struct stored *stored, void *store)
{
	return stored->file ? __real_store_stat(store, stored->key, &(struct store_info){ 0 })
			    : NULL;
}

struct error *__wrap_writer_take_base(struct writer *writer, int64_t deadline, struct version *base)
{
	bool was_seen = base->name;
	struct store *store = writer->dataset->store;
	if (was_seen && mistake == ADOPT_ANY_OBJECT)
		TRY(layout_each_stored(writer->dataset, base, find_object, store));
	else if (!was_seen || mistake != BASE_BEFORE_CLAIM)
		TRY(__real_writer_take_base(writer, deadline, base));
	if (!was_seen)
		return NULL;
	pause_by_chance();
	return mistake == BASE_BEFORE_CANCEL && *self.claim ? store_remove(store, self.claim)
							    : NULL;
}

struct error *__wrap_store_touch(struct store *store, const char *key)
{
	if (!is_collector() || !strstr(key, "/collect."))
		return __real_store_touch(store, key);
	stpncpy(self.claim, key, sizeof(self.claim) - 1);
	self.saw_collector = false;
	if (mistake != CLAIM_LATE)
		TRY(__real_store_touch(store, key));
	return mistake == MARK_FIRST ? __real_usage_mark(self.usage) : NULL;
}

/* The reading ahead, and the search for markers, would hide some mistakes. So they are left out. */
struct error *__wrap_usage_mark(struct usage *usage)
{
	self.usage = usage;
	return is_collector() && (!*self.claim || mistake == MARK_FIRST) ? NULL
									 : __real_usage_mark(usage);
}

struct error *__wrap_store_walk_dirs(struct store *store, const struct strlist *dirs,
				     store_visit_dirs_fn *visit, void *arg)
{
	return is_collector() ? NULL : __real_store_walk_dirs(store, dirs, visit, arg);
}

struct error *__wrap_settle_await_all(struct dataset *dataset, int64_t deadline)
{
	return is_collector() && mistake == PASS_WRITERS
		       ? NULL
		       : __real_settle_await_all(dataset, deadline);
}

static struct error *list_objects_again(struct usage *usage)
{
	TRY(inventory_add(usage->inventory, usage->dataset, OBJECTS_DIR));
	for (size_t i = 0; i < usage->inventory->count; i++) {
		struct inventory_item *item = &usage->inventory->items[i], *twin;
		for (size_t tried = 0;
		     (twin = inventory_next(usage->inventory, item->key, &tried));)
			labels_add(&item->users, twin->users);
	}
	return NULL;
}

struct error *__wrap_store_stat(struct store *store, const char *key, struct store_info *out)
{
	if (!is_collector() || !str_equal(key, self.claim))
		return __real_store_stat(store, key, out);
	if (mistake == RENEW_CLAIM)
		TRY(__real_store_touch(store, key));
	TRY(__real_store_stat(store, key, out));
	pause_by_chance();
	return mistake == OBJECTS_LAST ? list_objects_again(self.usage) : NULL;
}

static void restorer(void *unused)
{
	(void)unused;
	error_free(user_restore(OLD, (struct publish_options){ 0 }, NULL));
}

static void saver(void *unused)
{
	(void)unused;
	error_free(user_save("c=3 d=4 e=5 f=6", (struct publish_options){ 0 }, NULL));
}

static void remover(void *unused)
{
	(void)unused;
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(strlist_release) struct strlist names = { 0 }, removed = { 0 };
	strlist_add(&names, OLD);
	pause_by_chance();
	error_free(removal_run(dataset, &names, false, &removed));
}

static void collector(void *unused)
{
	(void)unused;
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	pause_by_chance();
	self.collects = true;
	error_free(collect(dataset, &(struct collected){ 0 }));
}

/* In the packed layout, the version that is restored has anchors, deltas, a list and a page. */
static void prepare(enum layout_id layout)
{
	const struct publish_options as_old = { .version = OLD };
	user_layout = layout;
	sim_reset(PREPARATION_SEED);
	memory_reset((struct memory_setup){ MEMORY_COPIES, user_watch_intact });
	if (layout == LAYOUT_PACKED) {
		OK(user_save(TABLES("1"), (struct publish_options){ .version = OLDER }, NULL));
		OK(user_save(MANY " " TABLES("2"), as_old, NULL));
		OK(user_prune(HOME, (struct prune_options){ .rules.last = 1 }));
		user_expect_full_shape(OLD);
	} else {
		OK(user_save("a=1", as_old, NULL));
	}
	OK(user_save("b=2", (struct publish_options){ 0 }, NULL));
	OK(user_plant(HOME "/" OBJECTS_DIR, "garbage=0"));
	memory_keep();
}

/* Returns what was broken, or NULL. */
static const char *simulate(uint64_t seed, enum mistake chosen)
{
	SCOPED(str_drop) char *litter = NULL;
	memory_rewind(seed);
	mistake = chosen;
	sim_spawn(seed % 4 ? restorer : saver, NULL);
	sim_spawn(remover, NULL);
	sim_spawn(collector, NULL);
	sim_run();
	mistake = UNTOUCHED;
	if (sim_first_violation())
		return sim_first_violation();
	OK(user_prune(HOME, (struct prune_options){ .leftovers = true }));
	OK(user_find_litter(HOME, &litter));
	if (litter)
		sim_violation("Tidy: %s was left", litter);
	return sim_first_violation();
}

TEST_LOOP(objects_stay_intact_and_tidy_wherever_writers_and_collectors_pause, OBJECT_LAYOUTS)
{
	prepare(LAYOUT_SHARED + _i);
	for (uint64_t seed = 0; seed < 7 * unit_setting("SEEDS", 400); seed++) {
		const char *broken = simulate(seed, NO_MISTAKE);
		ck_assert_msg(!broken, "%s, seed %" PRIu64 ": %s", layout_name(user_layout), seed,
			      broken);
	}
}

TEST_LOOP(a_step_of_collecting_that_is_left_out_or_moved_is_caught,
	  (MISTAKES - BASE_BEFORE_CLAIM) * OBJECT_LAYOUTS)
{
	enum mistake chosen = BASE_BEFORE_CLAIM + _i / OBJECT_LAYOUTS;
	const char *broken = NULL;
	uint64_t seed = 0;
	prepare(LAYOUT_SHARED + _i % OBJECT_LAYOUTS);
	while (!broken && seed < 10000)
		broken = simulate(seed++, chosen);
	ck_assert_msg(broken && str_after(broken, "Intact"), "%s, mistake %d broke %s",
		      layout_name(user_layout), chosen, broken ?: "nothing");
	if (str_env("VERBOSE"))
		dprintf(STDOUT_FILENO, "%s, mistake %d: %" PRIu64 " schedules\n",
			layout_name(user_layout), chosen, seed);
}
