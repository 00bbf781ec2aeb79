#include "core/dataset/passwords.h"

#include <openssl/crypto.h>

#include "base/interrupt.h"
#include "base/pool.h"
#include "core/dataset/hint.h"
#include "core/dataset/keyring.h"
#include "core/dataset/recognize.h"

/* Followed by the record's ID, a dot and a token. */
#define NOTICE_PREFIX "deleting-key."

static struct error *not_encrypted(struct dataset *dataset)
{
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	TRY(dataset_check_exists(dataset));
	return error_hint(error_new(ERR_NOT_FOUND, "%s is not encrypted", dataset->url),
			  "'dsver copy %s NEW --all --layout encrypted' makes an encrypted mirror",
			  url);
}

/* The sign tells a dataset that has lost its records from one that never had any. */
static struct error *unlock(struct dataset *dataset)
{
	SCOPED(claims_release) struct claims claims = { 0 };
	TRY(claims_list(dataset, &claims));
	if (claims.has_sign)
		dataset_note_encrypted(dataset);
	TRY(keyring_unlock(dataset));
	return dataset_is_encrypted(dataset) ? NULL : not_encrypted(dataset);
}

struct trial {
	const struct dataset *dataset;
	const struct password *password;
	struct key_records *records;
};

static struct error *try_record(size_t index, void *arg)
{
	const struct trial *trial = arg;
	const struct identity *ours = keyring_identity(trial->dataset);
	struct key_record *record = &trial->records->items[index];
	SCOPED(identity_wipe) struct identity found = { 0 };
	TRY(key_record_try(trial->dataset, record, trial->password, &found));
	if (record->fit == KEY_OPENS && ours &&
	    CRYPTO_memcmp(&found.secret, &ours->secret, sizeof(found.secret)) != 0)
		record->fit = KEY_UNUSABLE;
	return NULL;
}

static struct error *try_all(const struct dataset *dataset, const struct password *password,
			     struct key_records *records)
{
	return pool_for(LESSER(records->count, MOST_KEY_RECORDS), pool_busy_width(2, false),
			try_record, &(struct trial){ dataset, password, records });
}

static const struct key_record *find_opened(const struct key_records *records)
{
	for (size_t i = 0; i < records->count; i++)
		if (records->items[i].fit == KEY_OPENS)
			return &records->items[i];
	return NULL;
}

struct error *passwords_list(struct dataset *dataset, struct key_records *out)
{
	const struct password *password;
	TRY(key_records_list(dataset, out));
	if (!out->count)
		return unlock(dataset);
	if (!password_is_set())
		return NULL;
	TRY(password_get(&password));
	TRY(try_all(dataset, password, out));
	return find_opened(out) ? NULL : unlock(dataset);
}

struct survey {
	struct strlist notices; /* their names, without the prefix */
	struct key_records records;
};

static void survey_release(struct survey *survey)
{
	strlist_release(&survey->notices);
	key_records_release(&survey->records);
}

static struct error *note_notice(const char *name, const struct store_info *info, void *notices)
{
	(void)info;
	if (str_after(name, NOTICE_PREFIX))
		strlist_add(notices, str_after(name, NOTICE_PREFIX));
	return NULL;
}

/* A notice outlasts its record, so in this order a deletion shows in one listing or the other. */
static struct error *take_survey(struct dataset *dataset, struct survey *out)
{
	survey_release(out);
	TRY(store_list(dataset->store, CLAIMS_DIR, &(struct store_query){ 0 }, note_notice,
		       &out->notices));
	return key_records_list(dataset, &out->records);
}

static bool is_doomed(const struct survey *survey, const char *id)
{
	for (size_t i = 0; i < survey->notices.count; i++)
		if (str_after(survey->notices.items[i], id))
			return true;
	return false;
}

/* `text` is an ID, or the name of a notice. */
static bool has_record(const struct survey *survey, const char *text)
{
	for (size_t i = 0; i < survey->records.count; i++)
		if (str_after(text, survey->records.items[i].id))
			return true;
	return false;
}

/* Another's password cannot be tried, but a record that no password would open does not count. */
static struct error *check_one_stays(struct dataset *dataset, struct survey *survey, const char *id)
{
	const struct password *password;
	const char *rival = NULL;
	TRY(password_get(&password));
	for (size_t i = 0; i < survey->records.count; i++) {
		const struct key_record *record = &survey->records.items[i];
		if (str_equal(record->id, id))
			continue;
		if (is_doomed(survey, record->id)) {
			rival = record->id;
			continue;
		}
		TRY(try_record(i, &(struct trial){ dataset, password, &survey->records }));
		if (record->fit != KEY_UNUSABLE)
			return NULL;
	}
	if (rival)
		return error_hint(error_new(ERR_CONFLICT,
					    "the key record %s of %s stays, since another command "
					    "is deleting %s",
					    id, dataset->url, rival),
				  "if that command was killed, --add the password that is to stay");
	return error_hint(
		error_new(ERR_CONFLICT, "%s is the last sound key record of %s", id, dataset->url),
		"--add another password first");
}

