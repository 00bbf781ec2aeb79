#include "core/read/verify.h"

#include "base/path.h"
#include "core/content/content.h"

enum presence {
	ABSENT,
	WRONG_SIZE,
	RESTAMPED,
	AS_LISTED
};

struct check {
	struct dataset *dataset;
	struct version *version;
	struct verdict *verdict;
	unsigned char *presence; /* for each entry of the version */
	const struct filelist *compared;
	pthread_mutex_t lock;
};

static void check_release(struct check *check)
{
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

static struct error *note_stored(const char *name, const struct store_info *info, void *arg)
{
	struct check *check = arg;
	const struct filelist *files = &check->version->files;
	const char *path = path_below(name, check->dataset->name);
	const struct file *file = path ? filelist_find(files, path) : NULL;
	if (info->kind == STORE_DIR) {
		/* A store without directories shows such an empty file as the one that it marks. */
		SCOPED(str_drop)
		char *placeholder = path ? str_format("%s" STORE_PLACEHOLDER_SUFFIX, path) : NULL;
		file = placeholder ? filelist_find(files, placeholder) : NULL;
		if (file && !file->size && !store_traits(check->dataset->store)->directories)
			check->presence[file - files->items] = RESTAMPED;
		return NULL;
	}
	enum side_kind side = side_file_kind(path ? path : name, false, info->size);
	if (file && !file->is_dir)
		check->presence[file - files->items] =
			info->kind != STORE_FILE || info->size != file->size ? WRONG_SIZE
			: str_equal(file->stamp, info->stamp.text)	     ? AS_LISTED
									     : RESTAMPED;
	else if (path ? check->version->manifest || side != SIDE_SCRATCH : side != SIDE_RECEIPT)
		note(check, FINDING_EXTRA, path_join(check->version->name, name));
	return NULL;
}

static struct error *list_stored(struct check *check)
{
	struct version *version = check->version;
	TRY(version_list_files(check->dataset, version));
	check->presence = memory_zeroed(version->files.count, 1);
	if (version->archive)
		memset(check->presence, AS_LISTED, version->files.count);
	else
		TRY(store_walk(check->dataset->store, version->name, note_stored, check));
	for (size_t i = 0; i < version->files.count; i++)
		if (!version->files.items[i].is_dir && check->presence[i] <= WRONG_SIZE)
			note_file(check, check->presence[i] ? FINDING_CHANGED : FINDING_MISSING,
				  &version->files.items[i]);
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

struct error *verify_layout(struct dataset *dataset, struct version *version, struct verdict *out)
{
	SCOPED(check_release)
	struct check check = { dataset, version, out, .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(list_stored(&check));
	return conclude(&check);
}

static struct error *read_present(struct content *content, struct file *file, void *arg)
{
	struct check *check = arg;
	if (check->presence[file - content->files->items] <= WRONG_SIZE)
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

struct error *verify_candidates(struct dataset *dataset, struct strlist *out)
{
	SCOPED(strlist_release) struct strlist entries = { 0 };
	TRY(store_list_names(dataset->store, "", &entries));
	TRY(store_list_names(dataset->store, MANIFESTS_DIR, &entries));
	for (size_t i = 0; i < entries.count; i++) {
		SCOPED(str_drop) char *name = name_leading(entries.items[i]);
		if (name)
			strlist_take(out, TAKE(name));
	}
	strlist_sort(out);
	return NULL;
}

static struct error *read_doubtful(struct content *content, struct file *file, void *arg)
{
	const struct check *check = arg;
	bool vouched = check->presence[file - content->files->items] == AS_LISTED && file->hashed &&
		       !store_traits(check->dataset->store)->local;
	return vouched || !filelist_find(check->compared, file->path) ? NULL
								      : content_hash(content, file);
}

struct error *verify_compared(struct dataset *dataset, struct version *version,
			      const struct filelist *compared, bool *intact)
{
	SCOPED(verdict_release) struct verdict verdict = { 0 };
	SCOPED(check_release)
	struct check check = { dataset, version, &verdict, .compared = compared,
			       .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(list_stored(&check));
	*intact = false;
	for (size_t i = 0; i < verdict.count; i++)
		if (verdict.items[i].kind != FINDING_EXTRA)
			return NULL;

	/* The files that a derived commit replaces are the very ones to read. */
	SCOPED(content_drop) struct content *content = NULL;
	TRY(content_of_version(dataset, version, &content));
	content->with_excluded = true;
	struct error *err = content_each(content, 2, read_doubtful, &check);
	*intact = !err;
	return error_ignore(error_ignore(err, ERR_DAMAGED), ERR_NOT_FOUND);
}
