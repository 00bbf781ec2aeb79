#include "core/layout/layouts.h"

const struct layout *layout_of(const struct version *version)
{
	(void)version;
	return &plain_layout;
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
	return layout_of(version)->each_stored(dataset, version->name, &version->files, visit, arg);
}
