#include "core/read/verify.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/report.h"
#include "core/content/content.h"
#include "core/layout/layout.h"
#include "core/pool/damage.h"
#include "core/read/archive.h"

/* From best to worst. A file is as bad as the worst thing that it is kept in. */
enum presence {
	PROVEN, /* it has been read already, for another version */
	AS_LISTED,
	DOUBTFUL, /* it has been written to since, or damage is on record */
	WRONG_SIZE,
	ABSENT
};

/* The state of an item in an inventory. */
enum {
	UNSEEN,
	NAMED,
	CHECKED, /* read by itself, but not shown to be the right object */
	GENUINE,
};

struct check {
	struct dataset *dataset;
	struct version *version;
	struct verdict *verdict;
	struct known_objects *known; /* NULL until it is set to `own` */
	struct known_objects own;
	bool has_old_listing;
	/* Optional: finds `last_check` once a pack turns up, and is then set to NULL. */
	struct error *(*find_last_check)(struct dataset *, const struct version *, int64_t *out);
	struct inventory folder;
	const struct strlist *shunned; /* or NULL */
	int64_t last_check;	       /* a pack that is newer is in doubt */
	struct strlist lost, cold;     /* keys */
	struct checked_file {
		enum presence presence;
		bool is_cold, is_whole;
	} * files;
	struct subset doubtful; /* the files that read_doubtful() reads */
	pthread_mutex_t lock;
};

void known_objects_release(struct known_objects *known)
{
	inventory_release(&known->inventory);
	free(known->proofs.items);
	index_release(&known->proof_index);
}

struct error *known_objects_refresh(struct known_objects *known, struct dataset *dataset,
				    const char *key)
{
	struct store_info info;
	if (!known->listed || !object_at_key(key))
		return NULL;
	struct error *err = store_stat(dataset->store, key, &info);
	if (err)
		return error_ignore(err, ERR_NOT_FOUND);
	struct inventory_item *old = inventory_find(&known->inventory, key);
	struct inventory_item item = { key, "", info.size, info.modified };
	if (old && str_equal(old->key, key))
		*old = (struct inventory_item){ old->key, "", info.size, info.modified };
	else
		inventory_add_item(&known->inventory, item);
	return NULL;
}

static struct check check_of(struct dataset *dataset, struct version *version, struct verdict *out)
{
	return (struct check){ dataset, version, out, .last_check = INT64_MAX,
			       .lock = PTHREAD_MUTEX_INITIALIZER };
}

static void check_release(struct check *check)
{
	known_objects_release(&check->own);
	inventory_release(&check->folder);
	strlist_release(&check->lost);
	strlist_release(&check->cold);
	free(check->files);
	subset_release(&check->doubtful);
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
	strlist_release(&verdict->unsound);
	*verdict = (struct verdict){ 0 };
}

