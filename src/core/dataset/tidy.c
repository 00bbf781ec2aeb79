#include "core/dataset/tidy.h"

static bool needs_tidying(const struct store *store)
{
	const struct store_traits *traits = store_traits(store);
	return traits->directories || traits->implied_directories;
}

struct error *tidy_count_missing(struct store *place, unsigned *out)
{
	*out = 0;
	if (!needs_tidying(place))
		return NULL;
	SCOPED(store_drop) struct store *level = store_child(place, "");
	for (; level; store_climb(&level), ++*out) {
		struct store_info info;
		struct error *err = store_stat(level, "", &info);
		if (!error_catch(&err, ERR_NOT_FOUND))
			return error_ignore(err, ERR_DENIED);
	}
	return NULL;
}

void tidy_dataset(struct dataset *dataset, unsigned made)
{
	static const char *const last_to_go[] = { CLAIMS_DIR,  WORK_DIR,    TAGS_DIR,
						  ARCHIVE_DIR, OBJECTS_DIR, RECORDS_DIR };
	if (!needs_tidying(dataset->store))
		return;
	store_tidy(dataset->store, JOBS_DIR);
	store_tidy(dataset->store, MANIFESTS_DIR);
	struct store_info info;
	SCOPED(error_drop) struct error *err = store_stat(dataset->store, MANIFESTS_DIR, &info);
	if (!error_is(err, ERR_NOT_FOUND))
		return;
	for (size_t i = 0; i < COUNT_OF(last_to_go); i++)
		store_tidy(dataset->store, last_to_go[i]);
	tidy_made_dirs(dataset->store, made);
}

void tidy_made_dirs(struct store *place, unsigned made)
{
	SCOPED(store_drop) struct store *level = store_child(place, "");
	for (; level && made; store_climb(&level), made--)
		store_tidy(level, "");
}
