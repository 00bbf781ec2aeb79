#include "core/layout/layout.h"

#include "base/path.h"
#include "core/dataset/keyring.h"
#include "core/dataset/trial.h"
#include "core/version/manifest.h"

const struct layout *layout_get(enum layout_id id)
{
	static const struct layout *const layouts[LAYOUTS] = { &plain_layout, &shared_layout,
							       &packed_layout, &encrypted_layout };
	return layouts[id];
}

static const struct layout *layout_of(const struct version *version)
{
	return layout_get(version->layout);
}

/* A collector takes a fenced writer for dead, so objects are safe only where fences hold. */
struct error *layout_check(const struct layout *layout, struct dataset *dataset)
{
	if (layout->id == LAYOUT_ENCRYPTED)
		dataset_note_encrypted(dataset);
	if (dataset_is_encrypted(dataset))
		TRY(keyring_unlock(dataset));
	if (dataset_is_encrypted(dataset) && layout->id != LAYOUT_ENCRYPTED)
		return error_new(ERR_CONFLICT, "%s has become encrypted meanwhile", dataset->url);
	if (!layout->has_objects)
		return NULL;
	SCOPED(str_drop) char *what = str_format("the %s layout", layout_name(layout->id));
	SCOPED(str_drop) char *pool = object_key("");
	if (str_equal(dataset->name, path_base(pool)))
		return error_new(ERR_USAGE, "%s cannot have %s: dsver uses that name itself",
				 dataset->url, what);
	return trial_require_create(dataset, what);
}

bool layout_named_encrypts(const char *name)
{
	return str_equal(name, layout_name(LAYOUT_ENCRYPTED));
}

bool layout_shares_whole_files(const struct layout *layout)
{
	return layout->has_objects && layout->keeps_files_whole;
}

bool layout_can_share(const struct layout *layout, const struct version *version)
{
	return layout->has_objects && version->layout == layout->id;
}

bool layout_needs_whole_list(const struct version *base)
{
	return layout_of(base)->needs_whole_list && layout_of(base)->needs_whole_list(base);
}

uint64_t layout_stored_again(const struct layout *layout, const struct dataset *dataset,
			     const struct filelist *files, const struct filelist *base)
{
	uint64_t bytes = 0;
	if (layout->has_objects || store_traits(dataset->store)->local)
		return 0;
	EACH_FILE (file, files) {
		const struct file *old = filelist_find(base, file->path);
		/* A kept file has the very string of the base's entry, and may have no hash. */
		if (old && (old->path == file->path || file_same_bytes(old, file)))
			bytes += file->size;
	}
	return bytes;
}

bool layout_can_resume(const struct layout *layout)
{
	return layout->has_objects;
}

void layout_conclude(const struct layout_writer *writer, json_t *header, struct cost *out)
{
	if (writer->checked && writer->checked != INT64_MAX)
		record_set_number(header, "checked", (uint64_t)writer->checked);
	if (writer->needs_format_3)
		record_set_number(header, "format", FORMAT_3);
	if (writer->small_packs)
		record_set_number(header, "small_packs", writer->small_packs);
	*out = (struct cost){ writer->stored, str_copy(writer->wasteful), writer->compression };
}

char *layout_payload_key(const struct dataset *dataset, const struct version *version)
{
	return layout_of(version)->has_objects ? NULL : dataset_payload_key(dataset, version->name);
}

static struct error *add_key(const struct stored *stored, void *keys)
{
	strlist_add(keys, stored->key);
	return NULL;
}

static void list_keys(struct content *content, const struct file *file, struct strlist *out)
{
	const struct version *version = content->version;
	struct file copy = *file;
	error_free(layout_of(version)->each_stored(content->dataset, version->name,
						   &(struct filelist){ &copy, 1 }, add_key, out));
}

/* A file that fails its checksum does not show which of its objects is at fault. */
static void blame_all(struct content *content, const struct file *file)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	list_keys(content, file, &keys);
	damage_record(content->dataset, version_witness(content->version), &keys);
}

bool layout_is_suspect(struct content *content, const struct file *file,
		       const struct strlist *damaged)
{
	SCOPED(strlist_release) struct strlist keys = { 0 };
	list_keys(content, file, &keys);
	for (size_t i = 0; i < keys.count; i++)
		if (damage_covers(damaged, keys.items[i]))
			return true;
	return damage_covers_path(damaged, file->path);
}

struct content *layout_open(struct dataset *dataset, struct version *version)
{
	struct content *content = layout_of(version)->open(dataset, version);
	content->dataset = dataset;
	content->version = version;
	content->blame = blame_all;
	return content;
}

struct error *layout_each_stored(struct dataset *dataset, const struct version *version,
				 stored_fn *visit, void *arg)
{
	const struct layout *layout = layout_of(version);
	SCOPED(str_drop) char *marker = dataset_marker_key(dataset, version->name);
	if (layout->has_objects)
		TRY(visit(&(struct stored){ marker, .may_be_larger = true }, arg));
	for (size_t i = 0; i < version->pages.count; i++) {
		SCOPED(str_drop) char *key = object_key(version->pages.items[i].at);
		TRY(visit(&(struct stored){ key, version->pages.items[i].size }, arg));
	}
	return layout->each_stored(dataset, version->name, &version->files, visit, arg);
}

struct error *layout_each_object(struct dataset *dataset, const struct version *version,
				 stored_fn *visit, void *arg)
{
	return layout_of(version)->has_objects ? layout_each_stored(dataset, version, visit, arg)
					       : NULL;
}

struct error *layout_each_in_page(struct dataset *dataset, const struct page *page,
				  const struct filelist *files, stored_fn *visit, void *arg)
{
	return layout_get(page->layout)->each_stored(dataset, NULL, files, visit, arg);
}

struct error *layout_check_object(struct dataset *dataset, const struct version *version,
				  const struct inventory_item *item, enum object_health *out)
{
	const struct layout *layout = layout_of(version);
	*out = OBJECT_WHOLE;
	return layout->check_object
		       ? layout->check_object(dataset, object_at_key(item->key),
					      inventory_size_inside(dataset, item), out)
		       : NULL;
}
