#include "core/version/renamed.h"

#include "base/path.h"
#include "core/dataset/hint.h"
#include "core/dataset/side_file.h"
#include "core/version/outcome.h"
#include "core/version/search.h"

/* If any of the newest folders has a payload of the right name, the dataset was not renamed. */
#define FOLDERS_TO_TRY 8

/* Sets `other` to the folder's only entry, if the folder has one entry and no payload. */
static struct error *look_inside(struct dataset *dataset, const char *name, bool *has_payload,
				 char **other)
{
	SCOPED(strlist_release) struct strlist entries = { 0 };
	SCOPED(str_drop) char *payload = dataset_payload_key(dataset, name);
	struct error *err = store_find(dataset->store, payload, &(struct store_info){ 0 });
	*has_payload = !err;
	if (!error_catch(&err, ERR_NOT_FOUND))
		return err;
	TRY(store_list_names(dataset->store, name, &entries));
	const char *found = NULL;
	size_t count = 0;
	for (size_t i = 0; i < entries.count; i++) {
		const char *entry = entries.items[i];
		*has_payload |= str_equal(entry, dataset->name);
		if (*entry != '.' && side_file_kind(entry, false, 0) != SIDE_RECEIPT) {
			found = entry;
			count++;
		}
	}
	*other = count == 1 ? str_copy(found) : NULL;
	return NULL;
}

/* The entry may be a stranger's file in a version that has lost its payload. The manifest tells. */
static struct error *can_be_payload(struct dataset *dataset, const char *name, const char *entry,
				    bool *out)
{
	SCOPED(record_release) struct record outcome = { 0 };
	TRY(error_ignore(outcome_read(dataset, name, RECORD_HEADER, &outcome), ERR_DAMAGED));
	const char *recorded = record_text(outcome.header, "payload");
	*out = !outcome.header || str_equal(recorded, entry);
	if (recorded || !record_is(outcome.header, "manifest"))
		return NULL;
	SCOPED(str_drop) char *key = path_join(name, entry);
	struct store_info info = { .kind = STORE_UNKNOWN };
	TRY(error_ignore(store_find(dataset->store, key, &info), ERR_NOT_FOUND));
	bool is_folder = str_equal(record_text(outcome.header, "kind"), "tree") ||
			 record_text(outcome.header, "layout");
	*out = is_folder ? info.kind == STORE_DIR
			 : info.kind == STORE_FILE &&
				   info.size == record_totals(outcome.header).bytes;
	return NULL;
}

static struct error *find_former_name(struct dataset *dataset, char **out)
{
	SCOPED(history_release) struct history history;
	SCOPED(str_drop) char *former = NULL;
	history_start(&history, dataset, TIME_LAST);
	history.wants_one = true;
	for (int i = 0; i < FOLDERS_TO_TRY; i++) {
		int64_t time;
		char name[NAME_SIZE];
		bool has_payload, fits = false;
		SCOPED(str_drop) char *other = NULL;
		TRY(history_next(&history, &time));
		if (time == TIME_NONE)
			break;
		name_format(time, name);
		TRY(look_inside(dataset, name, &has_payload, &other));
		if (has_payload)
			return NULL;
		if (other && !former)
			TRY(can_be_payload(dataset, name, other, &fits));
		if (fits)
			former = TAKE(other);
	}
	*out = TAKE(former);
	return NULL;
}

static struct error *add_hint(struct error *err, struct dataset *dataset, const char *former)
{
	SCOPED(store_drop) struct store *real = store_resolved(dataset->store);
	SCOPED(str_drop) char *target = hint_location(store_url(real));
	if (str_equal(store_name(real), former))
		return error_hint(err, "a link to a dataset must have the dataset's name; use %s",
				  target);
	SCOPED(store_drop) struct store *parent = store_child(dataset->store, "");
	store_climb(&parent);
	SCOPED(str_drop) char *home = parent ? store_key_url(parent, former) : str_copy(former);
	SCOPED(error_drop)
	struct error *missing =
		parent ? store_find(parent, former, &(struct store_info){ 0 }) : NULL;
	SCOPED(str_drop) char *url = hint_operand(dataset->url);
	SCOPED(str_drop) char *word = str_shell_word(parent && !missing ? former : home);
	/* The former name is taken, as after cp -r, and moving back would mix two datasets. */
	if (parent && !missing)
		return error_hint(err,
				  "to rename a dataset, move it to DIR/%s, where DIR is a new "
				  "directory, and then run 'dsver copy DIR/%s %s --all'",
				  former, word, url);
	return error_hint(err,
			  "to rename a dataset, move it back to %s, and then run "
			  "'dsver copy %s %s --all'",
			  home, word, url);
}

struct error *renamed_check(struct dataset *dataset)
{
	SCOPED(str_drop) char *former = NULL;
	/* A version that the user may not read says nothing about the name. */
	TRY(error_ignore(find_former_name(dataset, &former), ERR_DENIED));
	if (!former)
		return NULL;
	dataset->is_renamed = true;
	return add_hint(error_new(ERR_DAMAGED,
				  "%s had another name: its versions hold %s, and not %s",
				  dataset->url, former, dataset->name),
			dataset, former);
}

struct error *renamed_check_by(struct dataset *dataset, const struct version *listed)
{
	/* Without real directories, a name with a manifest is visible without a look inside. */
	const char *recorded = record_text(listed->manifest, "payload");
	bool is_doubtful = listed->state == VERSION_GONE
				   ? !listed->removed
				   : recorded && !str_equal(recorded, dataset->name);
	return is_doubtful ? renamed_check(dataset) : NULL;
}

struct error *renamed_check_at(struct dataset *dataset, const char *name)
{
	SCOPED(str_drop) char *payload = dataset_payload_key(dataset, name);
	struct error *err = store_find(dataset->store, payload, &(struct store_info){ 0 });
	return error_catch(&err, ERR_NOT_FOUND) ? renamed_check(dataset)
						: error_ignore(err, ERR_DENIED);
}
