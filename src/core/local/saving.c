#include "core/local/saving.h"

#include <ctype.h>

#include "base/path.h"
#include "base/report.h"
#include "core/dataset/hint.h"
#include "core/dataset/name.h"
#include "core/dataset/recognize.h"
#include "core/local/salvage.h"
#include "core/local/sqlite.h"

struct listed {
	const struct filelist *files;
	const char *path;
};

static bool is_listed(void *arg, const char *suffix)
{
	const struct listed *database = arg;
	SCOPED(str_drop) char *path = str_format("%s%s", database->path, suffix);
	return filelist_find(database->files, path) != NULL;
}

static struct error *check_database(const struct content *source, const struct file *file)
{
	SCOPED(str_drop) char *key = place_key(&source->place, file);
	SCOPED(str_drop) char *path = store_key_url(source->place.store, key);
	struct listed listed = { source->files, file->path };
	return sqlite_check_saved(path, (struct sqlite_company){ is_listed, &listed });
}

struct error *saving_check_databases(const struct content *source, const struct strlist *journaled)
{
	const struct filelist *files = source->files;
	if (*store_url(source->place.store) != '/')
		return NULL;
	for (size_t i = 0; i < journaled->count; i++) {
		SCOPED(str_drop) char *path = path_join(source->place.prefix, journaled->items[i]);
		const struct file *file = filelist_find(files, path);
		if (file && !file->is_dir)
			TRY(check_database(source, file));
	}
	return NULL;
}

/* A dataset that is reached through a link has its payloads under the name of the link's target. */
static bool is_named(struct store *source, const char *key, const char *name)
{
	SCOPED(store_drop) struct store *dir = store_child(source, key);
	SCOPED(store_drop) struct store *resolved = store_resolved(dir);
	return str_equal(store_name(dir), name) || str_equal(store_name(resolved), name);
}

struct search {
	struct store *source;
	/* A path such as DIR/VERSION/NAME, which the next files are likely to share. */
	char *last_tried;
	char *last_classified;
	char *dataset; /* the key of the dataset, once a dataset is found */
	char *custom;  /* if the dataset has only custom-named versions: the key of a payload */
};

static void search_release(struct search *search)
{
	free(search->last_tried);
	free(search->last_classified);
	free(search->dataset);
	free(search->custom);
}

/*
 * Ordinary trees such as logs/HOST/logs have the shape of custom-named versions too. So a folder
 * counts as a version only if its name is like v2, or if the payload's name has an extension.
 */
static bool may_be_custom_version(const char *version, const char *payload)
{
	bool is_numbered =
		tolower((unsigned char)*version) == 'v' && isdigit((unsigned char)version[1]);
	return is_numbered || (*payload && strchr(payload + 1, '.') && !strchr(version, '='));
}

/* `rest` is the end of `path`. Tests whether `rest` starts with a version and its payload. */
static struct error *try_version(struct search *search, const char *path, const char *rest)
{
	size_t length = strcspn(rest, "/");
	if (!rest[length] || (search->last_tried && path_below(path, search->last_tried)))
		return NULL;
	const char *payload = rest + length + 1;
	SCOPED(str_drop)
	char *version = str_slice(rest, length), *name = str_slice(payload, strcspn(payload, "/")),
	     *dir = str_slice(path, (size_t)(rest - path) - (rest > path)),
	     *key = str_slice(path, (size_t)(payload - path) + strlen(name));
	if (name_time(version) != TIME_NONE) {
		if (is_named(search->source, dir, name))
			search->dataset = TAKE(dir);
		str_replace(&search->last_tried, TAKE(key));
		return NULL;
	}
	const char *own_name = *dir ? path_base(dir) : store_name(search->source);
	if (!str_equal(own_name, name) || !may_be_custom_version(version, name) ||
	    str_equal(dir, search->last_classified))
		return NULL;
	SCOPED(store_drop) struct store *place = store_child(search->source, dir);
	enum place_kind kind;
	TRY(dataset_classify(place, &kind));
	str_replace(&search->last_classified, str_copy(dir));
	if (kind == PLACE_CUSTOM_VERSIONS) {
		search->dataset = TAKE(dir);
		search->custom = TAKE(key);
	}
	return NULL;
}

