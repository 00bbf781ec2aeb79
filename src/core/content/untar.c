/*
 * Content that is the tree in a tar or zip file. As when tar extracts it, the last member with a
 * name wins. Links become copies, which come last and are read back from where their targets went.
 */
#include "base/index.h"
#include "base/path.h"
#include "core/content/content.h"
#include "core/content/links.h"
#include "core/content/selection.h"

/* A member is known by its place among the files or, with this bit, among the links. */
#define IS_LINK 0x80000000U

struct unpacking {
	struct content content;
	struct filelist files;
	struct links links;
	char *label, *prefix;
	struct source *input;
	struct unpacker *unpacker;

	struct index members;	/* by path, until the end */
	struct filelist sorted; /* after the end: a view of the files that are no copies */
	struct {
		struct member {
			uint32_t last_link; /* 1 + the last hard link to it, or 0 */
			bool is_replaced;   /* by a later member */
		} * items;
		size_t count, capacity;
	} of_files; /* until the end */
	unsigned top_withheld;
	bool has_private_dirs;

	struct ignore excludes;
	struct unmatched *unmatched;
	struct strlist thinned; /* the directories from which something was left out */

	struct tar_entry entry; /* has a path until it has been dealt with */
	size_t copied;
	const struct link_copy *copying; /* if the current file is a copy */
	bool started, ended;
};

static uint32_t *find_member(const struct unpacking *unpacking, const char *path)
{
	uint64_t hash = index_hash(path, strlen(path));
	uint32_t *member;
	for (size_t tried = 0; (member = index_next(&unpacking->members, hash, &tried));)
		if (str_equal(path, *member & IS_LINK
					    ? unpacking->links.items[*member & ~IS_LINK].path
					    : unpacking->files.items[*member].path))
			break;
	return member;
}

static struct file *find_file(const struct unpacking *unpacking, const char *path)
{
	const uint32_t *member = find_member(unpacking, path);
	return member && !(*member & IS_LINK) ? &unpacking->files.items[*member] : NULL;
}

/* Gives a path to the newest file or link, and drops the member that had the path before. */
static struct error *take_path(struct unpacking *unpacking, const char *path, uint32_t newest)
{
	const struct place *taken = &unpacking->content.taken;
	uint32_t *member = find_member(unpacking, path);
	if (!member) {
		index_add(&unpacking->members, index_hash(path, strlen(path)), newest);
		return NULL;
	}
	uint32_t old = *member;
	*member = newest;
	if (old & IS_LINK) {
		free(TAKE(unpacking->links.items[old & ~IS_LINK].path));
		return NULL;
	}
	const struct file *file = &unpacking->files.items[old];
	unpacking->of_files.items[old].is_replaced = true;
	/* Only a file under its own path is in the way. An object may be an older version's. */
	SCOPED(str_drop)
	char *key = taken->store && !file->is_dir && !file->at.text ? place_key(taken, file) : NULL;
	return key ? store_remove(taken->store, key) : NULL;
}

/* What the directories above a path withhold, as far as their entries have come. */
static unsigned withheld_above(const struct unpacking *unpacking, const char *path)
{
	unsigned withheld = unpacking->top_withheld;
	SCOPED(str_drop) char *dir = unpacking->has_private_dirs ? path_dir(path) : NULL;
	for (; dir && *dir; str_replace(&dir, path_dir(dir))) {
		const struct file *entry = unpacking->ended ? filelist_find(&unpacking->sorted, dir)
							    : find_file(unpacking, dir);
		withheld |= entry ? entry->dir_withheld : 0;
	}
	return withheld;
}

/* A private directory is made before its files come, or their names would show meanwhile. */
static struct error *make_private(struct unpacking *unpacking, const char *path, unsigned withheld)
{
	const struct content *content = &unpacking->content;
	if (!withheld || !content->taken_is_whole_tree)
		return NULL;
	SCOPED(str_drop) char *key = path_join(content->taken.key, path);
	return store_make_private_dir(content->taken.store, key, withheld);
}

