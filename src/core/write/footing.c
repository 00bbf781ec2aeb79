#include "core/write/footing.h"

#include "base/report.h"
#include "core/dataset/keyring.h"
#include "core/read/resolve.h"
#include "core/version/manifest.h"
#include "core/version/outcome.h"
#include "core/version/privacy.h"

static struct error *check_if_latest(const struct footing *footing, const struct version *parent)
{
	const char *expected = footing->options->if_latest;
	const char *actual = parent->state == VERSION_VISIBLE ? parent->name : "none";
	if (!expected || str_equal(expected, actual))
		return NULL;
	if (str_equal(expected, "none"))
		return error_new(ERR_CONFLICT, "%s has a version already: the latest is %s",
				 footing->dataset->url, actual);
	return error_new(ERR_CONFLICT, "the latest version of %s is %s, not %s",
			 footing->dataset->url, actual, expected);
}

/* For when the latest version is another program's, or damaged. */
static struct error *find_newest_layout(struct dataset *dataset, enum layout_id *out)
{
	SCOPED(strlist_release) struct strlist outcomes = { 0 };
	struct error *err = objects_find(dataset);
	if (err)
		return error_ignore(err, ERR_NOT_FOUND, ERR_DENIED);
	TRY(store_list_names(dataset->store, MANIFESTS_DIR, &outcomes));
	for (size_t i = outcomes.count; i--;) {
		SCOPED(str_drop) char *name = name_leading(outcomes.items[i]);
		SCOPED(record_release) struct record outcome = { 0 };
		err = name ? outcome_read(dataset, name, RECORD_HEADER, &outcome) : NULL;
		TRY(error_ignore(err, ERR_DAMAGED, ERR_DENIED));
		if (record_is(outcome.header, "manifest"))
			return error_ignore(manifest_layout(outcome.header, out), ERR_DAMAGED);
	}
	return NULL;
}

static struct error *choose_layout(struct footing *footing, const struct writer *writer,
				   const struct version *parent)
{
	const struct publish_options *options = footing->options;
	enum layout_id id = parent->layout;
	if (!layout_parse(options->layout, &id) && !parent->manifest) {
		if (!layout_parse(options->first_layout, &id) && options->delta_lake == DELTA_START)
			id = LAYOUT_SHARED;
		if (writer->saw_versions)
			TRY(find_newest_layout(footing->dataset, &id));
	}
	footing->layout =
		layout_get(dataset_is_encrypted(footing->dataset) ? LAYOUT_ENCRYPTED : id);
	return NULL;
}

bool footing_can_share(const struct footing *footing, const struct version *version)
{
	return layout_can_share(footing->layout, version) && !footing->options->rewrite &&
	       !footing->is_closed;
}

void footing_set_base(struct footing *footing, struct version *version)
{
	struct base *base = &footing->base;
	content_drop(&base->content);
	footing->version = version;
	base->content = version ? layout_open(footing->dataset, version) : NULL;
	base->is_shared = version && footing_can_share(footing, version);
	if (version)
		base->content->shunned = &footing->shunned;
}

void footing_line_up(struct footing *footing, const struct subset *kept)
{
	footing->base.is_suspect |= footing->options->rechecks;
	footing->base.kept = kept;
	footing->bases =
		(struct bases){ footing->all, footing->version && !footing->options->rewrite };
}

void footing_release(struct footing *footing)
{
	for (size_t i = 0; i < COUNT_OF(footing->all); i++)
		content_drop(&footing->all[i].content);
	for (size_t i = 0; i < COUNT_OF(footing->further); i++)
		version_release(&footing->further[i]);
	version_release(&footing->neighbour);
	strlist_release(&footing->shunned);
	recall_release(&footing->recall);
}

