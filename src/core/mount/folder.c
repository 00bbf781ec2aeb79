#include "core/mount/folder.h"

#include "base/path.h"

struct child {
	char *name;
	struct entry entry;
	struct folder *folder; /* if it is one */
};

struct folder {
	struct branch branch;
	struct child *items; /* sorted */
	size_t count, capacity;
	struct branch *merged; /* or NULL */
};

struct entry folder_entry(const struct folder *folder)
{
	return branch_entry(&folder->branch, 0, ENTRY_DIR);
}

static struct child *find(const struct folder *folder, const char *name)
{
	size_t place = STR_LOWER_BOUND(folder->items, folder->count, name, name);
	bool found = place < folder->count && str_equal(folder->items[place].name, name);
	return found ? &folder->items[place] : NULL;
}

static struct child *insert(struct folder *folder, const char *name, struct entry entry)
{
	size_t place = STR_LOWER_BOUND(folder->items, folder->count, name, name);
	ARRAY_PUSH(folder, (struct child){ 0 });
	struct child *child = &folder->items[place];
	memmove(child + 1, child, (folder->count - 1 - place) * sizeof(*child));
	*child = (struct child){ str_copy(name), entry };
	return child;
}

static struct folder *reach(struct folder *folder, const char *path)
{
	while (*path) {
		SCOPED(str_drop) char *name = str_slice(path, strcspn(path, "/"));
		struct child *child = find(folder, name);
		if (!child) {
			struct folder *inner = folder_add(folder->branch.all);
			child = insert(folder, name, folder_entry(inner));
			child->folder = inner;
		}
		folder = child->folder;
		path += strlen(name);
		path += *path == '/';
	}
	return folder;
}

void folder_put(struct folder *top, const char *path, struct entry entry)
{
	SCOPED(str_drop) char *dir = path_dir(path);
	insert(reach(top, dir), path_base(path), entry);
}

void folder_merge(struct folder *top, const char *path, struct branch *branch)
{
	reach(top, path)->merged = branch;
}

static struct error *folder_describe(struct branch *branch, uint32_t spot, struct entry *out)
{
	*out = branch_entry(branch, spot, ENTRY_DIR);
	return NULL;
}

static struct error *folder_look_up(struct branch *branch, uint32_t spot, const char *name,
				    struct entry *out)
{
	const struct folder *folder = (struct folder *)branch;
	const struct child *child = find(folder, name);
	if (!child && folder->merged)
		return folder->merged->ops->look_up(folder->merged, spot, name, out);
	*out = child ? child->entry : (struct entry){ ENTRY_NONE, .lasts = LASTS_FOR_EVER };
	return NULL;
}

/* The merged branch's entries come after the folder's own. */
struct shifted {
	struct listener to;
	uint64_t by;
};

static bool visit_shifted(const char *name, const struct entry *entry, uint64_t next, void *arg)
{
	const struct shifted *shifted = arg;
	return shifted->to.visit(name, entry, next + shifted->by, shifted->to.arg);
}

static struct error *folder_list(struct branch *branch, uint32_t spot, struct listener to)
{
	const struct folder *folder = (struct folder *)branch;
	uint64_t at = to.from;
	for (; at < folder->count; at++)
		if (!to.visit(folder->items[at].name, &folder->items[at].entry, at + 1, to.arg))
			return NULL;
	struct listener rest = { at - folder->count, visit_shifted,
				 &(struct shifted){ to, folder->count } };
	return folder->merged ? folder->merged->ops->list(folder->merged, spot, rest) : NULL;
}

static void folder_free(struct branch *branch)
{
	struct folder *folder = (struct folder *)branch;
	for (size_t i = 0; i < folder->count; i++)
		free(folder->items[i].name);
	free(folder->items);
	free(folder);
}

struct folder *folder_add(struct branches *all)
{
	static const struct branch_ops ops = { folder_describe, folder_look_up, folder_list,
					       folder_free };
	struct folder *folder = NEW(struct folder);
	branch_add(all, &folder->branch, &ops);
	return folder;
}
