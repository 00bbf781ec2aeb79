#include "core/write/adopt.h"

#include <unistd.h>

#include "base/interrupt.h"
#include "base/password.h"
#include "base/path.h"
#include "core/dataset/discover.h"
#include "core/dataset/hint.h"
#include "core/local/saving.h"
#include "core/local/sqlite.h"
#include "core/read/open.h"
#include "core/read/resolve.h"

#define PLAN "_plan"
#define EMPTIED "_emptied"

struct adoption {
	struct dataset *dataset;
	const struct publish_options *options;
	struct dataset *parent; /* the directory that holds both, for its clock and its records */
	char *side;		/* the key of the folder beside the place, within `parent` */
	struct record plan;
};

static void adoption_release(struct adoption *adoption)
{
	dataset_drop(&adoption->parent);
	free(adoption->side);
	record_release(&adoption->plan);
}

/* Each attempt has a dataset of its own, so it never takes along what a killed attempt has left. */
static char *backup_key(const struct adoption *adoption, const char *token)
{
	return str_format("%s/%s/%s", adoption->side, token, adoption->dataset->name);
}

static struct error *open_backup(const struct adoption *adoption, const char *token,
				 struct dataset **out)
{
	if (!token || !path_is_contained(token) || strchr(token, '/'))
		return error_new(ERR_DAMAGED, "the plan in %s has no token", adoption->side);
	SCOPED(str_drop) char *key = backup_key(adoption, token);
	SCOPED(store_drop) struct store *store = store_child(adoption->parent->store, key);
	return dataset_at(store, out);
}

static struct error *publish_adopted(const struct adoption *adoption, struct dataset *target,
				     struct content *content, struct publish_result *out)
{
	json_auto_t *origin = json_pack("{ss}", "how", "adopt");
	struct publish_options options = *adoption->options;
	options.origin = origin;
	options.tags = (struct strlist){ 0 };
	/* An adoption that began without a password must be able to finish with one. */
	if (password_is_set() && !options.layout)
		options.layout = "plain";
	return publish(target, content, &options, out);
}

static bool note_entry(void *journaled, const char *name, const struct store_info *info,
		       struct file *file)
{
	(void)file;
	sqlite_note_entry(journaled, name, info);
	return true;
}

static struct error *scan_originals(struct dataset *dataset, struct scan_review review,
				    struct content **out)
{
	struct store_info info;
	TRY(store_find(dataset->store, "", &info));
	TRY(content_of_source(dataset->store, &info, (struct placement){ 0 }, review, out));
	EACH_FILE (file, (*out)->files) {
		SCOPED(str_drop) char *url = store_key_url(dataset->store, file->path);
		if (file->symlinked)
			return error_hint(error_new(ERR_FAILED,
						    "%s is, or lies behind, a symbolic link", url),
					  "'dsver save' copies what links lead to");
	}
	return NULL;
}

struct ownership {
	struct store *place;
	uint32_t new_group;
};

/*
 * Adoption makes the directories anew, as ours. If only another owner or group could enter a
 * directory, that would shut them out, and let our own group in.
 */
static struct error *check_ownership(const char *name, const struct store_info *info, void *arg)
{
	const struct ownership *ownership = arg;
	SCOPED(str_drop) char *url = store_key_url(ownership->place, name);
	if (!(info->withheld & 007))
		return NULL;
	if (!geteuid() && info->owner)
		return error_hint(
			error_new(ERR_FAILED,
				  "%s is private to user %u, who could not read the dataset", url,
				  info->owner),
			"adopt it as that user");
	if (*name && info->kind == STORE_DIR && info->withheld != WITHHELD_FROM_ALL &&
	    info->group != ownership->new_group)
		return error_hint(error_new(ERR_FAILED,
					    "%s is private to group %u, and would pass to group %u",
					    url, info->group, ownership->new_group),
				  "give %s that group too, and 'chmod g+s'",
				  store_url(ownership->place));
	return NULL;
}

static struct error *check_owners(struct store *place)
{
	struct store_info top;
	TRY(store_stat(place, "", &top));
	struct ownership ownership = { place, top.passes_group_on ? top.group : getegid() };
	TRY(check_ownership("", &top, &ownership));
	return store_walk(place, "", check_ownership, &ownership);
}

/* There is no way back once an original has been deleted, so all of them must be able to go. */
static struct error *check_adoptable(struct store *place)
{
	SCOPED(str_drop) char *dataset = NULL;
	TRY(store_check_removable(place, ""));
	if (store_traits(place)->local)
		TRY(check_owners(place));
	TRY(discover_within(place, &dataset));
	return dataset ? error_new(ERR_CONFLICT, "%s is a dataset already", dataset) : NULL;
}