static struct error *add_file(struct unpacking *unpacking, struct file file,
			      const struct file **out)
{
	struct filelist *files = &unpacking->files;
	file_withhold_by_dir(&file, withheld_above(unpacking, file.path));
	TRY(filelist_add(files, file));
	*out = &files->items[files->count - 1];
	if (unpacking->ended)
		return NULL;
	ARRAY_PUSH(&unpacking->of_files, (struct member){ 0 });
	return take_path(unpacking, file.path, (uint32_t)files->count - 1);
}

static struct error *note_link(struct unpacking *unpacking, const char *path)
{
	const struct tar_entry *entry = &unpacking->entry;
	struct links *links = &unpacking->links;
	TRY(links_add(links, path, entry->target, entry->kind == TAR_HARDLINK));
	struct link *link = &links->items[links->count - 1];
	SCOPED(str_drop) char *target = path_join(unpacking->prefix, link->target);
	const struct file *original = link->hard ? find_file(unpacking, target) : NULL;
	/* tar writes a file that was named twice as a link to itself. */
	if (link->hard && str_equal(target, path) && find_member(unpacking, path)) {
		free(TAKE(link->path));
		return NULL;
	}
	if (original && !original->is_dir) {
		uint32_t *last =
			&unpacking->of_files.items[original - unpacking->files.items].last_link;
		link->previous = *last;
		*last = (uint32_t)links->count;
	}
	return take_path(unpacking, path, IS_LINK | (uint32_t)(links->count - 1));
}

/* A hard link keeps the bytes that its file has now, so it is copied before those are replaced. */
static struct error *copy_hard_links(struct unpacking *unpacking, const struct file *file)
{
	size_t original = (size_t)(file - unpacking->files.items);
	for (uint32_t *last = &unpacking->of_files.items[original].last_link; *last;) {
		struct link *link = &unpacking->links.items[*last - 1];
		*last = link->previous;
		if (link->path)
			TRY(links_copy_now(&unpacking->links, &unpacking->files, link, original));
	}
	return NULL;
}

static struct error *check_name(const char *name)
{
	if (str_is_utf8(name))
		return filelist_check_path(name);
	return error_hint(error_new(ERR_FAILED,
				    "the name %.200s is not UTF-8, and the archive does not say "
				    "which code page it is in",
				    name),
			  "--unpack-charset names one, such as CP437, CP1252, CP932 or GBK");
}

/* The store would refuse a path below a file too, but its message would name a key of its own. */
static struct error *check_parents(const struct unpacking *unpacking, const char *path)
{
	SCOPED(str_drop) char *dir = path_dir(path);
	for (const struct file *above = NULL; *dir && !above; str_replace(&dir, path_dir(dir))) {
		above = find_file(unpacking, dir);
		if (above && !above->is_dir)
			return error_new(ERR_FAILED, "%s is not a directory, so there can be no %s",
					 dir, path);
	}
	return NULL;
}

static bool leaves_out(struct unpacking *unpacking, const char *path, bool is_dir)
{
	bool is_out = ignore_leaves_out(&unpacking->excludes, path_below(path, unpacking->prefix),
					is_dir);
	if (is_out)
		path_add_parents(&unpacking->thinned, path);
	return is_out;
}

/* Some programs record no permissions at all, and some no group. */
static unsigned withheld_by(const struct tar_entry *entry)
{
	unsigned withheld =
		entry->mode & 0777 ? store_withheld_by(entry->mode, entry->kind == TAR_DIR) : 0;
	if (!entry->group_name || !*entry->group_name)
		return entry->group ? store_withheld_in_group(withheld, entry->group) : withheld;
	return withheld && !str_equal(entry->group_name, store_own_group())
		       ? withheld | WITHHELD_UNLESS_CHOSEN
		       : withheld;
}

