#include "core/read/archive.h"

#include "base/age/age.h"
#include "base/bounds.h"
#include "base/path.h"
#include "core/dataset/keyring.h"
#include "core/version/manifest.h"
#include "store/location.h"

struct archived {
	struct content content;
	struct version *version;
	struct source *stored, *input; /* the file, and what the unpacker reads of it */
	struct unpacker *unpacker;
	char *payload; /* its path in the archive, which has the name that the dataset then had */
	bool *seen;    /* for each of the version's files */
};

static void archived_release(struct archived *archived)
{
	unpacker_drop(&archived->unpacker);
	source_drop(&archived->input);
	source_drop(&archived->stored);
	free(archived->payload);
	free(archived->seen);
}

static struct error *blame(struct store *file, struct error *err)
{
	if (!error_is(err, ERR_DAMAGED) && !error_is(err, ERR_UNSUPPORTED))
		return err;
	const char *url = store_url(file), *within = strstr(url, "/" ARCHIVE_DIR "/");
	SCOPED(str_drop) char *dataset = within ? str_slice(url, (size_t)(within - url)) : NULL;
	err = error_wrap(err, "cannot use the archive %s", url);
	return dataset ? version_hint_repair(dataset, err) : err;
}

static struct error *open_file(struct archived *archived, struct store *file, bool *is_age)
{
	struct span start;
	size_t size = strlen(AGE_VERSION_LINE);
	TRY(store_read(file, "", SIZE_UNKNOWN, NULL, &archived->stored));
	TRY(source_peek(archived->stored, size, &start, &archived->input));
	*is_age = start.size >= size && !memcmp(start.data, AGE_VERSION_LINE, size);
	return NULL;
}

/* Anyone who can write to the store can put a clear archive there. It must not pass for ours. */
static struct error *find_key(const struct dataset *dataset, bool is_age,
			      const struct identity **out)
{
	TRY(is_age ? keyring_unlock(dataset) : keyring_look(dataset));
	if (is_age != dataset_is_encrypted(dataset))
		return error_new(ERR_DAMAGED, is_age ? "it is encrypted, and its dataset is not"
						     : "its dataset is encrypted, and it is not");
	*out = keyring_identity(dataset);
	return NULL;
}

/* Follows open_file(). Leaves the unpacker at the first byte of the manifest. */
static struct error *start_reading(struct archived *archived, struct store *file)
{
	struct tar_entry first;
	const char *name = archived->version->name;
	struct age_lock lock = { archived->version->archive_key, store_name(file) };
	SCOPED(str_drop) char *manifest = dataset_outcome_key(name);
	if (lock.identity)
		archived->input = age_source(archived->input, lock);
	TRY(unpacker_open(archived->input, (struct unpack_options){ 0 }, &archived->unpacker));
	TRY(unpacker_next(archived->unpacker, &first));
	if (!str_equal(first.path, manifest))
		return error_new(ERR_DAMAGED, "it does not start with the manifest of %s", name);
	return NULL;
}

static struct error *read_manifest(const struct dataset *dataset, struct store *file,
				   enum record_depth depth, struct version *version)
{
	SCOPED(archived_release) struct archived archived = { .version = version };
	SCOPED(record_release) struct record manifest = { 0 };
	bool torn, is_age;
	TRY(open_file(&archived, file, &is_age));
	struct error *err = find_key(dataset, is_age, &version->archive_key);
	version->locked = depth == RECORD_HEADER && dataset_is_encrypted(dataset) &&
			  error_catch(&err, ERR_DENIED);
	if (version->locked)
		version->manifest = record_header("manifest", NULL);
	if (err || version->locked)
		return err;
	TRY(start_reading(&archived, file));
	TRY(record_decode(unpacker_source(archived.unpacker), RECORD_WHOLE, &manifest, &torn));
	return manifest_take(NULL, version, &manifest);
}

static struct error *open_to(const struct dataset *dataset, struct store *file, const char *name,
			     enum record_depth depth, struct version *out)
{
	SCOPED(version_release) struct version version = { str_copy(name), VERSION_VISIBLE };
	TRY(blame(file, read_manifest(dataset, file, depth, &version)));
	version.archive = store_child(file, "");
	version_move(&version, out);
	return NULL;
}

struct error *archive_open(const struct dataset *dataset, struct store *file, const char *name,
			   struct version *out)
{
	return open_to(dataset, file, name, RECORD_WHOLE, out);
}

struct error *archive_has_other_key(const struct dataset *dataset, struct store *file, bool *out)
{
	struct age_lock lock = { keyring_identity(dataset), store_name(file) };
	SCOPED(buffer_release) struct buffer head = { 0 };
	SCOPED(key_wipe) struct key key = { 0 };
	TRY(store_read_range(file, "", 0, age_head_size(lock.name), &head));
	if (!lock.identity || !head.size) {
		*out = str_after(buffer_text(&head), AGE_VERSION_LINE);
		return NULL;
	}
	struct error *err = age_head_open(&lock, buffer_span(&head), &key);
	*out = error_catch(&err, ERR_DAMAGED);
	return err;
}

