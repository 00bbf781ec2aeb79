/* Many actors on one dataset under a seeded schedule, with the guarantees checked at each change.
 */
#include <inttypes.h>

#include "core/read/resolve.h"
#include "core/version/manifest.h"
#include "core/version/tag.h"
#include "sim/memory.h"
#include "sim/sim.h"
#include "sim/table.h"
#include "sim/user.h"
#include "unit/unit.h"

#define JOBS 2
#define TASKS 2

/* A version that has been visible. */
struct sighting {
	char *name, *tree, *parent, *job;
	bool derived, gone;
};

struct job_ledger {
	char *id;
	char *printed; /* by a commit */
	bool aborted;
	struct strlist won, lost; /* the trees of attempts */
};

static struct ledger {
	struct sighting *items;
	size_t count, capacity;
	struct strlist printed; /* by saves */
	char *newest_printed;
	struct job_ledger jobs[JOBS];
	unsigned serial;
	bool archiving, paged, has_models;
} ledger;

/* Of the packed versions that were visible, in all runs. */
static struct shape shape;

static void ledger_release(void)
{
	for (struct sighting *seen = ledger.items; seen < ledger.items + ledger.count; seen++)
		free(seen->name), free(seen->tree), free(seen->parent), free(seen->job);
	for (struct job_ledger *job = ledger.jobs; job < ledger.jobs + JOBS; job++) {
		free(job->id), free(job->printed);
		strlist_release(&job->won), strlist_release(&job->lost);
	}
	free(ledger.items), free(ledger.newest_printed);
	strlist_release(&ledger.printed);
	ledger = (struct ledger){ 0 };
}

#define EXPECT(condition, ...) ((condition) ? (void)0 : sim_violation(__VA_ARGS__))

static bool observed(struct error *err)
{
	EXPECT(!err, "Whole: %s", err->message);
	error_free(err);
	return !err;
}

static struct sighting *sighting_of(const char *name)
{
	for (size_t i = 0; i < ledger.count; i++)
		if (str_equal(ledger.items[i].name, name))
			return &ledger.items[i];
	return NULL;
}

/* The newest that has ever been visible, of those below a name. */
static const struct sighting *newest_below(const char *name)
{
	const struct sighting *newest = NULL;
	for (const struct sighting *seen = ledger.items; seen < ledger.items + ledger.count; seen++)
		if (strcmp(seen->name, name) < 0 &&
		    (!newest || strcmp(seen->name, newest->name) > 0))
			newest = seen;
	return newest;
}

static void note_visible(struct dataset *dataset, struct version *version)
{
	SCOPED(str_drop) char *tree = NULL;
	EXPECT(version->manifest, "Whole: %s passes for foreign", version->name);
	if (!observed(user_read(dataset, version, &tree)))
		return;
	const struct sighting *seen = sighting_of(version->name);
	EXPECT(!seen || (!seen->gone && str_equal(seen->tree, tree)), "Durable: %s has changed",
	       version->name);
	if (seen)
		return;
	if (user_layout == LAYOUT_PACKED)
		observed(shape_add(&shape, dataset, version));
	const json_t *header = version->manifest;
	ARRAY_PUSH(&ledger,
		   (struct sighting){
			   str_copy(version->name), TAKE(tree),
			   str_copy(record_text(header, "parent")),
			   str_copy(record_text(json_object_get(header, "job"), "id")),
			   .derived = str_equal(record_text(header, "message"), "derived") });
}

static void note_gone(struct dataset *dataset, struct sighting *seen)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	seen->gone = true;
	EXPECT(observed(claims_list(dataset, &claims)) &&
		       claims_have(&claims, seen->name, CLAIM_REMOVE),
	       "Durable: %s has gone without a prune", seen->name);
	EXPECT(seen != newest_below("9"), "Durable: the latest, %s, has gone", seen->name);
}

