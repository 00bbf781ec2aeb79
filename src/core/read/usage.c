#include "core/read/usage.h"

#include <pthread.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "core/layout/layout.h"
#include "core/version/manifest.h"
#include "core/version/outcome.h"

/* A manifest or a page may take several MiB while it is being decoded. */
#define READ_AT_ONCE 16
#define MAX_RESTARTS 8

/* An outcome, as a listing has shown it. */
struct listed {
	char *name;
	struct store_info info;
};

struct pass {
	struct usage *usage;
	struct listed *items;
	size_t count, capacity;
	pthread_mutex_t lock;
};

static void pass_release(struct pass *pass)
{
	for (size_t i = 0; i < pass->count; i++)
		free(pass->items[i].name);
	free(pass->items);
}

static void forget_outcomes(struct usage *usage)
{
	json_decref(TAKE(usage->stamps));
	pages_release(&usage->pages);
	free(TAKE(usage->page_labels.items));
	usage->page_labels.count = usage->page_labels.capacity = 0;
	index_release(&usage->page_index);
}

void usage_release(struct usage *usage)
{
	forget_outcomes(usage);
	strlist_release(&usage->outcomes);
	strlist_release(&usage->suspended);
}

bool usage_is_suspended(const struct usage *usage, const char *key)
{
	if (!usage->suspended.count || !object_at_key(key))
		return false;
	const char *name = path_base(key);
	SCOPED(str_drop) char *token = str_slice(name, strcspn(name, "."));
	return strlist_find(&usage->suspended, token) >= 0;
}

static struct error *note_outcome(const char *file, const struct store_info *info, void *arg)
{
	if (*file != '.' && info->kind != STORE_DIR && str_ends_with(file, OUTCOME_SUFFIX))
		ARRAY_PUSH((struct pass *)arg,
			   (struct listed){ str_slice(file, strlen(file) - strlen(OUTCOME_SUFFIX)),
					    *info });
	return NULL;
}

static struct error *list_outcomes(struct pass *pass)
{
	return store_list(pass->usage->dataset->store, MANIFESTS_DIR,
			  &(struct store_query){ .details = true }, note_outcome, pass);
}

/* A name can be used again after a prune, so only the stamp tells that an outcome is the same. */
static bool was_read(const struct usage *usage, const struct listed *listed)
{
	return str_equal(record_text(usage->stamps, listed->name), listed->info.stamp.text);
}

struct marking {
	struct pass *pass;
	struct labels labels;
};

static struct error *mark(const struct stored *stored, void *arg)
{
	const struct marking *marking = arg;
	const struct inventory *inventory = marking->pass->usage->inventory;
	struct inventory_item *item;
	if (stored->damage)
		return error_new(ERR_DAMAGED, "%s", stored->damage);
	pthread_mutex_lock(&marking->pass->lock);
	for (size_t tried = 0; (item = inventory_next(inventory, stored->key, &tried));)
		labels_add(&item->users, marking->labels);
	pthread_mutex_unlock(&marking->pass->lock);
	return NULL;
}

static void note_page(struct usage *usage, const struct page *page, struct labels labels)
{
	uint64_t hash = index_hash(page->at, strlen(page->at));
	const uint32_t *at;
	for (size_t tried = 0; (at = index_next(&usage->page_index, hash, &tried));) {
		const struct page *known = &usage->pages.items[*at];
		if (str_equal(known->at, page->at) && hash_equal(known->hash, page->hash) &&
		    known->layout == page->layout) {
			labels_add(&usage->page_labels.items[*at], labels);
			return;
		}
	}
	index_add(&usage->page_index, hash, (uint32_t)usage->pages.count);
	pages_add(&usage->pages, *page);
	ARRAY_PUSH(&usage->page_labels, labels);
}

/* A plain manifest can be very long, and only its header matters here. */
static struct error *read_outcome(struct dataset *dataset, const struct listed *listed,
				  struct record *out)
{
	bool is_short = listed->info.size <= MAX_LINE_BYTES;
	TRY(outcome_read(dataset, listed->name, is_short ? RECORD_WHOLE : RECORD_HEADER, out));
	if (is_short || record_number(out->header, "format") == FORMAT_1)
		return NULL;
	return outcome_read(dataset, listed->name, RECORD_WHOLE, out);
}

