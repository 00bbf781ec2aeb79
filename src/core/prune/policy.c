#include "core/prune/policy.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/dataset/trial.h"
#include "core/read/archive.h"
#include "core/version/manifest.h"
#include "core/version/outcome.h"
#include "core/version/search.h"
#include "core/version/tag.h"

/*
 * Rules such as --keep-last have only so many places. If a folder that is no version took a place,
 * a good version would be removed in its stead, so whatever is kept for these reasons is inspected.
 */
#define SCARCE_REASONS (~(unsigned)(KEEP_WITHIN | KEEP_TAGGED | KEEP_BUSY))
/* Past this many doomed versions, a remote store is asked for listings alone. */
#define MAX_DOOMED_INSPECTED 1000

bool rules_keep_any(const struct rules *rules)
{
	bool any = rules->last || rules->within;
	for (size_t period = 0; period < PERIODS; period++)
		any |= rules->periods[period] > 0;
	return any;
}

/* The first time that a name can have fell on a Monday, so weeks counted from it are ISO's. */
static int64_t period_of(int64_t time, enum period period)
{
	static const int64_t lengths[] = { HOUR, DAY, 7 * DAY };
	if (period < PERIOD_MONTH)
		return (time - TIME_FIRST) / lengths[period];
	struct tm fields = timestamp_to_fields(time);
	return period == PERIOD_YEAR ? fields.tm_year : fields.tm_year * 12 + fields.tm_mon;
}

void rules_apply(const struct rules *rules, int64_t now, const int64_t *times, size_t count,
		 unsigned *reasons)
{
	for (size_t i = 0; i < count; i++) {
		reasons[i] = i < rules->last ? KEEP_LAST : 0;
		if (rules->within && now - times[i] <= rules->within)
			reasons[i] |= KEEP_WITHIN;
	}
	for (enum period period = 0; period < PERIODS; period++) {
		uint64_t left = rules->periods[period];
		for (size_t i = 0; i < count && left; i++) {
			if (i && period_of(times[i], period) == period_of(times[i - 1], period))
				continue;
			reasons[i] |= 1U << period;
			left--;
		}
	}
}

const char *reason_name(unsigned bit_number)
{
	static const char *const names[] = { "hourly",	   "daily",  "weekly", "monthly",
					     "yearly",	   "last",   "within", "latest",
					     "current",	   "tagged", "parent", "in-progress",
					     "other-files" };
	return bit_number < COUNT_OF(names) ? names[bit_number] : NULL;
}

struct policy {
	struct dataset *dataset;
	const struct rules *rules;
	struct decisions *decisions;
	struct claims claims;
	struct tags tags;
	struct times deriving; /* the names of derived commits that are not decided */
	int64_t now;
	struct {
		struct decision **items;
		size_t count, capacity;
	} in_doubt;
};

static void policy_release(struct policy *policy)
{
	claims_release(&policy->claims);
	tags_release(&policy->tags);
	times_release(&policy->deriving);
	free(policy->in_doubt.items);
}

void decisions_add(struct decisions *decisions, const char *name)
{
	ARRAY_PUSH(decisions, (struct decision){ str_copy(name), .bytes = SIZE_UNKNOWN });
}

static void decision_release(struct decision *decision)
{
	free(decision->name);
	free(decision->other_file);
}

void decisions_release(struct decisions *decisions)
{
	for (size_t i = 0; i < decisions->count; i++)
		decision_release(&decisions->items[i]);
	free(decisions->items);
	*decisions = (struct decisions){ 0 };
}

/* The rules that count versions skip an empty version, which must not push a good version out. */
static void apply_rules(const struct rules *rules, int64_t now, struct decisions *decisions)
{
	SCOPED(memory_drop) int64_t *times = memory_zeroed(decisions->count, sizeof(*times));
	SCOPED(memory_drop) unsigned *reasons = memory_zeroed(decisions->count, sizeof(*reasons));
	size_t counted = 0;
	for (size_t i = 0; i < decisions->count; i++)
		if (!decisions->items[i].empty)
			times[counted++] = name_time(decisions->items[i].name);
	rules_apply(rules, now, times, counted, reasons);
	counted = 0;
	for (size_t i = 0; i < decisions->count; i++) {
		struct decision *decision = &decisions->items[i];
		int64_t time = name_time(decision->name);
		if (decision->empty)
			rules_apply(&(struct rules){ .within = rules->within }, now, &time, 1,
				    &decision->reasons);
		else
			decision->reasons = reasons[counted++];
	}
}

