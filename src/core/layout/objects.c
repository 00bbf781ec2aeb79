#include "core/layout/objects.h"

#include "base/interrupt.h"
#include "base/path.h"

/*
 * The start of a gzip file with flags that no reader accepts. Given plain text, Spark and Polars
 * would read it as a table of one row.
 */
static const char marker_text[] = "\x1f\x8b\x08\xff\nThe data of this version is not here. Get it "
				  "with 'dsver load', or see dsver-format(5).\n";

void objects_start(struct objects *objects, const struct layout_target *to)
{
	objects->to = to;
	objects->store = store_child(to->dataset->store, OBJECTS_DIR);
	objects->ready_dirs = json_object();
	pthread_mutex_init(&objects->lock, NULL);
}

static void tidy_dirs(struct objects *objects)
{
	SCOPED(strlist_release) struct strlist dirs = { 0 };
	for (size_t i = 0; i < objects->written.count; i++)
		path_add_parents(&dirs, objects->written.items[i]);
	strlist_sort(&dirs);
	for (size_t i = dirs.count; i--;)
		store_tidy(objects->store, dirs.items[i]);
}

void objects_end(struct objects *objects, bool discard)
{
	INTERRUPT_HOLD_OFF();
	/* What cannot be deleted is named by no version, so the collector will take it. */
	SCOPED(error_drop)
	struct error *err = discard ? store_remove_files(objects->store, &objects->written) : NULL;
	if (discard && !err)
		tidy_dirs(objects);
	store_free(objects->store);
	strlist_release(&objects->written);
	json_decref(objects->ready_dirs);
}

char *object_name(const char *dir, const char *token, size_t number, const char *suffix)
{
	return str_format("%s%s%s.%zu%s", dir, *dir ? "/" : "", token, number, suffix);
}

char *objects_new_name(struct objects *objects, const char *dir, const char *suffix)
{
	return object_name(dir, objects->to->token, objects->next_number++, suffix);
}

/*
 * Versions share these directories. One is as private as the first file that needs it, and is
 * opened up when a less private one comes. Each file keeps its own permissions.
 */
static struct error *prepare_level(struct objects *objects, const char *dir, unsigned withheld)
{
	const json_t *ready = json_object_get(objects->ready_dirs, dir);
	if (ready && !((unsigned)json_integer_value(ready) & ~withheld))
		return NULL;
	SCOPED(str_drop) char *parent = *dir ? path_dir(dir) : NULL;
	if (parent)
		TRY(prepare_level(objects, parent, withheld));
	struct store_info info;
	struct error *err = store_stat(objects->store, dir, &info);
	if (error_catch(&err, ERR_NOT_FOUND))
		err = store_make_private_dir(objects->store, dir, withheld);
	else if (!err && info.withheld & ~withheld)
		err = error_ignore(
			error_ignore(store_open_up_dir(objects->store, dir, withheld), ERR_DENIED),
			ERR_NOT_FOUND);
	json_object_set_new(objects->ready_dirs, dir, json_integer(withheld));
	return err;
}

struct error *objects_prepare_dir(struct objects *objects, const char *dir, unsigned withheld)
{
	if (!store_traits(objects->store)->permissions)
		return NULL;
	pthread_mutex_lock(&objects->lock);
	struct error *err = prepare_level(objects, dir, withheld);
	pthread_mutex_unlock(&objects->lock);
	return err;
}

void objects_note(struct objects *objects, const char *name)
{
	pthread_mutex_lock(&objects->lock);
	strlist_add(&objects->written, name);
	pthread_mutex_unlock(&objects->lock);
}

struct error *objects_put(struct objects *objects, const char *name, struct span bytes,
			  unsigned withheld, bool is_bulk)
{
	TRY(interrupt_check());
	TRY(objects_prepare_dir(objects, "", withheld));
	objects_note(objects, name);
	struct store_write how = { WRITE_DATA, bytes.size, .withheld = withheld,
				   .is_bulk = is_bulk };
	return WITH_RESTARTS(3, store_write_bytes(objects->store, name, &how, bytes));
}

struct error *objects_finish(struct objects *objects)
{
	const struct layout_target *to = objects->to;
	SCOPED(str_drop) char *key = path_join(to->payload, MARKER);
	TRY(store_flush_scattered(objects->store, &objects->written));
	TRY(to->may_write(to->arg));
	return store_put(to->dataset->store, key, marker_text, sizeof(marker_text) - 1, WRITE_DATA);
}
