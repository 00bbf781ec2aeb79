/*
 * A spot is the index of an entry in the whole list, and how many components of its path count. A
 * directory goes by the first page that starts within it, so that the manifest alone knows it. If
 * there is no such page, it lies within one page, and goes by its first entry.
 */
#include "core/mount/payload.h"

#include "base/path.h"

#define DEPTH_BITS 8
_Static_assert(MAX_PATH_DEPTH < 1 << DEPTH_BITS && MAX_FILES < 1 << (32 - DEPTH_BITS),
	       "a spot has room for every entry");

#define PAGES_AT_ONCE 16

/* One call's way through a list. A list that has no pages counts as one page. */
struct walk {
	struct snapshot *snapshot;
	struct stretch *manifest;
	struct pages pages; /* borrowed */
	size_t count;	    /* of all entries */
	/* The page at hand. */
	struct stretch *page;
	struct filelist files; /* borrowed */
	size_t start;
	const char *listing; /* the prefix of the directory that is being listed, or NULL */
};

static void walk_release(struct walk *walk)
{
	stretch_drop(&walk->page);
	stretch_drop(&walk->manifest);
}

static struct error *walk_start(struct walk *walk, struct branch *branch)
{
	walk->snapshot = (struct snapshot *)branch;
	TRY(snapshot_take_manifest(walk->snapshot, &walk->manifest));
	const struct version *version = &walk->manifest->version;
	if (version->listed)
		walk->files = version->files;
	else
		walk->pages = version->pages;
	walk->count =
		version->listed ? walk->files.count : walk->manifest->starts[walk->pages.count];
	return NULL;
}

/* Does the page lie wholly within one subdirectory of the directory with this prefix? */
static bool is_skipped(const struct pages *pages, size_t page, const char *prefix)
{
	const char *first = pages->items[page].first;
	const char *slash = strchr(first + strlen(prefix), '/');
	return slash && page + 1 < pages->count &&
	       !strncmp(first, pages->items[page + 1].first, (size_t)(slash - first) + 1);
}

struct batch {
	const struct walk *walk;
	size_t pages[PAGES_AT_ONCE];
};

static struct error *fetch_page(size_t index, void *arg)
{
	const struct batch *batch = arg;
	SCOPED(stretch_drop) struct stretch *page = NULL;
	return snapshot_take_page(batch->walk->snapshot, batch->walk->manifest, batch->pages[index],
				  &page);
}

/* Fetches a page together with the next that the listing will need. */
static void fetch_ahead(const struct walk *walk, size_t page)
{
	const struct pages *pages = &walk->pages;
	struct batch batch = { walk, { page } };
	size_t count = 1;
	while (count < PAGES_AT_ONCE && ++page < pages->count &&
	       str_after(pages->items[page].first, walk->listing))
		if (!is_skipped(pages, page, walk->listing))
			batch.pages[count++] = page;
	unsigned width = store_traits(walk->snapshot->origin.dataset->store)->width;
	/* A page that fails is tried again when its turn comes. */
	if (count > 1)
		error_free(pool_for(count, width, fetch_page, &batch));
}

static struct error *turn_to(struct walk *walk, size_t page)
{
	if (!walk->pages.count || (walk->page && walk->start == walk->manifest->starts[page]))
		return NULL;
	stretch_drop(&walk->page);
	if (walk->listing && !snapshot_has_page(walk->snapshot, page))
		fetch_ahead(walk, page);
	TRY(snapshot_take_page(walk->snapshot, walk->manifest, page, &walk->page));
	walk->files = walk->page->version.files;
	walk->start = walk->manifest->starts[page];
	return NULL;
}

static struct error *turn_to_path(struct walk *walk, const char *path)
{
	const struct page *page = pages_find(&walk->pages, path);
	return page ? turn_to(walk, (size_t)(page - walk->pages.items)) : NULL;
}

static size_t page_of_index(const struct walk *walk, size_t index)
{
	size_t low = 0, high = walk->pages.count;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(walk->manifest->starts[middle] <= index ? &low : &high) = middle;
	}
	return low;
}

/* What these two give is valid until another page is at hand. */
static struct error *file_at(struct walk *walk, size_t index, const struct file **out)
{
	TRY(turn_to(walk, page_of_index(walk, index)));
	*out = &walk->files.items[index - walk->start];
	return NULL;
}

static struct error *path_at(struct walk *walk, size_t index, const char **out)
{
	const struct file *file;
	size_t page = page_of_index(walk, index);
	if (walk->pages.count && walk->manifest->starts[page] == index) {
		*out = walk->pages.items[page].first;
		return NULL;
	}
	TRY(file_at(walk, index, &file));
	*out = file->path;
	return NULL;
}

/* The index of the first entry that is not before a path. */
static struct error *seek(struct walk *walk, const char *path, size_t *out)
{
	*out = 0;
	if (walk->pages.count && strcmp(path, walk->pages.items->first) <= 0)
		return NULL;
	TRY(turn_to_path(walk, path));
	*out = walk->start + filelist_lower_bound(&walk->files, path);
	return NULL;
}

static struct error *path_of_spot(struct walk *walk, uint32_t spot, char **out)
{
	const char *path = "";
	size_t length = 0;
	if (spot)
		TRY(path_at(walk, spot >> DEPTH_BITS, &path));
	for (uint32_t depth = spot % (1 << DEPTH_BITS); depth; depth--)
		length += 1 + strcspn(path + length + 1, "/");
	*out = str_slice(path, length);
	return NULL;
}

