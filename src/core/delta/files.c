#include "core/delta/files.h"

#include <inttypes.h>

#include "base/path.h"
#include "core/dataset/fields.h"
#include "core/delta/schema.h"
#include "core/pool/objects.h"
#include "store/http/url.h"

#define SHAPE_TAG "dsverShape"

static struct delta_file *find_entry(const struct delta_files *files, const char *object)
{
	uint64_t hash = index_hash(object, strlen(object));
	size_t tried = 0;
	for (const uint32_t *at; (at = index_next(&files->index, hash, &tried));)
		if (str_equal(files->items[*at].object, object))
			return &files->items[*at];
	return NULL;
}

struct delta_file *delta_files_find(const struct delta_files *files, const char *object)
{
	struct delta_file *file = find_entry(files, object);
	return file && !file->is_removed ? file : NULL;
}

void delta_files_put(struct delta_files *files, struct delta_file file)
{
	struct delta_file *old = find_entry(files, file.object);
	file.object = old ? old->object : filelist_keep(&files->strings, file.object);
	if (old) {
		*old = file;
		return;
	}
	index_add(&files->index, index_hash(file.object, strlen(file.object)),
		  (uint32_t)files->count);
	ARRAY_PUSH(files, file);
}

void delta_files_put_all(struct delta_files *files, const struct delta_files *changes)
{
	EACH_DELTA_FILE (change, changes)
		delta_files_put(files, *change);
}

void delta_files_release(struct delta_files *files)
{
	free(files->items);
	index_release(&files->index);
	filelist_release(&files->strings);
	*files = (struct delta_files){ 0 };
}

void delta_digest_change(struct delta_digest *digest, const struct delta_file *change)
{
	uint64_t term = hash_short(change->object, strlen(change->object)) ^ change->size;
	if (change->is_removed)
		*digest = (struct delta_digest){ digest->count - 1, digest->sum - term };
	else
		*digest = (struct delta_digest){ digest->count + 1, digest->sum + term };
}

struct delta_digest delta_digest_of(const struct delta_files *files)
{
	struct delta_digest digest = { 0 };
	EACH_DELTA_FILE (file, files)
		if (!file->is_removed)
			delta_digest_change(&digest, file);
	return digest;
}

struct error *delta_file_to_action(const struct delta_file *file, json_t **out)
{
	SCOPED(str_drop) char *key = object_key(file->object), *path = url_encode_path(key);
	json_t *values = NULL;
	TRY(delta_partition_values(file->object, &values));
	json_t *body =
		memory_check(json_pack("{ss so sI sb}", "path", path, "partitionValues", values,
				       "size", (json_int_t)file->size, "dataChange", true));
	if (file->is_removed) {
		json_object_set_new(body, "deletionTimestamp", json_integer(file->time));
		json_object_set_new(body, "extendedFileMetadata", json_true());
	} else {
		json_object_set_new(body, "modificationTime", json_integer(file->time));
		json_object_set_new(body, "stats",
				    json_sprintf("{\"numRecords\":%" PRIu64 "}", file->rows));
		json_object_set_new(
			body, "tags",
			json_pack("{so}", SHAPE_TAG, json_sprintf("%016" PRIx64, file->shape)));
	}
	*out = memory_check(json_pack("{so}", file->is_removed ? "remove" : "add", body));
	return NULL;
}

struct error *delta_files_put_action(struct delta_files *files, const json_t *action)
{
	const json_t *add = json_object_get(action, "add");
	const json_t *body = add ? add : json_object_get(action, "remove");
	if (!body)
		return NULL;
	const char *path = record_text(body, "path"), *stats_text = record_text(body, "stats");
	const char *shape = record_text(json_object_get(body, "tags"), SHAPE_TAG);
	SCOPED(str_drop) char *key = path ? url_decode(path, false) : NULL;
	const char *object = key && path_is_contained(key) ? object_at_key(key) : NULL;
	if (!object || (add && (!shape || !stats_text)))
		return error_new(ERR_DAMAGED, "it has an action that dsver did not write");
	json_auto_t *stats = add ? json_loads(stats_text, 0, NULL) : NULL;
	delta_files_put(files, (struct delta_file){
				       object, record_number(body, "size"),
				       record_number(stats, "numRecords"),
				       add ? strtoull(shape, NULL, 16) : 0,
				       (int64_t)record_number(body, "modificationTime"), !add });
	return NULL;
}

json_t *delta_files_pack(const struct delta_files *files)
{
	json_t *packed = memory_check(json_array());
	EACH_DELTA_FILE (file, files)
		json_array_append_new(
			packed, file->is_removed
					? json_string(file->object)
					: json_pack("[sIIoI]", file->object, (json_int_t)file->size,
						    (json_int_t)file->rows,
						    json_sprintf("%016" PRIx64, file->shape),
						    (json_int_t)file->time));
	return packed;
}

bool delta_files_unpack(const json_t *packed, struct delta_files *out)
{
	for (size_t i = 0; i < json_array_size(packed); i++) {
		json_t *entry = json_array_get(packed, i);
		const char *object = json_string_value(entry), *shape = "0";
		json_int_t size = 0, rows = 0, time = 0;
		if (!object && json_unpack(entry, "[sIIsI]", &object, &size, &rows, &shape, &time))
			return false;
		if (!path_is_contained(object) || size < 0 || rows < 0)
			return false;
		delta_files_put(out, (struct delta_file){ object, (uint64_t)size, (uint64_t)rows,
							  strtoull(shape, NULL, 16), time,
							  json_is_string(entry) });
	}
	return json_is_array(packed);
}
