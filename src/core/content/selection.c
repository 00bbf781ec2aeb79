#include "core/content/selection.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/report.h"

struct unmatched {
	struct strlist include, exclude;
	atomic_bool *matched; /* the includes, and then the excludes */
	atomic_size_t passes_left;
};

struct unmatched *unmatched_new(const struct strlist *include, const struct strlist *exclude,
				size_t passes)
{
	struct unmatched *unmatched = NEW(struct unmatched);
	unmatched->passes_left = passes;
	if (include)
		unmatched->include = *include;
	if (exclude)
		unmatched->exclude = *exclude;
	unmatched->matched = memory_zeroed(unmatched->include.count + unmatched->exclude.count,
					   sizeof(atomic_bool));
	return unmatched;
}

/* A flag for each pattern, which any thread sets when that pattern matches. NULL for NULL. */
static atomic_bool *unmatched_includes(struct unmatched *unmatched)
{
	return unmatched ? unmatched->matched : NULL;
}

atomic_bool *unmatched_excludes(struct unmatched *unmatched)
{
	return unmatched ? unmatched->matched + unmatched->include.count : NULL;
}

void unmatched_end_pass(struct unmatched *unmatched)
{
	if (!unmatched || unmatched->passes_left-- != 1)
		return;
	for (size_t i = 0; i < unmatched->include.count; i++)
		if (!unmatched_includes(unmatched)[i])
			report_warning("--include %s matches nothing", unmatched->include.items[i]);
	/* Directories and pages that are left out are not read, so a match there goes unseen. */
	for (size_t i = 0; i < unmatched->exclude.count; i++)
		if (!unmatched_excludes(unmatched)[i])
			report_warning(
				"--exclude %s matches nothing, or only what is left out anyway",
				unmatched->exclude.items[i]);
}

void unmatched_free(struct unmatched *unmatched)
{
	free(unmatched->matched);
	free(unmatched);
}

void selection_release(struct selection *selection)
{
	strlist_release(&selection->include);
	strlist_release(&selection->exclude);
}

char *selection_glob(const char *typed)
{
	return path_tidy(typed + strspn(typed, "/"));
}

void selection_want_pages(const struct selection *selection, struct pages *pages)
{
	const struct strlist *globs = &selection->include;
	if (!globs->count)
		pages_want_prefix(pages, "");
	for (size_t i = 0; i < globs->count; i++) {
		SCOPED(str_drop) char *start = selection_glob(globs->items[i]);
		start[strcspn(start, "*?[\\")] = '\0';
		pages_want_prefix(pages, start);
	}
}

static void sieve_start(struct sieve *sieve, const struct selection *selection)
{
	*sieve = (struct sieve){ .included = unmatched_includes(selection->unmatched) };
	for (size_t i = 0; i < selection->include.count; i++)
		strlist_take(&sieve->include, selection_glob(selection->include.items[i]));
	ignore_add_excludes(&sieve->exclude, &selection->exclude,
			    unmatched_excludes(selection->unmatched));
}

/*
 * The database whose SQLite journal this is, or NULL. Only names are known here, so "travel" is not
 * taken for the database of "travel-journal".
 */
static char *database_of(const char *path)
{
	const char *suffix = strrchr(path, '-'), *dot = strrchr(path_base(path), '.');
	bool is_journal = str_equal(suffix, "-wal") || (str_equal(suffix, "-journal") && dot);
	return is_journal ? str_slice(path, (size_t)(suffix - path)) : NULL;
}

/* A database is not whole without its journal, so a glob that takes a database takes both. */
static bool glob_takes(const char *glob, const char *path, const char *database)
{
	return fnmatch(glob, path, FNM_LEADING_DIR) == 0 ||
	       (database && fnmatch(glob, database, 0) == 0);
}

static bool sieve_passes(struct sieve *sieve, const char *path, bool is_dir)
{
	bool included = !sieve->include.count;
	SCOPED(str_drop) char *database = included || is_dir ? NULL : database_of(path);
	for (size_t i = 0; i < sieve->include.count; i++) {
		bool is_watched = sieve->included && !sieve->included[i];
		if ((included && !is_watched) ||
		    !glob_takes(sieve->include.items[i], path, database))
			continue;
		included = true;
		if (is_watched)
			sieve->included[i] = true;
	}
	return included && !ignore_leaves_out(&sieve->exclude, path, is_dir);
}

static void sieve_release(struct sieve *sieve)
{
	strlist_release(&sieve->include);
	ignore_release(&sieve->exclude);
}