static struct error *note_entry(struct unpacking *unpacking, const struct file **out)
{
	struct tar_entry *entry = &unpacking->entry;
	SCOPED(str_drop)
	char *name = path_tidy(entry->path), *path = path_join(unpacking->prefix, name);
	bool is_dir = entry->kind == TAR_DIR;
	unsigned withheld = withheld_by(entry);
	if (!*name && is_dir) {
		entry->path = NULL;
		unpacking->top_withheld |= withheld;
		return make_private(unpacking, path, withheld);
	}
	if (*name != '/' && leaves_out(unpacking, path, is_dir)) {
		entry->path = NULL;
		return links_count_bytes(&unpacking->links, is_dir ? 0 : entry->size);
	}
	TRY(check_name(name));
	TRY(check_parents(unpacking, path));
	if (entry->kind == TAR_SPECIAL)
		return error_new(ERR_FAILED, "%s is neither a file nor a directory", name);
	const struct file *replaced = find_file(unpacking, path);
	if (replaced)
		TRY(copy_hard_links(unpacking, replaced));
	if (unpacking->copied < unpacking->links.copies.count)
		return NULL;

	entry->path = NULL;
	if (entry->target)
		return note_link(unpacking, path);
	struct file file = { .path = path,
			     .size = is_dir ? 0 : entry->size,
			     .is_dir = is_dir,
			     .executable = !is_dir && entry->mode & 0100,
			     .withheld = (uint8_t)withheld };
	file_withhold_by_dir(&file, is_dir ? withheld : 0);
	unpacking->has_private_dirs |= is_dir && withheld;
	TRY(links_count_bytes(&unpacking->links, file.size));
	TRY(add_file(unpacking, file, out));
	return is_dir ? make_private(unpacking, path, withheld) : NULL;
}

static struct error *plan_links(struct unpacking *unpacking)
{
	struct filelist *files = &unpacking->files;
	unpacking->ended = true;
	index_release(&unpacking->members);
	SUBSET(last, files);
	for (size_t i = 0; i < files->count; i++)
		last.has[i] = !unpacking->of_files.items[i].is_replaced;
	filelist_keep_only(files, &last);
	filelist_sort(files);
	filelist_spread_privacy(files, unpacking->top_withheld);
	unpacking->sorted.count = files->count;
	struct error *err = links_plan(&unpacking->links, files, unpacking->prefix);
	if (err && unpacking->unmatched)
		return error_hint(
			err, "if --exclude leaves out what a link leads to, exclude the link too");
	return err;
}

/* Drops the directories that --exclude has thinned. This comes last, as a link may lead to them. */
static void drop_thinned(struct unpacking *unpacking)
{
	const struct content *content = &unpacking->content;
	struct filelist *files = &unpacking->files;
	unmatched_end_pass(unpacking->unmatched);
	if (!unpacking->thinned.count)
		return;
	filelist_sort(files);
	strlist_sort(&unpacking->thinned);
	/* A private directory has been made already. */
	for (size_t i = unpacking->thinned.count; content->taken_is_whole_tree && i--;) {
		const struct file *dir = filelist_find(files, unpacking->thinned.items[i]);
		SCOPED(str_drop)
		char *key = path_join(content->taken.key, unpacking->thinned.items[i]);
		if (dir && dir->is_dir && dir->dir_withheld)
			store_tidy(content->taken.store, key);
	}
	scan_drop_dirs(files, &unpacking->thinned);
	strlist_release(&unpacking->thinned);
}

/* Passes over the copies that --exclude leaves out. Returns false if no copy is waiting. */
static bool find_next_copy(struct unpacking *unpacking)
{
	for (; unpacking->copied < unpacking->links.copies.count; unpacking->copied++) {
		const struct link_copy *copy = &unpacking->links.copies.items[unpacking->copied];
		if (!leaves_out(unpacking, copy->path,
				unpacking->files.items[copy->original].is_dir))
			return true;
	}
	return false;
}

