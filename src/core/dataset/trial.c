#include "core/dataset/trial.h"

#include "base/report.h"
#include "core/dataset/tidy.h"

static struct error *try_with(struct dataset *dataset, const char *key)
{
	struct store_info info;
	TRY(store_touch(dataset->store, key));
	TRY(store_stat(dataset->store, key, &info));
	dataset->clock_offset = info.modified - clock_elapsed();
	dataset->create_holds = true;
	if (store_traits(dataset->store)->doubtful_create) {
		struct error *err = store_put(dataset->store, key, "", 0, WRITE_CREATE);
		dataset->create_holds = error_catch(&err, ERR_CONFLICT);
		TRY(err);
	}
	dataset->tried = true;
	return NULL;
}

static struct error *try_once(struct dataset *dataset)
{
	if (dataset->tried)
		return NULL;
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *key = str_format(RECORDS_DIR "/" STORE_TEMP_PREFIX "%s", token);
	struct error *err = error_recast(try_with(dataset, key), ERR_NOT_FOUND, ERR_FAILED);
	return error_first(err, store_remove(dataset->store, key));
}

struct error *trial_store_time(struct dataset *dataset, int64_t *out)
{
	TRY(try_once(dataset));
	*out = clock_elapsed() + dataset->clock_offset;
	return NULL;
}

struct error *trial_prune_time(struct dataset *dataset, bool dry_run, int64_t *out)
{
	if (dataset->tried)
		return trial_store_time(dataset, out);
	struct error *err = store_find(dataset->store, RECORDS_DIR, &(struct store_info){ 0 });
	bool has_records = !error_catch(&err, ERR_NOT_FOUND);
	TRY(err);
	*out = clock_now();
	err = trial_store_time(dataset, out);
	if (!has_records)
		tidy_dataset(dataset, 0);
	if (dry_run && (error_catch(&err, ERR_DENIED) || error_catch(&err, ERR_FAILED)))
		report_warning("the clock of %s cannot be read without writing, so this dry run "
			       "goes by the clock of this machine",
			       dataset->url);
	return err;
}

struct error *trial_require_create(struct dataset *dataset, const char *what)
{
	if (!store_traits(dataset->store)->doubtful_create)
		return NULL;
	TRY(try_once(dataset));
	if (dataset->create_holds)
		return NULL;
	return error_hint(error_new(ERR_UNSUPPORTED,
				    "%s cannot be safe on %s: its server ignores create-if-absent",
				    what, dataset->url),
			  "plain saves work there; for the rest, upgrade the server");
}
