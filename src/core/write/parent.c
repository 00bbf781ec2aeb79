/* What a new version takes from the latest one: its layout, and perhaps its files. */

#include <inttypes.h>

#include "base/report.h"
#include "core/layout/layouts.h"
#include "core/read/resolve.h"
#include "core/version/manifest.h"
#include "core/version/outcome.h"
#include "core/version/privacy.h"
#include "core/write/draft.h"

static struct error *check_if_latest(const struct draft *draft)
{
	const char *expected = draft->options->if_latest;
	const char *actual = draft_has_parent(draft) ? draft->parent.name : "none";
	if (!expected || str_equal(expected, actual))
		return NULL;
	if (str_equal(expected, "none"))
		return error_new(ERR_CONFLICT, "%s has a version already: the latest is %s",
				 draft->dataset->url, actual);
	return error_new(ERR_CONFLICT, "the latest version of %s is %s, not %s",
			 draft->dataset->url, actual, expected);
}

/* For when the latest version is another program's, or damaged. */
static struct error *find_newest_layout(struct dataset *dataset, enum layout_id *out)
{
	SCOPED(strlist_release) struct strlist outcomes = { 0 };
	struct error *err = objects_find(dataset);
	if (err)
		return error_ignore(error_ignore(err, ERR_NOT_FOUND), ERR_DENIED);
	TRY(store_list_names(dataset->store, MANIFESTS_DIR, &outcomes));
	for (size_t i = outcomes.count; i--;) {
		SCOPED(str_drop) char *name = name_leading(outcomes.items[i]);
		SCOPED(record_release) struct record outcome = { 0 };
		err = name ? outcome_read(dataset, name, RECORD_HEADER, &outcome) : NULL;
		TRY(error_ignore(error_ignore(err, ERR_DAMAGED), ERR_DENIED));
		if (record_is(outcome.header, "manifest"))
			return error_ignore(manifest_layout(outcome.header, out), ERR_DAMAGED);
	}
	return NULL;
}

static struct error *choose_layout(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	enum layout_id id = draft->parent.layout;
	if (!layout_parse(options->layout, &id) && !draft->parent.manifest) {
		layout_parse(options->first_layout, &id);
		if (draft->writer.saw_versions)
			TRY(find_newest_layout(draft->dataset, &id));
	}
	draft->layout = layout_get(id);
	return NULL;
}

void draft_set_base(struct draft *draft, struct version *base)
{
	draft->base = base;
	draft->base_content = layout_open(draft->dataset, base);
	draft->base_content->shunned = &draft->shunned;
}

/* Only a manifest's hashes can spare a transfer, so a foreign parent is listed only if needed. */
static struct error *list_base(struct draft *draft, struct version *base)
{
	bool merges = draft->options->merge != MERGE_NONE;
	/* Then draft_plan() lists the pages that the merge touches, and no file is copied. */
	if (merges && draft_can_share(draft, base))
		return draft->shunned.count ? version_list_files(draft->dataset, base) : NULL;
	TRY(version_list_files(draft->dataset, base));
	return merges ? privacy_of_version(draft->dataset, base) : NULL;
}

/*
 * A version that is put into the past has more in common with the one just before it, or else just
 * after it, than with the latest. The claim is there by now, so what is seen here may be a base.
 */
static struct error *find_neighbour(struct draft *draft)
{
	int64_t time = name_time(draft->writer.name);
	SCOPED(history_release) struct history history;
	SCOPED(times_release) struct times later = { 0 };
	history_start(&history, draft->dataset, time - 1);
	TRY(resolve_newest(&history, RECORD_WHOLE, &draft->neighbour));
	if (draft->neighbour.state != VERSION_VISIBLE)
		TRY(history_first_after(draft->dataset, time, &later));
	if (!later.count)
		return NULL;
	char name[NAME_SIZE];
	name_format(later.items[0], name);
	return version_look(draft->dataset, name, (struct look){ RECORD_WHOLE }, &draft->neighbour);
}

static struct error *choose_base(struct draft *draft, struct version **out)
{
	const struct publish_options *options = draft->options;
	*out = &draft->parent;
	if (!options->version || options->if_changed || options->dry_run ||
	    strcmp(options->version, draft->parent.name) > 0)
		return NULL;
	struct error *err = find_neighbour(draft);
	if (!err && draft->neighbour.manifest && draft->neighbour.state == VERSION_VISIBLE &&
	    draft->neighbour.layout == draft->layout->id)
		*out = &draft->neighbour;
	return error_ignore(error_ignore(err, ERR_DAMAGED), ERR_DENIED);
}

struct error *draft_open_parent(struct draft *draft)
{
	const struct publish_options *options = draft->options;
	TRY(check_if_latest(draft));
	TRY(choose_layout(draft));
	const struct version *kept = draft->original ? draft->original : &draft->parent;
	if ((draft->original || options->merge != MERGE_NONE) && draft_can_share(draft, kept))
		TRY(privacy_is_closed(draft->dataset, kept, &draft->base_is_closed));
	bool is_useful = draft->parent.manifest && !options->rewrite &&
			 !(draft->original && draft_can_share(draft, draft->original));
	if (!draft_has_parent(draft) ||
	    !(is_useful || options->merge != MERGE_NONE || options->if_changed))
		return NULL;
	struct version *base;
	TRY(choose_base(draft, &base));
	struct error *err = list_base(draft, base);
	/* A save that keeps nothing of the parent can do without its list. */
	if (err && options->merge == MERGE_NONE &&
	    (err->kind == ERR_DAMAGED || err->kind == ERR_NOT_FOUND || err->kind == ERR_DENIED)) {
		if (err->kind == ERR_DAMAGED)
			report_warning("%s", err->message);
		return error_ignore(err, err->kind);
	}
	TRY(err);
	draft_set_base(draft, base);
	return NULL;
}

struct error *draft_check_shrink(struct draft *draft)
{
	struct shrink_limit limit = draft->options->max_shrink;
	struct version *parent = &draft->parent;
	struct totals old;
	if (!limit.given || !draft->planned || !draft_has_parent(draft))
		return NULL;
	if (!parent->manifest)
		TRY(version_list_files(draft->dataset, parent));
	version_totals(parent, &old);
	uint64_t new = draft->result->whole.bytes;
	if (new >= old.bytes)
		return NULL;
	double lost = (double)(old.bytes - new);
	if (lost * 100 <= limit.percent * (double)old.bytes)
		return NULL;
	return error_hint(
		error_new(ERR_CONFLICT,
			  "the new version of %s would have %" PRIu64 " bytes, and %s has %" PRIu64
			  ": it would shrink by more than %g%%",
			  draft->dataset->url, new, parent->name, old.bytes, limit.percent),
		"if that is meant, leave out --max-shrink this once");
}