static void keep_newest_until(struct decisions *decisions, int64_t until, enum reason reason)
{
	for (size_t i = 0; i < decisions->count; i++) {
		if (name_time(decisions->items[i].name) <= until) {
			decisions->items[i].reasons |= reason;
			return;
		}
	}
}

/* If the latest version is empty or dated in the future, the newest that is neither stays too. */
static void keep_current(struct decisions *decisions, int64_t now)
{
	for (size_t i = 0; i < decisions->count; i++) {
		if (name_time(decisions->items[i].name) <= now + CLOCK_SLACK &&
		    !decisions->items[i].empty) {
			decisions->items[i].reasons |= i ? KEEP_CURRENT : 0;
			return;
		}
	}
}

/* A writer whose clock was far behind has given a young version an old name. */
static void keep_young(struct policy *policy)
{
	int64_t within = policy->rules->within;
	for (size_t i = 0; within && i < policy->decisions->count; i++) {
		struct decision *decision = &policy->decisions->items[i];
		if (decision->written && policy->now - decision->written <= within)
			decision->reasons |= KEEP_WITHIN;
	}
}

/* Reading the store's clock takes a write, which a dry run spares unless an age matters. */
static struct error *read_clock(struct policy *policy, bool dry_run)
{
	policy->now = clock_now();
	bool matters = policy->rules->within ||
		       name_time(policy->decisions->items[0].name) > policy->now + CLOCK_SLACK;
	return matters || !dry_run ? trial_prune_time(policy->dataset, dry_run, &policy->now)
				   : NULL;
}

static void give_reasons(struct policy *policy)
{
	struct decisions *decisions = policy->decisions;
	apply_rules(policy->rules, policy->now, decisions);
	keep_newest_until(decisions, TIME_LAST, KEEP_LATEST);
	keep_current(decisions, policy->now);
	for (size_t i = 0; i < policy->deriving.count; i++)
		keep_newest_until(decisions, policy->deriving.items[i] - 1, KEEP_PARENT);
	for (struct decision *decision = decisions->items;
	     decision < decisions->items + decisions->count; decision++) {
		if (tags_on(&policy->tags, decision->name, NULL))
			decision->reasons |= KEEP_TAGGED;
		if (claims_have(&policy->claims, decision->name, CLAIM_WRITERS | CLAIM_TAG))
			decision->reasons |= KEEP_BUSY;
	}
}

/*
 * A damaged manifest stops the prune if its version is to be kept, since that version would take a
 * good version's place. If the version is to go anyway, the damage does not matter.
 */
static struct error *inspect(size_t index, void *arg)
{
	struct policy *policy = arg;
	struct decision *decision = policy->in_doubt.items[index];
	SCOPED(version_release) struct version version = { 0 };
	struct look look = { RECORD_HEADER, .in_listing = true, .takes_cold = true,
			     .claims = &policy->claims };
	struct error *err = version_look(policy->dataset, decision->name, look, &version);
	decision->inspected = !err || decision->reasons;
	decision->void_name = !err && version.state != VERSION_VISIBLE;
	decision->empty = !err && version.empty;
	decision->written = (int64_t)record_number(version.manifest, "written");
	return decision->reasons ? err : error_ignore(err, ERR_DAMAGED);
}

static struct error *resolve_doubts(struct policy *policy)
{
	struct decisions *decisions = policy->decisions;
	TRY(pool_for(policy->in_doubt.count, store_traits(policy->dataset->store)->width, inspect,
		     policy));
	policy->in_doubt.count = 0;
	size_t kept = 0;
	for (size_t i = 0; i < decisions->count; i++) {
		if (decisions->items[i].void_name)
			decision_release(&decisions->items[i]);
		else
			decisions->items[kept++] = decisions->items[i];
	}
	decisions->count = kept;
	return NULL;
}

/*
 * Applies the rules, inspects what they keep, drops the folders that are no versions, and repeats.
 * A long run of such folders would cost a pass each, so every pass inspects twice as many older
 * folders as the pass before.
 */
static struct error *choose(struct policy *policy)
{
	struct decisions *decisions = policy->decisions;
	for (size_t ahead = 0;; ahead = LESSER(2 * ahead + 1, decisions->count)) {
		give_reasons(policy);
		size_t left = 0;
		for (size_t i = 0; i < decisions->count; i++) {
			struct decision *decision = &decisions->items[i];
			if (decision->inspected)
				continue;
			if (decision->reasons & SCARCE_REASONS)
				left = ahead + 1;
			if (left || (decision->reasons &&
				     claims_have(&policy->claims, decision->name, CLAIM_ANY)))
				ARRAY_PUSH(&policy->in_doubt, decision);
			left -= left > 0;
		}
		if (!policy->in_doubt.count)
			return NULL;
		TRY(resolve_doubts(policy));
	}
}

