#include "core/local/status.h"

#include "base/path.h"
#include "base/report.h"
#include "core/content/diff.h"
#include "core/local/salvage.h"

static struct error *try_place(struct status *status, const struct destination *place, bool tree)
{
	SCOPED(target_release) struct target target = { 0 };
	if (status->folder)
		return NULL;
	TRY(destination_find(place, tree, &target));
	if (target.exists)
		TRY(baseline_find((struct baseline_name){ target.path, status->place.dataset_id },
				  status->place.informant, &status->baseline));
	if (status->baseline.version)
		status->folder = TAKE(target.path);
	else
		baseline_release(&status->baseline);
	return NULL;
}

struct error *status_find(struct status *status)
{
	const struct destination *place = &status->place;
	TRY(try_place(status, place, true));
	if (destination_is_pin(place))
		return NULL;
	return place->path ? try_place(status, place, false)
			   : try_place(status, &(struct destination){ "." }, true);
}

/* A pin that has not been pulled yet is a difference, and no mistake. */
static struct error *compare_with_nothing(const struct status *status, const char *path,
					  const struct filelist *base)
{
	if (!destination_is_pin(&status->place))
		return error_hint(
			error_new(ERR_FAILED, "there is no %s", path),
			"the dataset comes first, and then the directory to compare with it");
	diff_with_nothing(base, CHANGE_REMOVED, status->visit, status->arg);
	return NULL;
}

/* A save does not add an empty directory where the rest of the version has something already. */
static void show_change(enum change change, const struct file *file, void *arg)
{
	const struct status *status = arg;
	SCOPED(strlist_release) struct strlist within = { 0 };
	SCOPED(reply_release) struct reply rest = { 0 };
	if (change == CHANGE_ADDED && file->is_dir && status->place.informant.answer &&
	    !scope_takes(&status->baseline.scope, file)) {
		strlist_add(&within, file->path);
		error_free(inquire(status->place.informant,
				   (struct inquiry){ status->baseline.version, .within = &within },
				   &rest));
	}
	if (!rest.files.count)
		status->visit(change, file, status->arg);
}

/* With `shows_dropped`, what --exclude names counts as removed, since a save would drop it. */
static struct error *compare(struct status *status, struct store *store, struct content *base,
			     bool shows_dropped)
{
	SCOPED(changes_release) struct changes changes = { 0 };
	struct filelist *files = base->files;
	struct store_info top;
	struct error *err = store_stat(store, "", &top);
	if (error_catch(&err, ERR_NOT_FOUND))
		return compare_with_nothing(status, store_url(store), files);
	TRY(err);
	/* `store` has its links resolved, but a save sees the ignore files around a link too. */
	SCOPED(str_drop) char *named = NULL;
	TRY(path_absolute(status->place.path ? status->place.path : ".", &named));
	SCOPED(str_drop) char *real = path_real(named);
	if (top.kind == STORE_DIR && str_equal(real, store_url(store)))
		TRY(ignore_read_above(&changes.rules, named));
	TRY(changes_scan(store, &top,
			 &(struct changes_request){ files, status->excludes, status->unmatched,
						    .reads_all = status->reads_all },
			 &changes));
	SUBSET(shown, files);
	EACH_FILE (file, files)
		subset_set(&shown, file, !changes_exclude(&changes, file) || shows_dropped);
	content_narrow(base, &shown);
	TRY(changes_visit(&changes, base, show_change, status));
	unmatched_end_pass(status->unmatched);
	if (changes.unfinished && salvage_has_marked(store_url(store)))
		report_warning(
			"%s was salvaged, and lacks the files that were damaged; after 'dsver "
			"verify --repair', 'dsver load --update' completes it",
			store_url(store));
	else if (status->baseline.unfinished || changes.unfinished)
		report_warning("an update of %s was cut short; running it again finishes it",
			       store_url(store));
	return NULL;
}

struct error *status_against_baseline(struct status *status)
{
	struct baseline *baseline = &status->baseline;
	SCOPED(store_drop) struct store *store = NULL;
	TRY(store_connect(status->folder, &store));
	/* Each loaded file has its hash, so the comparison never reads this content. */
	SCOPED(content_drop)
	struct content *content =
		content_of_place((struct place){ store, "" }, &baseline->files, baseline->tree);
	return compare(status, store, content,
		       !baseline->loaded && !destination_is_pin(&status->place));
}

struct error *status_against(struct status *status, struct content *content, const char *version)
{
	const struct destination *place = &status->place;
	struct filelist *files = content->files;
	SCOPED(target_release) struct target target = { 0 };
	TRY(destination_find(status->folder ? &(struct destination){ NULL, status->folder } : place,
			     content->tree, &target));
	baseline_lend_hashes(&status->baseline, version, files);
	if (destination_is_pin(place)) {
		TRY(content_hash_all(content));
		TRY(digest_check(files, place->digest, content->label));
	} else {
		baseline_narrow(&status->baseline, content);
	}
	return compare(status, target.store, content, false);
}

bool status_is_same(const struct destination *place, struct content *content)
{
	size_t changes = 0;
	SCOPED(status_release)
	struct status status = { *place, &place->selection.exclude, .visit = diff_count, &changes };
	SCOPED(error_drop) struct error *err = try_place(&status, place, content->tree);
	if (!err)
		err = status_against(&status, content, place->version);
	return !err && !changes;
}

void status_release(struct status *status)
{
	free(status->folder);
	baseline_release(&status->baseline);
}