/* Only a manifest's hashes can save a transfer, so a foreign parent is listed only if needed. */
static struct error *list_base(struct footing *footing, struct version *base)
{
	bool merges = footing->options->merge != MERGE_NONE;
	/* A merge that shares copies no file, and lineup_make() lists the pages that it touches. */
	if (merges && footing_can_share(footing, base))
		return footing->shunned.count || layout_needs_whole_list(base)
			       ? version_list_files(footing->dataset, base)
			       : NULL;
	if (!footing->options->rechecks && !footing->shunned.count)
		TRY(recall_pages(&footing->recall, base));
	TRY(version_list_files(footing->dataset, base));
	return merges ? privacy_of_version(footing->dataset, base) : NULL;
}

/*
 * A version that is put into the past has more in common with its neighbour in time than with the
 * latest version. Our claim is there by now, so a version that is seen here may serve as a base.
 */
static struct error *find_neighbour(struct footing *footing, int64_t time)
{
	SCOPED(history_release) struct history history;
	SCOPED(times_release) struct times later = { 0 };
	history_start(&history, footing->dataset, time - 1);
	TRY(resolve_newest(&history, RECORD_WHOLE, &footing->neighbour));
	if (footing->neighbour.state != VERSION_VISIBLE)
		TRY(history_first_after(footing->dataset, time, &later));
	if (!later.count)
		return NULL;
	char name[NAME_SIZE];
	name_format(later.items[0], name);
	return version_look(footing->dataset, name, (struct look){ RECORD_WHOLE },
			    &footing->neighbour);
}

/* Leaves the parent in `out` unless a neighbour is the better base. */
static struct error *choose_base(struct footing *footing, const struct writer *writer,
				 struct version **out)
{
	const struct publish_options *options = footing->options;
	if (!options->version || options->if_changed || options->dry_run ||
	    strcmp(options->version, (*out)->name) > 0)
		return NULL;
	struct error *err = find_neighbour(footing, name_time(writer->name));
	if (!err && footing->neighbour.manifest && footing->neighbour.state == VERSION_VISIBLE &&
	    footing->neighbour.layout == footing->layout->id)
		*out = &footing->neighbour;
	return error_ignore(err, ERR_DAMAGED, ERR_DENIED);
}

struct error *footing_choose(struct footing *footing, const struct writer *writer,
			     struct version *parent, const struct version *original)
{
	const struct publish_options *options = footing->options;
	TRY(check_if_latest(footing, parent));
	TRY(choose_layout(footing, writer, parent));
	const struct version *kept = original ? original : parent;
	if ((original || options->merge != MERGE_NONE) && footing_can_share(footing, kept))
		TRY(privacy_is_closed(footing->dataset, kept, &footing->is_closed));
	bool is_useful = parent->manifest && !options->rewrite &&
			 !(original && footing_can_share(footing, original));
	if (parent->state != VERSION_VISIBLE ||
	    !(is_useful || options->merge != MERGE_NONE || options->if_changed))
		return NULL;
	struct version *base = parent;
	TRY(choose_base(footing, writer, &base));
	struct error *err = list_base(footing, base);
	/* A save that keeps nothing of the parent can do without its list. */
	if (err && options->merge == MERGE_NONE) {
		if (err->kind == ERR_DAMAGED)
			report_warning("%s", err->message);
		return error_ignore(err, ERR_DAMAGED, ERR_NOT_FOUND, ERR_DENIED);
	}
	TRY(err);
	footing_set_base(footing, base);
	return NULL;
}

/* An append brings only files that are new. */
bool footing_can_look_back(const struct footing *footing)
{
	return footing->bases.count && footing->base.is_shared &&
	       footing->options->merge != MERGE_APPEND;
}

/* A stream has to be compared with all of a base, whose chunks are then held in memory. */
#define LARGEST_FOR_A_STREAM (16 * 1024 * (uint64_t)MIB)

/* So many bytes of an older version's pages are read even for the sake of fewer bytes of files. */
#define CHEAP_PAGES (512 * KIB)