/* Looks for a dataset that an entry is a part of. */
static struct error *search_above(struct search *search, const char *path, bool is_dir)
{
	for (const char *rest = path; *rest && !search->dataset;
	     rest += strcspn(rest, "/"), rest += *rest == '/') {
		const char *in_records = str_after(rest, RECORDS_DIR);
		if (in_records && (*in_records ? *in_records == '/' : is_dir))
			search->dataset = str_slice(path, (size_t)(rest - path) - (rest > path));
		else
			TRY(try_version(search, path, rest));
	}
	return NULL;
}

static char *pattern_for(const char *key)
{
	SCOPED(buffer_release) struct buffer glob = { 0 };
	buffer_add(&glob, "/", 1);
	for (const char *at = key; *at; at++)
		buffer_format(&glob,
			      strchr("*?[", *at) ? "[%c]"
			      : *at == '\\'	 ? "\\%c"
						 : "%c",
			      *at);
	return str_shell_word(glob.data);
}

static struct error *refuse_whole(const struct search *search, const char *url)
{
	struct error *err = error_new(
		ERR_FAILED,
		"cannot save %s: it is a dataset, and the version would hold its whole history",
		url);
	SCOPED(str_drop)
	char *wanted = store_key_url(search->source, search->custom ? search->custom : ""),
	     *word = search->custom ? str_shell_word(wanted) : hint_operand(wanted);
	if (search->custom)
		return error_hint(err, "save one of its versions, such as %s", word);
	return error_hint(err,
			  "'dsver copy' takes its latest version: dsver copy %s DATASET; "
			  "for a task, load it and save the result",
			  word);
}

static struct error *refuse_dataset(const struct content *source, const struct search *search)
{
	const char *key = search->dataset;
	SCOPED(str_drop) char *url = store_key_url(source->place.store, key);
	if (!*key)
		return refuse_whole(search, url);
	SCOPED(str_drop) char *pattern = pattern_for(key);
	return error_hint(
		error_new(ERR_FAILED,
			  "cannot save %s: it holds the dataset %s, with its whole history",
			  source->label, url),
		"leave that out with --exclude %s; 'dsver copy' takes a dataset's versions, and "
		"with -r those of many",
		pattern);
}

/* Refuses the directory in which a dataset keeps its records. */
static struct error *check_not_records(struct store *source)
{
	SCOPED(store_drop) struct store *resolved = store_resolved(source);
	if (!str_equal(store_name(resolved), RECORDS_DIR))
		return NULL;
	return error_hint(
		error_new(ERR_FAILED,
			  "cannot save %s: it holds the records of a dataset, which are no data",
			  store_url(source)),
		"'dsver copy --all' takes a dataset with its whole history");
}

/* A version of a source that is or holds a dataset would have that dataset's whole history. */
static struct error *check_no_dataset(const struct content *source)
{
	SCOPED(search_release) struct search search = { source->place.store };
	EACH_FILE (file, source->files) {
		TRY(search_above(&search, path_below(file->path, source->place.prefix),
				 file->is_dir));
		if (search.dataset)
			return refuse_dataset(source, &search);
	}
	return NULL;
}

