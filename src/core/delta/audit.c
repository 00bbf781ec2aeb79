#include "core/delta/audit.h"

#include "base/report.h"
#include "core/dataset/hint.h"
#include "core/delta/replay.h"
#include "core/delta/update.h"

#define MOST_LOOKS 5

struct finding_in_log {
	const char *problem; /* NULL if the log is right */
	char *why, *version;
	int64_t head;
};

static void finding_release(struct finding_in_log *finding)
{
	free(finding->why);
	free(finding->version);
	*finding = (struct finding_in_log){ 0 };
}

static struct error *found(struct finding_in_log *out, const char *problem, const char *why)
{
	out->problem = problem;
	out->why = str_copy(why);
	return NULL;
}

static struct error *compare_files(struct delta_update *update, const struct version *latest,
				   struct finding_in_log *out)
{
	const struct delta_log *log = &update->log;
	SCOPED(delta_files_release) struct delta_files logged = { 0 }, real = { 0 };
	SCOPED(error_drop) struct error *err = delta_replay_strictly(log, &logged);
	if (error_is(err, ERR_DAMAGED))
		return found(out, "changed", err->message);
	if (err && err->kind != ERR_UNSUPPORTED)
		return TAKE(err);
	if (err)
		report_warning("only the last commit of the Delta Lake log is checked: %s",
			       err->message);
	TRY(delta_list_describe(&update->footers, delta_list_of(latest), &real));
	bool is_same = delta_digest_equal(delta_digest_of(&real), log->head.digest);
	for (size_t i = 0; !err && is_same && i < real.count; i++) {
		const struct delta_file *file = delta_files_find(&logged, real.items[i].object);
		is_same = file && file->rows == real.items[i].rows;
	}
	return is_same ? NULL : found(out, "changed", "it does not have the version's files");
}

/* A closed table is right for as long as Delta cannot describe the latest version. */
static struct error *check_closed(struct delta_update *update, const struct version *latest,
				  struct finding_in_log *out)
{
	SCOPED(error_drop)
	struct error *err = delta_change_make(&update->log, &update->footers, NULL,
					      delta_list_of(latest), &update->prepared);
	if (!error_is(err, ERR_UNSUPPORTED))
		return err ? TAKE(err) : found(out, "behind", "the table is closed to readers");
	report_warning("Delta Lake cannot describe version %s of %s, so its readers fail: %s",
		       latest->name, update->log.dataset->url, err->message);
	return NULL;
}

/* A writer brings the log up to date before it deletes its claim. */
static struct error *check_behind(struct dataset *dataset, const struct version *latest,
				  struct finding_in_log *out)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	TRY(error_ignore(claims_list(dataset, &claims), ERR_DENIED));
	int64_t heard =
		latest->name ? claims_last_heard(&claims, latest->name, CLAIM_WRITERS) : TIME_NONE;
	if (heard == TIME_NONE || heard < clock_now() - dataset->lease)
		return found(out, "behind", "it does not name the latest version");
	report_warning("the Delta Lake log of %s is yet to get version %s from its writer",
		       dataset->url, latest->name);
	return NULL;
}

static struct error *look(struct dataset *dataset, struct finding_in_log *out)
{
	SCOPED(delta_update_release)
	struct delta_update update = delta_update_for(dataset, DELTA_KEEP);
	SCOPED(version_release) struct version latest = { 0 };
	const struct delta_log *log = &update.log;
	bool has_log;
	TRY(delta_update_is_due(&update, &has_log));
	if (!has_log)
		return NULL;
	TRY(delta_find_latest(dataset, &latest));
	out->head = log->last;
	out->version = str_copy(latest.name ? latest.name : "");
	if (log->damage)
		return found(out, "changed", log->damage);
	if (delta_commit_names(&log->head, &latest))
		return compare_files(&update, &latest, out);
	if (delta_commit_is_closed(&log->head) && latest.name)
		return check_closed(&update, &latest, out);
	return check_behind(dataset, &latest, out);
}

/* Writers and prunes may be at work, so a finding counts only if a second look has it too. */
static struct error *look_until_sure(struct dataset *dataset, struct finding_in_log *out)
{
	for (int looks = 1;; looks++) {
		SCOPED(finding_release) struct finding_in_log before = *out;
		*out = (struct finding_in_log){ 0 };
		struct error *err = look(dataset, out);
		if (looks == MOST_LOOKS)
			return err;
		if (error_catch(&err, ERR_NOT_FOUND) || error_catch(&err, ERR_DAMAGED))
			continue;
		if (err || !out->problem ||
		    (before.problem && before.head == out->head &&
		     str_equal(before.version, out->version)))
			return err;
	}
}

struct error *delta_audit(struct audit *audit, enum delta_repair repair)
{
	struct dataset *dataset = audit->dataset;
	SCOPED(finding_release) struct finding_in_log finding = { 0 };
	TRY(error_wrap(look_until_sure(dataset, &finding), "cannot check the Delta Lake log of %s",
		       dataset->url));
	if (!finding.problem)
		return NULL;
	if (repair == DELTA_REPAIR) {
		SCOPED(delta_update_release)
		struct delta_update update = delta_update_for(dataset, DELTA_KEEP);
		update.must_close = str_equal(finding.problem, "changed");
		TRY(delta_update_run(&update));
	}
	audit->mended += repair != DELTA_ONLY_LOOK;
	audit->report(audit->arg, finding.version,
		      repair == DELTA_REPAIR	  ? "mended"
		      : repair == DELTA_ONLY_LOOK ? finding.problem
						  : "mendable",
		      DELTA_LOG_DIR);
	if (repair == DELTA_REPAIR)
		return NULL;
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	return error_hint(error_new(ERR_DAMAGED, "the Delta Lake log of %s is wrong: %s",
				    dataset->url, finding.why),
			  "'dsver verify %s --repair' mends it", url);
}
