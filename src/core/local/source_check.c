#include "core/local/source_check.h"

#include <ctype.h>

#include "base/path.h"
#include "core/dataset/name.h"
#include "core/dataset/recognize.h"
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

struct error *source_check_databases(const struct content *source, const struct strlist *journaled)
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
	     *word = str_shell_word(wanted);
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

struct error *source_check_no_records(struct store *source)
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

struct error *source_check_no_dataset(const struct content *source)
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
