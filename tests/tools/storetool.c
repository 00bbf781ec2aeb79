/*
 * Lets the command tests act on any store as another program would, past the protocol:
 *
 *   storetool put URL        write standard input there
 *   storetool create URL     the same, unless it exists
 *   storetool copy URL FROM  copy a file on the server
 *   storetool sweep URL AGE  drop the unfinished uploads that are older than a duration
 *   storetool get URL        print it
 *   storetool files URL      print the files below it, sorted
 *   storetool list URL       print one level, sorted
 *   storetool exists URL | mkdir URL | remove URL | touch URL
 *   storetool seed URL       for each line "KEY" of standard input, write a file that holds KEY
 *   storetool fill URL FROM  copy all the files below another location, as "aws s3 sync" would
 *   storetool has URL TRAIT  succeed if the store has directories, renames, copies, local, seeks or
 *                            keeps-removed
 *
 * With STORETOOL_VERBOSE set, it reports each request and the count of unanswered writes.
 */
#include <stdio.h>

#include "base/interrupt.h"
#include "base/pool.h"
#include "base/report.h"
#include "base/timestamp.h"
#include "store/store.h"

static struct error *put(struct store *store, enum write_mode mode)
{
	SCOPED(source_drop) struct source *input = source_from_fd(0, "standard input");
	SCOPED(sink_drop) struct sink *sink = NULL;
	struct store_write how = { .mode = mode, .size = SIZE_UNKNOWN, .exported = true };
	TRY(store_write(store, "", &how, &sink));
	TRY(source_pump(input, sink));
	return sink_finish(sink);
}

static struct error *get(struct store *store)
{
	SCOPED(sink_drop) struct sink *output = sink_to_fd(1, "standard output");
	SCOPED(source_drop) struct source *source = NULL;
	TRY(store_read(store, "", SIZE_UNKNOWN, NULL, &source));
	return source_pump(source, output);
}

static struct error *copy(struct store *store, const char *location)
{
	SCOPED(store_drop) struct store *origin = NULL;
	struct store_info info;
	struct stamp stamp;
	TRY(store_connect(location, &origin));
	TRY(store_stat(origin, "", &info));
	return store_copy(store, "",
			  &(struct store_original){ origin, "", info.size, info.stamp.text },
			  &stamp);
}

static struct error *sweep(struct store *store, const char *duration)
{
	int64_t age;
	if (!duration_parse(duration, &age))
		return error_new(ERR_USAGE, "not a duration: %s", duration);
	return store_abort_uploads(store, "", clock_now() + SECOND - age);
}

static struct error *note_file(const char *name, const struct store_info *info, void *names)
{
	if (info->kind != STORE_DIR)
		strlist_add(names, name);
	return NULL;
}

static struct error *print_names(struct store *store, bool recursive)
{
	SCOPED(strlist_release) struct strlist names = { 0 };
	TRY(recursive ? store_walk(store, "", note_file, &names)
		      : store_list_names(store, "", &names));
	strlist_sort(&names);
	for (size_t i = 0; i < names.count; i++)
		puts(names.items[i]);
	return NULL;
}

struct seeding {
	struct store *store, *origin;
	struct strlist keys;
};

static struct error *seed_one(size_t index, void *arg)
{
	const struct seeding *seeding = arg;
	const char *key = seeding->keys.items[index];
	return store_put(seeding->store, key, key, strlen(key), WRITE_DATA);
}

static struct error *seed(struct store *store)
{
	struct seeding seeding = { store };
	for (char line[4096]; fgets(line, sizeof(line), stdin);)
		strlist_take(&seeding.keys, str_slice(line, strcspn(line, "\n")));
	struct error *err =
		pool_for(seeding.keys.count, store_traits(store)->width, seed_one, &seeding);
	strlist_release(&seeding.keys);
	return err;
}