struct looking_back {
	struct footing *footing;
	const struct content *content;
	const struct subset *unmatched;
	struct strlist names;
	const char *unlisted; /* the one name that no listing has shown, or NULL */
};

/*
 * Small edits all over a long list would have all of it read, to spare less than its own size. So
 * where many pages differ, a page is wanted only for files that are larger than it.
 */
static void want_pages(const struct looking_back *looking, struct pages *pages)
{
	const struct pages *newer = &looking->footing->version->pages;
	SCOPED(memory_drop) uint64_t *at_stake = memory_zeroed(pages->count, sizeof(uint64_t));
	uint64_t cost = 0;
	EACH_FILE (file, looking->content->files)
		if (pages->count && looking->unmatched && subset_has(looking->unmatched, file))
			at_stake[pages_find(pages, file->path) - pages->items] += file->size;
	for (size_t i = 0; i < pages->count; i++) {
		struct page *page = &pages->items[i];
		const struct page *same = pages_find(newer, page->first);
		page->wanted = (at_stake[i] || !looking->unmatched) &&
			       !(same && str_equal(same->at, page->at));
		cost += page->wanted ? page->size : 0;
	}
	for (size_t i = 0; looking->unmatched && cost > CHEAP_PAGES && i < pages->count; i++)
		pages->items[i].wanted &= at_stake[i] >= pages->items[i].size;
}

/* Our claim is there by now, so a version that is seen here may serve as a base. */
static struct error *open_further(size_t index, void *arg)
{
	const struct looking_back *looking = arg;
	struct footing *footing = looking->footing;
	struct version *version = &footing->further[index];
	const char *name = looking->names.items[index];
	struct look look = { RECORD_WHOLE, .in_listing = !str_equal(name, looking->unlisted) };
	struct error *err = version_look(footing->dataset, name, look, version);
	bool serves = !err && version->state == VERSION_VISIBLE && version->manifest &&
		      footing_can_share(footing, version) &&
		      (looking->unmatched ||
		       record_totals(version->manifest).bytes <= LARGEST_FOR_A_STREAM);
	if (serves) {
		want_pages(looking, &version->pages);
		err = version_list_wanted(footing->dataset, version);
	}
	if (err || !serves)
		version_release(version);
	/* Whatever is wrong with such a version, the save can do without it. */
	return error_is(err, ERR_INTERRUPTED) ? err : error_ignore_any(err);
}

static struct error *name_further(struct looking_back *looking, struct writer *writer)
{
	const struct basis *basis = looking->footing->options->basis;
	const char *base = looking->footing->version->name;
	struct strlist *names = &looking->names;
	for (int64_t time; names->count < MOST_OLDER;) {
		char name[NAME_SIZE];
		TRY(history_next(&writer->history, &time));
		if (time == TIME_NONE)
			break;
		name_format(time, name);
		if (!str_equal(name, base) && !str_equal(name, writer->name))
			strlist_add(names, name);
	}
	bool is_named = !basis || !basis->version || str_equal(basis->version, base);
	for (size_t i = 0; !is_named && i < names->count; i++)
		is_named = str_equal(basis->version, names->items[i]);
	if (!is_named)
		strlist_add(names, looking->unlisted = basis->version);
	return NULL;
}

struct error *footing_look_back(struct footing *footing, struct writer *writer,
				const struct content *content, const struct subset *unmatched)
{
	struct looking_back looking = { footing, content, unmatched };
	struct error *err = name_further(&looking, writer);
	size_t count = looking.names.count;
	if (!err)
		err = pool_for(count, (unsigned)COUNT_OF(footing->further), open_further, &looking);
	strlist_release(&looking.names);
	for (size_t i = 0; !err && i < count; i++) {
		if (!footing->further[i].files.count)
			continue;
		struct base *base = &footing->all[footing->bases.count++];
		*base = (struct base){ layout_open(footing->dataset, &footing->further[i]), true,
				       footing->options->rechecks };
		base->content->shunned = &footing->shunned;
	}
	return err;
}
