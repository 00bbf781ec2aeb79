#include "core/write/sealing.h"

#include "base/path.h"
#include "core/dataset/hint.h"
#include "core/dataset/key_record.h"
#include "core/dataset/keyring.h"
#include "core/dataset/trial.h"
#include "core/pool/objects.h"
#include "core/read/resolve.h"
#include "core/version/search.h"

/* Where a record can be seen half written, a rival's gets this long to become whole. */
#define TORN_TRIES 20
#define TORN_PAUSE (SECOND / 4)

static struct error *cannot_become_encrypted(const struct dataset *dataset,
					     const struct publish_options *options)
{
	if (!options->layout)
		return error_hint(error_new(ERR_USAGE, "the source is encrypted, and %s is not",
					    dataset->url),
				  "to store the data there in the clear, name a --layout");
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	return error_hint(
		error_new(ERR_CONFLICT,
			  "%s has data in the clear, so it cannot become encrypted in place",
			  dataset->url),
		"'dsver copy %s NEW --all --layout encrypted' makes an encrypted mirror", url);
}

/* Pruning all versions may leave archives, tags' messages, or the objects of a suspended save. */
static struct error *find_work(struct dataset *dataset, bool *out)
{
	SCOPED(str_drop) char *objects = object_key("");
	const char *const holders[] = { ARCHIVE_DIR, JOBS_DIR, objects, TAG_LOG_DIR };
	SCOPED(claims_release) struct claims claims = { 0 };
	SCOPED(strlist_release) struct strlist folders = { 0 }, records = { 0 };
	TRY(claims_list(dataset, &claims));
	TRY(history_names(dataset, &folders));
	TRY(store_list_names(dataset->store, RECORDS_DIR, &records));
	*out = claims.count || folders.count;
	for (size_t i = 0; !*out && i < COUNT_OF(holders); i++) {
		SCOPED(strlist_release) struct strlist inside = { 0 };
		if (strlist_find(&records, path_base(holders[i])) >= 0)
			TRY(store_list_names(dataset->store, holders[i], &inside));
		*out = inside.count;
	}
	return NULL;
}

/* A password that is missing, or cannot be read, is ERR_DENIED too, but does not count as wrong. */
static bool is_wrong_password(const struct dataset *dataset, const struct error *err)
{
	if (!error_is(err, ERR_DENIED) || !dataset_is_encrypted(dataset))
		return false;
	SCOPED(error_drop) struct error *lack = password_get(&(const struct password *){ NULL });
	return !lack;
}

/*
 * A first save that failed may have left a record that is torn, or has a mistyped password. We
 * never delete that ourselves: by then a rival may have put a key in its place.
 */
static struct error *unlock_once_whole(struct dataset *dataset)
{
	struct error *err = keyring_unlock(dataset);
	for (int tries = 0; tries < TORN_TRIES && store_traits(dataset->store)->torn_records &&
			    error_catch(&err, ERR_DAMAGED);
	     tries++) {
		TRY(clock_sleep(TORN_PAUSE));
		err = keyring_unlock(dataset);
	}
	bool has_work = true,
	     is_stuck = error_is(err, ERR_DAMAGED) || is_wrong_password(dataset, err);
	SCOPED(error_drop) struct error *doubt = is_stuck ? find_work(dataset, &has_work) : NULL;
	if (!has_work && !doubt)
		str_replace(&err->hint,
			    str_copy("nothing is stored there yet: unless another command is "
				     "beginning it, delete " KEYS_DIR " in it and try again"));
	return err;
}

/*
 * The first record may have been deleted in favour of another while this writer stalled. Then ours
 * has an identity that nothing was encrypted to.
 */
static struct error *create_first_key(struct dataset *dataset, const struct password *password)
{
	SCOPED(identity_wipe) struct identity identity;
	SCOPED(key_records_release) struct key_records records = { 0 };
	SCOPED(str_drop) char *key = key_record_key(FIRST_KEY_ID);
	identity_new(&identity);
	struct error *err = key_record_create(dataset, FIRST_KEY_ID, &identity, password);
	if (err)
		return error_ignore(err, ERR_CONFLICT);
	TRY(key_records_list(dataset, &records));
	for (size_t i = 1; i < records.count; i++)
		if (records.items[i].modified < records.items[0].modified)
			return store_remove(dataset->store, key);
	return NULL;
}

