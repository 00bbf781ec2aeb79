#include "core/mount/snapshot.h"

#include "core/version/privacy.h"

unsigned permissions_of_file(const struct file *file)
{
	return (file->executable || file->is_dir ? 0755U : 0644U) & ~(unsigned)file->withheld;
}

unsigned permissions_over_files(struct filelist below)
{
	unsigned withheld = below.count ? WITHHELD_FROM_ALL : 0;
	for (size_t i = 0; withheld && i < below.count; i++)
		withheld &= below.items[i].dir_withheld;
	return 0755 & ~withheld;
}

/* A manifest tells only what any entry of a page withholds, so this errs on the private side. */
unsigned permissions_over_pages(const struct page *first, size_t count)
{
	unsigned withheld = count ? WITHHELD_FROM_ALL : 0;
	for (size_t i = 0; withheld && i < count; i++)
		withheld &= first[i].withheld;
	return 0755 & ~withheld;
}

/* A manifest has its writer's token. A foreign version has only its files' sizes and stamps. */
static uint64_t identity_of(const struct version *version)
{
	if (version->manifest) {
		SCOPED(str_drop)
		char *header = memory_check(json_dumps(version->manifest, JSON_SORT_KEYS));
		return hash_short(header, strlen(header)) | 1;
	}
	uint64_t sum = 0;
	EACH_FILE (file, &version->files) {
		SCOPED(str_drop)
		char *line = str_format("%s\n%ju %s", file->path, (uintmax_t)file->size,
					file->stamp ? file->stamp : "");
		sum += hash_short(line, strlen(line));
	}
	return version->listed ? sum | 1 : 0;
}

/* Lists a lone file, or whatever files are not in pages. */
static struct error *complete(struct dataset *dataset, struct version *version)
{
	if (!version->tree || !version->pages.count)
		TRY(version_list_files(dataset, version));
	return version->listed ? privacy_on_leaving(dataset, version) : NULL;
}

struct error *snapshot_init(struct snapshot *snapshot, struct origin origin,
			    struct version *version)
{
	if (!version->tree || version->listed)
		TRY(complete(origin.dataset, version));
	struct entry top = { ENTRY_DIR };
	if (!version->tree)
		top = (struct entry){ ENTRY_FILE, .size = version->files.items->size,
				      .permissions = permissions_of_file(version->files.items) };
	else if (version->listed)
		top.permissions = permissions_over_files(version->files);
	else
		top.permissions =
			permissions_over_pages(version->pages.items, version->pages.count);
	*snapshot = (struct snapshot){
		.origin = origin, str_copy(version->name), top, identity_of(version)
	};
	return NULL;
}

void snapshot_init_unread(struct snapshot *snapshot, struct origin origin, const char *name)
{
	struct entry top = { ENTRY_FILE, .permissions = 0600 };
	*snapshot = (struct snapshot){ .origin = origin, str_copy(name), top, .is_unread = true };
}

void snapshot_release(struct snapshot *snapshot)
{
	stretch_drop(&snapshot->held);
	free(snapshot->name);
}

struct error *snapshot_matches(const struct snapshot *snapshot, struct version *version, bool *out)
{
	uint64_t identity = snapshot->identity;
	if (identity && !version->manifest)
		TRY(version_list_files(snapshot->origin.dataset, version));
	*out = !snapshot->is_unread && identity == identity_of(version);
	return NULL;
}

/* A manifest has the number 0, and its pages those that follow. */
static uint64_t key_of(const struct snapshot *snapshot, size_t number)
{
	return (uint64_t)snapshot->branch.number << 32 | number;
}

static struct error *take(struct snapshot *snapshot, size_t number,
			  struct error *(*load)(void *, struct version *), void *arg,
			  struct stretch **out)
{
	struct stretch_order order = { key_of(snapshot, number), snapshot->origin.dataset, load,
				       arg };
	return stretch_take(snapshot->origin.stretches, order, out);
}

static struct error *hand_over(void *version, struct version *out)
{
	version_move(version, out);
	return NULL;
}

struct error *snapshot_hold(struct snapshot *snapshot, struct version *version)
{
	return take(snapshot, 0, hand_over, version, &snapshot->held);
}

static struct error *load_manifest(void *arg, struct version *out)
{
	struct snapshot *snapshot = arg;
	struct dataset *dataset = snapshot->origin.dataset;
	TRY(version_look(dataset, snapshot->name, (struct look){ RECORD_WHOLE, .thorough = true },
			 out));
	TRY(version_check_not_lost(dataset, out));
	if (snapshot->is_unread)
		return error_new(ERR_TRANSIENT, "version %s of %s could not be read a moment ago",
				 snapshot->name, dataset->url);
	if (out->state == VERSION_VISIBLE && out->tree == (snapshot->top.kind == ENTRY_DIR)) {
		TRY(complete(dataset, out));
		uint64_t identity = identity_of(out), known = 0;
		if (atomic_compare_exchange_strong(&snapshot->identity, &known, identity) ||
		    known == identity)
			return NULL;
	}
	return error_new(ERR_NOT_FOUND, "version %s of %s was removed while it was being read",
			 snapshot->name, dataset->url);
}

struct error *snapshot_take_manifest(struct snapshot *snapshot, struct stretch **out)
{
	return take(snapshot, 0, load_manifest, snapshot, out);
}

struct page_order {
	struct dataset *dataset;
	const struct version *whole;
	size_t page;
};

/* Lists a version that has only this page, and the next one, which shows where it has to end. */
static struct error *load_page(void *arg, struct version *out)
{
	const struct page_order *order = arg;
	const struct version *whole = order->whole;
	/* jansson does not promise that several threads may count references to one value. */
	json_t *header = memory_check(json_deep_copy(whole->manifest));
	*out = (struct version){ str_copy(whole->name), whole->state, whole->tree, header,
				 whole->layout };
	for (size_t i = order->page; i < LESSER(order->page + 2, whole->pages.count); i++)
		pages_add(&out->pages, whole->pages.items[i]);
	out->pages.items->wanted = true;
	TRY(version_list_wanted(order->dataset, out));
	pages_release(&out->pages);
	out->listed = true;
	return privacy_on_leaving(order->dataset, out);
}

struct error *snapshot_take_page(struct snapshot *snapshot, const struct stretch *manifest,
				 size_t page, struct stretch **out)
{
	struct page_order order = { snapshot->origin.dataset, &manifest->version, page };
	return take(snapshot, page + 1, load_page, &order, out);
}

bool snapshot_has_page(const struct snapshot *snapshot, size_t page)
{
	return stretch_is_there(snapshot->origin.stretches, key_of(snapshot, page + 1));
}
