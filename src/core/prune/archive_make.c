/* Archiving a version, and proving the archive before anything is deleted for it. */
#include "core/prune/archive_make.h"
#include "base/compress.h"
#include "core/content/serialize.h"
#include "core/dataset/keyring.h"
#include "core/read/archive.h"
#include "core/read/open.h"
#include "core/read/verify.h"
#include "core/version/manifest.h"
#include "core/version/privacy.h"

struct counter {
	struct sink sink;
	struct sink *to; /* or NULL */
	uint64_t size;
};

static struct error *count_bytes(struct sink *sink, struct span span)
{
	struct counter *counter = (struct counter *)sink;
	counter->size += span.size;
	return counter->to ? sink_write(counter->to, span.data, span.size) : NULL;
}

/* Writes the padding in frames of about 1 MiB, since all of it may not fit in memory. */
static struct error *pad(struct sink *sink, size_t left)
{
	SCOPED(buffer_release) struct buffer frame = { 0 };
	for (; left; left -= frame.size) {
		buffer_clear(&frame);
		compress_pad(left > 2 * MIB ? MIB : left, &frame);
		TRY(sink_write(sink, frame.data, frame.size));
	}
	return NULL;
}

static struct error *add_manifest(struct dataset *dataset, const struct version *version,
				  struct tar_writer *tar)
{
	json_auto_t *header = manifest_header_for_archive(dataset, version);
	struct record manifest = { header, version->files };
	struct counter counter = { { count_bytes } };
	TRY(record_encode(&manifest, &counter.sink));
	SCOPED(str_drop) char *key = dataset_outcome_key(version->name);
	TRY(tar_add(tar, &(struct tar_entry){ .path = key,
					      .size = counter.size,
					      .mode = 0644 & ~filelist_withheld(&version->files),
					      .modified = name_time(version->name) }));
	return record_encode(&manifest, tar_sink(tar));
}

static struct error *write_archive(struct dataset *dataset, struct version *version,
				   struct content *content, struct store *file,
				   enum write_mode mode)
{
	SCOPED(str_drop) char *payload = dataset_payload_key(dataset, version->name);
	SCOPED(store_drop) struct store *view = keyring_seal(dataset, file);
	SCOPED(sink_drop) struct sink *sink = NULL;
	struct counter counter = { { count_bytes } };
	SCOPED(tar_drop) struct tar_writer *tar = NULL;
	struct store_write how = { mode, SIZE_UNKNOWN,
				   .withheld = filelist_withheld(&version->files),
				   .is_bulk = true };
	TRY(store_write(view, "", &how, &sink));
	counter.to = sink;
	TRY(tar_open(&counter.sink, true, &tar));
	TRY(add_manifest(dataset, version, tar));
	TRY(serialize_as_tar(content, tar, payload, name_time(version->name)));
	TRY(tar_finish(tar));
	TRY(pad(sink, keyring_padding(dataset, counter.size)));
	return sink_finish(sink);
}

static struct error *taken(const struct store *file)
{
	return error_hint(error_new(ERR_CONFLICT,
				    "%s holds other data of the same name, or another dataset's",
				    store_url(file)),
			  "give each dataset its own --archive-to");
}

/* A mirror's archives have the same names as its source's. To each, the other's look damaged. */
static struct error *check_not_anothers(struct dataset *dataset, struct store *file)
{
	bool is_anothers = false;
	if (!store_contains(dataset->store, file))
		TRY(archive_has_other_key(dataset, file, &is_anothers));
	return is_anothers ? taken(file) : NULL;
}

static struct error *read_back(struct dataset *dataset, struct store *file,
			       const struct version *version)
{
	SCOPED(version_release) struct version archived = { 0 };
	SCOPED(content_drop) struct content *content = NULL;
	TRY(archive_open(dataset, file, version->name, &archived));
	if (!filelist_equal(&archived.files, &version->files, true) ||
	    !archive_is_own(dataset, &archived))
		return taken(file);
	content = archive_content(&archived);
	return content_each(content, NULL, 1, NULL, NULL);
}

/* Where a file can be seen half-written, a bad archive may be one that another prune is writing. */
static struct error *drop_if_dead(struct dataset *dataset, struct store *file,
				  const struct version *version)
{
	struct store_info before, after;
	TRY(store_stat(file, "", &before));
	TRY(clock_sleep(dataset->lease));
	struct error *err = read_back(dataset, file, version);
	if (!error_catch(&err, ERR_DAMAGED))
		return err;
	TRY(store_stat(file, "", &after));
	if (before.size != after.size || !str_equal(before.stamp.text, after.stamp.text))
		return error_new(ERR_CONFLICT, "another prune is writing %s", store_url(file));
	return store_remove(file, "");
}