struct error *archive_follow_pointer(struct dataset *dataset, const char *name, struct store **out)
{
	SCOPED(str_drop) char *key = str_format(ARCHIVE_DIR "/%s" POINTER_SUFFIX, name);
	SCOPED(str_drop) char *file = str_format("/%s" ARCHIVE_SUFFIX, name);
	SCOPED(record_release) struct record pointer = { 0 };
	TRY(record_read(dataset->store, key, RECORD_HEADER, &pointer));
	if (!pointer.header)
		return NULL;
	const char *url = record_text(pointer.header, "url");
	if (!record_is(pointer.header, "archive") || !url || !str_ends_with(url, file))
		return error_new(ERR_DAMAGED, "%s/%s points to no archive", dataset->url, key);
	TRY(store_connect_untrusted(url, out));
	if (!dataset->bounds || *store_url(*out) != '/')
		return NULL;
	SCOPED(str_drop) char *real = path_real(store_url(*out)), *dir = path_dir(real);
	SCOPED(str_drop) char *what = store_key_url(dataset->store, key);
	return bounds_hold(dataset->bounds, real) ? NULL
						  : bounds_refuse(dataset->bounds, what, dir);
}

struct error *archive_look_to(struct dataset *dataset, const char *name, enum record_depth depth,
			      struct version *out)
{
	SCOPED(str_drop) char *key = str_format(ARCHIVE_DIR "/%s" ARCHIVE_SUFFIX, name);
	SCOPED(store_drop) struct store *inside = store_child(dataset->store, key), *outside = NULL;
	struct error *err = open_to(dataset, inside, name, depth, out);
	if (!error_catch(&err, ERR_NOT_FOUND))
		return err;
	TRY(archive_follow_pointer(dataset, name, &outside));
	err = outside ? open_to(dataset, outside, name, depth, out) : NULL;
	if (!error_catch(&err, ERR_NOT_FOUND))
		return err;
	return error_new(ERR_DAMAGED, "the archive of version %s of %s is missing from %s", name,
			 dataset->url, store_url(outside));
}

struct error *archive_look(struct dataset *dataset, const char *name, struct version *out)
{
	return archive_look_to(dataset, name, RECORD_WHOLE, out);
}

bool archive_is_own(const struct dataset *dataset, const struct version *archived)
{
	SCOPED(str_drop) char *url = store_canonical_url(dataset->store);
	SCOPED(str_drop) char *server = store_server_id(dataset->store);
	/* Release 2.0 recorded no server. */
	const char *owners = record_text(archived->manifest, "owner_server");
	return store_contains(dataset->store, archived->archive) ||
	       (str_equal(record_text(archived->manifest, "owner"), url) &&
		(!owners || str_equal(owners, server)));
}

static struct error *check_all_seen(const struct archived *archived)
{
	const struct filelist *files = &archived->version->files;
	for (size_t i = 0; i < files->count; i++)
		if (!files->items[i].is_dir && !archived->seen[i])
			return error_new(ERR_DAMAGED, "it lacks %s", files->items[i].path);
	return NULL;
}

static struct error *match_entry(struct archived *archived, const struct tar_entry *entry,
				 const struct file **out)
{
	const struct filelist *files = &archived->version->files;
	const char *within = path_below(entry->path, archived->version->name);
	if (within && !archived->payload)
		archived->payload = str_slice(entry->path, (size_t)(within - entry->path) +
								   strcspn(within, "/"));
	const char *path = within ? path_below(entry->path, archived->payload) : NULL;
	const struct file *file = path ? filelist_find(files, path) : NULL;
	if (!file || file->is_dir || entry->kind != TAR_FILE || archived->seen[file - files->items])
		return error_new(ERR_DAMAGED, "%s is not in its manifest", entry->path);
	archived->seen[file - files->items] = true;
	*out = filelist_find(archived->content.files, path);
	return NULL;
}

static struct error *archived_next(struct content *content, const struct subset *wanted,
				   const struct file **out)
{
	struct archived *archived = (struct archived *)content;
	(void)wanted;
	if (!archived->unpacker) {
		TRY(open_file(archived, archived->version->archive, &(bool){ false }));
		TRY(start_reading(archived, archived->version->archive));
	}
	while (!*out) {
		struct tar_entry entry;
		TRY(unpacker_next(archived->unpacker, &entry));
		if (!entry.path)
			return check_all_seen(archived);
		if (entry.kind != TAR_DIR)
			TRY(match_entry(archived, &entry, out));
	}
	return NULL;
}

static struct error *archived_open(struct content *content, const struct file *file,
				   struct source **out)
{
	(void)file;
	*out = unpacker_source(((struct archived *)content)->unpacker);
	return NULL;
}

static struct error *archived_conclude(struct content *content, struct error *err)
{
	return blame(((struct archived *)content)->version->archive, err);
}

static void archived_free(struct content *content)
{
	archived_release((struct archived *)content);
	free(content);
}

struct content *archive_content(struct version *version)
{
	static const struct content_ops ops = { archived_open, archived_free, archived_next,
						archived_conclude };
	struct archived *archived = NEW(struct archived);
	archived->version = version;
	archived->seen = memory_zeroed(version->files.count, sizeof(bool));
	archived->content = (struct content){ .ops = &ops,
					      .label = version->name,
					      .files = &version->files,
					      .tree = version->tree,
					      .listed = true,
					      .stored = true };
	return &archived->content;
}
