#include "core/doctor/doctor.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/timestamp.h"
#include "core/dataset/tidy.h"

#define SAMPLE "0123456789abcdef"
#define RACERS 8
#define RACES 3
#define LATENCY_SAMPLES 5
/* Some stores keep whole seconds. */
#define BETWEEN_BEATS (SECOND + SECOND / 5)
#define TOLERATED_SKEW (10 * SECOND)
#define SLOW_REQUEST (SECOND / 2)

struct patient {
	struct store *place;
	struct store *scratch; /* a folder below `place`; NULL if nothing may be written */
	/* A file that can be read, once there is one. */
	char *sample_key;
	struct buffer sample_start;
	bool was_written_to, can_be_read;
	int64_t first_beat, first_beat_at; /* by the store's clock, and by clock_elapsed() */
	char *detail;			   /* what the current check has to say, or NULL */
	bool skipped;			   /* the current check does not apply */
};

/* An error of the kind ERR_STOP from `run` is only a warning. */
struct check {
	const char *name;
	struct error *(*run)(struct patient *);
	const char *consequence; /* what will not work if the check fails */
	bool writes;
	bool is_vital; /* if this check fails, the later checks cannot be tried */
};

static struct error *skip(struct patient *patient, const char *why)
{
	patient->skipped = true;
	patient->detail = str_copy(why);
	return NULL;
}

static struct error *stop_at_once(const char *name, const struct store_info *info, void *arg)
{
	(void)name, (void)info, (void)arg;
	return error_stop();
}

static struct error *check_list(struct patient *patient)
{
	TRY(store_list(patient->place, "", &(struct store_query){ .batch = 1 }, stop_at_once,
		       NULL));
	return store_check_bucket(patient->place);
}

