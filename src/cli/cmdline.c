#include "cli/cmdline.h"

#include "core/dataset/recognize.h"
#include "store/location.h"

struct error *cmdline_refuse(const struct cmdline *line, const char *format, ...)
{
	SCOPED(str_drop) char *message = STR_FORMAT_ARGS(format);
	return error_hint(error_new(ERR_USAGE, "%s", message), "see 'dsver help%s%s'",
			  line->command ? " " : "", line->command ? line->command->name : "");
}

struct error *cmdline_tell_changes(const struct cmdline *line, size_t changes)
{
	return line->exit_code && changes ? error_new(ERR_DIFFERENT, "there are differences")
					  : NULL;
}

struct error *operand_open(const struct cmdline *line, struct dataset **out)
{
	if (!line->dataset)
		return dataset_open(line->operands[0], out);
	*out = dataset_clone(line->dataset);
	return NULL;
}

struct error *operand_connect(const struct cmdline *line, struct store **out)
{
	if (!line->dataset)
		return store_connect(line->operands[0], out);
	*out = store_child(line->dataset->store, "");
	return NULL;
}

void operand_replace(struct cmdline *line, struct dataset *dataset)
{
	line->dataset = dataset;
	line->operands[0] = dataset->url;
}

/*
 * A folder of data such as data/train/data looks like a dataset with Kedro's custom versions. Such
 * versions can only be chosen by name, so the folder counts as a dataset only if the user names a
 * version.
 */
static struct error *is_dataset(const char *folder, bool names_version, bool *out)
{
	SCOPED(store_drop) struct store *store = NULL;
	enum place_kind kind;
	TRY(store_connect(folder, &store));
	TRY(dataset_classify(store, &kind));
	*out = kind == PLACE_DATASET ||
	       (names_version && (kind == PLACE_CUSTOM_VERSIONS || kind == PLACE_CUSTOM_AND_MORE));
	return NULL;
}

struct error *operand_find_pin(const struct cmdline *line, bool names_version, struct lookup *out)
{
	bool keeps_meaning = false;
	/* The search for a lock file would go through a cluster's mount, which may be slow. */
	if (line->host || location_is_alias(line->operands[0]))
		return NULL;
	lookup_pin(line->operands[0], out);
	if (out->pin)
		TRY(is_dataset(out->folder, names_version, &keeps_meaning));
	if (keeps_meaning)
		out->pin = NULL;
	return TAKE(out->trouble);
}

struct error *operand_take_loaded(struct cmdline *line, bool names_version,
				  const struct lookup *lookup)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	bool keeps_meaning = false;
	SCOPED(error_drop) struct error *err = lookup_home(lookup, &dataset);
	if (error_is(err, ERR_NOT_FOUND))
		return NULL;
	TRY(is_dataset(lookup->folder, names_version, &keeps_meaning));
	if (keeps_meaning)
		return NULL;
	TRY(TAKE(err));
	line->operands[1] = line->operands[0];
	operand_replace(line, TAKE(dataset));
	return NULL;
}

struct error *operand_take_pinned(struct cmdline *line, struct selector *selector)
{
	SCOPED(lookup_release) struct lookup lookup = { 0 };
	struct dataset *dataset = NULL;
	TRY(operand_find_pin(line, line->operand_count > 1 || (selector && selector->version),
			     &lookup));
	if (!lookup.pin)
		return NULL;
	TRY(places_open_dataset(&lookup.lock, lookup.pin, &dataset));
	operand_replace(line, dataset);
	if (selector && !selector->version && !selector->as_of)
		selector->version = line->pinned_version = str_copy(lookup.pin->version);
	return NULL;
}
