#include "core/content/links.h"

#include "base/interrupt.h"
#include "base/path.h"

#define MAX_UNPACKED_BYTES ((uint64_t)4 << 40)
#define MAX_LINKED_FILES 1000000
#define MAX_NAME_BYTES (256 * MIB)
#define MAX_LINK_CHAIN 40
/* Enough to go up from the deepest path, and down to another. */
#define MAX_TARGET_STEPS (2 * MAX_PATH_DEPTH)

void links_release(struct links *links)
{
	for (size_t i = 0; i < links->count; i++) {
		free(links->items[i].path);
		free(links->items[i].target);
		free(links->items[i].resolved);
	}
	free(links->items);
	free(links->copies.items);
	*links = (struct links){ 0 };
}

struct error *links_count_bytes(struct links *links, uint64_t size)
{
	if (size > MAX_UNPACKED_BYTES - links->bytes)
		return error_new(ERR_FAILED, "it unpacks to more than the limit of 4 TiB");
	links->bytes += size;
	return NULL;
}

static struct error *count_name(struct links *links, size_t length)
{
	links->name_bytes += length;
	if (links->name_bytes > MAX_NAME_BYTES)
		return error_new(ERR_FAILED,
				 "its links, and the paths that they stand for, are longer than "
				 "the limit of %zu MiB in all",
				 MAX_NAME_BYTES / MIB);
	return NULL;
}

static struct error *too_many(void)
{
	return error_new(ERR_FAILED, "its links stand for more files than the limit of %d",
			 MAX_LINKED_FILES);
}

static struct error *count_copy(struct links *links, size_t path_length, uint64_t size)
{
	if (++links->copied_files > MAX_LINKED_FILES)
		return too_many();
	TRY(count_name(links, path_length));
	return links_count_bytes(links, size);
}

static struct error *leads_out(const char *path)
{
	return error_new(ERR_FAILED, "the link %s leads out of the tree", path);
}

static struct error *leads_nowhere(const struct link *link)
{
	return error_new(ERR_FAILED, "the link %s leads nowhere, or into a loop", link->path);
}

struct error *links_add(struct links *links, const char *path, const char *target, bool hard)
{
	if (strlen(target) > MAX_PATH_BYTES || path_depth(target) > MAX_TARGET_STEPS)
		return error_new(ERR_FAILED,
				 "the target of the link %s is longer than the limit of %d bytes "
				 "or %d steps",
				 path, MAX_PATH_BYTES, MAX_TARGET_STEPS);
	if (*target == '/')
		return leads_out(path);
	if (links->count == MAX_LINKED_FILES)
		return too_many();
	TRY(count_name(links, strlen(path) + strlen(target)));
	ARRAY_PUSH(links, (struct link){ str_copy(path), path_tidy(target), hard });
	return NULL;
}

struct error *links_copy_now(struct links *links, struct filelist *files, struct link *link,
			     size_t original)
{
	TRY(count_copy(links, 0, files->items[original].size));
	ARRAY_PUSH(&links->copies,
		   (struct link_copy){ filelist_keep(files, link->path), original });
	return NULL;
}

struct planning {
	struct links *links; /* sorted by path */
	struct filelist *files;
	const char *top;
	struct buffer *path; /* of the copy */
	bool only_counting;
};

static size_t first_link_from(const struct links *links, const char *path)
{
	return STR_LOWER_BOUND(links->items, links->count, path, path);
}

static void step_down(struct buffer *path, const char *name, size_t length)
{
	if (path->size)
		buffer_add(path, "/", 1);
	buffer_add(path, name, length);
}

/* Follows the target a step at a time, and through other links, as the kernel would. */
static struct error *resolve(const struct planning *planning, struct link *link, unsigned depth)
{
	struct links *links = planning->links;
	if (link->resolved)
		return NULL;
	if (link->resolving || depth > MAX_LINK_CHAIN)
		return leads_nowhere(link);
	link->resolving = true;
	SCOPED(str_drop) char *start = link->hard ? str_copy(planning->top) : path_dir(link->path);
	SCOPED(buffer_release) struct buffer path = { 0 };
	buffer_add(&path, start, strlen(start));
	for (const char *step = link->target, *end; *step; step = end + (*end == '/')) {
		end = step + strcspn(step, "/");
		if (str_after(step, "..") != end) {
			step_down(&path, step, (size_t)(end - step));
		} else if (path.size > strlen(planning->top)) {
			buffer_truncate(&path,
					(size_t)GREATER(path_base(path.data) - path.data - 1, 0));
			continue;
		} else {
			return leads_out(link->path);
		}
		size_t next = first_link_from(links, path.data);
		if (next == links->count || !str_equal(links->items[next].path, path.data))
			continue;
		TRY(resolve(planning, &links->items[next], depth + 1));
		buffer_clear(&path);
		buffer_format(&path, "%s", links->items[next].resolved);
	}
	link->resolved = buffer_take(&path);
	return count_name(links, strlen(link->resolved));
}