static int compare_times(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static struct error *check_latency(struct patient *patient)
{
	int64_t times[LATENCY_SAMPLES];
	for (size_t i = 0; i < LATENCY_SAMPLES; i++) {
		int64_t began = clock_elapsed();
		TRY(error_ignore(
			store_stat(patient->place, CLAIMS_DIR "/none", &(struct store_info){ 0 }),
			ERR_NOT_FOUND));
		times[i] = clock_elapsed() - began;
	}
	qsort(times, LATENCY_SAMPLES, sizeof(*times), compare_times);
	patient->detail = str_format("%" PRId64 " ms a request", times[LATENCY_SAMPLES / 2]);
	if (times[LATENCY_SAMPLES / 2] < SLOW_REQUEST)
		return NULL;
	return error_hint(error_new(ERR_STOP, "%s", patient->detail),
			  "a save takes about ten in a row; "
			  "use a nearer region, or --via a host that is near");
}

static struct error *check_write(struct patient *patient)
{
	struct store_write how = { WRITE_DATA, strlen(SAMPLE), .is_bulk = true };
	patient->was_written_to = true;
	TRY(store_write_bytes(patient->scratch, "file", &how,
			      (struct span){ SAMPLE, strlen(SAMPLE) }));
	TRY(store_flush_one(patient->scratch, "file"));
	patient->sample_key = path_join(store_name(patient->scratch), "file");
	return NULL;
}

static struct error *note_sample(const char *name, const struct store_info *info, void *arg)
{
	struct patient *patient = arg;
	if (info->kind != STORE_FILE || info->size < strlen(SAMPLE))
		return NULL;
	patient->sample_key = str_copy(name);
	return error_stop();
}

static struct error *check_read(struct patient *patient)
{
	if (!patient->scratch)
		TRY(store_walk(patient->place, "", note_sample, patient));
	if (!patient->sample_key)
		return skip(patient, "there is no file to read");
	struct error *err = store_read_range(patient->place, patient->sample_key, 0, strlen(SAMPLE),
					     &patient->sample_start);
	if (!patient->scratch && error_catch_cold(&err))
		return skip(patient, "the first file is in cold storage");
	if (err || !patient->scratch || str_equal(buffer_text(&patient->sample_start), SAMPLE))
		return err;
	return error_new(ERR_DAMAGED, "a file has come back with other bytes");
}

static struct error *check_range(struct patient *patient)
{
	SCOPED(buffer_release) struct buffer range = { 0 };
	if (patient->sample_start.size < strlen(SAMPLE))
		return skip(patient, "no file was read");
	TRY(store_read_range(patient->place, patient->sample_key, 3, 5, &range));
	patient->can_be_read =
		range.size == 5 && !memcmp(range.data, patient->sample_start.data + 3, 5);
	return patient->can_be_read
		       ? NULL
		       : error_new(ERR_FAILED, "other bytes have come than were asked for");
}

static struct error *check_clock(struct patient *patient)
{
	struct store_info info;
	int64_t before = clock_now();
	TRY(store_touch(patient->scratch, "beat"));
	patient->first_beat_at = clock_elapsed();
	int64_t after = clock_now();
	TRY(store_stat(patient->scratch, "beat", &info));
	patient->first_beat = info.modified;
	int64_t skew = GREATER(before - info.modified, info.modified - after);
	if (skew < TOLERATED_SKEW)
		return NULL;
	SCOPED(str_drop) char *amount = duration_format(skew);
	return error_hint(error_new(ERR_STOP, "this machine's clock is %s %s the store's", amount,
				    info.modified < before ? "ahead of" : "behind"),
			  "versions are named by this machine's, so --as-of and --max-age are off "
			  "by that much; set it");
}

static struct error *check_heartbeat(struct patient *patient)
{
	struct store_info info;
	if (!patient->first_beat_at)
		return skip(patient, "the clock could not be read");
	TRY(clock_sleep(patient->first_beat_at + BETWEEN_BEATS - clock_elapsed()));
	TRY(store_touch(patient->scratch, "beat"));
	TRY(store_stat(patient->scratch, "beat", &info));
	return info.modified > patient->first_beat
		       ? NULL
		       : error_hint(
				 error_new(ERR_FAILED, "touching a file does not renew its time"),
				 "set DSVER_LEASE above your longest save, for every command");
}

static struct error *write_three(struct store *store, const char *dir)
{
	for (const char *name = "abc"; *name; name++) {
		SCOPED(str_drop) char *key = str_format("%s/%c", dir, *name);
		TRY(store_put(store, key, "x", 1, WRITE_DATA));
	}
	return NULL;
}

static struct error *check_fresh_listing(struct patient *patient)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(write_three(patient->scratch, "names"));
	TRY(store_list_names(patient->scratch, "names", &names));
	return names.count == 3
		       ? NULL
		       : error_hint(error_new(ERR_FAILED, "a listing has shown %zu of 3 new files",
					      names.count),
				    "switch off any cache of listings, or let only one command "
				    "work on a dataset at a time");
}

static struct error *note_name(const char *name, const struct store_info *info, void *names)
{
	(void)info;
	strlist_add(names, name);
	return NULL;
}

static struct error *check_seek(struct patient *patient)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	struct store_query query = { "b", 10, .shortcut = true };
	if (!store_traits(patient->scratch)->seeks)
		return skip(patient, "this kind of store lists a directory whole");
	TRY(store_list(patient->scratch, "names", &query, note_name, &names));
	strlist_sort(&names);
	if (strlist_find(&names, "a") >= 0 || (!names.count && query.truncated))
		return error_hint(
			error_new(ERR_STOP, "the server lists from the start all the same"),
			"finding the latest version takes longer as they pile up; "
			"prune, or upgrade the server");
	return strlist_find(&names, "c") >= 0
		       ? NULL
		       : error_new(ERR_FAILED, "the listing has left out a later name");
}

struct race {
	struct store *store;
	char *key;
	atomic_uint winners;
};

static struct error *run_racer(size_t index, void *arg)
{
	struct race *race = arg;
	struct error *err = store_put(race->store, race->key, &SAMPLE[index], 1, WRITE_CREATE);
	race->winners += !err;
	return error_ignore(err, ERR_CONFLICT);
}