static void watch_name(struct dataset *dataset, const char *name)
{
	SCOPED(version_release) struct version version = { 0 };
	struct sighting *seen = sighting_of(name);
	if (!observed(version_look(dataset, name, (struct look){ RECORD_WHOLE }, &version)))
		return;
	if (version.state == VERSION_VISIBLE)
		note_visible(dataset, &version);
	else if (seen && !seen->gone)
		note_gone(dataset, seen);
}

static void watch(const char *path)
{
	if (!str_after(path, HOME "/") || strstr(path, JOBS_DIR) || strstr(path, WORK_DIR))
		return;
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(tags_release) struct tags tags = { 0 };
	const char *digits = strstr(path, "/202");
	SCOPED(str_drop) char *name = digits ? name_leading(digits + 1) : NULL;
	user_watch_no_damage(path);
	if (name)
		watch_name(dataset, name);
	if (strstr(path, OBJECTS_DIR))
		user_watch_intact(path);
	observed(tags_read(dataset, &tags));
	for (size_t i = 0; i < tags.count; i++) {
		const struct sighting *seen = sighting_of(tags.items[i].version);
		EXPECT(seen && !seen->gone, "Tagged: %s has gone", tags.items[i].version);
	}
}

/* Only a fault, a long pause or the given kind of refusal excuses a failure. */
static bool ended(const char *command, struct error *err, enum error_kind allowed)
{
	bool excused = !err || err->kind == allowed || sim_is_troubled();
	EXPECT(excused, "%s failed: %s", command, err->message);
	error_free(err);
	return !err && !sim_is_dead();
}

static void dawdle(void)
{
	error_free(clock_sleep(random_below(random_below(8) ? 3 * SECOND : 2 * MINUTE)));
}

static void note_printed(const char *name)
{
	EXPECT(sighting_of(name), "Durable: %s was printed but never visible", name);
	if (strcmp(name, ledger.newest_printed ?: "") > 0)
		str_replace(&ledger.newest_printed, str_copy(name));
}

static struct publish_options any_options(void)
{
	bool derived = random_below(3);
	return (struct publish_options){ derived ? "derived" : "plain",
					 .merge = derived ? MERGE_APPEND : MERGE_NONE };
}

/* A packed version that replaces the whole tree has new editions of tables or models. */
static char *with_tables(const char *tree, unsigned edition)
{
	if (user_layout != LAYOUT_PACKED)
		return str_copy(tree);
	return str_format(ledger.has_models ? "%s%s " MODELS("%u") : "%s%s " TABLES("%u"),
			  ledger.paged ? MANY " " : "", tree, edition, edition);
}

static void save_once(void)
{
	unsigned serial = ledger.serial++;
	struct publish_options options = any_options();
	SCOPED(str_drop)
	char *tree = str_format("s%02u/a=%u s%02u/b=%u", serial, serial, serial, serial);
	if (options.merge == MERGE_NONE)
		str_replace(&tree, with_tables(tree, serial));
	SCOPED(str_drop) char *before = str_copy(ledger.newest_printed ?: ""), *name = NULL;
	ended("save", user_save(tree, options, &name), ERR_STOP);
	if (!name)
		return;
	EXPECT(strcmp(name, before) > 0, "Ordered: %s came after %s", name, before);
	note_printed(name);
	EXPECT(!sighting_of(name) || strstr(sighting_of(name)->tree, tree),
	       "Durable: %s has another writer's data", name);
}

static void saver(void *unused)
{
	(void)unused;
	for (int round = 0; round < 2; round++)
		dawdle(), save_once();
}

/* With objects, this names again what a prune may be collecting at that moment. */
static void restorer(void *unused)
{
	(void)unused;
	for (int round = 0; round < 2; round++) {
		SCOPED(str_drop) char *name = NULL;
		dawdle();
		ended("restore", user_restore("latest~1", (struct publish_options){ 0 }, &name),
		      ERR_NOT_FOUND);
		if (name)
			note_printed(name);
	}
}

