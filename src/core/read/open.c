#include "core/read/open.h"

#include "core/layout/layouts.h"
#include "core/read/archive.h"

struct error *content_of_version(struct dataset *dataset, struct version *version,
				 struct content **out)
{
	TRY(version_list_files(dataset, version));
	*out = version->archive ? archive_content(version) : layout_open(dataset, version);
	return NULL;
}
