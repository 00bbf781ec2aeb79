#include "core/read/verify.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/report.h"
#include "core/content/content.h"
#include "core/dataset/inventory.h"
#include "core/layout/layouts.h"
#include "core/read/open.h"

/* From best to worst. A file is as bad as the worst thing that it is kept in. */
enum presence {
	PROVEN, /* it has been read already, for another version */
	AS_LISTED,
	RESTAMPED,
	WRONG_SIZE,
	ABSENT
};

/* The state of an item in an inventory. */
enum {
	UNSEEN,
	NAMED,
	INTACT,
	SUSPECT, /* it is being checked, or has failed its check */
};

struct check {
	struct dataset *dataset;
	struct version *version;
	struct verdict *verdict;
	struct known_objects *known; /* NULL until it is set to `own` */
	struct known_objects own;
	bool has_old_listing;
	struct inventory folder;
	struct checked_file {
		enum presence presence;
		struct inventory_item *object; /* if it is all of one */
	} * files;

	pthread_mutex_t lock;
};

void known_objects_release(struct known_objects *known)
{
	inventory_release(&known->inventory);
}

static void check_release(struct check *check)
{
	known_objects_release(&check->own);
	inventory_release(&check->folder);
	free(check->files);
}

const char *finding_name(enum finding_kind kind)
{
	return kind == FINDING_CHANGED ? "changed" : kind == FINDING_MISSING ? "missing" : "extra";
}

void verdict_release(struct verdict *verdict)
{
	for (size_t i = 0; i < verdict->count; i++)
		free(verdict->items[i].key);
	free(verdict->items);
	*verdict = (struct verdict){ 0 };
}

static void note(struct check *check, enum finding_kind kind, char *key)
{
	pthread_mutex_lock(&check->lock);
	ARRAY_PUSH(check->verdict, (struct finding){ kind, key });
	pthread_mutex_unlock(&check->lock);
}

static void note_file(struct check *check, enum finding_kind kind, const struct file *file)
{
	SCOPED(str_drop) char *payload = dataset_payload_key(check->dataset, check->version->name);
	note(check, kind, path_join(payload, file->path));
}

/* Two manifests might say different things of one object, so it is intact only as a given file. */
static struct labels identity_of(const struct file *file)
{
	struct labels identity = { 0 };
	if (file->hashed)
		memcpy(&identity, file->hash.bytes, sizeof(identity));
	return identity;
}

static enum presence judge(const struct stored *stored, const struct inventory_item *item)
{
	if (!item)
		return ABSENT;
	if (item->special ||
	    (stored->may_be_larger ? item->size < stored->size : item->size != stored->size))
		return WRONG_SIZE;
	if (!stored->file || stored->may_be_larger)
		return item->state == INTACT ? PROVEN : AS_LISTED;
	struct labels identity = identity_of(stored->file);
	if (item->state == INTACT && !memcmp(&item->users, &identity, sizeof(identity)))
		return PROVEN;
	return str_equal(stored->file->stamp, item->stamp) ? AS_LISTED : RESTAMPED;
}

/* An object may be newer than the listing that was made for another version. */
static struct error *ask_for(const struct check *check, const struct stored *stored,
			     enum presence *out)
{
	struct store_info info;
	struct error *err = store_stat(check->dataset->store, stored->key, &info);
	if (!err)
		*out = judge(stored,
			     &(struct inventory_item){ .size = info.size,
						       .stamp = info.stamp.text,
						       .special = info.kind != STORE_FILE });
	return error_ignore(err, ERR_NOT_FOUND);
}