/* An --exclude that names the dataset counts as matched, even before the dataset exists. */
static struct error *check_source(struct store *source, const struct store_info *top,
				  const struct saving_request *request, struct unmatched *unmatched)
{
	SCOPED(ignore_release) struct ignore rules = { 0 }, excludes = { 0 };
	SCOPED(str_drop)
	char *outer = store_canonical_url(source),
	     *inner = request->dataset && store_contains(source, request->dataset)
			      ? store_canonical_url(request->dataset)
			      : NULL;
	const char *within = inner ? path_below(inner, outer) : NULL;
	if (top->kind == STORE_DIR)
		TRY(check_not_records(source));
	if (top->kind == STORE_DIR && within) {
		TRY(ignore_read_above(&rules, store_url(source)));
		TRY(ignore_read_towards(&rules, source, within));
	}
	ignore_add_excludes_in(&excludes, request->excludes, source, unmatched_excludes(unmatched));
	if (top->kind != STORE_DIR && ignore_leaves_out(&excludes, store_name(source), false))
		return error_new(ERR_FAILED, "nothing to save: --exclude leaves out %s",
				 store_url(source));
	if (!within || ignore_leaves_out(&excludes, within, true) ||
	    ignore_leaves_out(&rules, within, true))
		return NULL;
	return error_hint(error_new(ERR_FAILED, "cannot save %s: it holds the dataset %s",
				    store_url(source), store_url(request->dataset)),
			  "keep the dataset outside its source, or --exclude it; 'dsver adopt' "
			  "versions a place in place");
}

static struct error *refuse_salvaged(const char *label, const char *dir)
{
	return error_hint(
		error_new(ERR_CONFLICT,
			  "cannot save %s: %s was salvaged, and lacks the files that were "
			  "damaged",
			  label, str_equal(dir, label) ? "it" : dir),
		"after 'dsver verify --repair', 'dsver load --update' completes it; to "
		"save it without those files, delete %s/" UNFINISHED_FILE,
		dir);
}

static struct error *check_finished(const struct saving *saving)
{
	const struct changes *changes = &saving->changes;
	const char *path = changes->folder.path, *label = changes->folder.content->label;
	SCOPED(str_drop)
	char *dir = changes->unfinished		  ? path_join(label, changes->unfinished)
		    : saving->baseline.unfinished ? str_copy(saving->folder)
		    : path			  ? changes_find_unfinished_around(path)
						  : NULL;
	if (!dir)
		return NULL;
	if (salvage_has_marked(dir))
		return refuse_salvaged(label, dir);
	return error_hint(error_new(ERR_CONFLICT,
				    "cannot save %s: an update of %s was cut short, so it holds "
				    "parts of two versions",
				    label, str_equal(dir, label) ? "it" : dir),
			  "run that update again first");
}

static struct error *check_not_marker(const struct content *content)
{
	const struct filelist *files = content->files;
	if (files->count != 1 || !str_equal(path_base(files->items[0].path), MARKER))
		return NULL;
	return error_hint(error_new(ERR_FAILED,
				    "cannot save %s: it only stands in for a version's data",
				    content->label),
			  "'dsver copy' takes the version itself");
}

/* Finds the folder that has the baseline. For a merge of FOLDER/PATH to PATH, it is FOLDER. */
static char *find_folder(struct store *source, const struct store_info *top,
			 struct placement placement, bool merges)
{
	SCOPED(str_drop)
	char *path = *store_url(source) == '/' ? path_real(store_url(source)) : NULL;
	const char *to = placement.to				       ? placement.to
			 : placement.in_tree && top->kind != STORE_DIR ? store_name(source)
								       : NULL;
	SCOPED(str_drop) char *ending = to ? str_format("/%s", to) : NULL;
	if (!path || !to)
		return TAKE(path);
	return merges && str_ends_with(path, ending) && strlen(path) > strlen(ending)
		       ? str_slice(path, strlen(path) - strlen(ending))
		       : NULL;
}

/* A user who has edited one file of a tree does not mean that file to replace the whole tree. */
static struct error *check_not_extract(struct store *source, const struct store_info *top,
				       const struct saving_request *request)
{
	SCOPED(baseline_release) struct baseline baseline = { 0 };
	if (top->kind == STORE_DIR || *store_url(source) != '/' || !request->dataset_id ||
	    request->force || request->appends || request->overwrites)
		return NULL;
	SCOPED(str_drop) char *path = path_real(store_url(source));
	TRY(baseline_find((struct baseline_name){ path, request->dataset_id }, request->informant,
			  &baseline));
	if (!baseline.is_extract)
		return NULL;
	return error_hint(error_new(ERR_CONFLICT,
				    "cannot save %s: it is one file of the dataset's tree, and the "
				    "version would drop all the others",
				    store_url(source)),
			  "load that file into a folder with --include in the place of --file, "
			  "copy yours over it, and save the folder; --force saves the file alone");
}