/* What listings show of some versions' folders. */
struct inspection {
	const struct policy *policy;
	struct strlist names;
	struct version_folder {
		struct decision *decision;
		bool has_data, has_marker, maybe_unfinished;
		uint64_t files;	     /* in the payload */
		char *inner_records; /* a file of some dataset that lies within the payload */
	} * folders;
};

static void inspection_release(struct inspection *inspection)
{
	for (size_t i = 0; i < inspection->names.count; i++)
		free(inspection->folders[i].inner_records);
	strlist_release(&inspection->names);
	free(inspection->folders);
}

static struct error *note_file(size_t dir, const char *name, const struct store_info *info,
			       void *arg)
{
	const struct inspection *inspection = arg;
	const struct policy *policy = inspection->policy;
	struct version_folder *folder = &inspection->folders[dir];
	const char *path = path_below(name, policy->dataset->name);
	if (info->kind == STORE_DIR)
		return NULL;
	enum side_kind kind = side_file_kind(path ? path : name, false, info->size);
	folder->decision->bytes += info->size;
	if (!path) {
		if (kind != SIDE_RECEIPT && !folder->decision->other_file)
			folder->decision->other_file = str_copy(name);
		return NULL;
	}
	folder->files++;
	folder->has_marker |= str_equal(path, MARKER);
	folder->has_data |= side_file_is_data(kind);
	folder->maybe_unfinished |= kind == SIDE_STARTED || kind == SIDE_SCRATCH;
	if (kind == SIDE_SCRATCH && policy->now - info->modified < policy->dataset->grace)
		folder->decision->reasons |= KEEP_BUSY;
	if (!folder->inner_records && strstr(name, "/" RECORDS_DIR "/"))
		folder->inner_records = str_copy(name);
	return NULL;
}

/*
 * Removing a version deletes its whole folder, so the folder must hold nothing else: no file beside
 * the payload, and no dataset that was made within the payload afterwards.
 */
static struct error *keep_for_other_files(struct dataset *dataset, struct version_folder *folder)
{
	struct decision *decision = folder->decision;
	if (folder->inner_records && !decision->other_file) {
		SCOPED(version_release) struct version version = { 0 };
		struct totals totals = { 0 };
		TRY(error_ignore(version_look(dataset, decision->name,
					      (struct look){ .takes_cold = true }, &version),
				 ERR_DAMAGED));
		if (!version.manifest ||
		    (version_totals(&version, &totals) && folder->files > totals.files))
			decision->other_file = TAKE(folder->inner_records);
	}
	if (!decision->other_file)
		return NULL;
	/* If the folder is a link, only the link is deleted, so other files are safe. */
	struct store_info info = { 0 };
	TRY(error_ignore(store_stat(dataset->store, decision->name, &info), ERR_NOT_FOUND));
	decision->reasons |= info.symlinked ? 0 : KEEP_OTHER_FILES;
	return NULL;
}

/* A folder with a marker does not show the version's size, so the manifest is read. */
static struct error *size_by_manifest(size_t index, void *arg)
{
	const struct inspection *inspection = arg;
	struct decision *decision = inspection->folders[index].decision;
	struct dataset *dataset = inspection->policy->dataset;
	SCOPED(record_release) struct record outcome = { 0 };
	if (!inspection->folders[index].has_marker)
		return NULL;
	SCOPED(version_release) struct version version = { str_copy(decision->name) };
	struct totals totals;
	struct error *err = outcome_read(dataset, decision->name, RECORD_HEADER, &outcome);
	if (!err && record_is(outcome.header, "manifest"))
		err = error_ignore(manifest_take_header(dataset, &version, &outcome),
				   ERR_UNSUPPORTED);
	error_catch_cold(&err);
	TRY(error_ignore(err, ERR_DAMAGED));
	decision->bytes = version_totals(&version, &totals) ? totals.bytes : SIZE_UNKNOWN;
	return NULL;
}