static struct error *check_create(struct patient *patient)
{
	for (int round = 0; round < RACES; round++) {
		SCOPED(str_drop) char *key = str_format("race-%d", round);
		struct race race = { patient->scratch, key };
		TRY(pool_for(RACERS, RACERS, run_racer, &race));
		if (!race.winners)
			return error_new(ERR_FAILED,
					 "the server says that a new file exists already");
		if (race.winners > 1)
			return error_hint(error_new(ERR_FAILED,
						    "%u writers have each created the same file",
						    race.winners),
					  "upgrade the server, or keep to plain saves");
	}
	return NULL;
}

/* Passes if reading has failed its own check, so that the fault is not blamed on writing too. */
static struct error *has_bytes(const struct patient *patient, const char *key, struct span expected)
{
	if (!patient->can_be_read)
		return NULL;
	SCOPED(source_drop) struct source *source = NULL;
	SCOPED(buffer_release) struct buffer found = { 0 };
	TRY(store_read(patient->scratch, key, expected.size, NULL, &source));
	TRY(source_collect(source, 2 * expected.size + KIB, &found));
	return found.size == expected.size &&
			       !memcmp(buffer_text(&found), expected.data, found.size)
		       ? NULL
		       : error_new(ERR_DAMAGED, "the file has come back with other bytes");
}

static struct error *check_replace(struct patient *patient)
{
	TRY(store_put(patient->scratch, "record", "old", 3, WRITE_REPLACE));
	TRY(store_put(patient->scratch, "record", "new", 3, WRITE_REPLACE));
	return has_bytes(patient, "record", (struct span){ "new", 3 });
}

static struct error *check_parts(struct patient *patient)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	for (uint64_t word = 0; bytes.size <= store_part_size(patient->scratch); word++)
		buffer_add(&bytes, &word, sizeof(word));
	struct span all = { bytes.data, bytes.size };
	TRY(store_write_bytes(patient->scratch, "large",
			      &(struct store_write){ WRITE_DATA, SIZE_UNKNOWN, .is_bulk = true },
			      all));
	return has_bytes(patient, "large", all);
}

static struct error *check_abort(struct patient *patient)
{
	if (!store_keeps_uploads(patient->scratch))
		return skip(patient, "dsver needs none in this kind of store");
	size_t size = store_part_size(patient->scratch) + 1;
	SCOPED(memory_drop) char *zeros = memory_zeroed(size, 1);
	SCOPED(sink_drop) struct sink *sink = NULL;
	TRY(store_write(patient->scratch, "unfinished",
			&(struct store_write){ WRITE_DATA, SIZE_UNKNOWN }, &sink));
	/* check_parts() has already reported any failure to write. */
	TRY(error_ignore(sink_write(sink, zeros, size), ERR_FAILED, ERR_DENIED));
	sink_free(TAKE(sink));
	struct error *err = store_abort_uploads_strictly(patient->scratch, "", INT64_MAX);
	if (!error_is(err, ERR_DENIED) && !error_is(err, ERR_UNSUPPORTED))
		return err;
	str_replace(&err->hint, str_copy("unfinished uploads stay, and are billed; allow listing "
					 "and aborting them, or add a lifecycle rule"));
	return error_recast(err, err->kind, ERR_STOP);
}

static struct error *check_copy(struct patient *patient)
{
	struct stamp stamp;
	if (!store_traits(patient->scratch)->copies)
		return skip(patient, "this kind of store has none");
	struct error *err = store_copy(
		patient->scratch, "copy",
		&(struct store_original){ patient->scratch, "file", strlen(SAMPLE) }, &stamp);
	if (!error_is(err, ERR_UNSUPPORTED))
		return err ? err
			   : has_bytes(patient, "copy", (struct span){ SAMPLE, strlen(SAMPLE) });
	str_replace(&err->hint,
		    str_copy("unchanged files are sent again; --layout shared needs no copies"));
	return error_recast(err, ERR_UNSUPPORTED, ERR_STOP);
}

