#include "core/dataset/discover.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"
#include "core/dataset/filelist.h"
#include "core/dataset/name.h"
#include "core/dataset/recognize.h"

struct discovery {
	struct store *root;
	bool thorough; /* for discover_within(): hidden datasets count too */
	struct strlist level, next_level;
	struct strlist datasets;       /* found above this level, sorted */
	struct strlist level_datasets; /* found in this level so far */
	struct strlist candidates;     /* directories that have an entry such as v1/NAME */
	struct strlist links;	       /* symbolic ones, other than to files */
	size_t failures;
	enum error_kind first_failure;
	pthread_mutex_t lock;
};

static void discovery_release(struct discovery *discovery)
{
	strlist_release(&discovery->level);
	strlist_release(&discovery->next_level);
	strlist_release(&discovery->datasets);
	strlist_release(&discovery->level_datasets);
	strlist_release(&discovery->candidates);
	strlist_release(&discovery->links);
}

static struct error *go_on_past(struct discovery *discovery, struct error *err)
{
	if (!err || err->kind == ERR_INTERRUPTED)
		return err;
	report_warning("%s", err->message);
	if (!discovery->failures++)
		discovery->first_failure = err->kind;
	error_free(err);
	return NULL;
}

struct directory {
	const struct discovery *discovery;
	const char *key;
	const char *parent_name; /* NULL for the root */
	bool is_in_dataset;	 /* the parent is a dataset, so this may be a custom version */
	struct strlist children; /* the keys to explore next */
	struct strlist links;
	bool is_dataset, holds_parent_name;
};

static const char *name_of(const struct discovery *discovery, const char *key)
{
	return *key ? path_base(key) : store_name(discovery->root);
}

static struct error *note_child(const char *name, const struct store_info *info, void *arg)
{
	struct directory *dir = arg;
	bool thorough = dir->discovery->thorough;
	dir->holds_parent_name |= str_equal(name, dir->parent_name);
	if (info->kind == STORE_FILE)
		return NULL;
	if (dataset_is_shown_by(name, info)) {
		dir->is_dataset = true;
		/* Another dataset's folder may sort anywhere among the versions. */
		return thorough ? error_stop() : NULL;
	}
	SCOPED(str_drop) char *key = path_join(dir->key, name);
	struct store_info known = *info;
	if (info->kind == STORE_UNKNOWN)
		TRY(error_ignore(store_stat(dir->discovery->root, key, &known), ERR_NOT_FOUND));
	if (known.symlinked && known.kind != STORE_FILE && *name != '.')
		strlist_add(&dir->links, key);
	if (known.kind == STORE_DIR && !known.symlinked &&
	    (thorough || (*name != '.' && path_depth(key) <= MAX_PATH_DEPTH)))
		strlist_take(&dir->children, TAKE(key));
	return NULL;
}

/* Within the dataset NAME, v1/NAME is a custom version's payload, unless it is a dataset itself. */
static struct error *may_enter(const struct directory *dir, const char *key, bool *out)
{
	const char *name = path_base(key);
	/* A dataset may have a file system to itself, where only root can list lost+found. */
	*out = !dir->is_dataset || (!dir->discovery->thorough && !str_equal(name, "lost+found"));
	if (*out && dir->is_in_dataset && str_equal(name, dir->parent_name))
		return dataset_is_at(dir->discovery->root, key, out);
	return NULL;
}

static struct error *list_directory(struct directory *dir, struct strlist *to_enter)
{
	TRY(interrupt_check());
	struct error *failure = store_list(dir->discovery->root, dir->key,
					   &(struct store_query){ 0 }, note_child, dir);
	for (size_t i = 0; i < dir->children.count; i++) {
		bool enters;
		struct error *err = may_enter(dir, dir->children.items[i], &enters);
		if (!err && enters)
			strlist_add(to_enter, dir->children.items[i]);
		failure = error_first(failure, err);
	}
	strlist_release(&dir->children);
	return failure;
}

