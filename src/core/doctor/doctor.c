#include "core/doctor/doctor.h"

#include "base/interrupt.h"
#include "core/dataset/tidy.h"
#include "core/doctor/checks.h"
#include <limits.h>

struct visit {
	struct patient patient;
	diagnosis_fn *tell;
	void *arg;
	unsigned missing_dirs; /* of the place and those above it, before anything was written */
	size_t failures;
	enum error_kind first_failure;
};

static void visit_release(struct visit *visit)
{
	store_drop(&visit->patient.place);
	store_drop(&visit->patient.scratch);
	free(visit->patient.sample_key);
	free(visit->patient.detail);
	buffer_release(&visit->patient.sample_start);
}

/* Takes the error. Its hint goes after what follows from it, less the one that leads here. */
static void report(struct visit *visit, const char *name, const char *consequence,
		   struct error *taken)
{
	SCOPED(error_drop) struct error *err = taken;
	SCOPED(str_drop) char *detail = TAKE(visit->patient.detail);
	struct diagnosis diagnosis = { name, visit->patient.skipped ? HEALTH_SKIPPED : HEALTH_OK,
				       detail };
	visit->patient.skipped = false;
	if (!err) {
		visit->tell(diagnosis, visit->arg);
		return;
	}
	const char *hint = err->hint ? err->hint : "", *ours = strstr(hint, DOCTOR_HINT);
	int length = (int)(!ours	 ? strlen(hint)
			   : ours > hint ? (size_t)(ours - hint) - strlen("; ")
					 : 0);
	bool warns = err->kind == ERR_STOP;
	SCOPED(str_drop)
	char *advice =
		warns ? str_copy(hint)
		      : str_format("%s; %.*s", consequence, length ? length : INT_MAX,
				   length ? hint
					  : "'dsver help stores' says what dsver needs of a store");
	visit->tell((struct diagnosis){ name, warns ? HEALTH_WARNING : HEALTH_FAILED, err->message,
					advice },
		    visit->arg);
	if (!warns && !visit->failures++)
		visit->first_failure = err->kind;
}

static void tell_fact(const char *name, const char *value, void *arg)
{
	const struct visit *visit = arg;
	visit->tell((struct diagnosis){ name, HEALTH_FACT, value }, visit->arg);
}

static struct error *run_checks(struct visit *visit)
{
	struct patient *patient = &visit->patient;
	/* The first request may find another region, or another way to log in. */
	struct error *err = checks->run(patient);
	tell_fact("location", store_url(patient->place), visit);
	struct error *no_login = store_describe(patient->place, tell_fact, visit);
	if (no_login) {
		error_free(err);
		report(visit, "credentials", "nothing will work", no_login);
		return NULL;
	}
	for (const struct check *check = checks; check->name; check++) {
		if (check->writes && !patient->scratch)
			continue;
		if (check == &checks[1] && patient->scratch)
			error_free(tidy_count_missing(patient->place, &visit->missing_dirs));
		if (check > checks)
			err = check->run(patient);
		if (error_is(err, ERR_INTERRUPTED))
			return err;
		bool ends = err && check->is_vital;
		report(visit, check->name, check->consequence, TAKE(err));
		if (ends)
			break;
	}
	return NULL;
}

static void clean_up(struct visit *visit)
{
	struct patient *patient = &visit->patient;
	INTERRUPT_HOLD_OFF();
	struct error *err = store_remove_tree(patient->scratch, "");
	/* If writing was refused, nothing is left. */
	if (err && (patient->sample_key || visit->first_failure == ERR_TRANSIENT))
		report(visit, "clean up", "a scratch folder is left behind",
		       error_wrap(err, "cannot remove %s", store_url(patient->scratch)));
	else
		error_free(err);
	tidy_made_dirs(patient->place, visit->missing_dirs);
}

struct error *doctor(const char *location, bool read_only, diagnosis_fn *tell, void *arg)
{
	SCOPED(visit_release) struct visit visit = { .tell = tell, arg };
	struct patient *patient = &visit.patient;
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *name = str_format(RECORDS_DIR "-doctor-%s", token);
	struct error *err = store_connect(location, &patient->place);
	if (err)
		report(&visit, "settings", "nothing will work", TAKE(err));
	if (patient->place && !read_only)
		patient->scratch = store_child(patient->place, name);
	if (patient->place)
		err = run_checks(&visit);
	if (patient->was_written_to)
		clean_up(&visit);
	if (err || !visit.failures)
		return err;
	return error_new(visit.first_failure, "%zu of the checks failed", visit.failures);
}
