#include "core/dataset/recognize.h"

#include <strings.h>

#include "core/dataset/name.h"
#include "core/dataset/side_file.h"

/* A place with custom-named versions shows one of them among its first entries. */
#define ENTRIES_TO_TRY 20

bool dataset_is_shown_by(const char *name, const struct store_info *info)
{
	return info->kind != STORE_FILE &&
	       (str_equal(name, RECORDS_DIR) || name_time(name) != TIME_NONE);
}

struct entries {
	bool ours;
	struct strlist names;
};

static void entries_release(struct entries *entries)
{
	strlist_release(&entries->names);
}

static struct error *note_entry(const char *name, const struct store_info *info, void *arg)
{
	struct entries *entries = arg;
	entries->ours = dataset_is_shown_by(name, info);
	/* Files such as .gitkeep, and a fresh file system's lost+found, leave a place vacant. */
	bool harmless = *name == '.' || str_equal(name, "lost+found") ||
			side_file_kind(name, false, 0) == SIDE_RECEIPT;
	if (!harmless)
		strlist_add(&entries->names, name);
	return entries->ours || entries->names.count == ENTRIES_TO_TRY ? error_stop() : NULL;
}

static struct error *list_entries(struct store *place, const char *key, struct entries *out)
{
	TRY(store_list(place, key, &(struct store_query){ 0 }, note_entry, out));
	strlist_sort(&out->names);
	return NULL;
}

struct error *dataset_is_at(struct store *store, const char *key, bool *out)
{
	SCOPED(entries_release) struct entries entries = { 0 };
	TRY(list_entries(store, key, &entries));
	*out = entries.ours;
	return NULL;
}

/* `other` gets an entry that is no part of a dataset, or NULL. */
static struct error *classify(struct store *place, enum place_kind *out, char **other)
{
	SCOPED(entries_release) struct entries entries = { 0 };
	TRY(list_entries(place, "", &entries));
	*out = entries.ours ? PLACE_DATASET : PLACE_VACANT;
	*other = NULL;
	if (entries.ours || !entries.names.count)
		return NULL;
	size_t payloads = 0;
	bool strangers = false;
	for (size_t i = 0; i < entries.names.count; i++) {
		const char *name = entries.names.items[i];
		SCOPED(entries_release) struct entries inside = { 0 };
		TRY(list_entries(place, name, &inside));
		/* A project's code lies in src/NAME, which looks like a custom version. */
		bool has_payload = !inside.ours && !str_equal(name, "src") &&
				   strlist_find(&inside.names, store_name(place)) >= 0;
		payloads += has_payload;
		if (has_payload && inside.names.count == 1)
			continue;
		bool is_folder = inside.names.count || inside.ours;
		if (is_folder ? !strangers : !*other && strncasecmp(name, "README", 6) != 0)
			str_replace(other, str_copy(name));
		strangers |= is_folder;
	}
	/* Among other folders, one payload such as raw/NAME may be chance, but two are not. */
	*out = payloads <= strangers ? PLACE_OTHER
	       : *other		     ? PLACE_CUSTOM_AND_MORE
				     : PLACE_CUSTOM_VERSIONS;
	if (*out == PLACE_OTHER && !*other)
		*other = str_copy(entries.names.items[0]);
	return NULL;
}

struct error *dataset_classify(struct store *place, enum place_kind *out)
{
	SCOPED(str_drop) char *other = NULL;
	return classify(place, out, &other);
}

struct error *dataset_check_vacant(struct dataset *dataset)
{
	struct store_info info;
	struct error *err = store_stat(dataset->store, "", &info);
	if (!err && info.kind != STORE_DIR)
		return error_hint(error_new(ERR_FAILED, "%s is not a dataset: it is %s",
					    dataset->url,
					    info.problem ? info.problem : "a plain file"),
				  "check the order of the operands; to version this file in place, "
				  "use 'dsver adopt'");
	/* A user who may use a prefix may still be denied the key of the same name. */
	TRY(error_ignore(err, ERR_NOT_FOUND, ERR_DENIED));
	SCOPED(str_drop) char *other = NULL;
	enum place_kind kind;
	TRY(classify(dataset->store, &kind, &other));
	if (!other)
		return NULL;
	return error_hint(error_new(ERR_FAILED,
				    "%s is not a dataset: it holds other things, like %s",
				    dataset->url, other),
			  "check the order of the operands; to version this directory in place, "
			  "use 'dsver adopt'");
}

/* An empty prefix is no dataset, even if the user is denied a look at the key of the same name. */
static bool is_empty_prefix(struct store *place)
{
	SCOPED(entries_release) struct entries entries = { 0 };
	SCOPED(error_drop) struct error *err = list_entries(place, "", &entries);
	return !err && !entries.ours && !entries.names.count;
}

struct error *dataset_check_exists(struct dataset *dataset)
{
	struct store_info info;
	struct error *err = store_find(dataset->store, "", &info);
	if (error_is(err, ERR_DENIED) && !store_traits(dataset->store)->directories &&
	    is_empty_prefix(dataset->store))
		err->kind = ERR_NOT_FOUND;
	if (error_catch(&err, ERR_NOT_FOUND))
		return error_first(store_check_bucket(dataset->store),
				   error_new(ERR_NOT_FOUND, "no such dataset: %s", dataset->url));
	TRY(err);
	err = dataset_check_vacant(dataset);
	const char *hint = name_time(dataset->name) != TIME_NONE
				   ? "it is a version: name its dataset, and add --version"
				   : "'dsver list-versions -r' finds the datasets below it";
	if (error_is(err, ERR_FAILED) && info.kind == STORE_DIR)
		str_replace(&err->hint, str_copy(hint));
	return error_recast(err, ERR_FAILED, ERR_NOT_FOUND);
}