static struct entry entry_at(const struct snapshot *snapshot, size_t index, const char *path,
			     struct entry known)
{
	uint32_t spot = (uint32_t)(index << DEPTH_BITS | path_depth(path));
	struct entry entry = branch_entry(&snapshot->branch, spot, known.kind);
	entry.size = known.size;
	entry.permissions = known.permissions;
	if (name_time(snapshot->name) != TIME_NONE)
		entry.modified = name_time(snapshot->name);
	return entry;
}

struct entry payload_top(const struct snapshot *snapshot)
{
	return entry_at(snapshot, 0, "", snapshot->top);
}

/* For an entry of the page at hand. */
static struct entry entry_of(const struct walk *walk, const struct file *file)
{
	return entry_at(walk->snapshot, walk->start + (size_t)(file - walk->files.items),
			file->path,
			(struct entry){ file->is_dir ? ENTRY_DIR : ENTRY_FILE, .size = file->size,
					.permissions = permissions_of_file(file) });
}

/* Leaves `out` as it is unless the path is a directory with something in it. */
static struct error *find_dir(struct walk *walk, const char *path, struct entry *out)
{
	SCOPED(str_drop) char *inside = str_format("%s/", path), *past = str_format("%s0", path);
	const struct pages *pages = &walk->pages;
	size_t first = STR_LOWER_BOUND(pages->items, pages->count, first, inside);
	size_t count = STR_LOWER_BOUND(pages->items, pages->count, first, past) - first;
	struct entry dir = { ENTRY_DIR };
	if (count) {
		dir.permissions = permissions_over_pages(&pages->items[first], count);
		*out = entry_at(walk->snapshot, walk->manifest->starts[first], path, dir);
		return NULL;
	}
	TRY(turn_to_path(walk, inside));
	struct filelist below = filelist_below(&walk->files, path);
	dir.permissions = permissions_over_files(below);
	if (below.count)
		*out = entry_at(walk->snapshot,
				walk->start + (size_t)(below.items - walk->files.items), path, dir);
	return NULL;
}

static struct error *find(struct walk *walk, const char *path, struct entry *out)
{
	*out = (struct entry){ ENTRY_NONE, .lasts = LASTS_FOR_EVER };
	TRY(find_dir(walk, path, out));
	if (out->kind != ENTRY_NONE)
		return NULL;
	TRY(turn_to_path(walk, path));
	const struct file *file = filelist_find(&walk->files, path);
	if (file)
		*out = entry_of(walk, file);
	return NULL;
}

static struct error *payload_describe(struct branch *branch, uint32_t spot, struct entry *out)
{
	SCOPED(walk_release) struct walk walk = { 0 };
	SCOPED(str_drop) char *path = NULL;
	if (!spot) {
		*out = payload_top((struct snapshot *)branch);
		return NULL;
	}
	TRY(walk_start(&walk, branch));
	TRY(path_of_spot(&walk, spot, &path));
	return find(&walk, path, out);
}

static struct error *payload_look_up(struct branch *branch, uint32_t spot, const char *name,
				     struct entry *out)
{
	SCOPED(walk_release) struct walk walk = { 0 };
	SCOPED(str_drop) char *dir = NULL;
	TRY(walk_start(&walk, branch));
	TRY(path_of_spot(&walk, spot, &dir));
	SCOPED(str_drop) char *path = path_join(dir, name);
	return find(&walk, path, out);
}

/* Describes the child that the entry at `*index` is, or lies in, and moves on past that child. */
static struct error *pass_child(struct walk *walk, const char *child, bool has_entries,
				size_t *index, struct entry *out)
{
	const struct file *file;
	if (has_entries) {
		SCOPED(str_drop) char *past = str_format("%s0", child);
		TRY(find_dir(walk, child, out));
		return seek(walk, past, index);
	}
	TRY(file_at(walk, (*index)++, &file));
	*out = entry_of(walk, file);
	return NULL;
}

/* A listing goes on from the index of an entry. */
static struct error *payload_list(struct branch *branch, uint32_t spot, struct listener to)
{
	SCOPED(walk_release) struct walk walk = { 0 };
	SCOPED(str_drop) char *dir = NULL;
	TRY(walk_start(&walk, branch));
	TRY(path_of_spot(&walk, spot, &dir));
	SCOPED(str_drop) char *prefix = str_format("%s%s", dir, *dir ? "/" : "");
	size_t index = (size_t)LESSER(to.from, walk.count), skip = strlen(prefix);
	walk.listing = prefix;
	if (!to.from)
		TRY(seek(&walk, prefix, &index));
	while (index < walk.count) {
		const char *path;
		struct entry entry = { 0 };
		TRY(path_at(&walk, index, &path));
		if (!str_after(path, prefix))
			break;
		size_t length = skip + strcspn(path + skip, "/");
		SCOPED(str_drop) char *child = str_slice(path, length);
		TRY(pass_child(&walk, child, path[length] == '/', &index, &entry));
		if (!to.visit(child + skip, &entry, index, to.arg))
			break;
	}
	return NULL;
}

static struct error *payload_open(struct branch *branch, uint32_t spot, struct opened *out)
{
	SCOPED(walk_release) struct walk walk = { 0 };
	const struct file *file;
	TRY(walk_start(&walk, branch));
	TRY(file_at(&walk, spot >> DEPTH_BITS, &file));
	*out = stretch_open(walk.page ? TAKE(walk.page) : TAKE(walk.manifest), file);
	return NULL;
}

static void payload_free(struct branch *branch)
{
	snapshot_release((struct snapshot *)branch);
	free(branch);
}

void payload_add(struct snapshot *snapshot)
{
	static const struct branch_ops ops = { payload_describe, payload_look_up, payload_list,
					       payload_free, payload_open };
	branch_add(snapshot->origin.branches, &snapshot->branch, &ops);
}
