#include "core/doctor/doctor.h"

#include "base/interrupt.h"
#include "core/dataset/tidy.h"
#include "core/doctor/checks.h"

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

/* A store's hint may end by recommending this very command, which is no help here. */
static char *own_hint(const struct error *err)
{
	const char *hint = err->hint ? err->hint : "";
	if (str_ends_with(hint, "; " DOCTOR_HINT))
		return str_slice(hint, strlen(hint) - strlen("; " DOCTOR_HINT));
	return str_copy(str_equal(hint, DOCTOR_HINT) ? "" : hint);
}

static char *advice_for(const struct error *err, const char *consequence)
{
	SCOPED(str_drop) char *hint = own_hint(err);
	if (err->kind == ERR_STOP)
		return TAKE(hint);
	return str_format("%s; %s", consequence,
			  *hint ? hint : "'dsver help stores' says what dsver needs of a store");
}

/* Tells how a check has ended, and frees its error. */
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
	bool warns = err->kind == ERR_STOP;
	SCOPED(str_drop) char *advice = advice_for(err, consequence);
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

/* Reports how the check has ended. Gives ERR_STOP if the later ones cannot be tried. */
static struct error *conclude(struct visit *visit, const struct check *check, struct error *err)
{
	if (error_is(err, ERR_INTERRUPTED))
		return err;
	bool ends = err && check->is_vital;
	report(visit, check->name, check->consequence, err);
	return ends ? error_stop() : NULL;
}

/* The first request may find another region, or another way to log in, so the facts follow it. */
static struct error *make_contact(struct visit *visit)
{
	struct patient *patient = &visit->patient;
	SCOPED(error_drop) struct error *err = first_check.run(patient);
	tell_fact("location", store_url(patient->place), visit);
	struct error *no_login = store_describe(patient->place, tell_fact, visit);
	if (!no_login)
		return conclude(visit, &first_check, TAKE(err));
	report(visit, "credentials", "nothing will work", no_login);
	return error_stop();
}

static struct error *run_checks(struct visit *visit)
{
	struct patient *patient = &visit->patient;
	TRY(make_contact(visit));
	if (patient->scratch)
		error_free(tidy_count_missing(patient->place, &visit->missing_dirs));
	for (const struct check *check = later_checks; check->name; check++)
		if (patient->scratch || !check->writes)
			TRY(conclude(visit, check, check->run(patient)));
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
		err = error_ignore(run_checks(&visit), ERR_STOP);
	if (patient->was_written_to)
		clean_up(&visit);
	if (err || !visit.failures)
		return err;
	return error_new(visit.first_failure, "%zu of the checks failed", visit.failures);
}
