#include "core/write/footing.h"

#include "base/report.h"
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
		layout_parse(options->first_layout, &id);
		if (writer->saw_versions)
			TRY(find_newest_layout(footing->dataset, &id));
	}
	footing->layout = layout_get(id);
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
		(struct bases){ &footing->base, footing->version && !footing->options->rewrite };
}

void footing_release(struct footing *footing)
{
	content_drop(&footing->base.content);
	version_release(&footing->neighbour);
	strlist_release(&footing->shunned);
}

/* Only a manifest's hashes can save a transfer, so a foreign parent is listed only if needed. */
static struct error *list_base(struct footing *footing, struct version *base)
{
	bool merges = footing->options->merge != MERGE_NONE;
	/* A merge that shares copies no file, and lineup_make() lists the pages that it touches. */
	if (merges && footing_can_share(footing, base))
		return footing->shunned.count ? version_list_files(footing->dataset, base) : NULL;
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
