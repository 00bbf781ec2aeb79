/* Content that is one file of a tree. */
#include "core/content/content.h"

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

struct content *content_of_one(struct content *tree, const struct file *file)
{
	static const struct content_ops ops = { one_open, one_free, one_next, one_conclude,
						one_read_at };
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
