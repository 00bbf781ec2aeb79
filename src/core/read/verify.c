#include "core/read/verify.h"

#include "base/path.h"
#include "core/content/content.h"
#include "core/dataset/inventory.h"
#include "core/layout/layouts.h"
#include "core/read/open.h"

/* From best to worst. A file is as bad as the worst thing that it is kept in. */
enum presence {
	AS_LISTED,
	RESTAMPED,
	WRONG_SIZE,
	ABSENT
};

struct check {
	struct dataset *dataset;
	struct version *version;
	struct verdict *verdict;
	struct inventory inventory;
	unsigned char *presence; /* for each entry of the version */
	const struct filelist *compared;
	pthread_mutex_t lock;
};

static void check_release(struct check *check)
{
	inventory_release(&check->inventory);
	free(check->presence);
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

static struct error *look_up(const struct stored *stored, void *arg)
{
	struct check *check = arg;
	struct inventory_item *item = inventory_find(&check->inventory, stored->key);
	enum presence found = !item					    ? ABSENT
			      : item->special || item->size != stored->size ? WRONG_SIZE
			      : str_equal(stored->file->stamp, item->stamp) ? AS_LISTED
									    : RESTAMPED;
	if (item)
		item->named = true;
	unsigned char *presence = &check->presence[stored->file - check->version->files.items];
	*presence = (unsigned char)GREATER(*presence, found);
	return NULL;
}

/* Engines leave receipts beside a payload, and scratch files within one that has no manifest. */
static bool is_extra(const struct check *check, const struct inventory_item *item)
{
	const char *name = path_below(item->key, check->version->name);
	if (!name || item->named || item->placeholder)
		return false;
	const char *path = path_below(name, check->dataset->name);
	enum side_kind side = side_file_kind(path ? path : name, false, item->size);
	return path ? check->version->manifest || side != SIDE_SCRATCH : side != SIDE_RECEIPT;
}

static struct error *list_stored(struct check *check)
{
	struct version *version = check->version;
	check->presence = memory_zeroed(version->files.count, 1);
	if (version->archive)
		return NULL;
	TRY(inventory_add(&check->inventory, check->dataset, version->name));
	TRY(layout_each_stored(check->dataset, version, look_up, check));
	for (size_t i = 0; i < version->files.count; i++)
		if (check->presence[i] >= WRONG_SIZE)
			note_file(check,
				  check->presence[i] == ABSENT ? FINDING_MISSING : FINDING_CHANGED,
				  &version->files.items[i]);
	for (size_t i = 0; i < check->inventory.count; i++)
		if (is_extra(check, &check->inventory.items[i]))
			note(check, FINDING_EXTRA, str_copy(check->inventory.items[i].key));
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
	if (check->presence[file - content->files->items] >= WRONG_SIZE)
		return NULL;
	struct error *err = content_read(content, file, NULL);
	if (error_catch(&err, ERR_DAMAGED))
		note_file(check, FINDING_CHANGED, file);
	return err;
}

struct error *verify_version(struct dataset *dataset, struct version *version, struct verdict *out)
{
	SCOPED(check_release)
	struct check check = { dataset, version, out, .lock = PTHREAD_MUTEX_INITIALIZER };
	SCOPED(content_drop) struct content *content = NULL;
	TRY(content_of_version(dataset, version, &content));
	TRY(list_stored(&check));
	out->checked = filelist_totals(&version->files);
	content_announce(content, "verifying");
	TRY(content_each(content, 2, read_present, &check));
	return conclude(&check);
}

static struct error *read_doubtful(struct content *content, struct file *file, void *arg)
{
	const struct check *check = arg;
	bool trusted = check->presence[file - content->files->items] == AS_LISTED && file->hashed &&
		       !store_traits(check->dataset->store)->local;
	return trusted || !filelist_find(check->compared, file->path) ? NULL
								      : content_hash(content, file);
}

struct error *verify_compared(struct dataset *dataset, struct version *version,
			      const struct filelist *compared, bool *intact)
{
	SCOPED(verdict_release) struct verdict verdict = { 0 };
	SCOPED(check_release)
	struct check check = { dataset, version, &verdict, .compared = compared,
			       .lock = PTHREAD_MUTEX_INITIALIZER };
	SCOPED(content_drop) struct content *content = NULL;
	TRY(content_of_version(dataset, version, &content));
	TRY(list_stored(&check));
	*intact = false;
	for (size_t i = 0; i < verdict.count; i++)
		if (verdict.items[i].kind != FINDING_EXTRA)
			return NULL;

	/* The files that a derived commit replaces are the very ones to read. */
	content->with_excluded = true;
	struct error *err = content_each(content, 2, read_doubtful, &check);
	*intact = !err;
	return error_ignore(error_ignore(err, ERR_DAMAGED), ERR_NOT_FOUND);
}