static struct error *mark_by_outcome(size_t index, void *arg)
{
	struct pass *pass = arg;
	struct usage *usage = pass->usage;
	const struct listed *listed = &pass->items[index];
	SCOPED(record_release) struct record outcome = { 0 };
	SCOPED(version_release) struct version version = { str_copy(listed->name) };
	TRY(interrupt_check());
	TRY(read_outcome(usage->dataset, listed, &outcome));
	if (!outcome.header)
		return NULL;
	if (!outcome_ends_writer(outcome.header))
		TRY(manifest_take(usage->dataset, &version, &outcome));

	uint32_t label = usage->label ? usage->label(usage->arg, listed->name) : 1;
	struct marking marking = { pass, { label, label } };
	TRY(layout_each_object(usage->dataset, &version, mark, &marking));
	pthread_mutex_lock(&pass->lock);
	for (size_t i = 0; i < version.pages.count; i++)
		note_page(usage, &version.pages.items[i], marking.labels);
	outcome_kept_tokens(outcome.header, &usage->suspended);
	strlist_sort(&usage->suspended);
	record_set(usage->stamps, listed->name, listed->info.stamp.text);
	pthread_mutex_unlock(&pass->lock);
	return NULL;
}

static struct error *mark_by_page(size_t index, void *arg)
{
	struct pass *pass = arg;
	const struct usage *usage = pass->usage;
	struct page *page = &usage->pages.items[index];
	SCOPED(filelist_release) struct filelist files = { 0 };
	if (page->listed)
		return NULL;
	TRY(page_read(usage->dataset, page, &files));
	TRY(layout_each_in_page(usage->dataset, page, &files, mark,
				&(struct marking){ pass, usage->page_labels.items[index] }));
	page->listed = true;
	return NULL;
}

/* Keeps the outcomes that have yet to be read. */
static void drop_known(struct pass *pass)
{
	struct usage *usage = pass->usage;
	size_t kept = 0;
	strlist_release(&usage->outcomes);
	for (size_t i = 0; i < pass->count; i++) {
		strlist_add(&usage->outcomes, pass->items[i].name);
		if (*pass->items[i].info.stamp.text && was_read(usage, &pass->items[i]))
			free(pass->items[i].name);
		else
			pass->items[kept++] = pass->items[i];
	}
	pass->count = kept;
	strlist_sort(&usage->outcomes);
}

/* After something has turned out to be missing: has a prune removed a version that we have seen? */
static struct error *find_removal(const struct pass *before, bool *out)
{
	struct usage *usage = before->usage;
	SCOPED(pass_release) struct pass now = { usage };
	TRY(list_outcomes(&now));
	for (size_t i = 0; i < before->count; i++)
		record_set(usage->stamps, before->items[i].name, before->items[i].info.stamp.text);
	size_t unchanged = 0;
	for (size_t i = 0; i < now.count; i++)
		unchanged += was_read(usage, &now.items[i]);
	*out = unchanged < json_object_size(usage->stamps);
	return NULL;
}

static struct error *mark_once(struct usage *usage, bool *may_retry)
{
	SCOPED(pass_release) struct pass pass = { usage, .lock = PTHREAD_MUTEX_INITIALIZER };
	unsigned width = LESSER(store_traits(usage->dataset->store)->width, READ_AT_ONCE);
	if (!usage->stamps)
		usage->stamps = json_object();
	TRY(list_outcomes(&pass));
	drop_known(&pass);
	struct error *err = pool_for(pass.count, width, mark_by_outcome, &pass);
	if (!err)
		err = pool_for(usage->pages.count, width, mark_by_page, &pass);
	if (error_is(err, ERR_DAMAGED))
		error_free(find_removal(&pass, may_retry));
	if (err)
		forget_outcomes(usage);
	return err;
}

struct error *usage_mark(struct usage *usage)
{
	for (int restarts = 0; restarts < MAX_RESTARTS; restarts++) {
		bool may_retry = false;
		struct error *err = mark_once(usage, &may_retry);
		if (!may_retry && error_is(err, ERR_DAMAGED))
			return error_hint(err,
					  "no object is collected until that is mended; "
					  "'dsver verify --all --repair' does that, and "
					  "'dsver prune --version V --force' gives a version up");
		if (!may_retry)
			return err;
		error_free(err);
	}
	return error_new(ERR_CONFLICT, "versions of %s keep being removed while they are read",
			 usage->dataset->url);
}
