/* Content that lies in a store: a user's source, a version, or a job's staged files. */
#include "base/path.h"
#include "core/content/content.h"
#include "core/dataset/scan.h"
#include "core/read/archive.h"

struct placed {
	struct content content;
	struct filelist own_files;
	struct store *own_store;
	char *own_key, *own_label;
	struct dataset *dataset;
	struct version *version; /* NULL unless it is one */
};

static struct error *placed_conclude(struct content *content, struct error *err)
{
	struct placed *placed = (struct placed *)content;
	return placed->version ? version_confirm(placed->dataset, placed->version, err) : err;
}

static void placed_free(struct content *content)
{
	struct placed *placed = (struct placed *)content;
	filelist_release(&placed->own_files);
	store_drop(&placed->own_store);
	free(placed->own_key);
	free(placed->own_label);
	free(placed);
}

static const struct content_ops placed_ops = { .conclude = placed_conclude, .free = placed_free };

struct content *content_of_place(struct place place, struct filelist *files, bool tree)
{
	struct placed *placed = NEW(struct placed);
	placed->own_label = store_key_url(place.store, place.key);
	placed->content = (struct content){ .ops = &placed_ops,
					    .label = placed->own_label,
					    .files = files ? files : &placed->own_files,
					    .tree = tree,
					    .listed = true,
					    .stored = true,
					    .place = place };
	return &placed->content;
}

struct error *content_of_source(struct store *store, const struct store_info *info,
				struct placement placement, struct content **out)
{
	bool is_dir = info->kind == STORE_DIR;
	const char *prefix = placement.to		    ? placement.to
			     : placement.in_tree && !is_dir ? store_name(store)
							    : "";
	SCOPED(content_drop)
	struct content *content =
		content_of_place((struct place){ store, "" }, NULL, is_dir || *prefix);
	struct placed *placed = (struct placed *)content;
	content->stored = false;
	content->place.store = placed->own_store = store_child(store, "");
	content->place.prefix = placed->own_key = str_copy(prefix);
	struct error *err = scan_files(content->files, store, "", info, prefix);
	if (!err)
		err = filelist_normalize(content->files, NULL);
	TRY(error_wrap(err, "cannot save %s", content->label));
	*out = TAKE(content);
	return NULL;
}

struct error *content_of_version(struct dataset *dataset, struct version *version,
				 struct content **out)
{
	if (version->archive) {
		*out = archive_content(version);
		return NULL;
	}
	TRY(version_list_files(dataset, version));
	char *key = dataset_payload_key(dataset, version->name);
	*out = content_of_place((struct place){ dataset->store, key }, &version->files,
				version->tree);
	struct placed *placed = (struct placed *)*out;
	placed->content.from_manifest = version->manifest != NULL;
	placed->own_key = key;
	placed->dataset = dataset;
	placed->version = version;
	return NULL;
}
