/*
 * A large save is cut off or held up, while reruns and prunes pause at random at each step of
 * resuming. Then the same with one rule of suspended saves broken, which has to break Intact under
 * some schedule. The linker puts the functions here around the core's own, as in mistakes.c.
 */
#include <inttypes.h>
#include <unistd.h>

#include "core/read/resolve.h"
#include "core/read/usage.h"
#include "core/version/outcome.h"
#include "core/write/resume.h"
#include "sim/memory.h"
#include "sim/sim.h"
#include "sim/table.h"
#include "sim/user.h"
#include "unit/unit.h"

#define GIVEN "2020-01-01T00.00.00.000Z"
#define PAST_THE_LEASE (62 * SECOND)
#define STEPS_OF_A_SAVE 24

static enum mistake {
	UNTOUCHED, /* as in every other test */
	NO_MISTAKE,
	RESUME_ANY_WRITER,
	RESUME_BEFORE_CLAIM,
	FENCED_DELETES_OWN,
	COLLECT_SUSPENDED,
	MISTAKES
} mistake;

static struct {
	const char *name;	/* that all the saves give, or NULL */
	int64_t start;		/* of all actors but the first */
	struct strlist printed; /* by saves */
} run;

static const char *tree; /* that all the saves have */
static unsigned resumed_saves;
static _Thread_local struct strlist seen_before_claim;

static bool is_watched(void)
{
	return mistake != UNTOUCHED && !sim_is_observing();
}

static void pause_by_chance(void)
{
	if (is_watched())
		error_free(clock_sleep(random_below(random_below(2) ? SECOND : SECOND / 10)));
}

#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

WRAP(struct error *, resume_find, struct writer *writer, int64_t deadline, struct resumption *out);
WRAP(void, resume_note_taken, struct resumption *resumption, const char *object, uint64_t bytes);
WRAP(bool, suspend_may_discard, struct writer *writer, bool needless);
WRAP(bool, usage_is_suspended, const struct usage *usage, const char *key);
WRAP(struct error *, objects_delete, const struct dataset *dataset, const struct strlist *keys);

struct error *__wrap_resume_find(struct writer *writer, int64_t deadline, struct resumption *out)
{
	pause_by_chance();
	TRY(__real_resume_find(writer, deadline, out));
	for (size_t i = 0; mistake == RESUME_ANY_WRITER && i < writer->claims.count; i++)
		if (!str_equal(writer->claims.items[i].version, writer->name))
			strlist_add(&out->tokens, writer->claims.items[i].token);
	for (size_t i = 0; i < seen_before_claim.count; i++)
		strlist_add(&out->tokens, seen_before_claim.items[i]);
	strlist_sort(&out->tokens);
	pause_by_chance();
	return NULL;
}

void __wrap_resume_note_taken(struct resumption *resumption, const char *object, uint64_t bytes)
{
	resumed_saves += bytes > 0;
	__real_resume_note_taken(resumption, object, bytes);
}

bool __wrap_suspend_may_discard(struct writer *writer, bool needless)
{
	SCOPED(record_release) struct record outcome = { 0 };
	pause_by_chance();
	if (mistake == FENCED_DELETES_OWN)
		error_free(outcome_read(writer->dataset, writer->name, RECORD_HEADER, &outcome));
	return __real_suspend_may_discard(writer, needless) || outcome_is_tombstone(outcome.header);
}

bool __wrap_usage_is_suspended(const struct usage *usage, const char *key)
{
	return mistake != COLLECT_SUSPENDED && __real_usage_is_suspended(usage, key);
}

struct error *__wrap_objects_delete(const struct dataset *dataset, const struct strlist *keys)
{
	pause_by_chance();
	return __real_objects_delete(dataset, keys);
}

static void save(void *unused)
{
	(void)unused;
	char *name = NULL;
	error_free(user_save(tree, (struct publish_options){ .version = run.name }, &name));
	if (name)
		strlist_take(&run.printed, name);
}

static void look_before_claiming(void)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(claims_release) struct claims claims = { 0 };
	SCOPED(record_release) struct record outcome = { 0 };
	error_free(claims_list(dataset, &claims));
	for (size_t i = 0; i < claims.count; i++) {
		error_free(outcome_read(dataset, claims.items[i].version, RECORD_HEADER, &outcome));
		outcome_kept_tokens(outcome.header, &seen_before_claim);
	}
}

