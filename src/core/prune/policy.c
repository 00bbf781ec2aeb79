#include "core/prune/policy.h"

#include "base/path.h"
#include "base/pool.h"
#include "core/read/archive.h"
#include "core/version/search.h"
#include "core/version/tag.h"

/* A version that is kept for one of these takes a place that another could have had. */
#define SCARCE_REASONS (~(unsigned)(KEEP_WITHIN | KEEP_TAGGED | KEEP_BUSY))
/* Past this many doomed versions, a remote store is asked for listings alone. */
#define MAX_DOOMED_INSPECTED 1000

struct policy {
	struct dataset *dataset;
	const struct rules *rules;
	struct fates *fates;
	struct claims claims;
	struct tags tags;
	struct times deriving; /* the names of derived commits that are not decided */
	int64_t now;
	struct {
		struct fate **items;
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

void fates_add(struct fates *fates, const char *name)
{
	ARRAY_PUSH(fates, (struct fate){ str_copy(name), .bytes = SIZE_UNKNOWN });
}

static void fate_release(struct fate *fate)
{
	free(fate->name);
	free(fate->other_file);
}

void fates_release(struct fates *fates)
{
	for (size_t i = 0; i < fates->count; i++)
		fate_release(&fates->items[i]);
	free(fates->items);
	*fates = (struct fates){ 0 };
}

/* An empty version must not push a good one out, so the rules that count do not see it. */
static void apply_rules(const struct rules *rules, int64_t now, struct fates *fates)
{
	SCOPED(memory_drop) int64_t *times = memory_zeroed(fates->count, sizeof(*times));
	SCOPED(memory_drop) unsigned *reasons = memory_zeroed(fates->count, sizeof(*reasons));
	size_t counted = 0;
	for (size_t i = 0; i < fates->count; i++)
		if (!fates->items[i].empty)
			times[counted++] = name_time(fates->items[i].name);
	rules_apply(rules, now, times, counted, reasons);
	counted = 0;
	for (size_t i = 0; i < fates->count; i++) {
		struct fate *fate = &fates->items[i];
		int64_t time = name_time(fate->name);
		if (fate->empty)
			rules_apply(&(struct rules){ .within = rules->within }, now, &time, 1,
				    &fate->reasons);
		else
			fate->reasons = reasons[counted++];
	}
}

static void keep_newest_until(struct fates *fates, int64_t until, enum reason reason)
{
	for (size_t i = 0; i < fates->count; i++) {
		if (name_time(fates->items[i].name) <= until) {
			fates->items[i].reasons |= reason;
			return;
		}
	}
}

/* The latest may be dated in the future, or be empty. Then the newest that is neither stays too. */
static void keep_current(struct fates *fates, int64_t now)
{
	for (size_t i = 0; i < fates->count; i++) {
		if (name_time(fates->items[i].name) <= now && !fates->items[i].empty) {
			fates->items[i].reasons |= i ? KEEP_CURRENT : 0;
			return;
		}
	}
}

static void give_reasons(struct policy *policy)
{
	struct fates *fates = policy->fates;
	apply_rules(policy->rules, policy->now, fates);
	keep_newest_until(fates, TIME_LAST, KEEP_LATEST);
	keep_current(fates, policy->now);
	for (size_t i = 0; i < policy->deriving.count; i++)
		keep_newest_until(fates, policy->deriving.items[i] - 1, KEEP_PARENT);
	for (struct fate *fate = fates->items; fate < fates->items + fates->count; fate++) {
		if (tags_on(&policy->tags, fate->name, NULL))
			fate->reasons |= KEEP_TAGGED;
		if (claims_have(&policy->claims, fate->name, CLAIM_WRITERS | CLAIM_TAG))
			fate->reasons |= KEEP_BUSY;
	}
}

/* A damaged manifest must not pass for a version worth keeping, but need not stop its removal. */
static struct error *inspect(size_t index, void *arg)
{
	struct policy *policy = arg;
	struct fate *fate = policy->in_doubt.items[index];
	SCOPED(version_release) struct version version = { 0 };
	struct look look = { RECORD_HEADER, .in_listing = true, .claims = &policy->claims };
	struct error *err = version_look(policy->dataset, fate->name, look, &version);
	fate->inspected = !err || fate->reasons;
	fate->void_name = !err && version.state != VERSION_VISIBLE;
	fate->empty = !err && version.empty;
	return fate->reasons ? err : error_ignore(err, ERR_DAMAGED);
}

static struct error *resolve_doubts(struct policy *policy)
{
	struct fates *fates = policy->fates;
	TRY(pool_for(policy->in_doubt.count, store_traits(policy->dataset->store)->width, inspect,
		     policy));
	policy->in_doubt.count = 0;
	size_t kept = 0;
	for (size_t i = 0; i < fates->count; i++) {
		if (fates->items[i].void_name)
			fate_release(&fates->items[i]);
		else
			fates->items[kept++] = fates->items[i];
	}
	fates->count = kept;
	return NULL;
}

/*
 * A folder that is no version must not use up a place, so whatever gets one is looked at. Each one
 * that fails passes its place to the next older folder. So that a long run of them does not cost a
 * pass each, every pass looks twice as far ahead as the one before.
 */
static struct error *choose(struct policy *policy)
{
	struct fates *fates = policy->fates;
	for (size_t ahead = 0;; ahead = LESSER(2 * ahead + 1, fates->count)) {
		give_reasons(policy);
		size_t left = 0;
		for (size_t i = 0; i < fates->count; i++) {
			struct fate *fate = &fates->items[i];
			if (fate->inspected)
				continue;
			if (fate->reasons & SCARCE_REASONS)
				left = ahead + 1;
			if (left ||
			    (fate->reasons && claims_have(&policy->claims, fate->name, CLAIM_ANY)))
				ARRAY_PUSH(&policy->in_doubt, fate);
			left -= left > 0;
		}
		if (!policy->in_doubt.count)
			return NULL;
		TRY(resolve_doubts(policy));
	}
}

/* What listings show of some versions' folders. */
struct survey {
	const struct policy *policy;
	struct strlist names;
	struct folder {
		struct fate *fate;
		bool has_data, maybe_unfinished;
		uint64_t files;	     /* in the payload */
		char *inner_records; /* a file of some dataset that lies within the payload */
	} * folders;
};

static void survey_release(struct survey *survey)
{
	for (size_t i = 0; i < survey->names.count; i++)
		free(survey->folders[i].inner_records);
	strlist_release(&survey->names);
	free(survey->folders);
}

static struct error *note_file(size_t dir, const char *name, const struct store_info *info,
			       void *arg)
{
	const struct survey *survey = arg;
	const struct policy *policy = survey->policy;
	struct folder *folder = &survey->folders[dir];
	const char *path = path_below(name, policy->dataset->name);
	if (info->kind == STORE_DIR)
		return NULL;
	enum side_kind kind = side_file_kind(path ? path : name, false, info->size);
	folder->fate->bytes += info->size;
	if (!path) {
		if (kind != SIDE_RECEIPT && !folder->fate->other_file)
			folder->fate->other_file = str_copy(name);
		return NULL;
	}
	folder->files++;
	folder->has_data |= side_file_is_data(kind);
	folder->maybe_unfinished |= kind == SIDE_STARTED || kind == SIDE_SCRATCH;
	if (kind == SIDE_SCRATCH && policy->now - info->modified < policy->dataset->grace)
		folder->fate->reasons |= KEEP_BUSY;
	if (!folder->inner_records && strstr(name, "/" RECORDS_DIR "/"))
		folder->inner_records = str_copy(name);
	return NULL;
}

/*
 * Removing a version deletes its whole folder, so that must hold nothing else: no file beside the
 * payload, and no dataset that was made within the payload afterwards.
 */
static struct error *keep_for_other_files(struct dataset *dataset, struct folder *folder)
{
	struct fate *fate = folder->fate;
	if (folder->inner_records && !fate->other_file) {
		SCOPED(version_release) struct version version = { 0 };
		struct totals totals = { 0 };
		TRY(error_ignore(version_look(dataset, fate->name, (struct look){ 0 }, &version),
				 ERR_DAMAGED));
		if (!version.manifest ||
		    (version_totals(&version, &totals) && folder->files > totals.files))
			fate->other_file = TAKE(folder->inner_records);
	}
	if (!fate->other_file)
		return NULL;
	/* Of a folder that is a link, only the link is deleted. */
	struct store_info info = { 0 };
	TRY(error_ignore(store_stat(dataset->store, fate->name, &info), ERR_NOT_FOUND));
	fate->reasons |= info.symlinked ? 0 : KEEP_OTHER_FILES;
	return NULL;
}

static struct error *survey_folders(struct survey *survey, bool all)
{
	const struct policy *policy = survey->policy;
	survey->folders = memory_zeroed(policy->fates->count, sizeof(*survey->folders));
	for (size_t i = policy->fates->count; i--;) {
		struct fate *fate = &policy->fates->items[i];
		if (fate->reasons && !all)
			continue;
		fate->bytes = 0;
		survey->folders[survey->names.count].fate = fate;
		strlist_add(&survey->names, fate->name);
	}
	TRY(store_survey(policy->dataset->store, &survey->names, note_file, survey));
	for (size_t i = 0; i < survey->names.count; i++)
		TRY(keep_for_other_files(policy->dataset, &survey->folders[i]));
	return NULL;
}

struct error *policy_measure(struct dataset *dataset, struct fates *fates)
{
	struct policy policy = { dataset, .fates = fates, .now = clock_now() };
	SCOPED(survey_release) struct survey survey = { &policy };
	return survey_folders(&survey, true);
}

static struct error *size_up(struct policy *policy, bool size_all)
{
	SCOPED(survey_release) struct survey survey = { policy };
	TRY(survey_folders(&survey, size_all));
	bool affordable = store_traits(policy->dataset->store)->local ||
			  survey.names.count <= MAX_DOOMED_INSPECTED;
	for (size_t i = 0; i < survey.names.count; i++) {
		const struct folder *folder = &survey.folders[i];
		bool doubtful = !folder->has_data || folder->maybe_unfinished ||
				claims_have(&policy->claims, folder->fate->name, CLAIM_ANY);
		if (!folder->fate->inspected && (affordable || doubtful))
			ARRAY_PUSH(&policy->in_doubt, folder->fate);
	}
	return resolve_doubts(policy);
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

/* Versions are listed before claims: a derived commit that we miss builds on the newest we saw. */
struct error *policy_decide(struct dataset *dataset, const struct rules *rules, bool size_all,
			    struct fates *out)
{
	SCOPED(policy_release) struct policy policy = { dataset, rules, out };
	SCOPED(times_release) struct times times = { 0 };
	TRY(history_between(dataset, TIME_FIRST, TIME_LAST, &times));
	while (times.count) {
		char name[NAME_SIZE];
		name_format(times.items[--times.count], name);
		fates_add(out, name);
	}
	if (!out->count)
		return NULL;
	TRY(claims_list(dataset, &policy.claims));
	TRY(find_deriving(&policy));
	TRY(tags_read_strictly(dataset, &policy.tags));
	policy.now = clock_now();
	TRY(choose(&policy));
	return size_up(&policy, size_all);
}

static struct error *size_archive(size_t index, void *arg)
{
	const struct policy *policy = arg;
	struct fate *fate = &policy->fates->items[index];
	SCOPED(version_release) struct version version = { 0 };
	struct totals totals;
	TRY(error_ignore(archive_look(policy->dataset, fate->name, &version), ERR_DAMAGED));
	if (version_totals(&version, &totals))
		fate->bytes = totals.bytes;
	return NULL;
}

struct error *policy_decide_archives(struct dataset *dataset, const struct rules *rules,
				     bool size_all, struct fates *out)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	SCOPED(tags_release) struct tags tags = { 0 };
	TRY(archive_list(dataset, &names));
	TRY(tags_read_strictly(dataset, &tags));
	for (size_t i = names.count; i--;)
		fates_add(out, names.items[i]);
	apply_rules(rules, clock_now(), out);
	for (size_t i = 0; i < out->count; i++)
		out->items[i].reasons |= tags_on(&tags, out->items[i].name, NULL) ? KEEP_TAGGED : 0;
	return pool_for(size_all ? out->count : 0, 4, size_archive,
			&(struct policy){ dataset, .fates = out });
}