static struct error *explore(size_t index, void *arg)
{
	struct discovery *discovery = arg;
	const char *key = discovery->level.items[index];
	SCOPED(str_drop) char *parent = path_dir(key);
	SCOPED(strlist_release) struct strlist to_enter = { 0 };
	struct directory dir = { discovery, key, *key ? name_of(discovery, parent) : NULL,
				 strlist_find(&discovery->datasets, parent) >= 0 };
	struct error *err = list_directory(&dir, &to_enter);
	pthread_mutex_lock(&discovery->lock);
	if (dir.is_dataset ||
	    (discovery->thorough && str_after(name_of(discovery, key), ADOPTION_PREFIX)))
		strlist_add(&discovery->level_datasets, key);
	if (dir.holds_parent_name)
		strlist_add(&discovery->candidates, parent);
	for (size_t i = 0; i < to_enter.count; i++)
		strlist_add(&discovery->next_level, to_enter.items[i]);
	for (size_t i = 0; i < dir.links.count; i++)
		strlist_add(&discovery->links, dir.links.items[i]);
	strlist_release(&dir.links);
	if (*key)
		err = go_on_past(discovery, err);
	pthread_mutex_unlock(&discovery->lock);
	return err;
}

static struct error *visit_dataset(struct store *root, const char *key, discover_fn *visit,
				   void *arg)
{
	SCOPED(store_drop) struct store *store = store_child(root, key);
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	TRY(interrupt_check());
	TRY(dataset_at(store, &dataset));
	return visit(dataset, key, arg);
}

static struct error *explore_all(struct discovery *discovery)
{
	strlist_add(&discovery->level, "");
	while (discovery->level.count) {
		TRY(pool_for(discovery->level.count, store_traits(discovery->root)->width, explore,
			     discovery));
		strlist_release(&discovery->level);
		discovery->level = discovery->next_level;
		discovery->next_level = (struct strlist){ 0 };
		for (size_t i = 0; i < discovery->level_datasets.count; i++)
			strlist_add(&discovery->datasets, discovery->level_datasets.items[i]);
		strlist_release(&discovery->level_datasets);
		strlist_sort(&discovery->datasets);
	}
	return NULL;
}

static struct error *has_only_custom_versions(struct store *root, const char *key, bool *out)
{
	SCOPED(store_drop) struct store *candidate = store_child(root, key);
	enum place_kind kind;
	TRY(dataset_classify(candidate, &kind));
	*out = kind == PLACE_CUSTOM_VERSIONS || kind == PLACE_CUSTOM_AND_MORE;
	return NULL;
}

