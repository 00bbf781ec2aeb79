#include "core/version/manifest.h"

/* A dataset that was copied elsewhere has new stamps, and its unhashed files only their sizes. */
static void drop_foreign_stamps(struct dataset *dataset, const json_t *header,
				struct filelist *files)
{
	const char *home = record_text(header, "stamped_in");
	SCOPED(str_drop) char *here = home && dataset ? store_canonical_url(dataset->store) : NULL;
	for (size_t i = 0; !str_equal(home, here) && i < files->count; i++)
		files->items[i].stamp = NULL;
}

struct error *manifest_take(struct dataset *dataset, struct version *version, struct record *record)
{
	const char *kind = record_text(record->header, "kind");
	struct filelist *files = &record->files;
	version->tree = str_equal(kind, "tree");
	version->listed = files->count == record_number(record->header, "entries");
	bool nameless = files->count && !*files->items[0].path;
	bool one_file =
		str_equal(kind, "file") && (!version->listed || (nameless && files->count == 1));
	if (version->tree ? nameless : !one_file)
		return error_new(ERR_DAMAGED,
				 "the manifest of %s describes neither a file nor a tree",
				 version->name);
	drop_foreign_stamps(dataset, record->header, files);
	json_decref(version->manifest);
	filelist_release(&version->files);
	version->manifest = record->header;
	version->files = *files;
	*record = (struct record){ 0 };
	return NULL;
}

json_t *manifest_header(struct dataset *dataset, const char *token, bool tree,
			const struct filelist *files)
{
	struct totals totals = filelist_totals(files);
	json_t *header = record_header("manifest", token);
	record_set(header, "kind", tree ? "tree" : "file");
	record_set_totals(header, totals);
	if (totals.unhashed) {
		SCOPED(str_drop) char *home = store_canonical_url(dataset->store);
		record_set(header, "stamped_in", home);
	}
	return header;
}

json_t *manifest_header_for_archive(struct dataset *dataset, const struct version *version)
{
	json_t *header = version->manifest
				 ? json_copy(version->manifest)
				 : manifest_header(dataset, NULL, version->tree, &version->files);
	json_object_del(header, "unhashed");
	json_object_del(header, "stamped_in");
	SCOPED(str_drop) char *owner = store_canonical_url(dataset->store);
	record_set(header, "owner", owner);
	return header;
}
