#include "core/read/open.h"

#include "core/layout/layouts.h"
#include "core/read/archive.h"

struct content *content_of_listed(struct dataset *dataset, struct version *version)
{
	struct content *content =
		version->archive ? archive_content(version) : layout_open(dataset, version);
	if (!version->listed)
		content_narrow(content, NULL);
	return content;
}

struct error *content_of_version(struct dataset *dataset, struct version *version,
				 struct content **out)
{
	TRY(version_list_files(dataset, version));
	*out = content_of_listed(dataset, version);
	return NULL;
}

struct error *content_of_matching(struct dataset *dataset, struct version *version,
				  const struct selection *selection, struct content **out)
{
	selection_want_pages(selection, &version->pages);
	TRY(version_list_wanted(dataset, version));
	*out = content_of_listed(dataset, version);
	SCOPED(subset_release) struct subset selected = { 0 };
	TRY(selection_match(selection, *out, dataset->name, &selected));
	content_narrow(*out, &selected);
	return NULL;
}

struct error *content_of_paths(struct dataset *dataset, struct version *version,
			       const struct strlist *paths, struct content **out)
{
	for (size_t i = 0; i < paths->count; i++)
		pages_want_path(&version->pages, paths->items[i]);
	TRY(version_list_wanted(dataset, version));
	*out = content_of_listed(dataset, version);
	SUBSET(named, (*out)->files);
	EACH_FILE (file, (*out)->files)
		subset_set(&named, file, strlist_find(paths, file->path) >= 0);
	content_narrow(*out, &named);
	return NULL;
}

struct error *content_of_file(struct dataset *dataset, struct version *version, const char *path,
			      struct content **out)
{
	if (!version->tree && str_equal(path, dataset->name))
		return content_of_version(dataset, version, out);
	pages_want_path(&version->pages, path);
	TRY(version_list_wanted(dataset, version));
	const struct file *file = filelist_find(&version->files, path);
	if (file && !file->is_dir) {
		struct content *tree = content_of_listed(dataset, version);
		*out = content_of_one(tree, filelist_find(tree->files, path));
		return NULL;
	}
	bool is_dir = file || filelist_below(&version->files, path).count;
	return error_hint(error_new(ERR_NOT_FOUND, "version %s of %s has no file %s", version->name,
				    dataset->url, path),
			  is_dir ? "it is a directory, which --include takes"
				 : "'dsver show --files' lists them");
}

static void want_own_pages(struct pages *pages, const struct pages *others)
{
	size_t at = 0;
	for (struct page *page = pages->items; page < pages->items + pages->count; page++) {
		while (at < others->count && strcmp(others->items[at].first, page->first) < 0)
			at++;
		page->wanted |= at == others->count || !str_equal(others->items[at].at, page->at);
	}
}

struct error *contents_of_pair(struct dataset *dataset, struct version *pair[2],
			       struct content *out[2])
{
	for (size_t i = 0; i < 2; i++) {
		want_own_pages(&pair[i]->pages, &pair[!i]->pages);
		TRY(version_list_wanted(dataset, pair[i]));
		out[i] = content_of_listed(dataset, pair[i]);
	}
	return NULL;
}
