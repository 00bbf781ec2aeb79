#include "core/write/publish_options.h"

#include "core/dataset/author.h"
#include "core/dataset/discover.h"
#include "core/version/manifest.h"
#include "core/version/tag.h"

#define MAX_DESCRIPTION_BYTES (64 * KIB)

void publish_describe(json_t *header, const struct publish_options *options)
{
	record_set(header, "message", options->message);
	if (json_object_size(options->meta))
		json_object_set(header, "meta", options->meta);
	if (json_array_size(options->inputs))
		json_object_set(header, "inputs", options->inputs);
	if (options->origin)
		json_object_set(header, "origin", options->origin);
}

struct error *publish_check(const struct dataset *dataset, const struct publish_options *options)
{
	if (options->version && options->merge == MERGE_PART)
		return error_new(ERR_USAGE,
				 "--version cannot go with a folder that holds only a part of its "
				 "dataset, since the rest comes from the latest version");
	if (options->version && publish_is_derived(options))
		return error_new(ERR_USAGE, "--version cannot go with --append, --if-latest or a "
					    "partition overwrite, which follow the latest version");
	if (options->message && !str_is_utf8(options->message))
		return error_new(ERR_USAGE, "the message is not UTF-8");
	SCOPED(str_drop) char *author = NULL;
	TRY(author_get(&author));
	json_auto_t *description = json_object();
	publish_describe(description, options);
	if (json_dumpb(description, NULL, 0, JSON_COMPACT) > MAX_DESCRIPTION_BYTES)
		return error_new(ERR_USAGE,
				 "the message, metadata and inputs are over the limit of %zu KiB",
				 MAX_DESCRIPTION_BYTES / KIB);
	for (size_t i = 0; i < options->tags.count; i++)
		TRY(tag_check_name(dataset, options->tags.items[i]));
	enum layout_id layout;
	if (options->layout && !layout_parse(options->layout, &layout))
		return error_new(ERR_USAGE, "there is no layout '%s'", options->layout);
	TRY(discover_check_outside(dataset->store));
	return options->origin ? NULL : discover_check_no_partition(dataset->store);
}