static struct error *nothing_is_left(const struct content *content,
				     const struct selection *selection)
{
	const char *name = content->version ? content->version->name : content->label;
	SCOPED(str_drop)
	char *include = strlist_join(&selection->include, " or "),
	     *exclude = strlist_join(&selection->exclude, " and ");
	if (!selection->exclude.count)
		return error_new(ERR_FAILED, "no file in %s matches --include %s", name, include);
	return error_new(ERR_FAILED, "no file in %s is left by --exclude %s%s%s", name, exclude,
			 selection->include.count ? ", with --include " : "", include);
}

struct error *selection_match(const struct selection *selection, const struct content *content,
			      const char *name, struct subset *out)
{
	if (!selection_is_given(selection))
		return NULL;
	SCOPED(unmatched_drop)
	struct unmatched *own =
		selection->unmatched ? NULL
				     : unmatched_new(&selection->include, &selection->exclude, 1);
	struct unmatched *unmatched = own ? own : selection->unmatched;
	SCOPED(sieve_release) struct sieve sieve;
	sieve_start(&sieve,
		    &(struct selection){ selection->include, selection->exclude, unmatched });
	bool any = !content->files->count && !selection->include.count;
	*out = subset_none(content->files);
	EACH_FILE (file, content->files) {
		subset_set(out, file,
			   sieve_passes(&sieve, content->tree ? file->path : name, file->is_dir));
		any |= subset_has(out, file);
	}
	if (!any)
		return nothing_is_left(content, selection);
	unmatched_end_pass(unmatched);
	return NULL;
}

static bool takes_everything(const struct selection *selection)
{
	bool takes_all = !selection->include.count;
	for (size_t i = 0; i < selection->include.count; i++)
		takes_all |= str_equal(selection->include.items[i], "*");
	return takes_all && !selection->exclude.count;
}

static json_t *selection_to_json(const struct selection *selection)
{
	return memory_check(json_pack("{so so}", "include", json_of_strings(&selection->include),
				      "exclude", json_of_strings(&selection->exclude)));
}

static void add_part(struct scope *scope, const json_t *selection)
{
	struct scope_part part = { 0 };
	json_to_strings(json_object_get(selection, "include"), &part.selection.include);
	json_to_strings(json_object_get(selection, "exclude"), &part.selection.exclude);
	sieve_start(&part.sieve, &part.selection);
	ARRAY_PUSH(scope, part);
}

void scope_set(struct scope *scope, const struct selection *selection)
{
	json_auto_t *part = selection_to_json(selection);
	scope_release(scope);
	if (!takes_everything(selection))
		add_part(scope, part);
}

void scope_widen(struct scope *scope, const struct selection *selection)
{
	json_auto_t *part = selection_to_json(selection), *parts = scope_to_json(scope);
	if (takes_everything(selection))
		scope_release(scope);
	for (size_t i = 0; i < json_array_size(parts); i++)
		if (json_equal(json_array_get(parts, i), part))
			return;
	if (scope_is_partial(scope))
		add_part(scope, part);
}

void scope_release(struct scope *scope)
{
	for (size_t i = 0; i < scope->count; i++) {
		selection_release(&scope->items[i].selection);
		sieve_release(&scope->items[i].sieve);
	}
	free(scope->items);
	*scope = (struct scope){ 0 };
}

bool scope_takes(const struct scope *scope, const struct file *file)
{
	bool takes = !scope_is_partial(scope) || !*file->path;
	for (size_t i = 0; !takes && i < scope->count; i++)
		takes = sieve_passes(&scope->items[i].sieve, file->path, file->is_dir);
	return takes;
}

void scope_want_pages(const struct scope *scope, struct pages *pages)
{
	if (!scope_is_partial(scope))
		pages_want_prefix(pages, "");
	for (size_t i = 0; i < scope->count; i++)
		selection_want_pages(&scope->items[i].selection, pages);
}

json_t *scope_to_json(const struct scope *scope)
{
	json_t *parts = memory_check(json_array());
	for (size_t i = 0; i < scope->count; i++)
		json_array_append_new(parts, selection_to_json(&scope->items[i].selection));
	return parts;
}

void scope_from_json(const json_t *parts, struct scope *out)
{
	for (size_t i = 0; i < json_array_size(parts); i++)
		add_part(out, json_array_get(parts, i));
}

bool scope_equal(const struct scope *a, const struct scope *b)
{
	json_auto_t *one = scope_to_json(a), *other = scope_to_json(b);
	return json_equal(one, other);
}

void scope_narrow(const struct scope *scope, struct content *content)
{
	SUBSET(taken, content->files);
	EACH_FILE (file, content->files)
		subset_set(&taken, file, scope_takes(scope, file));
	content_narrow(content, &taken);
}