static struct error *write_sign(struct dataset *dataset)
{
	TRY(store_touch(dataset->store, ENCRYPTION_SIGN));
	return store_flush_one(dataset->store, ENCRYPTION_SIGN);
}

static struct error *begin_encryption(struct dataset *dataset, bool has_work,
				      const struct publish_options *options)
{
	const struct password *password;
	if (has_work)
		return cannot_become_encrypted(dataset, options);
	TRY(error_wrap(password_get(&password), "cannot encrypt %s", dataset->url));
	if (options->dry_run)
		return NULL;
	TRY(trial_require_create(dataset, "the encrypted layout"));
	TRY(write_sign(dataset));
	TRY(find_work(dataset, &has_work));
	/* The work may be that of a rival that has begun the encryption first. */
	if (!has_work)
		TRY(create_first_key(dataset, password));
	TRY(unlock_once_whole(dataset));
	if (dataset_is_encrypted(dataset))
		return NULL;
	TRY(store_remove(dataset->store, ENCRYPTION_SIGN));
	return cannot_become_encrypted(dataset, options);
}

static struct error *check_no_sign(const struct dataset *dataset, const struct claims *claims)
{
	if (!claims->has_sign || dataset_is_encrypted(dataset))
		return NULL;
	return error_hint(
		error_new(ERR_CONFLICT, "%s is marked as encrypted, and has no key record",
			  dataset->url),
		"another command may be beginning it; if none is, and it has no encrypted "
		"version, delete " ENCRYPTION_SIGN " in it");
}

/* Without this, an encrypted dataset that has lost its key records would be refused as clear. */
static struct error *check_keys_not_lost(struct dataset *dataset)
{
	SCOPED(history_release) struct history history;
	SCOPED(version_release) struct version latest = { 0 };
	history_start(&history, dataset, TIME_LAST);
	struct error *err = resolve_newest(&history, RECORD_HEADER, &latest);
	TRY(error_ignore(err, ERR_DAMAGED, ERR_DENIED, ERR_NOT_FOUND));
	return dataset_is_encrypted(dataset) ? keyring_unlock(dataset) : NULL;
}

struct error *sealing_admit(struct dataset *dataset, const struct claims *claims, bool saw_versions,
			    const struct publish_options *options)
{
	bool encrypts =
		layout_named_encrypts(options->layout ? options->layout : options->first_layout);
	if (encrypts)
		TRY(saw_versions ? keyring_unlock(dataset) : unlock_once_whole(dataset));
	else
		TRY(keyring_admit(dataset, claims));
	if (saw_versions && (encrypts || claims->has_sign) && !dataset_is_encrypted(dataset))
		TRY(check_keys_not_lost(dataset));
	if (dataset_is_encrypted(dataset)) {
		if ((options->layout && !encrypts) || options->delta_lake == DELTA_START)
			return error_hint(
				error_new(ERR_USAGE, "%s is encrypted, and takes no other layout",
					  dataset->url),
				"'dsver copy' with a --layout makes a dataset in the clear");
		return claims->has_sign || options->dry_run ? NULL : write_sign(dataset);
	}
	if (encrypts && options->delta_lake == DELTA_START)
		return error_new(ERR_USAGE, "--delta-lake cannot go with the encrypted layout");
	if (encrypts)
		return begin_encryption(dataset, saw_versions || claims->count, options);
	TRY(check_no_sign(dataset, claims));
	if (saw_versions || options->layout || !password_is_set())
		return NULL;
	return error_hint(error_new(ERR_USAGE,
				    "a password is set, so the new dataset %s needs a --layout",
				    dataset->url),
			  "--layout encrypted uses the password; plain, shared and packed do not, "
			  "and with 'copy -r' they decrypt the encrypted datasets too, so copy a "
			  "clear dataset once by itself");
}

struct error *sealing_check(struct dataset *dataset, const struct publish_options *options)
{
	return sealing_admit(dataset, &(struct claims){ .has_sign = dataset_is_encrypted(dataset) },
			     true, options);
}

struct error *sealing_confirm(struct dataset *dataset, const struct claims *claims)
{
	if (!claims->has_sign || keyring_identity(dataset))
		return NULL;
	return error_new(ERR_CONFLICT, "another command has begun %s as an encrypted dataset",
			 dataset->url);
}