static struct error *look_up(const struct stored *stored, void *arg)
{
	struct check *check = arg;
	bool is_object = path_below(stored->key, OBJECTS_DIR);
	struct inventory_item *item =
		inventory_find(is_object ? &check->known->inventory : &check->folder, stored->key);
	enum presence found = item && stored->damage ? WRONG_SIZE : judge(stored, item);
	if (!item && is_object && check->has_old_listing && !stored->damage)
		TRY(ask_for(check, stored, &found));
	if (item && item->state == UNSEEN)
		item->state = NAMED;
	if (!stored->file) {
		if (found >= WRONG_SIZE)
			note(check, found == ABSENT ? FINDING_MISSING : FINDING_CHANGED,
			     str_copy(stored->key));
		return NULL;
	}
	struct checked_file *checked = &check->files[stored->file - check->version->files.items];
	checked->presence = GREATER(checked->presence, found);
	checked->object = is_object && !stored->may_be_larger ? item : NULL;
	return NULL;
}

/* Engines leave receipts beside a payload, and scratch files within one that has no manifest. */
static bool is_extra(const struct check *check, const struct inventory_item *item)
{
	const char *name = path_below(item->key, check->version->name);
	if (!name || item->state != UNSEEN || item->placeholder)
		return false;
	const char *path = path_below(name, check->dataset->name);
	enum side_kind side = side_file_kind(path ? path : name, false, item->size);
	return path ? check->version->manifest || side != SIDE_SCRATCH : side != SIDE_RECEIPT;
}

static struct error *list_objects(struct check *check)
{
	if (!check->known)
		check->known = &check->own;
	check->has_old_listing = check->known->listed;
	if (check->known->listed || !layout_of(check->version)->has_objects)
		return NULL;
	check->known->listed = check->known->inventory.with_stamps = true;
	return inventory_add(&check->known->inventory, check->dataset, OBJECTS_DIR);
}

#define OBJECTS_AT_ONCE 8

struct checking {
	const struct check *check;
	struct inventory_item **items;
	size_t count, capacity;
};

static struct error *choose_unchecked(const struct stored *stored, void *arg)
{
	struct checking *checking = arg;
	struct inventory_item *item =
		stored->file && !stored->damage
			? inventory_find(&checking->check->known->inventory, stored->key)
			: NULL;
	if (item && !item->special && item->state <= NAMED) {
		item->state = SUSPECT;
		ARRAY_PUSH(checking, item);
	}
	return NULL;
}

static struct error *check_object(size_t index, void *arg)
{
	const struct checking *checking = arg;
	const struct check *check = checking->check;
	struct inventory_item *item = checking->items[index];
	bool intact = false;
	TRY(interrupt_check());
	TRY(layout_of(check->version)
		    ->check_object(check->dataset, item->key, item->size, &intact));
	if (intact)
		item->state = INTACT;
	else
		report_warning("%s/%s is not as it was written", check->dataset->url, item->key);
	return NULL;
}

/* Over many versions, each object is read once, and a file only if it has a suspect object. */
static struct error *check_objects(const struct check *check)
{
	struct checking checking = { check };
	if (check->known == &check->own || !layout_of(check->version)->check_object)
		return NULL;
	struct error *err =
		layout_each_stored(check->dataset, check->version, choose_unchecked, &checking);
	if (!err)
		err = pool_for(checking.count, OBJECTS_AT_ONCE, check_object, &checking);
	free(checking.items);
	return err;
}

static struct error *list_stored(struct check *check)
{
	struct version *version = check->version;
	check->files = memory_zeroed(version->files.count, sizeof(*check->files));
	for (size_t i = 0; version->archive && i < version->files.count; i++)
		check->files[i].presence = AS_LISTED;
	if (version->archive)
		return NULL;
	check->folder.with_stamps = true;
	TRY(inventory_add(&check->folder, check->dataset, version->name));
	TRY(list_objects(check));
	TRY(check_objects(check));
	TRY(layout_each_stored(check->dataset, version, look_up, check));
	for (size_t i = 0; i < version->files.count; i++)
		if (check->files[i].presence >= WRONG_SIZE)
			note_file(check,
				  check->files[i].presence == ABSENT ? FINDING_MISSING
								     : FINDING_CHANGED,
				  &version->files.items[i]);
	for (size_t i = 0; i < check->folder.count; i++)
		if (is_extra(check, &check->folder.items[i]))
			note(check, FINDING_EXTRA, str_copy(check->folder.items[i].key));
	return NULL;
}