/* Removes the notices of the record that we have deleted, and of any that had gone before. */
static struct error *clear_notices(struct dataset *dataset, const struct survey *survey,
				   const char *id)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	for (size_t i = 0; i < survey->notices.count; i++) {
		const char *notice = survey->notices.items[i];
		if (str_after(notice, id) || !has_record(survey, notice))
			strlist_take(&keys, str_format(CLAIMS_DIR "/" NOTICE_PREFIX "%s", notice));
	}
	return store_remove_files(dataset->store, &keys);
}

static struct error *delete_announced(struct dataset *dataset, const char *id)
{
	SCOPED(survey_release) struct survey survey = { 0 };
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop)
	char *notice = str_format(CLAIMS_DIR "/" NOTICE_PREFIX "%s.%s", id, token),
	     *key = key_record_key(id);
	unsigned unanswered = store_unanswered(dataset->store);
	struct error *err = store_touch(dataset->store, notice);
	if (!err)
		err = store_flush_one(dataset->store, notice);
	if (!err)
		err = take_survey(dataset, &survey);
	if (!err)
		err = check_one_stays(dataset, &survey, id);
	INTERRUPT_HOLD_OFF();
	if (err)
		return error_first(err, store_remove(dataset->store, notice));
	err = store_remove(dataset->store, key);
	if (!err)
		return clear_notices(dataset, &survey, id);
	/* While the deletion may yet land, nobody must count on the record. */
	return store_unanswered(dataset->store) != unanswered
		       ? err
		       : error_first(err, store_remove(dataset->store, notice));
}

struct error *passwords_delete(struct dataset *dataset, const char *id)
{
	SCOPED(survey_release) struct survey survey = { 0 };
	TRY(unlock(dataset));
	TRY(take_survey(dataset, &survey));
	if (strlen(id) != TOKEN_SIZE - 1 || !has_record(&survey, id))
		return error_hint(
			error_new(ERR_NOT_FOUND, "%s has no key record %s", dataset->url, id),
			"'dsver key' lists the IDs");
	return delete_announced(dataset, id);
}

/* Readers try only so many records. Adders may race, so each checks again after its write. */
static struct error *check_room(const struct dataset *dataset, size_t count)
{
	if (count <= MOST_KEY_RECORDS)
		return NULL;
	return error_hint(error_new(ERR_CONFLICT, "%s has the limit of %d key records",
				    dataset->url, MOST_KEY_RECORDS),
			  "--delete one first");
}

static struct error *confirm(struct dataset *dataset, const char *id,
			     const struct password *password)
{
	SCOPED(key_records_release) struct key_records records = { 0 };
	TRY(key_records_list(dataset, &records));
	TRY(check_room(dataset, records.count));
	for (size_t i = 0; i < records.count; i++)
		if (str_equal(records.items[i].id, id))
			TRY(try_record(i, &(struct trial){ dataset, password, &records }));
	return find_opened(&records)
		       ? NULL
		       : error_new(ERR_DAMAGED, "the new key record of %s does not read back",
				   dataset->url);
}

struct error *passwords_add(struct dataset *dataset, const char *file, char out[TOKEN_SIZE],
			    bool *is_new)
{
	SCOPED(password_wipe) struct password password = { 0 };
	SCOPED(survey_release) struct survey survey = { 0 };
	TRY(unlock(dataset));
	TRY(error_recast(password_read(file, &password), ERR_DENIED, ERR_USAGE));
	TRY(take_survey(dataset, &survey));
	TRY(try_all(dataset, &password, &survey.records));
	*is_new = false;
	for (size_t i = 0; i < survey.records.count; i++) {
		const struct key_record *record = &survey.records.items[i];
		if (record->fit == KEY_OPENS && !is_doomed(&survey, record->id)) {
			memcpy(out, record->id, TOKEN_SIZE);
			return NULL;
		}
	}
	TRY(check_room(dataset, survey.records.count + 1));
	*is_new = true;
	random_token(out);
	/* After a lost reply, the record that is in the way is our own. */
	TRY(error_ignore(key_record_create(dataset, out, keyring_identity(dataset), &password),
			 ERR_CONFLICT));
	struct error *err = confirm(dataset, out, &password);
	if (error_is(err, ERR_CONFLICT) || error_is(err, ERR_DAMAGED))
		error_free(delete_announced(dataset, out));
	return err;
}
