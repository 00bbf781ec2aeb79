#include "cli/present.h"

#include <inttypes.h>

#include "base/path.h"
#include "cli/console.h"
#include "cli/text.h"
#include "core/layout/layout.h"
#include "core/version/manifest.h"
#include "store/location.h"

char *present_url(const struct cmdline *line, const char *url)
{
	return str_format("%s%s", line->path_prefix && *url == '/' ? line->path_prefix : "", url);
}

char *present_plain_url(const struct cmdline *line, const char *url)
{
	SCOPED(str_drop) char *plain = location_without_profile(url);
	return present_url(line, plain);
}

char *present_path(const struct cmdline *line, struct dataset *dataset,
		   const struct version *version)
{
	SCOPED(str_drop) char *key = layout_payload_key(dataset, version);
	if (!key)
		return NULL;
	SCOPED(str_drop) char *url = store_key_url(dataset->store, key);
	return present_plain_url(line, version->archive ? store_url(version->archive) : url);
}

/* Takes the reference. A NULL value, as from text that is not UTF-8, becomes null. */
static void put(json_t *object, const char *field, json_t *value)
{
	json_object_set_new(object, field, value ? value : json_null());
}

static void put_totals(json_t *object, const struct totals *totals)
{
	put(object, "files", totals ? json_integer((json_int_t)totals->files) : NULL);
	put(object, "bytes", totals ? json_integer((json_int_t)totals->bytes) : NULL);
	put(object, "unhashed", totals ? json_integer((json_int_t)totals->unhashed) : NULL);
}

json_t *present_version(const struct cmdline *line, struct dataset *dataset,
			const struct version *version, const struct tags *tags)
{
	static const char *const recorded[] = { "author", "message", "meta",  "parent",
						"origin", "job",     "inputs" };
	SCOPED(str_drop) char *home = present_url(line, dataset->url);
	SCOPED(str_drop) char *path = version->name ? present_path(line, dataset, version) : NULL;
	SCOPED(strlist_release) struct strlist names = { 0 };
	struct totals totals;
	bool sized = version_totals(version, &totals),
	     visible = version->state == VERSION_VISIBLE && !version->cold;
	tags_on(tags, version->name, &names);
	json_t *object = json_object();
	put(object, "version", json_string(version->name));
	put(object, "dataset", json_string(home));
	put(object, "path", json_string(path));
	put(object, "kind",
	    json_string(!visible || version->locked ? NULL
			: version->tree		    ? "tree"
						    : "file"));
	put(object, "layout",
	    json_string(visible && !version->archive ? layout_name(version->layout) : NULL));
	put_totals(object, sized ? &totals : NULL);
	put(object, "tags", json_of_strings(&names));
	for (size_t i = 0; i < COUNT_OF(recorded); i++)
		put(object, recorded[i],
		    json_incref(json_object_get(version->manifest, recorded[i])));
	put(object, "foreign", json_boolean(visible && !version->manifest));
	put(object, "archived", json_boolean(version->archive));
	return object;
}

struct error *present_in_full(const struct cmdline *line, struct dataset *dataset,
			      struct version *version, json_t **out)
{
	SCOPED(tags_release) struct tags tags = { 0 };
	if (version->state == VERSION_VISIBLE && !version->manifest)
		TRY(version_list_files(dataset, version));
	if (version->name)
		TRY(tags_read(dataset, &tags));
	*out = present_version(line, dataset, version, &tags);
	return NULL;
}

static void add_size(struct buffer *text, json_t *object, const char *field, uint64_t size)
{
	SCOPED(str_drop)
	char *shown = size == SIZE_UNKNOWN ? str_copy("-")
		      : console.terminal   ? text_size(size)
					   : str_format("%" PRIu64, size);
	buffer_format(text, "\t%s", shown);
	put(object, field, size == SIZE_UNKNOWN ? NULL : json_integer((json_int_t)size));
}

void present_change(const struct cmdline *line, struct shown_change shown, json_t *more)
{
	static const char *const words[] = { "added", "changed", "changed", "removed" };
	SCOPED(str_drop) char *whole = path_join(shown.dir, shown.path);
	SCOPED(str_drop)
	char *path = str_format("%s%s", *whole ? whole : shown.name, shown.is_dir ? "/" : "");
	SCOPED(str_drop) char *safe = text_escape(path);
	SCOPED(buffer_release) struct buffer sizes = { 0 };
	json_auto_t *object = line->json ? json_pack("{ss ss}", "change", words[shown.change],
						     "path", str_is_utf8(path) ? path : safe)
					 : NULL;
	for (size_t i = 0; shown.sizes && i < 2; i++)
		add_size(&sizes, object, i ? "new_size" : "old_size", shown.sizes[i]);
	json_object_update(object, more);
	if (line->json)
		console_json(TAKE(object));
	else
		console_print("%c\t%s%s\n", "AMMD"[shown.change], safe, buffer_text(&sizes));
}

void present_each_change(enum change change, const struct file *file, void *printer)
{
	struct change_printer *to = printer;
	to->count++;
	present_change(to->line,
		       (struct shown_change){ change, file->path, file->is_dir, to->dir, to->name },
		       NULL);
}

