#include "base/path.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/root.h"
#include "core/dataset/hint.h"
#include "core/dataset/keyring.h"
#include "core/layout/layout.h"
#include "core/read/open.h"
#include "core/version/manifest.h"

struct resolve_args {
	struct selector selector;
	struct strlist include;
	bool path, files, recursive;
};

static struct error *check_in_place(const struct resolve_args *args, struct dataset *dataset,
				    struct version *version)
{
	if ((args->path || args->files) && version->archive)
		return error_hint(error_new(ERR_NOT_FOUND,
					    "version %s of %s has no path: it is archived",
					    version->name, dataset->url),
				  "'dsver load' and 'dsver restore' read the archive");
	SCOPED(str_drop) char *key = layout_payload_key(dataset, version);
	SCOPED(content_drop) struct content *content = layout_open(dataset, version);
	if ((!args->path || key) && (!args->files || content->place.store))
		return NULL;
	return error_hint(error_new(ERR_FAILED, "version %s of %s has no %s: its layout is %s",
				    version->name, dataset->url,
				    args->path ? "path" : "files to read in place",
				    layout_name(version->layout)),
			  "%s%s'dsver load' fetches it, and 'dsver %s "
			  "--layout plain' makes a version that has a path",
			  content->place.store ? "--files lists its files, " : "",
			  hint_is_far() ? "" : "'dsver mount' gives it one, ",
			  dataset_is_encrypted(dataset) ? "copy" : "restore");
}

/* Side files are left out, since an engine could not tell them from data by an object's name. */
static struct error *list_data_files(const struct cmdline *line, const struct content *content,
				     struct strlist *out)
{
	EACH_FILE (file, content->files) {
		if (!file_is_table_data(file))
			continue;
		SCOPED(str_drop) char *key = place_key(&content->place, file);
		SCOPED(str_drop) char *url = store_key_url(content->place.store, key);
		if (strchr(url, '\n') && !line->json && !console.terminal)
			return error_hint(error_new(ERR_FAILED, "the path of %s has a line break",
						    file->path),
					  "--json can list it");
		strlist_take(out, present_plain_url(line, url));
	}
	return NULL;
}

/* `object` is what --json prints, or NULL. */
static struct error *print_files(const struct cmdline *line, struct dataset *dataset,
				 struct version *version, json_t *object)
{
	const struct resolve_args *args = line->args;
	SCOPED(content_drop) struct content *content = NULL;
	SCOPED(strlist_release) struct strlist urls = { 0 };
	TRY(content_of_matching(dataset, version, &(struct selection){ args->include }, &content));
	TRY(list_data_files(line, content, &urls));
	for (size_t i = 0; !object && i < urls.count; i++)
		console_path(urls.items[i]);
	if (!object)
		return NULL;
	SCOPED(str_drop)
	char *dir = version->tree || !*content->place.key ? str_copy(content->place.key)
							  : path_dir(content->place.key);
	SCOPED(str_drop)
	char *url = store_key_url(content->place.store, dir), *root = present_plain_url(line, url);
	json_object_set_new(object, "files", json_of_strings(&urls));
	record_set(object, "root", root);
	console_json(json_incref(object));
	return NULL;
}

static struct error *print_member(const struct cmdline *line, struct member *member)
{
	const struct resolve_args *args = line->args;
	json_auto_t *object = NULL;
	if (line->json)
		TRY(present_in_full(line, member->dataset, &member->version, &object));
	if (args->files)
		return print_files(line, member->dataset, &member->version, object);
	SCOPED(str_drop) char *path = present_path(line, member->dataset, &member->version);
	if (line->json)
		console_json(TAKE(object));
	else if (args->recursive)
		present_keyed(member->key, args->path ? path : member->version.name);
	else
		console_path(args->path ? path : member->version.name);
	return NULL;
}

static struct error *resolve_run(struct cmdline *line)
{
	struct resolve_args *args = line->args;
	SCOPED(members_release) struct members members = { 0 };
	if (!args->recursive)
		TRY(operand_take_pinned(line, &args->selector));
	TRY(root_open(line, args->recursive, &members));
	TRY(members_resolve(&members, &args->selector, args->files ? RECORD_WHOLE : RECORD_HEADER));
	for (size_t i = 0; i < members.count; i++)
		TRY(check_in_place(args, members.items[i].dataset, &members.items[i].version));
	for (size_t i = 0; i < members.count; i++)
		TRY(print_member(line, &members.items[i]));
	return NULL;
}

static struct error *resolve_check(struct cmdline *line)
{
	const struct resolve_args *args = line->args;
	if ((args->path || args->recursive) && args->files)
		return cmdline_refuse(line, "%s and --files cannot go together",
				      args->path ? "--path" : "-r");
	return args->include.count && !args->files
		       ? cmdline_refuse(line, "--include goes only with --files")
		       : NULL;
}

static const struct cli_option resolve_options[] = {
	FLAG(resolve_args, path, 0, "path", "print the path or URL of the version's data"),
	FLAG(resolve_args, recursive, 'r', "recursive", "cover every dataset under a root"),
	FLAG(resolve_args, files, 0, "files", "print the path or URL of each data file"),
	OPTION(list, resolve_args, include, 0, "include", "GLOB",
	       "with --files, only these (repeatable)"),
	{ 0 },
};

const struct command resolve_command = {
	.name = "resolve",
	.summary = "Name a version without fetching it",
	.usage = { "DATASET [--path]", "DATASET --files [--include GLOB]", "-r ROOT [--path]" },
	.example = "duckdb -c \"from '$(dsver resolve lake/cars.csv --path)'\"",
	.operands = "D",
	.required = 1,
	ARGS(resolve_args, .path = false),
	.options = { GROUP(choosing_options, resolve_args, selector), { resolve_options } },
	.common = { "path", "files", "version", "as-of", "max-age" },
	.run = resolve_run,
	.check = resolve_check,
};