static struct error *plan_copy(struct planning *planning, const char *rest, size_t original)
{
	struct filelist *files = planning->files;
	if (planning->only_counting)
		return count_copy(planning->links, planning->path->size + 1 + strlen(rest),
				  files->items[original].size);
	SCOPED(str_drop) char *path = path_join(planning->path->data, rest);
	TRY(filelist_check_path(path));
	ARRAY_PUSH(&planning->links->copies,
		   (struct link_copy){ filelist_keep(files, path), original });
	return NULL;
}

/* Plans, below the current path, a copy of all that a link leads to. */
static struct error *expand(struct planning *planning, struct link *link, unsigned depth)
{
	const struct filelist *files = planning->files;
	struct links *links = planning->links;
	TRY(interrupt_check());
	TRY(resolve(planning, link, 0));
	if (link->expanding || depth > MAX_LINK_CHAIN || !*link->resolved)
		return leads_nowhere(link);
	const struct file *itself = filelist_find(files, link->resolved);
	bool found = itself != NULL;
	if (itself)
		TRY(plan_copy(planning, "", (size_t)(itself - files->items)));

	SCOPED(str_drop) char *inside = str_format("%s/", link->resolved);
	const char *rest;
	for (size_t i = filelist_lower_bound(files, inside);
	     i < files->count && (rest = str_after(files->items[i].path, inside));
	     i++, found = true)
		TRY(plan_copy(planning, rest, i));
	link->expanding = true;
	size_t length = planning->path->size;
	for (size_t i = first_link_from(links, inside);
	     i < links->count && (rest = str_after(links->items[i].path, inside));
	     i++, found = true) {
		step_down(planning->path, rest, strlen(rest));
		TRY(expand(planning, &links->items[i], depth + 1));
		buffer_truncate(planning->path, length);
	}
	link->expanding = false;
	return found ? NULL : leads_nowhere(link);
}

static struct error *expand_all(struct planning *planning)
{
	for (size_t i = 0; i < planning->links->count; i++) {
		struct link *link = &planning->links->items[i];
		buffer_clear(planning->path);
		buffer_add(planning->path, link->path, strlen(link->path));
		TRY(expand(planning, link, 0));
	}
	return NULL;
}

static struct error *check_nothing_below(const struct planning *planning, const struct link *link)
{
	const struct links *links = planning->links;
	const struct filelist *files = planning->files;
	SCOPED(str_drop) char *inside = str_format("%s/", link->path);
	size_t file = filelist_lower_bound(files, inside), other = first_link_from(links, inside);
	const char *next[] = { file < files->count ? files->items[file].path : "",
			       other < links->count ? links->items[other].path : "" };
	for (size_t i = 0; i < COUNT_OF(next); i++)
		if (str_after(next[i], inside))
			return error_new(ERR_FAILED, "%s would be written through a link", next[i]);
	return interrupt_check();
}

static int compare_links(const void *a, const void *b)
{
	return strcmp(((const struct link *)a)->path, ((const struct link *)b)->path);
}

static void drop_replaced(struct links *links)
{
	size_t kept = 0;
	for (size_t i = 0; i < links->count; i++) {
		if (links->items[i].path)
			links->items[kept++] = links->items[i];
		else
			free(links->items[i].target);
	}
	links->count = kept;
}

struct error *links_plan(struct links *links, struct filelist *files, const char *top)
{
	SCOPED(buffer_release) struct buffer path = { 0 };
	struct planning planning = { links, files, top, &path, .only_counting = true };
	drop_replaced(links);
	ARRAY_SORT(links, compare_links);
	for (size_t i = 0; i < links->count; i++)
		TRY(check_nothing_below(&planning, &links->items[i]));
	TRY(expand_all(&planning));
	planning.only_counting = false;
	return expand_all(&planning);
}
