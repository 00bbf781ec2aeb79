#include "core/layout/layouts.h"

#include "base/path.h"
#include "core/pool/damage.h"

const struct layout *layout_get(enum layout_id id)
{
	static const struct layout *const layouts[LAYOUTS] = { &plain_layout, &shared_layout,
							       &packed_layout };
	return layouts[id];
}

const struct layout *layout_of(const struct version *version)
{
	return layout_get(version->layout);
}

static struct error *add_key(const struct stored *stored, void *keys)
{
	strlist_add(keys, stored->key);
	return NULL;
}

/* A file that fails its checksum does not show which of its objects is at fault. */
static void blame_all(struct content *content, const struct file *file)
{
	const struct version *version = content->version;
	SCOPED(strlist_release) struct strlist keys = { 0 };
	struct file copy = *file;
	error_free(layout_of(version)->each_stored(content->dataset, version->name,
						   &(struct filelist){ &copy, 1 }, add_key, &keys));
	damage_record(content->dataset, version_witness(version), &keys);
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