void present_keyed(const char *key, const char *text)
{
	SCOPED(str_drop)
	char *safe_key = text_escape(*key ? key : "."), *safe_text = text_escape(text);
	console_print("%s\t%s\n", safe_key, safe_text);
}

void present_moved_tag(const char *tag, const char *before, const char *now)
{
	console_summary("%s was moved from %s to %s; --version %s~1 names the former.", tag, before,
			now, tag);
}

static void print_partitions(const char *verb, const struct strlist *partitions)
{
	for (size_t i = 0; i < partitions->count; i++)
		console_line("%s %s", verb, *partitions->items[i] ? partitions->items[i] : ".");
}

static void print_plan(const struct publish_options *options, const struct publish_result *result)
{
	SCOPED(str_drop) char *totals = text_totals(result->fresh);
	if (options->merge == MERGE_NONE && (result->fresh.files || options->allow_empty)) {
		console_line("save %s", totals);
		return;
	}
	print_partitions("replace", &result->plan.replaced);
	print_partitions("add", &result->plan.added);
	print_partitions("keep", &result->plan.kept);
}

static void print_changes(const struct cmdline *line, const struct dataset *dataset,
			  const struct publish_result *result)
{
	for (size_t i = 0; i < result->changed.count; i++)
		present_change(line,
			       (struct shown_change){
				       result->changes.items[i], result->changed.items[i].path,
				       result->changed.items[i].is_dir, "", dataset->name },
			       NULL);
}

static struct error *print_result_as_json(const struct cmdline *line,
					  const struct publish_options *options,
					  struct dataset *dataset, struct publish_result *result)
{
	json_t *object = NULL;
	struct error *err = present_in_full(line, dataset, &result->version, &object);
	/* The version has been made, so its name must come out even if its tags cannot be read. */
	if (!object)
		object = present_version(line, dataset, &result->version, &(struct tags){ 0 });
	put(object, "unchanged", json_boolean(result->unchanged));
	if (!options->dry_run)
		put(object, "stored", json_integer((json_int_t)result->cost.stored));
	if (options->dry_run && !result->version.name) {
		put_totals(object, &result->whole);
		put(object, "unhashed", NULL); /* most files get their checksum as they are saved */
		put(object, "kind", json_string(result->tree ? "tree" : "file"));
	}
	if (options->merge != MERGE_NONE || options->dry_run) {
		put(object, "replaced", json_of_strings(&result->plan.replaced));
		put(object, "added", json_of_strings(&result->plan.added));
		put(object, "kept", json_of_strings(&result->plan.kept));
	}
	console_json(object);
	return err;
}

static void explain_waste(const struct cost *cost)
{
	static const char *const cures[] = {
		[COMPRESSION_STREAM] = "Drop the gzip, or whatever compresses it",
		[COMPRESSION_PG_DUMP] = "Dump with pg_dump -Z0",
		[COMPRESSION_PARQUET] = "Write uncompressed Parquet",
	};
	SCOPED(str_drop) char *name = text_escape(*cost->wasteful ? cost->wasteful : "The file");
	console_summary("%s shares nothing with the version before, because it is compressed and "
			"so any edit changes all its bytes. %s: dsver compresses it itself, and "
			"then stores only what has changed.",
			name, cures[cost->compression]);
}

static void summarize(const struct publish_options *options, const struct publish_result *result)
{
	struct totals totals;
	bool sized = version_totals(&result->version, &totals);
	SCOPED(str_drop) char *size = text_totals(totals);
	SCOPED(str_drop) char *stored = text_size(result->cost.stored);
	if (result->unchanged)
		console_summary("Nothing has changed, so no version was made.");
	else if (options->dry_run)
		console_summary("This was a dry run: no version was made.");
	else if (!result->version.name)
		console_summary("The job had no data, so no version was made.");
	else if (sized)
		console_summary("The version has %s, and added %s to the store.", size, stored);
	if (result->cost.wasteful)
		explain_waste(&result->cost);

	SCOPED(str_drop) char *repeated = text_size(result->stored_again);
	if (!options->layout && !options->rewrite &&
	    result->stored_again >= GREATER(MIB, totals.bytes / 2))
		console_summary("%s of it had not changed, and is stored again. With --layout "
				"shared or packed, a version costs only what changed.",
				repeated);
}

struct error *present_result(const struct cmdline *line, const struct publish_options *options,
			     struct dataset *dataset, struct publish_result *result,
			     struct error *err)
{
	if (err && !result->version.name)
		return err;
	if (options->lists_changes)
		print_changes(line, dataset, result);
	else if (line->json)
		err = error_first(err, print_result_as_json(line, options, dataset, result));
	else if (result->version.name)
		console_line("%s", result->version.name);
	else if (options->dry_run)
		print_plan(options, result);
	if (result->is_first)
		console_summary("This began a new dataset, %s.", dataset->url);
	summarize(options, result);
	for (size_t i = 0; i < result->moved_tags.count; i += 2)
		present_moved_tag(result->moved_tags.items[i], result->moved_tags.items[i + 1],
				  result->version.name);
	if (!result->version.name && !options->dry_run && options->tags.count)
		console_warning("the job had no data, so no version was made and no tag was moved");
	struct error *unprinted = console_flush();
	if (result->version.name)
		unprinted = error_wrap(unprinted, "version %s is there", result->version.name);
	return error_first(err, unprinted);
}
