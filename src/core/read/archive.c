#include "core/read/archive.h"

#include "base/bounds.h"
#include "base/path.h"
#include "core/version/manifest.h"
#include "store/location.h"

struct archived {
	struct content content;
	struct version *version;
	struct source *input;
	struct unpacker *unpacker;
	char *payload; /* its path in the archive, which has the name that the dataset then had */
	bool *seen;    /* for each of the version's files */
};

static void archived_release(struct archived *archived)
{
	unpacker_drop(&archived->unpacker);
	source_drop(&archived->input);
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

/* Leaves the unpacker at the first byte of the manifest. */
static struct error *start_reading(struct archived *archived, struct store *file, const char *name)
{
	struct tar_entry first;
	SCOPED(str_drop) char *manifest = dataset_outcome_key(name);
	TRY(store_read(file, "", SIZE_UNKNOWN, NULL, &archived->input));
	TRY(unpacker_open(archived->input, (struct unpack_options){ 0 }, &archived->unpacker));
	TRY(unpacker_next(archived->unpacker, &first));
	if (!str_equal(first.path, manifest))
		return error_new(ERR_DAMAGED, "it does not start with the manifest of %s", name);
	return NULL;
}

static struct error *read_manifest(struct store *file, struct version *version)
{
	SCOPED(archived_release) struct archived archived = { 0 };
	SCOPED(record_release) struct record manifest = { 0 };
	bool torn;
	TRY(start_reading(&archived, file, version->name));
	TRY(record_decode(unpacker_source(archived.unpacker), RECORD_WHOLE, &manifest, &torn));
	return manifest_take(NULL, version, &manifest);
}

struct error *archive_open(struct store *file, const char *name, struct version *out)
{
	SCOPED(version_release) struct version version = { str_copy(name), VERSION_VISIBLE };
	TRY(blame(file, read_manifest(file, &version)));
	version.archive = store_child(file, "");
	version_move(&version, out);
	return NULL;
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

struct error *archive_look(struct dataset *dataset, const char *name, struct version *out)
{
	SCOPED(str_drop) char *key = str_format(ARCHIVE_DIR "/%s" ARCHIVE_SUFFIX, name);
	SCOPED(store_drop) struct store *inside = store_child(dataset->store, key), *outside = NULL;
	struct error *err = archive_open(inside, name, out);
	if (!error_catch(&err, ERR_NOT_FOUND))
		return err;
	TRY(archive_follow_pointer(dataset, name, &outside));
	err = outside ? archive_open(outside, name, out) : NULL;
	if (!error_catch(&err, ERR_NOT_FOUND))
		return err;
	return error_new(ERR_DAMAGED, "the archive of version %s of %s is missing from %s", name,
			 dataset->url, store_url(outside));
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
	if (!archived->unpacker)
		TRY(start_reading(archived, archived->version->archive, archived->version->name));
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
