#include "core/local/saving.h"

#include "base/path.h"
#include "base/report.h"
#include "core/local/known_hashes.h"
#include "core/local/source_check.h"

static struct error *check_apart(struct store *source, const struct store *dataset,
				 struct ignore *ignore)
{
	SCOPED(str_drop)
	char *outer = store_canonical_url(source), *inner = store_canonical_url(dataset);
	const char *within = path_below(inner, outer);
	if (!within || ignore_leaves_out(ignore, within, true))
		return NULL;
	return error_hint(error_new(ERR_FAILED, "cannot save %s: it holds the dataset %s",
				    store_url(source), store_url(dataset)),
			  "keep the dataset outside its source, or --exclude it; 'dsver adopt' "
			  "versions a place in place");
}

static struct error *check_baseline(const struct saving *saving, bool must_be_whole)
{
	const struct baseline *baseline = &saving->baseline;
	if (baseline->unfinished)
		return error_hint(error_new(ERR_CONFLICT,
					    "cannot save %s: an update of it was cut short, so it "
					    "holds parts of two versions",
					    saving->folder.path),
				  "run that update again first");
	if (!selection_is_given(&baseline->selection) || !baseline->tree || saving->merges)
		return NULL;
	if (must_be_whole)
		return error_hint(error_new(ERR_CONFLICT,
					    "cannot save %s: only a part of %s was loaded into it",
					    saving->folder.path, baseline->version),
				  "load the rest with --update --include '*', or leave out "
				  "--if-current to save only what is there");
	report_warning(
		"only a part of %s was loaded into %s, and the new version has only what is there",
		baseline->version, saving->folder.path);
	return NULL;
}

static struct error *check_files(const struct content *content)
{
	const struct filelist *files = content->files;
	if (files->count == 1 && str_equal(path_base(files->items[0].path), MARKER))
		return error_hint(
			error_new(ERR_FAILED,
				  "cannot save %s: it only stands in for a version's data",
				  content->label),
			"'dsver copy' takes the version itself");
	for (size_t i = 0; i < files->count; i++) {
		const char *name = path_below(files->items[i].path, content->place.prefix);
		if (str_ends_with(name, "/" IGNORE_FILE)) {
			report_warning("%s has no effect: only the " IGNORE_FILE
				       " at the top of the source does",
				       name);
			break;
		}
	}
	return NULL;
}

struct error *saving_begin(struct store *source, const struct store_info *top,
			   const struct saving_request *request, struct saving *out)
{
	SCOPED(ignore_release) struct ignore ignore = { 0 };
	bool is_dir = top->kind == STORE_DIR;
	if (is_dir)
		TRY(ignore_read(&ignore, source));
	SCOPED(unmatched_drop)
	struct unmatched *unmatched = unmatched_new(NULL, request->excludes, 1);
	ignore_add_excludes_in(&ignore, request->excludes, source, unmatched_excludes(unmatched));
	if (!is_dir && ignore_leaves_out(&ignore, store_name(source), false))
		return error_new(ERR_FAILED, "nothing to save: --exclude leaves out %s",
				 store_url(source));
	if (request->dataset)
		TRY(check_apart(source, request->dataset, &ignore));
	TRY(folder_scan(source, top,
			&(struct folder_request){ request->placement, &ignore,
						  .reads_all = request->reads_all },
			&out->folder));
	TRY(source_check_no_dataset(out->folder.content));
	TRY(source_check_databases(out->folder.content, &out->folder.journaled));
	TRY(check_files(out->folder.content));
	unmatched_end_pass(unmatched);
	if (!out->folder.path || !request->dataset_id || *out->folder.content->place.prefix)
		return NULL;
	out->dataset_id = str_copy(request->dataset_id);
	out->merges = request->merges;
	baseline_read((struct baseline_name){ out->folder.path, out->dataset_id }, &out->baseline);
	return check_baseline(out, request->must_be_whole);
}

/* A folder stands for the result of a merge only if it stood for what that was made from. */
static void record(struct saving *saving, struct saved saved)
{
	const struct content *content = saving->folder.content;
	struct baseline baseline = { saved.version, content->tree, .files = *content->files };
	if (saving->merges) {
		if (!saving->baseline.version ||
		    !(str_equal(saving->baseline.version, saved.parent) ||
		      str_equal(saving->baseline.version, saved.version)))
			return;
		baseline.selection = saving->baseline.selection;
	} else if (saved.details && saved.details->pages.count) {
		/* An unchanged save has the old version's pages, so take its entries too. */
		if (saved.details->listed)
			baseline.files = saved.details->files;
		baseline.pages = saved.details->pages;
		for (size_t i = 0; i < baseline.pages.count; i++)
			baseline.pages.items[i].listed = true;
	}
	if (!filelist_totals(&baseline.files).unhashed)
		baseline_record((struct baseline_name){ saving->folder.path, saving->dataset_id },
				&baseline);
}

static void warn_if_stale(const struct saving *saving, struct saved saved)
{
	const struct baseline *baseline = &saving->baseline;
	if (saved.is_new && saved.parent && !saving->merges && baseline->loaded && baseline->tree &&
	    baseline->version && !str_equal(baseline->version, saved.parent))
		report_warning(
			"%s was loaded from %s, so the new version lacks the changes up to %s; "
			"--if-current refuses such a save",
			saving->folder.path, baseline->version, saved.parent);
}

void saving_end(struct saving *saving, struct saved saved, const struct error *err)
{
	if (!saving->folder.path || !saving->folder.content)
		return;
	/* A remembered hash may be what it did not match, and would fail every save from now on. */
	if (error_is(err, ERR_CHANGED))
		known_hashes_forget(saving->folder.path);
	else
		folder_remember(&saving->folder);
	if (!saving->dataset_id || !saved.version)
		return;
	warn_if_stale(saving, saved);
	record(saving, saved);
}

void saving_release(struct saving *saving)
{
	folder_release(&saving->folder);
	free(saving->dataset_id);
	baseline_release(&saving->baseline);
}