static void worker(void *arg)
{
	struct job_ledger *job = arg;
	for (int task = 0; task < TASKS; task++) {
		unsigned serial = ledger.serial++;
		SCOPED(str_drop) char *name = str_format("j%d%d", (int)(job - ledger.jobs), task);
		SCOPED(str_drop)
		char *tree = str_format("%s/a=%u. %s/b=%u.", name, serial, name, serial);
		bool won;
		if (ended("task", user_task(job->id, name, tree, &won), ERR_CONFLICT))
			strlist_add(won ? &job->won : &job->lost, tree);
	}
}

static void commit_job(struct job_ledger *job)
{
	SCOPED(str_drop) char *name = NULL;
	ended("commit", user_commit(job->id, any_options(), &name), ERR_CONFLICT);
	if (!name)
		return;
	EXPECT(!job->printed || str_equal(job->printed, name), "Once: %s and %s were both printed",
	       name, job->printed);
	note_printed(name);
	str_replace(&job->printed, TAKE(name));
}

static void committer(void *job)
{
	dawdle();
	commit_job(job);
}

static void aborter(void *arg)
{
	struct job_ledger *job = arg;
	dawdle();
	job->aborted = ended("abort", user_abort(job->id), ERR_CONFLICT);
}

static void pruner(void *unused)
{
	(void)unused;
	for (int round = 0; round < 3; round++) {
		dawdle();
		struct prune_options options = { .rules.last = 1, .archive = ledger.archiving };
		ended("prune", user_prune(HOME, options), ERR_STOP);
	}
}

static void tagger(void *tag)
{
	for (int round = 0; round < 3; round++) {
		dawdle();
		struct error *err = user_tag(tag, random_below(2) ? "latest" : "latest~1");
		ended("tag", error_ignore(err, ERR_NOT_FOUND), ERR_CONFLICT);
	}
}

static void read_latest(void)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(str_drop) char *before = str_copy(ledger.newest_printed), *tree = NULL;
	if (!ended("resolve", resolve(dataset, &(struct selector){ 0 }, RECORD_WHOLE, &version),
		   ERR_STOP))
		return;
	EXPECT(strcmp(version.name, before) >= 0, "Ordered: read %s after %s", version.name,
	       before);
	if (!ended("load", user_read(dataset, &version, &tree), ERR_NOT_FOUND))
		return;
	const struct sighting *seen = sighting_of(version.name);
	EXPECT(seen && str_equal(seen->tree, tree), "Whole: read %s from %s", tree, version.name);
}

static void reader(void *unused)
{
	(void)unused;
	for (int round = 0; round < 4; round++)
		dawdle(), read_latest();
}

static void check_serial(const struct sighting *seen)
{
	const struct sighting *before = newest_below(seen->name);
	EXPECT(str_equal(seen->parent, before->name), "Serial: %s builds on %s, not %s", seen->name,
	       seen->parent, before->name);
	SCOPED(str_drop) char *files = str_copy(before->tree);
	for (char *rest, *file = strtok_r(files, " ", &rest); file;
	     file = strtok_r(NULL, " ", &rest))
		EXPECT(strstr(seen->tree, file), "Serial: %s has lost %s", seen->name, file);
}

static void check_kept(const struct sighting *seen)
{
	SCOPED(dataset_drop) struct dataset *dataset = user_open(HOME);
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(str_drop) char *tree = NULL;
	if (observed(resolve(dataset, &(struct selector){ seen->name }, RECORD_WHOLE, &version)) &&
	    observed(user_read(dataset, &version, &tree)))
		EXPECT(str_equal(tree, seen->tree), "Durable: the archive of %s differs",
		       seen->name);
}