/*
 * A bad archive is overwritten rather than deleted first. Another prune may have just replaced it
 * and removed the version, and then we would be deleting the only copy.
 */
static struct error *ensure_archive(struct dataset *dataset, struct version *version,
				    struct content *content, struct store *file)
{
	struct error *err = read_back(dataset, file, version);
	if (!err)
		return store_flush_one(file, "");
	bool damaged = error_catch(&err, ERR_DAMAGED), torn = store_traits(file)->torn_records;
	if (damaged)
		err = check_not_anothers(dataset, file);
	if (!err && damaged && torn)
		err = drop_if_dead(dataset, file, version);
	TRY(error_ignore(err, ERR_NOT_FOUND));
	err = write_archive(dataset, version, content, file,
			    damaged && !torn ? WRITE_REPLACE : WRITE_CREATE);
	TRY(error_ignore(err, ERR_CONFLICT));
	return error_recast(read_back(dataset, file, version), ERR_NOT_FOUND, ERR_FAILED);
}

/* The whole folder is about to be removed, so the archive must not leave anything out. */
static struct error *check_complete(struct dataset *dataset, struct version *version)
{
	SCOPED(verdict_release) struct verdict verdict = { 0 };
	TRY(verify_listing(dataset, version, &verdict));
	if (!verdict.count)
		return NULL;
	return version_hint_repair(dataset->url,
				   error_new(ERR_DAMAGED, "%s is %s", verdict.items[0].key,
					     finding_name(verdict.items[0].kind)));
}

static struct error *write_pointer(struct dataset *dataset, const char *name, struct store *file)
{
	SCOPED(str_drop) char *key = str_format(ARCHIVE_DIR "/%s" POINTER_SUFFIX, name);
	json_auto_t *pointer = record_header("archive", NULL);
	record_set(pointer, "url", store_url(file));
	return record_write(dataset->store, key, &(struct record){ pointer }, WRITE_REPLACE);
}

static struct error *archive_version(struct dataset *dataset, const char *name,
				     struct store *archive_dir)
{
	SCOPED(version_release) struct version version = { 0 };
	SCOPED(content_drop) struct content *content = NULL;
	if (name_time(name) == TIME_NONE)
		return error_new(ERR_FAILED, "its name is not a time");
	TRY(version_look(dataset, name, (struct look){ RECORD_WHOLE }, &version));
	if (version.state != VERSION_VISIBLE)
		return error_new(ERR_NOT_FOUND, "it is gone");
	TRY(check_complete(dataset, &version));
	TRY(content_of_version(dataset, &version, &content));
	TRY(content_hash_all(content));
	TRY((archive_dir ? privacy_on_leaving : privacy_of_version)(dataset, &version));

	SCOPED(str_drop)
	char *key = str_format("%s%s" ARCHIVE_SUFFIX, archive_dir ? "" : ARCHIVE_DIR "/", name);
	SCOPED(store_drop)
	struct store *file = store_child(archive_dir ? archive_dir : dataset->store, key);
	struct error *err = WITH_RESTARTS(1, ensure_archive(dataset, &version, content, file));
	return err || !archive_dir ? err : write_pointer(dataset, name, file);
}

struct error *archive_make(struct dataset *dataset, const char *name, struct store *archive_dir)
{
	return error_wrap(archive_version(dataset, name, archive_dir),
			  "cannot archive version %s of %s", name, dataset->url);
}

struct error *archive_copy(struct dataset *dataset, const struct original *original,
			   struct content *content)
{
	SCOPED(str_drop)
	char *name = str_copy(original->version),
	     *key = str_format(ARCHIVE_DIR "/%s" ARCHIVE_SUFFIX, name);
	SCOPED(store_drop) struct store *file = store_child(dataset->store, key);
	struct version version = { name,
				   VERSION_VISIBLE,
				   content->tree,
				   original->manifest,
				   .files = *content->files,
				   .listed = true };
	/* A target that has lost its sign may still be encrypted, and must get no clear archive. */
	SCOPED(error_drop) struct error *refusal = keyring_unlock(dataset);
	if (refusal && dataset_is_encrypted(dataset))
		return TAKE(refusal);
	return error_wrap(ensure_archive(dataset, &version, content, file),
			  "cannot copy the archive of %s to %s", name, dataset->url);
}