static struct error *next_copy(struct unpacking *unpacking, const struct file **out)
{
	unpacking->copying = &unpacking->links.copies.items[unpacking->copied++];
	struct file copy = unpacking->files.items[unpacking->copying->original];
	copy.path = unpacking->copying->path;
	/* With no place to read it back from, the original's hash and address hold for both. */
	bool is_read = unpacking->content.taken.store;
	const struct file *added = NULL;
	copy.at = is_read ? (struct address){ 0 } : copy.at;
	copy.stamp = NULL;
	unpacking->sorted.items = unpacking->files.items;
	return add_file(unpacking, copy, is_read ? out : &added);
}

static struct error *next_file(struct unpacking *unpacking, const struct file **out)
{
	if (!unpacking->started)
		TRY(make_private(unpacking, unpacking->prefix, unpacking->top_withheld));
	unpacking->started = true;
	while (!*out) {
		unpacking->copying = NULL;
		if (find_next_copy(unpacking)) {
			TRY(next_copy(unpacking, out));
			continue;
		}
		if (unpacking->ended) {
			drop_thinned(unpacking);
			return NULL;
		}
		if (!unpacking->entry.path)
			TRY(unpacker_next(unpacking->unpacker, &unpacking->entry));
		TRY(unpacking->entry.path ? note_entry(unpacking, out) : plan_links(unpacking));
	}
	return NULL;
}

/* A user's bad archive is refused input; damage is what happens to data that dsver holds. */
static struct error *refusal(const struct content *content, struct error *err)
{
	return error_wrap(error_recast(err, ERR_DAMAGED, ERR_FAILED), "cannot unpack %s",
			  content->label);
}

static struct error *unpacking_next(struct content *content, const struct subset *wanted,
				    const struct file **out)
{
	(void)wanted;
	return refusal(content, next_file((struct unpacking *)content, out));
}

static struct error *unpacking_open(struct content *content, const struct file *file,
				    struct source **out)
{
	struct unpacking *unpacking = (struct unpacking *)content;
	if (!unpacking->copying) {
		*out = unpacker_source(unpacking->unpacker);
		return NULL;
	}
	SCOPED(str_drop)
	char *key =
		place_key(&content->taken, &unpacking->files.items[unpacking->copying->original]);
	return store_read(content->taken.store, key, file->size, NULL, out);
}

static struct error *unpacking_conclude(struct content *content, struct error *err)
{
	return error_is(err, ERR_DAMAGED) ? refusal(content, err) : err;
}

static void unpacking_free(struct content *content)
{
	struct unpacking *unpacking = (struct unpacking *)content;
	unpacker_drop(&unpacking->unpacker);
	source_free(unpacking->input);
	links_release(&unpacking->links);
	ignore_release(&unpacking->excludes);
	unmatched_drop(&unpacking->unmatched);
	strlist_release(&unpacking->thinned);
	index_release(&unpacking->members);
	filelist_release(&unpacking->files);
	free(unpacking->of_files.items);
	free(unpacking->label);
	free(unpacking->prefix);
	free(unpacking);
}

struct error *content_of_tar(struct stream_origin from, struct unpack_options options,
			     const char *prefix, struct content **out)
{
	static const struct content_ops ops = { unpacking_open, unpacking_free, unpacking_next,
						unpacking_conclude };
	struct unpacking *unpacking = NEW(struct unpacking);
	unpacking->label = str_copy(from.label);
	unpacking->prefix = str_copy(prefix);
	unpacking->input = from.bytes;
	unpacking->top_withheld = from.withheld;
	unpacking->content = (struct content){
		.ops = &ops, .label = unpacking->label, .files = &unpacking->files, .tree = true
	};
	SCOPED(content_drop) struct content *content = &unpacking->content;
	TRY(refusal(content, unpacker_open(from.bytes, options, &unpacking->unpacker)));
	*out = TAKE(content);
	return NULL;
}

void content_of_tar_exclude(struct content *content, const struct strlist *excludes)
{
	struct unpacking *unpacking = (struct unpacking *)content;
	if (!excludes->count)
		return;
	unpacking->unmatched = unmatched_new(NULL, excludes, 1);
	ignore_add_excludes(&unpacking->excludes, excludes,
			    unmatched_excludes(unpacking->unmatched));
}