static struct error *check_rename(struct patient *patient)
{
	if (!store_traits(patient->scratch)->renames)
		return skip(patient, "dsver needs none in this kind of store");
	TRY(write_three(patient->scratch, "before"));
	TRY(store_rename(patient->scratch, "before", "after"));
	return has_bytes(patient, "after/a", (struct span){ "x", 1 });
}

static struct error *check_delete(struct patient *patient)
{
	TRY(store_remove(patient->scratch, "file"));
	struct error *err = store_stat(patient->scratch, "file", &(struct store_info){ 0 });
	TRY(err ? error_ignore(err, ERR_NOT_FOUND)
		: error_new(ERR_FAILED, "a file is still there after it was deleted"));
	return store_keeps_removed(patient->scratch)
		       ? error_hint(error_new(ERR_STOP, "the store keeps what is deleted, as a "
							"versioned bucket does"),
				    "a prune frees no space; add a lifecycle rule that expires it")
		       : NULL;
}

static struct error *check_batch_delete(struct patient *patient)
{
	SCOPED(strlist_release) struct strlist keys = { 0 }, left = { 0 };
	TRY(store_list_names(patient->scratch, "names", &keys));
	for (size_t i = 0; i < keys.count; i++)
		str_replace(&keys.items[i], path_join("names", keys.items[i]));
	TRY(store_remove_files(patient->scratch, &keys));
	TRY(store_list_names(patient->scratch, "names", &left));
	if (left.count)
		return error_new(ERR_FAILED, "files are still listed after they were deleted");
	return store_removes_singly(patient->scratch)
		       ? error_hint(error_new(ERR_STOP, "the server has none"),
				    "a prune takes a request for each file; "
				    "--layout packed has fewer files")
		       : NULL;
}

/* Only reads, and shows whether the store answers at all. */
static const struct check first_check = { "list", check_list, "nothing will work",
					  .is_vital = true };

/* In the order in which they run, since some checks use the files that others leave. */
static const struct check later_checks[] = {
	{ "latency", check_latency, "no version can be found" },
	{ "write", check_write,
	  "nothing can be saved, tagged or pruned, and --read-only tries the rest", true, true },
	{ "clock", check_clock, "dead writers cannot be told from live ones", true },
	{ "read", check_read, "nothing can be loaded" },
	{ "ranged read", check_range, "large and packed files cannot be loaded" },
	{ "list new files", check_fresh_listing, "commands that run at once can undo each other",
	  true },
	{ "list after a name", check_seek, "the latest version can be missed", true },
	{ "create-if-absent", check_create,
	  "jobs, appends, --if-latest and the shared and packed layouts are refused, or unsafe",
	  true },
	{ "replace", check_replace, "tags cannot be moved, nor versions removed", true },
	{ "upload in parts", check_parts, "files above 8 MiB cannot be saved", true },
	{ "abort an upload", check_abort, "unfinished uploads stay, and are billed", true },
	{ "server-side copy", check_copy,
	  "saving an unchanged file, a restore and a commit can fail", true },
	{ "rename", check_rename, "nothing can be saved", true },
	{ "heartbeat", check_heartbeat, "a save that outlasts the lease is taken for dead", true },
	{ "delete", check_delete, "a save leaves its claim behind, and nothing can be pruned",
	  true },
	{ "batch delete", check_batch_delete, "a prune frees no space", true },
	{ 0 },
};

struct visit {
	struct patient patient;
	diagnosis_fn *tell;
	void *arg;
	unsigned missing_dirs; /* how many levels of the place did not exist at the start */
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

/* Reports how the check has ended. Gives ERR_STOP if the later checks cannot be tried. */
static struct error *conclude(struct visit *visit, const struct check *check, struct error *err)
{
	if (error_is(err, ERR_INTERRUPTED))
		return err;
	bool ends = err && check->is_vital;
	report(visit, check->name, check->consequence, err);
	return ends ? error_stop() : NULL;
}

/* The first request may find another region or login, so the facts are told only after it. */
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