static void check_job(const struct job_ledger *job)
{
	const struct sighting *made = NULL;
	for (const struct sighting *seen = ledger.items; seen < ledger.items + ledger.count;
	     seen++) {
		if (!str_equal(seen->job, job->id))
			continue;
		EXPECT(!made, "Once: the job made %s and %s", made->name, seen->name);
		made = seen;
	}
	EXPECT(!made || !job->aborted, "Once: an aborted job made %s", made->name);
	EXPECT(str_equal(made ? made->name : NULL, job->printed), "Once: the job is not %s",
	       job->printed);
	for (size_t i = 0; made && i < job->won.count; i++)
		EXPECT(strstr(made->tree, job->won.items[i]), "Once: %s won in vain",
		       job->won.items[i]);
	for (size_t i = 0; made && i < job->lost.count; i++)
		EXPECT(!strstr(made->tree, job->lost.items[i]), "Once: %s got in",
		       job->lost.items[i]);
}

/* With the faults over, a commit must bring every job to an end, and a sweep must clear the rest.
 */
static void check_end(void)
{
	sim_land_late();
	for (struct job_ledger *job = ledger.jobs; job < ledger.jobs + JOBS; job++) {
		SCOPED(str_drop) char *name = NULL;
		SCOPED(error_drop)
		struct error *err = user_commit_winners(job->id, &name);
		EXPECT(!err || strstr(err->message, "aborted"), "Once: the job is stuck: %s",
		       err->message);
		EXPECT(!job->printed || str_equal(job->printed, name), "Once: %s was forgotten",
		       job->printed);
		str_replace(&job->printed, TAKE(name));
	}
	SCOPED(str_drop) char *litter = NULL;
	if (observed(user_sweep(HOME)) && observed(user_find_litter(HOME, &litter)))
		EXPECT(!litter, "the sweep left %s", litter);
	for (size_t i = 0; i < ledger.count; i++) {
		if (ledger.items[i].derived)
			check_serial(&ledger.items[i]);
		if (ledger.archiving)
			check_kept(&ledger.items[i]);
	}
	for (size_t i = 0; i < JOBS; i++)
		check_job(&ledger.jobs[i]);
}

static void cast(void)
{
	for (struct job_ledger *job = ledger.jobs; job < ledger.jobs + JOBS; job++) {
		sim_spawn(worker, job), sim_spawn(worker, job);
		sim_spawn(committer, job), sim_spawn(committer, job);
		if (!random_below(3))
			sim_spawn(aborter, job);
	}
	sim_spawn(saver, NULL), sim_spawn(saver, NULL), sim_spawn(saver, NULL);
	sim_spawn(pruner, NULL), sim_spawn(pruner, NULL);
	sim_spawn(tagger, "prod"), sim_spawn(tagger, "test");
	sim_spawn(reader, NULL), sim_spawn(reader, NULL);
	if (user_layout != LAYOUT_PLAIN)
		sim_spawn(restorer, NULL);
}

/* The seed chooses the kind of store too. Returns what was broken, or NULL. */
static const char *simulate(uint64_t seed, struct memory_setup setup)
{
	setup.kind = seed % MEMORY_KINDS;
	setup.watch = watch;
	sim_reset(seed);
	memory_reset(setup);
	ledger.paged = seed / MEMORY_KINDS % 2;
	ledger.has_models = seed % 5 < 2;
	user_saves_are_large = seed % 3;
	user_shares_cache = seed % 3 == 1;
	SCOPED(str_drop) char *first = with_tables("first=1", 99);
	OK(user_save(first, (struct publish_options){ 0 }, &ledger.newest_printed));
	for (struct job_ledger *job = ledger.jobs; job < ledger.jobs + JOBS; job++) {
		SCOPED(str_drop) char *tree = str_format("j%d=0", (int)(job - ledger.jobs));
		bool won;
		OK(user_begin(&job->id));
		OK(user_task(job->id, "first", tree, &won));
	}
	ledger.archiving = !random_below(4);
	sim_make_wild();
	cast();
	sim_run();
	check_end();
	ledger_release();
	return sim_first_violation();
}