static struct error *save_originals(struct adoption *adoption, const char *token,
				    struct content *content)
{
	SCOPED(dataset_drop) struct dataset *backup = NULL;
	SCOPED(publish_result_release) struct publish_result saved = { 0 };
	/* The place may be private, and its parent not. */
	TRY(store_make_private_dir(adoption->parent->store, adoption->side, WITHHELD_FROM_ALL));
	/* The originals are about to go, so here alone a user's files may be linked to. */
	content->stored = true;
	content->custody = CUSTODY_BORROWED;
	TRY(open_backup(adoption, token, &backup));
	return publish_adopted(adoption, backup, content, &saved);
}

static void undo_saving(const struct adoption *adoption, const char *token)
{
	SCOPED(str_drop) char *key = path_join(adoption->side, token);
	INTERRUPT_HOLD_OFF();
	error_free(store_remove_tree(adoption->parent->store, key));
	store_tidy(adoption->parent->store, adoption->side);
}

static struct error *back_up_originals(struct adoption *adoption)
{
	SCOPED(content_drop) struct content *content = NULL;
	SCOPED(filelist_release) struct filelist originals = { 0 };
	char token[TOKEN_SIZE];
	random_token(token);
	TRY(check_adoptable(adoption->dataset->store));
	SCOPED(strlist_release) struct strlist journaled = { 0 };
	TRY(scan_originals(adoption->dataset, (struct scan_review){ note_entry, &journaled },
			   &content));
	TRY(saving_check_databases(content, &journaled));
	EACH_FILE (file, content->files)
		TRY(filelist_add(&originals, *file));
	struct error *err = save_originals(adoption, token, content);
	if (err && err->kind != ERR_TRANSIENT)
		undo_saving(adoption, token);
	TRY(err);

	SCOPED(str_drop) char *key = path_join(adoption->side, PLAN);
	json_auto_t *header = record_header("adoption", token), *standing = NULL;
	TRY(record_create(adoption->parent, key, &(struct record){ header, originals }, &standing));
	return record_read(adoption->parent->store, key, RECORD_WHOLE, &adoption->plan);
}

/* Gives the keys of the files that are still in the place. Fails if one differs from the plan. */
static struct error *list_originals(const struct adoption *adoption, struct strlist *out)
{
	SCOPED(content_drop) struct content *content = NULL;
	struct error *err = scan_originals(adoption->dataset, (struct scan_review){ 0 }, &content);
	if (err)
		return error_ignore(err, ERR_NOT_FOUND);
	EACH_FILE (file, content->files) {
		const struct file *planned = filelist_find(&adoption->plan.files, file->path);
		SCOPED(str_drop) char *url = store_key_url(adoption->dataset->store, file->path);
		if (file->is_dir)
			continue;
		if (!planned || planned->size != file->size ||
		    !str_equal(planned->stamp, file->stamp))
			return error_hint(error_new(ERR_CONFLICT, "%s was written meanwhile", url),
					  "move it away, and adopt again");
		strlist_add(out, file->path);
	}
	return NULL;
}

static struct error *delete_originals(const struct adoption *adoption)
{
	struct store *store = adoption->dataset->store;
	SCOPED(strlist_release) struct strlist files = { 0 }, dirs = { 0 }, newcomers = { 0 };
	TRY(list_originals(adoption, &files));
	TRY(store_remove_files(store, &files));
	TRY(store_list_names(store, "", &dirs));
	/* A file that has come since would go with its directory, so that is an error. */
	TRY(list_originals(adoption, &newcomers));
	TRY(store_remove_dirs(store, &dirs));
	SCOPED(str_drop) char *key = path_join(adoption->side, EMPTIED);
	return store_put(adoption->parent->store, key, "", 0, WRITE_REPLACE);
}

/* Leaves `out` as it is unless there is a version. */
static struct error *find_latest(struct dataset *dataset, struct version *out)
{
	SCOPED(history_release) struct history history;
	SCOPED(version_release) struct version latest = { 0 };
	history_start(&history, dataset, TIME_LAST);
	TRY(resolve_newest(&history, RECORD_HEADER, &latest));
	if (latest.state == VERSION_VISIBLE)
		version_move(&latest, out);
	return NULL;
}