static int compare_findings(const void *a, const void *b)
{
	return strcmp(((const struct finding *)a)->key, ((const struct finding *)b)->key);
}

/* Files that are missing because the version was pruned meanwhile are no damage. */
static struct error *conclude(struct check *check)
{
	ARRAY_SORT(check->verdict, compare_findings);
	if (!check->verdict->count)
		return NULL;
	struct error *err =
		version_confirm(check->dataset, check->version, error_new(ERR_DAMAGED, "damaged"));
	return error_ignore(err, ERR_DAMAGED);
}

struct error *verify_listing(struct dataset *dataset, struct version *version, struct verdict *out)
{
	SCOPED(check_release)
	struct check check = { dataset, version, out, .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(version_list_files(dataset, version));
	TRY(list_stored(&check));
	return conclude(&check);
}

static struct error *read_present(struct content *content, struct file *file, void *arg)
{
	struct check *check = arg;
	const struct checked_file *checked = &check->files[file - content->files->items];

	struct labels identity = identity_of(file);
	struct error *err = content_read(content, file, NULL);
	if (!err && checked->object) {
		pthread_mutex_lock(&check->lock);
		checked->object->state = INTACT;
		checked->object->users = identity;
		pthread_mutex_unlock(&check->lock);
	}
	if (error_catch(&err, ERR_DAMAGED))
		note_file(check, FINDING_CHANGED, file);
	return err;
}

struct error *verify_version(struct dataset *dataset, struct version *version,
			     struct known_objects *known, struct verdict *out)
{
	SCOPED(check_release)
	struct check check = { dataset, version, out, known, .lock = PTHREAD_MUTEX_INITIALIZER };
	SCOPED(content_drop) struct content *content = NULL;
	TRY(content_of_version(dataset, version, &content));
	TRY(list_stored(&check));
	out->checked = filelist_totals(&version->files);
	content_announce(content, "verifying");
	for (size_t i = 0; i < version->files.count; i++) {
		struct file *file = &version->files.items[i];
		file->spared =
			check.files[i].presence == PROVEN || check.files[i].presence >= WRONG_SIZE;
		report_progress(file->spared ? file->size : 0);
	}
	TRY(content_each(content, 2, read_present, &check));
	return conclude(&check);
}

static void spare_trusted(const struct check *check, const struct filelist *compared)
{
	bool is_dear = !store_traits(check->dataset->store)->local;
	for (size_t i = 0; i < check->version->files.count; i++) {
		struct file *file = &check->version->files.items[i];
		bool trusted = is_dear && file->hashed && check->files[i].presence <= AS_LISTED;
		file->spared = trusted || !filelist_find(compared, file->path);
	}
}

static struct error *read_doubtful(struct content *content, struct file *file, void *unused)
{
	(void)unused;
	return content_hash(content, file);
}

struct error *verify_compared(struct dataset *dataset, struct version *version,
			      const struct filelist *compared, bool *intact)
{
	SCOPED(verdict_release) struct verdict verdict = { 0 };
	SCOPED(check_release)
	struct check check = { dataset, version, &verdict, .lock = PTHREAD_MUTEX_INITIALIZER };
	SCOPED(content_drop) struct content *content = content_of_listed(dataset, version);
	TRY(list_stored(&check));
	*intact = false;
	for (size_t i = 0; i < verdict.count; i++)
		if (verdict.items[i].kind != FINDING_EXTRA)
			return NULL;

	/* The files that a derived commit replaces are the very ones to read. */
	content->with_excluded = true;
	spare_trusted(&check, compared);
	struct error *err = content_each(content, 2, read_doubtful, NULL);
	*intact = !err;
	return error_ignore(error_ignore(err, ERR_DAMAGED), ERR_NOT_FOUND);
}