static struct error *inspect_folders(struct inspection *inspection, bool all)
{
	const struct policy *policy = inspection->policy;
	inspection->folders = memory_zeroed(policy->decisions->count, sizeof(*inspection->folders));
	for (size_t i = policy->decisions->count; i--;) {
		struct decision *decision = &policy->decisions->items[i];
		if (decision->reasons && !all)
			continue;
		decision->bytes = 0;
		inspection->folders[inspection->names.count].decision = decision;
		strlist_add(&inspection->names, decision->name);
	}
	TRY(store_walk_dirs(policy->dataset->store, &inspection->names, note_file, inspection));
	for (size_t i = 0; i < inspection->names.count; i++)
		TRY(keep_for_other_files(policy->dataset, &inspection->folders[i]));
	return pool_for(inspection->names.count, store_traits(policy->dataset->store)->width,
			size_by_manifest, inspection);
}

struct error *policy_measure(struct dataset *dataset, struct decisions *decisions)
{
	struct policy policy = { dataset, .decisions = decisions, .now = clock_now() };
	SCOPED(inspection_release) struct inspection inspection = { &policy };
	return inspect_folders(&inspection, true);
}

static struct error *size_up(struct policy *policy, bool size_all)
{
	SCOPED(inspection_release) struct inspection inspection = { policy };
	TRY(inspect_folders(&inspection, size_all));
	bool affordable = store_traits(policy->dataset->store)->local || policy->rules->within ||
			  inspection.names.count <= MAX_DOOMED_INSPECTED;
	for (size_t i = 0; i < inspection.names.count; i++) {
		const struct version_folder *folder = &inspection.folders[i];
		bool doubtful = !folder->has_data || folder->maybe_unfinished ||
				claims_have(&policy->claims, folder->decision->name, CLAIM_ANY);
		if (!folder->decision->inspected && (affordable || doubtful))
			ARRAY_PUSH(&policy->in_doubt, folder->decision);
	}
	TRY(resolve_doubts(policy));
	keep_young(policy);
	return NULL;
}

static struct error *find_deriving(struct policy *policy)
{
	for (size_t i = 0; i < policy->claims.count; i++) {
		const struct claim *claim = &policy->claims.items[i];
		SCOPED(record_release) struct record outcome = { 0 };
		if (claim->kind != CLAIM_DERIVE || name_time(claim->version) == TIME_NONE)
			continue;
		TRY(outcome_read(policy->dataset, claim->version, RECORD_HEADER, &outcome));
		if (!outcome.header)
			ARRAY_PUSH(&policy->deriving, name_time(claim->version));
	}
	return NULL;
}

/*
 * The versions are listed before the claims. So a derived commit whose claim we miss began later,
 * and builds on the newest version that we saw or on a newer version. Neither gets removed.
 */
struct error *policy_decide(struct dataset *dataset, const struct rules *rules, bool dry_run,
			    struct decisions *out)
{
	SCOPED(policy_release) struct policy policy = { dataset, rules, out };
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(history_names(dataset, &names));
	for (size_t i = names.count; i--;)
		decisions_add(out, names.items[i]);
	if (!out->count)
		return NULL;
	TRY(claims_list(dataset, &policy.claims));
	TRY(find_deriving(&policy));
	TRY(tags_read_strictly(dataset, &policy.tags));
	TRY(read_clock(&policy, dry_run));
	TRY(choose(&policy));
	return size_up(&policy, dry_run);
}

static struct error *size_archive(size_t index, void *arg)
{
	const struct policy *policy = arg;
	struct decision *decision = &policy->decisions->items[index];
	SCOPED(version_release) struct version version = { 0 };
	struct totals totals;
	struct error *err = archive_look(policy->dataset, decision->name, &version);
	error_catch_cold(&err);
	TRY(error_ignore(err, ERR_DAMAGED));
	if (version_totals(&version, &totals))
		decision->bytes = totals.bytes;
	decision->written = (int64_t)record_number(version.manifest, "written");
	return NULL;
}

struct error *policy_decide_archives(struct dataset *dataset, const struct rules *rules,
				     bool dry_run, struct decisions *out)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	SCOPED(tags_release) struct tags tags = { 0 };
	TRY(history_archives(dataset, &names));
	TRY(tags_read_strictly(dataset, &tags));
	for (size_t i = names.count; i--;)
		decisions_add(out, names.items[i]);
	if (!out->count)
		return NULL;
	struct policy policy = { dataset, rules, out };
	TRY(read_clock(&policy, dry_run));
	apply_rules(rules, policy.now, out);
	for (size_t i = 0; i < out->count; i++)
		out->items[i].reasons |= tags_on(&tags, out->items[i].name, NULL) ? KEEP_TAGGED : 0;
	TRY(pool_for(dry_run || rules->within ? out->count : 0, 4, size_archive, &policy));
	keep_young(&policy);
	return NULL;
}