/* Links and copies leave the directory itself in place, with its owner and its permissions. */
static struct error *move_in(const struct adoption *adoption, struct publish_result *out)
{
	struct dataset *dataset = adoption->dataset;
	const struct store_traits *traits = store_traits(dataset->store);
	SCOPED(dataset_drop) struct dataset *backup = NULL;
	const char *token = record_text(adoption->plan.header, "token");
	TRY(open_backup(adoption, token, &backup));
	if (traits->renames && !traits->copies) {
		struct store_info place = { 0 };
		SCOPED(str_drop) char *key = backup_key(adoption, token);
		TRY(error_ignore(store_stat(dataset->store, "", &place), ERR_NOT_FOUND));
		if (place.withheld)
			TRY(store_make_private_dir(adoption->parent->store, key, place.withheld));
		store_tidy(dataset->store, "");
		TRY(store_rename(adoption->parent->store, key, dataset->name));
		return find_latest(dataset, &out->version);
	}
	SCOPED(version_release) struct version backed_up = { 0 };
	SCOPED(content_drop) struct content *content = NULL;
	TRY(resolve(backup, &(struct selector){ 0 }, RECORD_WHOLE, &backed_up));
	TRY(content_of_version(backup, &backed_up, &content));
	content->custody = CUSTODY_MOVED;
	return publish_adopted(adoption, dataset, content, out);
}

static bool was_adopted(const struct version *version)
{
	return str_equal(record_text(json_object_get(version->manifest, "origin"), "how"), "adopt");
}

static struct error *cannot_encrypt(const struct dataset *dataset)
{
	SCOPED(str_drop) char *url = str_shell_word(dataset->url);
	return error_hint(
		error_new(ERR_USAGE, "a password is set, and data cannot be encrypted in place"),
		"%s'dsver save NEW %s --layout encrypted' makes an encrypted dataset; to adopt it "
		"in the clear, unset " PASSWORD_VARIABLE " and " PASSWORD_FILE_VARIABLE,
		hint_is_far() ? "after a login on that host, " : "", url);
}

static struct error *carry_on(struct adoption *adoption, struct publish_result *out)
{
	struct store *parent = adoption->parent->store;
	SCOPED(str_drop) char *emptied = path_join(adoption->side, EMPTIED);
	if (!adoption->plan.header)
		TRY(password_is_set() ? cannot_encrypt(adoption->dataset)
				      : back_up_originals(adoption));
	/* From here on, stopping would leave the place half empty. */
	INTERRUPT_HOLD_OFF();
	struct store_info info;
	struct error *err = store_stat(parent, emptied, &info);
	if (error_catch(&err, ERR_NOT_FOUND))
		err = delete_originals(adoption);
	if (!err)
		err = move_in(adoption, out);
	return error_hint(err,
			  "nothing is lost: the data is safe in %s/%s, and adopting again goes on",
			  adoption->parent->url, adoption->side);
}

/* A save may have made a dataset of the place after a killed adoption had emptied it. */
static struct error *too_late(const struct adoption *adoption)
{
	struct error *err = error_new(ERR_CONFLICT, "it is a dataset already");
	const char *token = record_text(adoption->plan.header, "token");
	if (!token)
		return err;
	SCOPED(str_drop)
	char *key = backup_key(adoption, token),
	     *backup = store_key_url(adoption->parent->store, key);
	SCOPED(str_drop)
	char *from = hint_operand(backup), *to = str_shell_word(adoption->dataset->url);
	return error_hint(err, "its earlier data is safe; add it with: dsver copy %s %s", from, to);
}

static struct error *adopt_place(struct adoption *adoption, struct publish_result *out)
{
	SCOPED(str_drop) char *plan = path_join(adoption->side, PLAN);
	TRY(record_read(adoption->parent->store, plan, RECORD_WHOLE, &adoption->plan));
	TRY(find_latest(adoption->dataset, &out->version));
	out->unchanged = out->version.state == VERSION_VISIBLE;
	if (out->unchanged && !was_adopted(&out->version)) {
		version_release(&out->version);
		return too_late(adoption);
	}
	if (!out->unchanged)
		TRY(carry_on(adoption, out));
	return store_remove_tree(adoption->parent->store, adoption->side);
}

struct error *adopt(struct dataset *dataset, const struct publish_options *options,
		    struct publish_result *out)
{
	TRY(publish_check(dataset, options));
	SCOPED(adoption_release)
	struct adoption adoption = { dataset, options, dataset_clone(dataset),
				     str_format(ADOPTION_PREFIX "%s", dataset->name) };
	store_climb(&adoption.parent->store);
	adoption.parent->name = store_name(adoption.parent->store);
	adoption.parent->url = store_url(adoption.parent->store);
	TRY(error_wrap(adopt_place(&adoption, out), "cannot adopt %s", dataset->url));
	return publish_tags(dataset, options, out);
}