static void rerun(void *unused)
{
	error_free(clock_sleep(run.start));
	pause_by_chance();
	if (mistake == RESUME_BEFORE_CLAIM)
		look_before_claiming();
	pause_by_chance();
	save(unused);
	strlist_release(&seen_before_claim);
}

static void pruner(void *unused)
{
	(void)unused;
	error_free(clock_sleep(run.start));
	pause_by_chance();
	error_free(user_prune(
		HOME, (struct prune_options){ .leftovers = true, .force = random_below(2) }));
}

static void do_nothing(void *unused)
{
	(void)unused;
}

static void check_printed(void)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	for (size_t i = 0; i < run.printed.count; i++) {
		SCOPED(version_release) struct version version = { 0 };
		SCOPED(error_drop)
		struct error *err = resolve(dataset, &(struct selector){ run.printed.items[i] },
					    RECORD_HEADER, &version);
		if (err)
			sim_violation("Durable: %s", err->message);
	}
}

/* The first save meets a fault, or a stall that ends while the others are at work. */
static void cast(uint64_t seed)
{
	unsigned step = 1 + (unsigned)random_below(STEPS_OF_A_SAVE);
	run.name = seed % 4 ? NULL : GIVEN;
	run.start = random_below(3) ? PAST_THE_LEASE : SECOND;
	user_shares_cache = random_below(2);
	if (random_below(3))
		sim_plan_fault(step, (enum fault)(1 + random_below(FAULTS - 1)));
	else
		sim_plan_stall(step, run.start + random_below(3 * SECOND), do_nothing);
	if (seed % 8 < 2)
		sim_make_wild();
	sim_spawn(save, NULL);
	for (int64_t more = random_below(2); more >= 0; more--)
		sim_spawn(rerun, NULL), sim_spawn(pruner, NULL);
}

/* Returns what was broken, or NULL. */
static const char *simulate(uint64_t seed, enum mistake chosen)
{
	SCOPED(str_drop) char *litter = NULL;
	memory_rewind(seed);
	mistake = chosen;
	cast(seed);
	sim_run();
	mistake = UNTOUCHED;
	sim_land_late();
	if (!sim_first_violation()) {
		OK(user_sweep(HOME));
		OK(user_find_litter(HOME, &litter));
		check_printed();
	}
	if (litter)
		sim_violation("Tidy: %s was left", litter);
	strlist_release(&run.printed);
	return sim_first_violation();
}

static void prepare(enum memory_kind kind, const char *base, const char *saved)
{
	tree = saved;
	user_layout = LAYOUT_PACKED;
	user_saves_are_large = true;
	sim_reset(PREPARATION_SEED);
	memory_reset((struct memory_setup){ kind, user_watch_intact });
	OK(user_save(base, (struct publish_options){ 0 }, NULL));
	memory_keep();
}

static void expect_intact(int kind, uint64_t seeds)
{
	for (uint64_t seed = 0; seed < seeds; seed++) {
		const char *broken = simulate(seed, NO_MISTAKE);
		ck_assert_msg(!broken, "store %d, seed %" PRIu64 ": %s", kind, seed, broken);
	}
	/* A few runs may well resume nothing. */
	ck_assert(resumed_saves || seeds < 100);
}

TEST_LOOP(resumed_objects_stay_intact_wherever_reruns_and_prunes_pause, MEMORY_KINDS)
{
	prepare(_i, "a=1", TABLES("1"));
	expect_intact(_i, unit_setting("SEEDS", 400));
}

TEST_LOOP(so_do_resumed_differences_of_numbers, MEMORY_KINDS)
{
	prepare(_i, MODELS("1"), MODELS("2"));
	expect_intact(_i, unit_setting("SEEDS", 100));
	OK(user_save(tree, (struct publish_options){ 0 }, NULL));
	user_expect_differences("latest");
}

TEST_LOOP(a_rule_of_suspended_saves_that_is_broken_is_caught, MISTAKES - RESUME_ANY_WRITER)
{
	enum mistake chosen = RESUME_ANY_WRITER + _i;
	const char *broken = NULL;
	uint64_t seed = 0;
	prepare(MEMORY_COPIES, "a=1", TABLES("1"));
	while (!broken && seed < 10000)
		broken = simulate(seed++, chosen);
	ck_assert_msg(broken && str_after(broken, "Intact"), "mistake %d broke %s", chosen,
		      broken ?: "nothing");
	if (str_env("VERBOSE"))
		dprintf(STDOUT_FILENO, "mistake %d: %" PRIu64 " schedules\n", chosen, seed);
}