struct error *discover_within(struct store *place, char **url)
{
	SCOPED(discovery_release)
	struct discovery discovery = { place, true, .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(explore_all(&discovery));
	strlist_sort(&discovery.candidates);
	for (size_t i = 0; !discovery.datasets.count && i < discovery.candidates.count; i++) {
		bool is_dataset;
		TRY(has_only_custom_versions(place, discovery.candidates.items[i], &is_dataset));
		if (is_dataset)
			strlist_add(&discovery.datasets, discovery.candidates.items[i]);
	}
	*url = discovery.datasets.count ? store_key_url(place, discovery.datasets.items[0]) : NULL;
	if (discovery.failures)
		return error_new(discovery.first_failure, "not all of %s can be listed",
				 store_url(place));
	return NULL;
}

static struct error *name_custom_datasets(struct discovery *discovery)
{
	strlist_sort(&discovery->candidates);
	for (size_t i = 0; i < discovery->candidates.count; i++) {
		const char *key = discovery->candidates.items[i];
		SCOPED(str_drop) char *url = store_key_url(discovery->root, key);
		bool is_dataset = false;
		if (strlist_find(&discovery->datasets, key) < 0)
			TRY(go_on_past(discovery, has_only_custom_versions(discovery->root, key,
									   &is_dataset)));
		if (is_dataset)
			report_warning("%s is left out: none of its versions has a time for a name",
				       url);
	}
	return NULL;
}

static struct store *resolve_link(struct store *root, const char *key)
{
	SCOPED(store_drop) struct store *link = store_child(root, key);
	return store_resolved(link);
}

/* Does the search of the root come to this place without a link? Both URLs are resolved. */
static bool is_searched(const char *root, const char *place)
{
	const char *below = path_below(place, root);
	return below && *below != '.' && !strstr(below, "/.");
}

static bool is_directory(struct store *place)
{
	struct store_info info;
	SCOPED(error_drop) struct error *err = store_stat(place, "", &info);
	return !err && info.kind == STORE_DIR;
}

/* Is there a dataset behind the link that the root's own search misses, or might there be? */
static struct error *hides_dataset(const char *root, struct store *link_root, const char *key,
				   struct strlist *seen, bool *out)
{
	SCOPED(store_drop) struct store *target = resolve_link(link_root, key);
	SCOPED(discovery_release)
	struct discovery behind = { target, .lock = PTHREAD_MUTEX_INITIALIZER };
	if (is_searched(root, store_url(target)) || strlist_find(seen, store_url(target)) >= 0 ||
	    !is_directory(target))
		return NULL;
	strlist_add(seen, store_url(target));
	strlist_sort(seen);
	TRY(go_on_past(&behind, explore_all(&behind)));
	*out = behind.failures > 0;
	for (size_t i = 0; !*out && i < behind.datasets.count; i++) {
		SCOPED(str_drop) char *url = store_key_url(target, behind.datasets.items[i]);
		*out = !is_searched(root, url);
	}
	for (size_t i = 0; !*out && i < behind.links.count; i++)
		TRY(hides_dataset(root, target, behind.links.items[i], seen, out));
	return NULL;
}

/* A link to a plain directory that is searched anyway, such as a version, leaves nothing out. */
static bool leaves_out(const char *root, struct store *target)
{
	bool is_dataset;
	SCOPED(error_drop) struct error *err = dataset_is_at(target, "", &is_dataset);
	return err || is_dataset || !is_directory(target) || !is_searched(root, store_url(target));
}

static struct error *name_links(struct discovery *discovery, char **hiding_link)
{
	SCOPED(strlist_release) struct strlist seen = { 0 };
	if (!discovery->links.count)
		return NULL;
	SCOPED(store_drop) struct store *root = store_resolved(discovery->root);
	strlist_sort(&discovery->links);
	for (size_t i = 0; i < discovery->links.count; i++) {
		const char *key = discovery->links.items[i];
		SCOPED(store_drop) struct store *target = resolve_link(root, key);
		SCOPED(str_drop) char *url = store_key_url(discovery->root, key);
		bool hides = false;
		if (leaves_out(store_url(root), target))
			report_warning("%s is left out: it is a symbolic link", url);
		if (hiding_link && !*hiding_link)
			TRY(hides_dataset(store_url(root), root, key, &seen, &hides));
		if (hides)
			*hiding_link = TAKE(url);
	}
	return NULL;
}

struct error *discover(struct store *root, discover_fn *visit, void *arg, char **hiding_link)
{
	SCOPED(discovery_release)
	struct discovery discovery = { root, .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(explore_all(&discovery));
	TRY(name_links(&discovery, hiding_link));
	TRY(name_custom_datasets(&discovery));
	for (size_t i = 0; i < discovery.datasets.count; i++)
		TRY(go_on_past(&discovery,
			       visit_dataset(root, discovery.datasets.items[i], visit, arg)));
	if (discovery.failures)
		return error_new(discovery.first_failure, "%zu %s under %s failed",
				 discovery.failures, discovery.failures == 1 ? "place" : "places",
				 store_url(root));
	if (!discovery.datasets.count)
		return error_first(
			store_check_bucket(root),
			error_new(ERR_NOT_FOUND, "there is no dataset under %s", store_url(root)));
	return NULL;
}

/*
 * A path such as data/raw/data also looks like a custom version, but may be a dataset or hold some.
 * So a folder with other things beside it counts as a version only for a caller that is `replacing`
 * it, since replacing a version is the costlier mistake.
 */
static struct error *is_custom_version(struct store *level, const char *payload_key, bool is_dir,
				       bool replacing, bool *out)
{
	SCOPED(store_drop) struct store *payload = store_child(level, payload_key);
	SCOPED(str_drop) char *inner = NULL;
	enum place_kind kind, payload_kind;
	TRY(dataset_classify(level, &kind));
	TRY(dataset_classify(payload, &payload_kind));
	/* An empty directory is no version: it may be a dataset that a prune has emptied. */
	bool custom =
		(kind == PLACE_CUSTOM_VERSIONS || (replacing && kind == PLACE_CUSTOM_AND_MORE)) &&
		!(is_dir && payload_kind == PLACE_VACANT);
	if (custom)
		TRY(discover_within(payload, &inner));
	*out = kind == PLACE_DATASET ? payload_kind != PLACE_DATASET : custom && !inner;
	return NULL;
}

/* Does `below` lead into a dataset's records at `level`, or into a folder with a payload? */
static bool leads_into(struct store *level, const char *below, bool replacing)
{
	SCOPED(str_drop) char *folder = str_slice(below, strcspn(below, "/"));
	SCOPED(str_drop) char *payload = path_join(folder, store_name(level));
	bool is_time = name_time(folder) != TIME_NONE, is_version = is_time;
	bool replaces_payload = replacing && path_below(payload, below);
	if (str_equal(folder, RECORDS_DIR))
		return true;
	if (!*store_name(level) ||
	    (!is_time && (*folder == '.' || !(replaces_payload || path_below(below, payload)))))
		return false;
	struct store_info info;
	SCOPED(error_drop) struct error *err = store_find(level, payload, &info);
	if (!err && !is_time)
		err = is_custom_version(level, payload, info.kind == STORE_DIR, replaces_payload,
					&is_version);
	return !err && is_version;
}

static char *search_above(struct store *place, bool replacing)
{
	SCOPED(store_drop) struct store *level = store_child(place, "");
	for (store_climb(&level); level; store_climb(&level)) {
		const char *below = store_url(place) + strlen(store_url(level));
		if (leads_into(level, below + (*below == '/'), replacing))
			return str_copy(store_url(level));
	}
	return NULL;
}

char *discover_around(struct store *place, bool replacing)
{
	SCOPED(store_drop) struct store *resolved = store_resolved(place);
	char *dataset = search_above(place, replacing);
	if (dataset || str_equal(store_url(resolved), store_url(place)))
		return dataset;
	return search_above(resolved, replacing);
}

struct error *discover_check_outside(struct store *place)
{
	SCOPED(str_drop) char *dataset = discover_around(place, false);
	if (!dataset)
		return NULL;
	return error_hint(error_new(ERR_CONFLICT,
				    "cannot write to %s: %s is a dataset, and that is a part of it",
				    store_url(place), dataset),
			  "a version never changes; choose a place outside the dataset");
}

static bool is_dataset(struct store *place)
{
	bool found = false;
	error_free(dataset_is_at(place, "", &found));
	return found;
}

struct error *discover_check_no_partition(struct store *place)
{
	SCOPED(store_drop) struct store *level = store_child(place, "");
	while (level) {
		bool is_partition = strchr(store_name(level), '=');
		store_climb(&level);
		if (!level || !is_partition || !is_dataset(level) || is_dataset(place))
			continue;
		const char *below = store_url(place) + strlen(store_url(level));
		return error_hint(error_new(ERR_USAGE,
					    "%s would be a new dataset within the dataset %s",
					    store_url(place), store_url(level)),
				  "to add to that one, name it as DATASET, with --append --to %s",
				  below + (*below == '/'));
	}
	return NULL;
}
