#include "core/read/open.h"

#include "core/layout/layout.h"
#include "core/read/archive.h"

/* Content that is one file of a tree. */

struct one {
	struct content content;
	struct content *tree;
	const struct file *original;
	struct filelist files;
	char *label;
	bool given;
};

static struct error *one_open(struct content *content, const struct file *file, struct source **out)
{
	struct one *one = (struct one *)content;
	(void)file;
	return one->tree->ops->open(one->tree, one->original, out);
}

static struct error *one_open_at(struct content *content, const struct file *file, uint64_t offset,
				 struct source **out)
{
	struct one *one = (struct one *)content;
	(void)file;
	return one->tree->ops->open_at(one->tree, one->original, offset, out);
}

static struct error *one_next(struct content *content, const struct subset *wanted,
			      const struct file **out)
{
	struct one *one = (struct one *)content;
	(void)wanted;
	for (const struct file *passing = NULL; !one->given;
	     one->given = passing == one->original) {
		passing = NULL;
		TRY(one->tree->ops->next(one->tree, NULL, &passing));
		if (!passing)
			return error_new(ERR_DAMAGED, "%s is missing", one->label);
		*out = one->files.items;
	}
	return NULL;
}

static struct error *one_conclude(struct content *content, struct error *err)
{
	struct content *tree = ((struct one *)content)->tree;
	if (tree->ops->conclude)
		err = tree->ops->conclude(tree, err);
	return tree->version ? version_confirm(tree->dataset, tree->version, err) : err;
}

static struct error *one_read_at(struct content *content, const struct file *file, uint64_t offset,
				 size_t length, struct buffer *out)
{
	const struct one *one = (struct one *)content;
	(void)file;
	return content_read_at(one->tree, one->original, offset, length, out);
}

static void one_blame(struct content *content, const struct file *file)
{
	const struct one *one = (struct one *)content;
	(void)file;
	if (one->tree->blame)
		one->tree->blame(one->tree, one->original);
}

static void one_free(struct content *content)
{
	struct one *one = (struct one *)content;
	content_free(one->tree);
	filelist_release(&one->files);
	free(one->label);
	free(one);
}

/* Takes over `tree`, and frees it in the end. */
static struct content *content_of_one(struct content *tree, const struct file *file)
{
	static const struct content_ops ops = { one_open,     one_free,	   one_next,
						one_conclude, one_read_at, .open_at = one_open_at };
	struct one *one = NEW(struct one);
	*one = (struct one){ .tree = tree,
			     file,
			     .label = str_format("%s in %s", file->path, tree->label) };
	ARRAY_PUSH(&one->files, *file);
	one->files.items->path = "";
	one->content = (struct content){ &ops,
					 one->label,
					 &one->files,
					 .listed = true,
					 .rereadable = tree->rereadable,
					 .stored = true,
					 .blame = one_blame };
	return &one->content;
}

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
