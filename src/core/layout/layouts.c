#include "core/layout/layouts.h"

#include "base/path.h"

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

struct content *layout_open(struct dataset *dataset, struct version *version)
{
	struct content *content = layout_of(version)->open(dataset, version);
	content->dataset = dataset;
	content->version = version;
	return content;
}

struct error *layout_each_stored(struct dataset *dataset, const struct version *version,
				 stored_fn *visit, void *arg)
{
	const struct layout *layout = layout_of(version);
	SCOPED(str_drop) char *marker = str_format("%s/%s/" MARKER, version->name, dataset->name);
	if (layout->has_objects)
		TRY(visit(&(struct stored){ marker, .may_be_larger = true }, arg));
	for (size_t i = 0; i < version->pages.count; i++) {
		SCOPED(str_drop) char *key = path_join(OBJECTS_DIR, version->pages.items[i].at);
		TRY(visit(&(struct stored){ key, version->pages.items[i].size }, arg));
	}
	return layout->each_stored(dataset, version->name, &version->files, visit, arg);
}