TEST_LOOP(the_guarantees_hold_under_any_schedule, CLEAR_LAYOUTS)
{
	user_layout = _i;
	uint64_t first = unit_setting("SEED", 0), count = unit_setting("SEEDS", str_env("SEED") ? 1
										: _i ? 150
										     : 400);
	for (uint64_t seed = first; seed < first + count; seed++) {
		const char *broken = simulate(seed, (struct memory_setup){ 0 });
		ck_assert_msg(!broken, "%s, SEED=%" PRIu64 ": %s", layout_name(user_layout), seed,
			      broken);
	}
	/* A few runs may well lack something. */
	if (user_layout != LAYOUT_PACKED || count < 50)
		return;
	const char *lack = shape_lack(&shape) ?: shape_lack_of_numbers(&shape);
	ck_assert_msg(!lack, "no run had a %s", lack);
	ck_assert_uint_gt(shape.whole_numbers, 0);
}

TEST(a_seed_replays_its_run)
{
	simulate(2, (struct memory_setup){ 0 });
	unsigned requests = memory_requests();
	int64_t end = sim_time();
	simulate(2, (struct memory_setup){ 0 });
	ck_assert(memory_requests() == requests && sim_time() == end);
}

/* Dropping a step's write, or its condition, is leaving that step out. */
static const struct {
	struct memory_setup sabotage;
	const char *guarantee;
	uint64_t first_seed; /* spares the search its first few hundred schedules */
} omissions[] = {
	{ { .unlisted = ".write" }, "Whole" },
	{ { .unlisted = ".derive" }, "Whole" },
	{ { .dropped = ".tag" }, "Tagged", 100 },
	{ { .dropped = "/_seal" }, "Once" }, /* both JOB_SEAL and JOB_SEALING */
	{ { .dropped = "_fate.2" }, "Once" },
	{ { .unconditional = "_fate." }, "Once" },
	{ { .unconditional = JOB_TASKS }, "Once" },
};

TEST_LOOP(a_step_that_is_left_out_is_caught, (int)COUNT_OF(omissions))
{
	for (uint64_t seed = omissions[_i].first_seed;; seed++) {
		ck_assert_msg(seed < 2000, "no schedule broke %s", omissions[_i].guarantee);
		const char *broken = simulate(seed, omissions[_i].sabotage);
		if (broken && str_after(broken, omissions[_i].guarantee))
			return;
	}
}

static void save_merging(void *merge)
{
	struct publish_options options = { .merge = merge ? MERGE_APPEND : MERGE_NONE };
	error_free(user_save(merge ? "b=2" : "a=1", options, NULL));
}

static void land_late(void *unused)
{
	(void)unused;
	sim_land_late();
}

/*
 * A save dies at each request in turn. That request lands at each step of an append, which fences
 * the save. Returns what was broken, or NULL.
 */
static const char *land_during_fencing(const char *unconditional)
{
	for (unsigned death = 1, landing = 1;; landing++) {
		sim_reset(death);
		memory_reset((struct memory_setup){ MEMORY_COPIES, watch,
						    .unconditional = unconditional });
		OK(user_save("first=1", (struct publish_options){ 0 }, NULL));
		sim_plan_fault(death, FAULT_LATE_CRASH);
		sim_spawn(save_merging, NULL);
		sim_run();
		bool survived = sim_fault_is_pending();
		sim_pass(2 * MINUTE);
		sim_plan_stall(landing, SECOND, land_late);
		sim_spawn(save_merging, "append");
		sim_run();
		sim_land_late();
		ledger_release();
		if (sim_first_violation() || survived)
			return sim_first_violation();
		if (sim_fault_is_pending())
			death++, landing = 0;
	}
}

/* Fewer than one random schedule in a thousand has a manifest meet a tombstone. */
TEST(an_outcome_that_replaces_another_is_caught)
{
	ck_assert_pstr_eq(land_during_fencing(NULL), NULL);
	const char *broken = land_during_fencing(MANIFESTS_DIR);
	ck_assert_msg(broken && (str_after(broken, "Whole") || str_after(broken, "Durable")),
		      "it broke %s", broken ?: "nothing");
}