static struct error *fill_one(size_t index, void *arg)
{
	const struct seeding *seeding = arg;
	SCOPED(source_drop) struct source *source = NULL;
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&bytes);
	const char *key = seeding->keys.items[index];
	TRY(store_read(seeding->origin, key, SIZE_UNKNOWN, NULL, &source));
	TRY(source_pump(source, sink));
	return store_put(seeding->store, key, buffer_text(&bytes), bytes.size, WRITE_DATA);
}

static struct error *fill(struct store *store, const char *location)
{
	SCOPED(store_drop) struct store *origin = NULL;
	TRY(store_connect(location, &origin));
	struct seeding seeding = { store, origin };
	struct error *err = store_walk(origin, "", note_file, &seeding.keys);
	if (!err)
		err = pool_for(seeding.keys.count, store_traits(store)->width, fill_one, &seeding);
	strlist_release(&seeding.keys);
	return err;
}

static struct error *has(struct store *store, const char *trait)
{
	const struct store_traits *traits = store_traits(store);
	bool present = (str_equal(trait, "directories") && traits->directories) ||
		       (str_equal(trait, "renames") && traits->renames) ||
		       (str_equal(trait, "copies") && traits->copies) ||
		       (str_equal(trait, "local") && traits->local) ||
		       (str_equal(trait, "seeks") && traits->seeks) ||
		       (str_equal(trait, "keeps-removed") && store_keeps_removed(store));
	return present ? NULL : error_stop();
}

static struct error *run(struct store *store, const char *verb, const char *operand)
{
	struct store_info info;
	if (str_equal(verb, "put"))
		return put(store, WRITE_DATA);
	if (str_equal(verb, "create"))
		return put(store, WRITE_CREATE);
	if (str_equal(verb, "copy") && operand)
		return copy(store, operand);
	if (str_equal(verb, "sweep") && operand)
		return sweep(store, operand);
	if (str_equal(verb, "get"))
		return get(store);
	if (str_equal(verb, "files") || str_equal(verb, "list"))
		return print_names(store, str_equal(verb, "files"));
	if (str_equal(verb, "exists"))
		return error_recast(store_find(store, "", &info), ERR_NOT_FOUND, ERR_STOP);
	if (str_equal(verb, "mkdir"))
		return store_make_dir(store, "", false);
	if (str_equal(verb, "remove"))
		return store_remove_tree(store, "");
	if (str_equal(verb, "touch"))
		return store_touch(store, "");
	if (str_equal(verb, "seed"))
		return seed(store);
	if (str_equal(verb, "fill") && operand)
		return fill(store, operand);
	if (str_equal(verb, "has"))
		return has(store, operand);
	return error_new(ERR_USAGE, "unknown verb %s", verb);
}

static void say(const char *text)
{
	fprintf(stderr, "storetool: %s\n", text);
}

static void explain(const struct error *err)
{
	static const char *const kinds[] = {
		[ERR_FAILED] = "failed",	   [ERR_USAGE] = "usage",
		[ERR_NOT_FOUND] = "not found",	   [ERR_CONFLICT] = "conflict",
		[ERR_DENIED] = "denied",	   [ERR_DAMAGED] = "damaged",
		[ERR_TRANSIENT] = "transient",	   [ERR_RESTART] = "restart",
		[ERR_CHANGED] = "changed",	   [ERR_UNSUPPORTED] = "unsupported",
		[ERR_INTERRUPTED] = "interrupted",
	};
	fprintf(stderr, "storetool: [%s] %s\n", kinds[err->kind], err->message);
	if (err->hint)
		say(err->hint);
}

/* Exits with 1 for "no", and with 2 for a failure. */
int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	interrupt_install();
	report_to(&(struct reporter){ say, str_env("STORETOOL_VERBOSE") ? say : NULL });
	SCOPED(store_drop) struct store *store = NULL;
	SCOPED(error_drop) struct error *err = store_connect(argv[2], &store);
	if (!err)
		err = run(store, argv[1], argv[3]);
	if (store && store_unanswered(store))
		report_request("%u unanswered", store_unanswered(store));
	if (!err || err->kind == ERR_STOP)
		return err != NULL;
	explain(err);
	return 2;
}
