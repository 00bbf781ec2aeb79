#include "sim/memory.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/path.h"
#include "sim/sim.h"
#include "store/backend.h"

struct node {
	char *path;
	bool is_dir;
	struct buffer bytes;
	int64_t modified;
	uint64_t edition, digest;
};

/* Sorted by path. */
static struct nodes {
	struct node *items;
	size_t count, capacity;
} nodes;

static struct memory_setup setup;
static uint64_t editions;
static unsigned requests;
/* The sum of the digests of the nodes, and of the changes that have yet to land. */
static uint64_t digest;

static struct {
	struct nodes nodes;
	uint64_t editions;
	int64_t time;
} kept;

static uint64_t text_digest(const char *text)
{
	return hash_short(text, strlen(text));
}

#define DIGEST_OF(...) hash_short((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static size_t lower_bound(const char *path)
{
	size_t low = 0, high = nodes.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (strcmp(nodes.items[middle].path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct node *find(const char *path)
{
	size_t at = lower_bound(path);
	return at < nodes.count && !strcmp(nodes.items[at].path, path) ? &nodes.items[at] : NULL;
}

/* The last one, so that a directory comes only once it is empty. */
static struct node *find_below(const char *path)
{
	SCOPED(str_drop) char *past = str_format("%s0", path), *inside = str_format("%s/", path);
	size_t at = lower_bound(past);
	return at && str_after(nodes.items[at - 1].path, inside) ? &nodes.items[at - 1] : NULL;
}

static struct node take_out(struct node *node)
{
	struct node taken = *node;
	digest -= taken.digest;
	memmove(node, node + 1, (size_t)(nodes.items + --nodes.count - node) * sizeof(*node));
	return taken;
}

static void node_release(struct node *node)
{
	free(node->path);
	buffer_release(&node->bytes);
}

static void erase(struct node *node)
{
	if (!node)
		return;
	struct node taken = take_out(node);
	node_release(&taken);
}

static void insert(struct node node)
{
	erase(find(node.path));
	node.digest =
		DIGEST_OF(text_digest(node.path), hash_short(node.bytes.data, node.bytes.size),
			  node.is_dir, node.edition, node.modified / SECOND);
	digest += node.digest;
	size_t at = lower_bound(node.path);
	ARRAY_PUSH(&nodes, node);
	memmove(nodes.items + at + 1, nodes.items + at, (nodes.count - 1 - at) * sizeof(node));
	nodes.items[at] = node;
}

static struct store_info info_of(const struct node *node)
{
	struct store_info info = { node->is_dir ? STORE_DIR : STORE_FILE, node->bytes.size,
				   node->modified };
	if (!node->is_dir)
		stamp_set(&info.stamp, "%" PRIu64, node->edition);
	return info;
}

static struct error *missing(const char *path)
{
	return error_new(ERR_NOT_FOUND, "%s is missing", path);
}

static struct error *taken(const char *path)
{
	return error_new(ERR_CONFLICT, "%s is in the way", path);
}

/* A request that alters the store. It is a value, so that it can land late. */
struct change {
	struct error *(*apply)(const struct change *);
	const char *path, *from;
	struct span bytes;
	const char *stamp;
	bool exclusive;
	bool halved; /* only the start of the bytes is written */
};

static struct error *make_dirs(const char *path)
{
	if (!*path || setup.kind == MEMORY_COPIES)
		return NULL;
	const struct node *node = find(path);
	if (node)
		return node->is_dir ? NULL : taken(path);
	SCOPED(str_drop) char *parent = path_dir(path);
	TRY(make_dirs(parent));
	insert((struct node){ str_copy(path), true, .modified = sim_time() });
	return NULL;
}

static struct error *apply_make_dir(const struct change *change)
{
	return make_dirs(change->path);
}

static struct error *apply_put(const struct change *change)
{
	const char *path = change->path;
	if (setup.dropped && strstr(path, setup.dropped))
		return NULL;
	bool exclusive =
		change->exclusive && !(setup.unconditional && strstr(path, setup.unconditional));
	if (find(path) && (exclusive || find(path)->is_dir))
		return taken(path);
	SCOPED(str_drop) char *parent = path_dir(path);
	TRY(make_dirs(parent));
	struct node node = { str_copy(path), .modified = sim_time(), .edition = ++editions };
	buffer_add(&node.bytes, change->bytes.data, change->bytes.size >> change->halved);
	insert(node);
	return NULL;
}

/* The second half of a torn write goes to the file that the first half made, or nowhere. */
static struct error *apply_complete(const struct change *change)
{
	const struct node *node = find(change->path);
	return node && str_equal(info_of(node).stamp.text, change->stamp) ? apply_put(change)
									  : NULL;
}

static struct error *apply_copy(const struct change *change)
{
	const struct node *original = find(change->from);
	if (!original)
		return missing(change->from);
	if (change->stamp && !str_equal(change->stamp, info_of(original).stamp.text))
		return error_new(ERR_CHANGED, "%s has changed", change->from);
	return apply_put(&(struct change){
		.path = change->path, .bytes = { original->bytes.data, original->bytes.size } });
}

static struct error *apply_remove(const struct change *change)
{
	struct node *node = find(change->path);
	if (node && node->is_dir && find_below(change->path))
		return taken(change->path);
	erase(node);
	return NULL;
}

static struct error *apply_remove_dir(const struct change *change)
{
	const struct node *node = find(change->path);
	return node && node->is_dir ? apply_remove(change) : missing(change->path);
}

/* One entry of a tree; the caller repeats it. */
static struct error *apply_remove_some(const struct change *change)
{
	struct node *below = find_below(change->path);
	erase(below ? below : find(change->path));
	return NULL;
}

static struct error *apply_rename(const struct change *change)
{
	SCOPED(str_drop) char *parent = path_dir(change->path);
	if (!find(change->from) || !find(parent))
		return missing(find(parent) ? change->from : parent);
	if (find(change->path))
		return taken(change->path);
	for (struct node *node; (node = find_below(change->from)) || (node = find(change->from));) {
		struct node moved = take_out(node);
		str_replace(&moved.path,
			    path_join(change->path, path_below(moved.path, change->from)));
		insert(moved);
	}
	return NULL;
}

static struct error *land(const struct change *change)
{
	TRY(change->apply(change));
	if (setup.watch)
		sim_observe(setup.watch, change->path);
	return NULL;
}

struct late_change {
	struct change change;
	struct strlist texts;
	struct buffer bytes;
	uint64_t digest;
};

static void land_late(void *arg)
{
	struct late_change *late = arg;
	digest -= late->digest;
	error_free(land(&late->change));
	strlist_release(&late->texts);
	buffer_release(&late->bytes);
	free(late);
}

static void delay(const struct change *change)
{
	struct late_change *late = NEW(struct late_change);
	late->change = *change;
	late->change.halved = false;
	const char **texts[] = { &late->change.path, &late->change.from, &late->change.stamp };
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		strlist_take(&late->texts, str_copy(*texts[i]));
		*texts[i] = late->texts.items[i];
	}
	buffer_add(&late->bytes, change->bytes.size ? change->bytes.data : "", change->bytes.size);
	late->change.bytes.data = late->bytes.data;
	late->digest = DIGEST_OF((uintptr_t)change->apply, text_digest(change->path),
				 text_digest(change->from ?: ""), text_digest(change->stamp ?: ""),
				 hash_short(late->bytes.data, late->bytes.size), change->exclusive);
	digest += late->digest;
	sim_defer(land_late, late);
}

static struct error *injected(enum fault fault)
{
	return error_new(fault == FAULT_ERROR ? ERR_FAILED : ERR_TRANSIENT, "an injected fault");
}

static struct error *send(struct backend *backend, struct change change)
{
	enum fault fault = sim_request();
	requests++;
	if (fault == FAULT_NONE)
		return land(&change);
	backend->unanswered += fault != FAULT_ERROR;
	if (fault == FAULT_LATE || fault == FAULT_LATE_CRASH)
		delay(&change);
	if (fault == FAULT_LOST)
		error_free(land(&change));
	if (fault != FAULT_REPEATED)
		return injected(fault);
	/* A back end sees through the repeat of anything but a create. */
	change.halved &= !change.exclusive;
	TRY(land(&change));
	return change.exclusive ? land(&change) : NULL;
}

static struct error *ask(void)
{
	enum fault fault = sim_request();
	requests++;
	return fault == FAULT_NONE || fault == FAULT_REPEATED ? NULL : injected(fault);
}

static struct error *memory_stat(struct backend *backend, const char *path, struct store_info *out)
{
	(void)backend;
	TRY(ask());
	if (!find(path))
		return missing(path);
	*out = info_of(find(path));
	return NULL;
}

static struct error *memory_get(struct backend *backend, const char *path,
				struct backend_range *range, struct buffer *out)
{
	(void)backend;
	TRY(ask());
	const struct node *node = find(path);
	if (!node || node->is_dir)
		return missing(path);
	range->file_size = node->bytes.size;
	range->file_stamp = info_of(node).stamp;
	if (range->stamp && !str_equal(range->stamp, range->file_stamp.text))
		return error_new(ERR_CHANGED, "%s has changed", path);
	size_t start = LESSER(range->offset, node->bytes.size);
	buffer_add(out, node->bytes.data + start, LESSER(range->length, node->bytes.size - start));
	return NULL;
}

static struct error *memory_list(struct backend *backend, const char *path,
				 struct store_query *query, store_visit_fn *visit, void *arg)
{
	TRY(ask());
	bool seeks = backend->traits.seeks;
	SCOPED(str_drop) char *prefix = str_format("%s/", path), *previous = NULL;
	SCOPED(str_drop)
	char *start = path_join(prefix,
				seeks && query->after && !setup.ignores_after ? query->after : "");
	unsigned shown = 0;
	for (size_t i = lower_bound(start); i < nodes.count; i++) {
		const char *rest = str_after(nodes.items[i].path, prefix);
		if (!rest)
			break;
		SCOPED(str_drop) char *name = str_slice(rest, strcspn(rest, "/"));
		bool deeper = rest[strlen(name)];
		if ((deeper && (backend->traits.directories || str_equal(name, previous))) ||
		    (setup.unlisted && strstr(name, setup.unlisted)))
			continue;
		query->truncated = seeks && query->batch && shown++ == query->batch;
		if (query->truncated)
			break;
		struct store_info info =
			deeper ? (struct store_info){ STORE_DIR } : info_of(&nodes.items[i]);
		TRY(visit(name, &info, arg));
		str_replace(&previous, TAKE(name));
	}
	return NULL;
}

static struct error *memory_walk(struct backend *backend, const char *path, const char *after,
				 store_visit_fn *visit, void *arg)
{
	(void)backend, (void)after;
	TRY(ask());
	SCOPED(str_drop) char *prefix = str_format("%s/", path);
	for (size_t i = lower_bound(prefix); i < nodes.count; i++) {
		const char *name = str_after(nodes.items[i].path, prefix);
		if (!name)
			break;
		struct store_info info = info_of(&nodes.items[i]);
		info.kind = str_ends_with(nodes.items[i].path, "/") ? STORE_DIR : STORE_FILE;
		TRY(visit(name, &info, arg));
	}
	return NULL;
}

static void note_stamp(const char *path, struct stamp *out)
{
	if (out && find(path))
		*out = info_of(find(path)).stamp;
}

static struct error *memory_put(struct backend *backend, const char *path,
				const struct store_write *how, struct span bytes)
{
	struct change change = { apply_put, path, .bytes = bytes,
				 .exclusive = how->mode == WRITE_CREATE };
	struct stamp first = { 0 };
	if (backend->traits.torn_records && bytes.size) {
		change.halved = true;
		TRY(send(backend, change));
		note_stamp(path, &first);
		change = (struct change){ apply_complete, path, .bytes = bytes,
					  .stamp = first.text };
	}
	TRY(send(backend, change));
	note_stamp(path, how->stamp);
	return NULL;
}

static struct error *memory_copy(struct backend *backend, const char *path, struct backend *origin,
				 const struct store_original *from, struct stamp *out)
{
	(void)origin;
	TRY(send(backend, (struct change){ apply_copy, path, from->key, .stamp = from->stamp }));
	note_stamp(path, out);
	return NULL;
}

static struct error *memory_rename(struct backend *backend, const char *from, const char *to)
{
	return send(backend, (struct change){ apply_rename, to, from });
}

static struct error *memory_make_dir(struct backend *backend, const char *path, bool durable)
{
	(void)durable;
	return send(backend, (struct change){ apply_make_dir, path });
}

static struct error *memory_remove(struct backend *backend, const char *path)
{
	return send(backend, (struct change){ apply_remove, path });
}

static struct error *memory_remove_dir(struct backend *backend, const char *path)
{
	return send(backend, (struct change){ apply_remove_dir, path });
}

static struct error *memory_remove_tree(struct backend *backend, const char *path)
{
	do
		TRY(send(backend, (struct change){ apply_remove_some, path }));
	while (find(path));
	return NULL;
}

static void memory_free(struct backend *backend)
{
	free(backend);
}

#define COMMON_OPS                                                                              \
	.stat = memory_stat, .list = memory_list, .remove = memory_remove, .free = memory_free, \
	.get = memory_get, .put = memory_put, .copy = memory_copy

struct store *memory_connect(const char *path)
{
	static const struct backend_ops flat = { COMMON_OPS, .walk = memory_walk };
	static const struct backend_ops nested = { COMMON_OPS, .rename = memory_rename,
						   .make_dir = memory_make_dir,
						   .remove_dir = memory_remove_dir,
						   .remove_tree = memory_remove_tree };
	static const struct store_traits traits[] = {
		[MEMORY_LINKS] = { .directories = true,
				   .renames = true,
				   .copies = true,
				   .local = true },
		[MEMORY_RENAMES] = { .directories = true, .renames = true, .seeks = true },
		[MEMORY_COPIES] = { .copies = true, .seeks = true },
		[MEMORY_NEITHER] = { .directories = true, .torn_records = true },
	};
	struct backend *backend = NEW(struct backend);
	backend->traits = traits[setup.kind];
	backend->traits.width = 1;
	backend->ops = backend->traits.directories ? &nested : &flat;
	backend->url_prefix = str_copy("memory:/");
	backend->pins_reads = true;
	return store_new(backend, path);
}

void memory_reset(struct memory_setup chosen)
{
	while (nodes.count)
		erase(&nodes.items[nodes.count - 1]);
	sim_forget_writers();
	setup = chosen;
	digest = editions = requests = 0;
}

static struct node copy_of(const struct node *node)
{
	struct node copy = *node;
	copy.path = str_copy(node->path);
	copy.bytes = (struct buffer){ 0 };
	if (!node->is_dir)
		buffer_add(&copy.bytes, node->bytes.data, node->bytes.size);
	return copy;
}

void memory_keep(void)
{
	while (kept.nodes.count)
		node_release(&kept.nodes.items[--kept.nodes.count]);
	for (size_t i = 0; i < nodes.count; i++)
		ARRAY_PUSH(&kept.nodes, copy_of(&nodes.items[i]));
	kept.editions = editions;
	kept.time = sim_time();
}

void memory_rewind(uint64_t seed)
{
	sim_reset(seed);
	sim_pass(kept.time - sim_time());
	memory_reset(setup);
	for (size_t i = 0; i < kept.nodes.count; i++)
		insert(copy_of(&kept.nodes.items[i]));
	editions = kept.editions;
}

bool states_add(struct states *states, uint64_t rest)
{
	uint64_t state = DIGEST_OF(digest, sim_time() / SECOND, rest);
	const uint32_t *known;
	for (size_t tried = 0; (known = index_next(&states->index, state, &tried));)
		if (states->items[*known] == state)
			return false;
	index_add(&states->index, state, (uint32_t)states->count);
	ARRAY_PUSH(states, state);
	return true;
}

void states_release(struct states *states)
{
	free(states->items);
	index_release(&states->index);
}

void memory_rot(const char *path, bool vanishes)
{
	struct node rotten = copy_of(find(path));
	erase(find(path));
	for (size_t i = 0; i < rotten.bytes.size; i++)
		rotten.bytes.data[i] = '?';
	if (vanishes)
		node_release(&rotten);
	else
		insert(rotten);
}

bool memory_has(const char *path)
{
	return find(path);
}

unsigned memory_requests(void)
{
	return requests;
}