static struct error *read_baseline(struct store *source, const struct store_info *top,
				   const struct saving_request *request, struct saving *saving)
{
	saving->merges = request->appends || request->overwrites;
	if (request->dataset_id)
		saving->folder = find_folder(source, top, request->placement, saving->merges);
	if (!saving->folder)
		return NULL;
	saving->dataset_id = str_copy(request->dataset_id);
	SCOPED(str_drop) char *loaded = NULL, *known = NULL;
	baseline_find_loaded(saving->folder, &loaded, &known);
	if (!known && top->kind == STORE_DIR)
		saving->location = str_copy(request->typed_location);
	TRY(baseline_find((struct baseline_name){ saving->folder, saving->dataset_id },
			  request->informant, &saving->baseline));
	return baseline_complete(&saving->baseline, request->informant);
}

static struct error *scan(struct store *source, const struct store_info *top,
			  struct changes_request request, struct informant informant,
			  struct saving *saving)
{
	struct changes *changes = &saving->changes;
	SCOPED(reply_release) struct reply tracked = { 0 };
	/* The paths of a baseline are the folder's own only if the source is the whole folder. */
	bool is_whole = top->kind == STORE_DIR && !request.placement.to;
	request.base = is_whole ? &saving->baseline.files : &tracked.files;
	TRY(changes_scan(source, top, &request, changes));
	if (!informant.answer || !is_whole || saving->baseline.listed || saving->merges ||
	    !changes->ignored.count)
		return NULL;
	strlist_sort(&changes->ignored);
	/* A folder with no list of files tracks the ignored files that the latest version has. */
	TRY(inquire(informant, (struct inquiry){ .within = &changes->ignored, .needs_tree = true },
		    &tracked));
	if (!tracked.files.count)
		return NULL;
	changes_release(changes);
	request.base = &tracked.files;
	return changes_scan(source, top, &request, changes);
}

/* In a folder that was loaded, --exclude holds a file's changes back, as it does in `status`. */
static bool is_held_back(struct saving *saving, const struct file *file)
{
	return saving->baseline.loaded && changes_exclude(&saving->changes, file);
}

static struct error *make_basis(struct saving *saving, bool overwrites)
{
	const struct baseline *baseline = &saving->baseline;
	struct basis *basis = &saving->basis;
	if (!baseline->version)
		return NULL;
	*basis = (struct basis){ str_copy(baseline->version), str_copy(baseline->newest),
				 baseline->loaded };
	bool keeps_rest = baseline->tree && saving->changes.folder.content->tree && !saving->merges;
	json_auto_t *scope = keeps_rest ? scope_to_json(&baseline->scope) : NULL;
	scope_from_json(scope, &basis->scope);
	EACH_FILE (file, &baseline->files) {
		if (keeps_rest && scope_takes(&basis->scope, file) == is_held_back(saving, file))
			strlist_add(&basis->exceptions, file->path);
		if (overwrites)
			TRY(filelist_add_any(&basis->files, *file));
	}
	return NULL;
}