static struct checked_file *checked(const struct check *check, const struct file *file)
{
	return &check->files[file - check->version->files.items];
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

/* Two manifests might say different things of one object, so it is sound only as a given file. */
static struct hash proof_of(const struct file *file)
{
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	hasher_add(hasher, file->at.text, strlen(file->at.text));
	hasher_add(hasher, &file->hash, file->hashed ? sizeof(file->hash) : 0);
	return hasher_result(hasher);
}

static bool is_proven(const struct known_objects *known, const struct file *file)
{
	if (!file->at.text || !known->proofs.count)
		return false;
	struct hash proof = proof_of(file);
	uint64_t hash = index_hash(&proof, sizeof(proof));
	const uint32_t *at;
	for (size_t tried = 0; (at = index_next(&known->proof_index, hash, &tried));)
		if (hash_equal(known->proofs.items[*at], proof))
			return true;
	return false;
}

/* A server may give milliseconds in a listing, and only seconds for one file. */
static bool is_newer(const struct check *check, int64_t modified)
{
	int64_t tick = store_traits(check->dataset->store)->local ? 1 : SECOND;
	return modified / tick > check->last_check / tick;
}

static bool is_on_record(const struct check *check, const struct stored *stored)
{
	return damage_covers(check->shunned, stored->key) ||
	       (stored->file && !stored->may_be_larger &&
		damage_covers_path(check->shunned, stored->file->path));
}

static enum presence judge(const struct check *check, const struct stored *stored,
			   const struct inventory_item *item)
{
	if (!item)
		return ABSENT;
	uint64_t size = inventory_size_inside(check->dataset, item);
	if (item->special || stored->damage ||
	    (stored->may_be_larger ? size < stored->size : size != stored->size))
		return WRONG_SIZE;
	if (item->state == GENUINE)
		return PROVEN;
	bool is_rewritten = !stored->file || stored->may_be_larger
				    ? is_newer(check, item->modified)
				    : !str_equal(stored->file->stamp, item->stamp);
	return is_rewritten || is_on_record(check, stored) ? DOUBTFUL : AS_LISTED;
}

/* An object may be newer than the listing that was made for another version. */
static struct error *ask_for(const struct check *check, const struct stored *stored,
			     enum presence *out)
{
	struct store_info info;
	struct error *err = store_stat(check->dataset->store, stored->key, &info);
	if (!err)
		*out = judge(check, stored,
			     &(struct inventory_item){ stored->key, .size = info.size,
						       .stamp = info.stamp.text,
						       .special = info.kind != STORE_FILE });
	return error_ignore(err, ERR_NOT_FOUND);
}

/* The files of a pack come one after the other, so checking the last key keeps out most repeats. */
static void add_key(struct strlist *keys, const char *key)
{
	if (!keys->count || !str_equal(keys->items[keys->count - 1], key))
		strlist_add(keys, key);
}

static struct error *list_objects(const struct check *check)
{
	if (check->known->listed)
		return NULL;
	check->known->listed = check->known->inventory.with_stamps = true;
	return objects_list(check->dataset, &check->known->inventory);
}

static struct error *look_up(const struct stored *stored, void *arg)
{
	struct check *check = arg;
	bool is_object = object_at_key(stored->key);
	if (is_object)
		TRY(list_objects(check));
	if (stored->file && stored->may_be_larger && check->find_last_check)
		TRY(TAKE(check->find_last_check)(check->dataset, check->version,
						 &check->last_check));
	struct inventory_item *item =
		inventory_find(is_object ? &check->known->inventory : &check->folder, stored->key);
	enum presence found = judge(check, stored, item);
	if (!item && is_object && check->has_old_listing && !stored->damage)
		TRY(ask_for(check, stored, &found));
	if (item && item->state == UNSEEN)
		item->state = NAMED;
	if (found >= WRONG_SIZE && (is_object || stored->file))
		add_key(&check->lost, stored->key);
	if (item && item->cold && is_object)
		add_key(&check->cold, stored->key);
	if (!stored->file) {
		if (found >= WRONG_SIZE)
			note(check, found == ABSENT ? FINDING_MISSING : FINDING_CHANGED,
			     str_copy(stored->key));
		return NULL;
	}
	struct checked_file *file = checked(check, stored->file);
	file->presence = GREATER(file->presence, found);
	file->is_whole = !stored->may_be_larger;
	file->is_cold |= item && item->cold;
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

#define OBJECTS_AT_ONCE 8

struct checking {
	struct check *check;
	struct inventory_item **items;
	size_t count, capacity;
};

static struct error *choose_unchecked(const struct stored *stored, void *arg)
{
	struct checking *checking = arg;
	if (!stored->file || !stored->may_be_larger || stored->damage)
		return NULL;
	TRY(list_objects(checking->check));
	struct inventory_item *item =
		inventory_find(&checking->check->known->inventory, stored->key);
	if (item && !item->special && item->state <= NAMED) {
		item->state = CHECKED;
		ARRAY_PUSH(checking, item);
	}
	return NULL;
}

static struct error *check_object(size_t index, void *arg)
{
	const struct checking *checking = arg;
	struct check *check = checking->check;
	struct inventory_item *item = checking->items[index];
	enum object_health health;
	TRY(interrupt_check());
	TRY(layout_check_object(check->dataset, check->version, item, &health));
	if (health == OBJECT_GENUINE)
		item->state = GENUINE;
	if (health != OBJECT_DAMAGED)
		return NULL;
	pthread_mutex_lock(&check->lock);
	strlist_add(&check->verdict->unsound, item->key);
	pthread_mutex_unlock(&check->lock);
	report_warning("%s/%s is not as it was written", check->dataset->url, item->key);
	damage_record_object(check->dataset, version_witness(check->version), path_base(item->key));
	return NULL;
}

/* Over many versions, each object is read once, and a file only if that leaves it in doubt. */
static struct error *check_objects(struct check *check)
{
	struct checking checking = { check };
	if (check->known == &check->own)
		return NULL;
	struct error *err =
		layout_each_object(check->dataset, check->version, choose_unchecked, &checking);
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
	if (!check->known)
		check->known = &check->own;
	check->has_old_listing = check->known->listed;
	TRY(check_objects(check));
	TRY(layout_each_stored(check->dataset, version, look_up, check));
	damage_record(check->dataset, version_witness(version), &check->lost);
	EACH_FILE (file, &version->files) {
		enum presence presence = checked(check, file)->presence;
		if (presence >= WRONG_SIZE)
			note_file(check, presence == ABSENT ? FINDING_MISSING : FINDING_CHANGED,
				  file);
	}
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
	SCOPED(check_release) struct check check = check_of(dataset, version, out);
	TRY(version_list_files(dataset, version));
	TRY(list_stored(&check));
	return conclude(&check);
}

static struct error *read_present(struct content *content, const struct file *file, void *arg)
{
	struct check *check = arg;
	struct known_objects *known = check->known;
	bool is_kept = file->at.text && known && known != &check->own;
	struct hash proof = is_kept ? proof_of(file) : (struct hash){ 0 };
	struct error *err = content_read(content, file, NULL);
	if (!err && is_kept) {
		pthread_mutex_lock(&check->lock);
		index_add(&known->proof_index, index_hash(&proof, sizeof(proof)),
			  (uint32_t)known->proofs.count);
		ARRAY_PUSH(&known->proofs, proof);
		pthread_mutex_unlock(&check->lock);
	}
	if (error_catch(&err, ERR_DAMAGED))
		note_file(check, FINDING_CHANGED, file);
	return err;
}

static struct error *add_if_recorded(const struct stored *stored, void *arg)
{
	struct check *check = arg;
	if (object_at_key(stored->key) && damage_covers(check->shunned, stored->key))
		add_key(&check->lost, stored->key);
	return NULL;
}

/* Deletes the records of damage of a sound version's objects, after reading each pack in full. */
static struct error *acquit_objects(struct check *check, const struct strlist *recorded)
{
	SCOPED(strlist_release) struct strlist sound = { 0 };
	if (!damage_covers_any_object(recorded))
		return NULL;
	check->shunned = recorded;
	TRY(layout_each_object(check->dataset, check->version, add_if_recorded, check));
	strlist_sort(&check->lost);
	for (size_t i = 0; i < check->lost.count; i++) {
		const char *key = check->lost.items[i];
		const struct inventory_item *item = inventory_find(&check->known->inventory, key);
		enum object_health health = OBJECT_DAMAGED;
		if (item)
			TRY(layout_check_object(check->dataset, check->version, item, &health));
		if (health != OBJECT_DAMAGED)
			strlist_take(&sound, damage_id(key));
	}
	damage_forget(check->dataset, &sound);
	return NULL;
}

/* Unlike content_of_listed(), never copies the list, so new hashes go to the version. */
static struct content *open_listed(struct dataset *dataset, struct version *version)
{
	return version->archive ? archive_content(version) : layout_open(dataset, version);
}

struct error *verify_version(struct dataset *dataset, struct version *version,
			     const struct strlist *recorded, struct known_objects *known,
			     struct verdict *out)
{
	return verify_again(dataset, version, recorded, known, NULL, out);
}

struct error *verify_again(struct dataset *dataset, struct version *version,
			   const struct strlist *recorded, struct known_objects *known,
			   const struct subset *damaged, struct verdict *out)
{
	SCOPED(check_release) struct check check = check_of(dataset, version, out);
	check.known = known;
	TRY(version_list_files(dataset, version));
	SCOPED(content_drop) struct content *content = open_listed(dataset, version);
	TRY(list_stored(&check));
	out->checked = filelist_totals(&version->files);
	content_announce(content, "verifying");
	SUBSET(unread, &version->files);
	EACH_FILE (file, &version->files) {
		enum presence presence = checked(&check, file)->presence;
		bool is_settled =
			presence >= WRONG_SIZE ||
			(damaged ? !subset_has(damaged, file)
				 : presence == PROVEN || (known && is_proven(known, file)));
		subset_set(&unread, file, !is_settled);
		report_progress(is_settled ? file->size : 0);
	}
	TRY(content_each(content, &unread, 2, read_present, &check));
	return out->count ? conclude(&check) : acquit_objects(&check, recorded);
}

static struct error *read_doubtful(struct check *check)
{
	SCOPED(content_drop) struct content *content = open_listed(check->dataset, check->version);
	return content_each(content, &check->doubtful, 2, NULL, NULL);
}

struct error *verify_compared(struct dataset *dataset, struct version *version, struct trust trust,
			      enum soundness *out)
{
	SCOPED(verdict_release) struct verdict verdict = { 0 };
	SCOPED(check_release) struct check check = check_of(dataset, version, &verdict);
	bool reads_all = trust.reads_all || store_traits(dataset->store)->local, is_cold = false;
	check.shunned = trust.shunned;
	check.find_last_check = reads_all ? NULL : version_find_checked;
	TRY(list_stored(&check));
	*out = VERSION_IS_DAMAGED;
	for (size_t i = 0; i < verdict.count; i++)
		if (verdict.items[i].kind != FINDING_EXTRA)
			return NULL;
	check.doubtful = subset_none(&version->files);
	EACH_FILE (file, &version->files) {
		const struct checked_file *found = checked(&check, file);
		bool is_trusted = file->hashed && !reads_all && found->presence <= AS_LISTED;
		if (!filelist_find(trust.compared, file->path))
			continue;
		is_cold |= found->is_cold;
		subset_set(&check.doubtful, file, !found->is_cold && !is_trusted);
	}
	struct error *err = read_doubtful(&check);
	if (!err)
		*out = is_cold ? VERSION_IS_COLD : VERSION_IS_SOUND;
	return error_ignore(err, ERR_DAMAGED, ERR_NOT_FOUND);
}

struct error *verify_kept(struct dataset *dataset, struct version *version,
			  const struct subset *kept, struct strlist *shunned)
{
	SCOPED(verdict_release) struct verdict verdict = { 0 };
	SCOPED(check_release) struct check check = check_of(dataset, version, &verdict);
	check.find_last_check = version_find_written;
	TRY(list_stored(&check));
	check.doubtful = subset_none(&version->files);
	EACH_FILE (file, &version->files) {
		const struct checked_file *found = checked(&check, file);
		/* A file that was moved into place has no stamp to go by. */
		bool is_trusted = found->presence <= AS_LISTED ||
				  (found->presence == DOUBTFUL && found->is_whole && !file->stamp);
		bool is_suspect = found->is_whole && !found->is_cold &&
				  damage_covers_path(shunned, file->path);
		subset_set(&check.doubtful, file,
			   subset_has(kept, file) && (!is_trusted || is_suspect));
	}
	for (size_t i = 0; i < check.cold.count; i++)
		strlist_take(shunned, damage_id(check.cold.items[i]));
	strlist_sort(shunned);
	return read_doubtful(&check);
}

static struct error *add_if_on_record(const struct stored *stored, void *arg)
{
	const struct check *check = arg;
	if (stored->file && is_on_record(check, stored))
		subset_set(&check->doubtful, stored->file, true);
	return NULL;
}

struct error *verify_recorded(struct dataset *dataset, struct version *version,
			      const struct strlist *recorded)
{
	SCOPED(check_release) struct check check = check_of(dataset, version, NULL);
	check.shunned = recorded;
	TRY(version_list_files(dataset, version));
	check.doubtful = subset_none(&version->files);
	TRY(layout_each_stored(dataset, version, add_if_on_record, &check));
	return read_doubtful(&check);
}
