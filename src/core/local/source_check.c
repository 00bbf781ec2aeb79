#include "core/local/source_check.h"

#include "base/path.h"
#include "core/dataset/name.h"
#include "core/local/shell_word.h"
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

/* A link may give a dataset another name than the one that its payloads have. */
static bool is_named(struct store *source, const char *key, const char *name)
{
	SCOPED(store_drop) struct store *dir = store_child(source, key);
	SCOPED(store_drop) struct store *resolved = store_resolved(dir);
	return str_equal(store_name(dir), name) || str_equal(store_name(resolved), name);
}

struct search {
	struct store *source;
	char *last_tried; /* a path such as DIR/TIME/NAME, which the next files are likely to share
			   */
};

static void search_release(struct search *search)
{
	free(search->last_tried);
}

/* Is the first component of `rest`, which ends `path`, a version with its payload? */
static bool enters_version(struct search *search, const char *path, const char *rest)
{
	size_t length = strcspn(rest, "/");
	if (length != NAME_SIZE - 1 || !rest[length] ||
	    (search->last_tried && path_below(path, search->last_tried)))
		return false;
	const char *payload = rest + length + 1;
	SCOPED(str_drop)
	char *version = str_slice(rest, length), *name = str_slice(payload, strcspn(payload, "/"));
	if (name_time(version) == TIME_NONE)
		return false;
	SCOPED(str_drop) char *dir = str_slice(path, (size_t)(rest - path) - (rest > path));
	if (is_named(search->source, dir, name))
		return true;
	str_replace(&search->last_tried, str_slice(path, (size_t)(payload - path) + strlen(name)));
	return false;
}

/* The key of the dataset that an entry is a part of, or NULL. */
static char *dataset_above(struct search *search, const char *path, bool is_dir)
{
	for (const char *rest = path; *rest; rest += strcspn(rest, "/"), rest += *rest == '/') {
		const char *in_records = str_after(rest, RECORDS_DIR);
		if ((in_records && (*in_records ? *in_records == '/' : is_dir)) ||
		    enters_version(search, path, rest))
			return str_slice(path, (size_t)(rest - path) - (rest > path));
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
	return shell_word(glob.data);
}

static struct error *refuse_dataset(const struct content *source, const char *key)
{
	SCOPED(str_drop)
	char *url = store_key_url(source->place.store, key), *word = shell_word(url);
	if (!*key)
		return error_hint(error_new(ERR_FAILED,
					    "cannot save %s: it is a dataset, and the version "
					    "would hold its whole history",
					    url),
				  "'dsver copy' takes its latest version: dsver copy %s DATASET; "
				  "for a task, load it and save the result",
				  word);
	SCOPED(str_drop) char *pattern = pattern_for(key);
	return error_hint(
		error_new(ERR_FAILED,
			  "cannot save %s: it holds the dataset %s, with its whole history",
			  source->label, url),
		"leave that out with --exclude %s; 'dsver copy' takes a dataset's versions, and "
		"with -r those of many",
		pattern);
}

struct error *source_check_no_dataset(const struct content *source)
{
	SCOPED(search_release) struct search search = { source->place.store };
	const struct filelist *files = source->files;
	for (const struct file *file = files->items; file < files->items + files->count; file++) {
		SCOPED(str_drop)
		char *key = dataset_above(&search, path_below(file->path, source->place.prefix),
					  file->is_dir);
		if (key)
			return refuse_dataset(source, key);
	}
	return NULL;
}