struct error *saving_begin(struct store *source, const struct store_info *top,
			   const struct saving_request *request, struct saving *out)
{
	struct unmatched *unmatched = out->unmatched = unmatched_new(NULL, request->excludes, 1);
	TRY(check_source(source, top, request, unmatched));
	TRY(check_not_extract(source, top, request));
	TRY(read_baseline(source, top, request, out));
	TRY(scan(source, top,
		 (struct changes_request){ NULL, request->excludes, unmatched, request->placement,
					   request->reads_all, .is_saved = true },
		 request->informant, out));

	const struct folder *folder = &out->changes.folder;
	TRY(check_finished(out));
	TRY(check_no_dataset(folder->content));
	TRY(saving_check_databases(folder->content, &folder->journaled));
	TRY(check_not_marker(folder->content));
	TRY(make_basis(out, request->overwrites));
	unmatched_end_pass(unmatched);
	if (out->changes.tracked_ignored && !out->baseline.loaded)
		report_warning(
			"%s is ignored, but is saved like any file that the last version has; "
			"one save with --exclude drops such files",
			out->changes.tracked_ignored);
	return NULL;
}

/* Adds the tracked files that the save has left as they were. */
static void add_unsaved(struct saving *saving, struct saved saved, struct filelist *files)
{
	const struct filelist *fresh = saving->changes.folder.content->files;
	EACH_FILE (file, &saving->baseline.files) {
		SCOPED(str_drop) char *dir = saved.replaced->count ? path_dir(file->path) : NULL;
		bool stays = saving->merges ? !dir || !path_lies_in(saved.replaced, dir)
					    : is_held_back(saving, file);
		if (stays && !filelist_find(fresh, file->path) &&
		    !(file->is_dir && filelist_below(fresh, file->path).count))
			ARRAY_PUSH(files, *file);
	}
	filelist_sort(files);
}

/* After a merge on top of somebody else's version, the rest of the folder is as old as it was. */
static bool is_up_to_date(const struct saving *saving, struct saved saved)
{
	const char *version = saving->baseline.version;
	return !saving->merges || str_equal(version, saved.parent) ||
	       str_equal(version, saved.version);
}

static void record(struct saving *saving, struct saved saved)
{
	const struct baseline *old = &saving->baseline;
	const struct content *content = saving->changes.folder.content;
	SCOPED(filelist_release) struct filelist with_unsaved = { 0 };
	SCOPED(str_drop) char *version = str_copy(saved.version);
	struct baseline new = { version,
				version,
				content->tree,
				old->loaded,
				.borrowed = old->borrowed,
				.listed = true,
				.files = *content->files };
	if (saving->merges && !old->listed)
		return;
	if (!is_up_to_date(saving, saved))
		new.version = old->version;
	if (old->version && (!is_up_to_date(saving, saved) || !saved.is_latest))
		new.newest = old->newest;
	if (content->tree)
		new.scope = old->scope;

	if (saving->merges || basis_is_partial(&saving->basis)) {
		filelist_pick(content->files, NULL, &with_unsaved);
		add_unsaved(saving, saved, &with_unsaved);
		new.files = with_unsaved;
	} else if (saved.details && saved.details->pages.count) {
		/* An unchanged save has the old version's pages, and so needs its entries. */
		if (saved.details->listed)
			new.files = saved.details->files;
		else
			new.placings = saving->placings.items;
		new.pages = saved.details->pages;
		for (size_t i = 0; i < new.pages.count; i++)
			new.pages.items[i].listed = true;
	}
	if (!filelist_totals(&new.files).unhashed)
		baseline_record((struct baseline_name){ saving->folder, saving->dataset_id,
							saving->location },
				&new);
}

void saving_end(struct saving *saving, struct saved saved, const struct error *err)
{
	const struct folder *folder = &saving->changes.folder;
	if (!folder->path || !folder->content)
		return;
	/* If a wrong hash in the cache made this save fail, it would fail every later save too. */
	if (error_is(err, ERR_CHANGED))
		folder_forget(folder);
	else
		folder_remember(folder);
	if (saving->dataset_id && saved.version)
		record(saving, saved);
}

void saving_release(struct saving *saving)
{
	changes_release(&saving->changes);
	unmatched_drop(&saving->unmatched);
	placings_release(&saving->placings);
	basis_release(&saving->basis);
	free(saving->folder);
	free(saving->dataset_id);
	free(saving->location);
	baseline_release(&saving->baseline);
}
