#include "core/pool/deposit.h"

#include "base/age/age.h"
#include "base/interrupt.h"
#include "base/path.h"
#include "core/pool/cache.h"

void deposit_start(struct deposit *deposit, struct dataset *dataset, const char *token)
{
	deposit->dataset = dataset;
	deposit->token = token;
	deposit->store = objects_in_place(dataset);
	deposit->ready_dirs = json_object();
	pthread_mutex_init(&deposit->lock, NULL);
}

static void tidy_dirs(struct deposit *deposit)
{
	SCOPED(strlist_release) struct strlist dirs = { 0 };
	for (size_t i = 0; i < deposit->written.count; i++)
		path_add_parents(&dirs, deposit->written.items[i]);
	strlist_sort(&dirs);
	for (size_t i = dirs.count; i--;)
		store_tidy(deposit->store, dirs.items[i]);
}

void deposit_end(struct deposit *deposit, bool discard)
{
	INTERRUPT_HOLD_OFF();
	/* What cannot be deleted is named by no version, so the collector will take it. */
	SCOPED(error_drop)
	struct error *err = discard ? store_remove_files(deposit->store, &deposit->written) : NULL;
	if (discard && !err)
		tidy_dirs(deposit);
	store_free(deposit->store);
	strlist_release(&deposit->written);
	strlist_release(&deposit->adopted);
	json_decref(deposit->ready_dirs);
}

char *deposit_new_name(struct deposit *deposit, const char *dir, const char *suffix)
{
	return object_name(dir, deposit->token, deposit->next_number++, suffix);
}

/*
 * Versions share the pool's directories. A directory is as private as the first file that needs it,
 * and is opened up when a less private file comes. Each file keeps its own permissions.
 */
static struct error *prepare_level(struct deposit *deposit, const char *dir, unsigned withheld)
{
	const json_t *ready = json_object_get(deposit->ready_dirs, dir);
	if (ready && !((unsigned)json_integer_value(ready) & ~withheld))
		return NULL;
	SCOPED(str_drop) char *parent = *dir ? path_dir(dir) : NULL;
	if (parent)
		TRY(prepare_level(deposit, parent, withheld));
	struct store_info info;
	struct error *err = store_stat(deposit->store, dir, &info);
	if (error_catch(&err, ERR_NOT_FOUND))
		err = store_make_private_dir(deposit->store, dir, withheld);
	else if (!err && info.withheld & ~withheld)
		err = error_ignore(store_open_up_dir(deposit->store, dir, withheld), ERR_DENIED,
				   ERR_NOT_FOUND);
	json_object_set_new(deposit->ready_dirs, dir, json_integer(withheld));
	return err;
}

struct error *deposit_prepare_dir(struct deposit *deposit, const char *dir, unsigned withheld)
{
	if (!store_traits(deposit->store)->permissions)
		return NULL;
	pthread_mutex_lock(&deposit->lock);
	struct error *err = prepare_level(deposit, dir, withheld);
	pthread_mutex_unlock(&deposit->lock);
	return err;
}

void deposit_note(struct deposit *deposit, const char *name)
{
	pthread_mutex_lock(&deposit->lock);
	strlist_add(&deposit->written, name);
	pthread_mutex_unlock(&deposit->lock);
}

static struct error *encrypt_if_wanted(const struct dataset *dataset, const char *name,
				       struct buffer *bytes)
{
	if (!dataset_is_encrypted(dataset))
		return NULL;
	TRY(keyring_unlock(dataset));
	return age_encrypt_in_place((struct age_lock){ keyring_identity(dataset), name }, bytes);
}

struct error *deposit_put(struct deposit *deposit, const char *name, struct buffer *bytes,
			  unsigned withheld, bool is_bulk)
{
	size_t size = bytes->size;
	TRY(interrupt_check());
	TRY(deposit_prepare_dir(deposit, "", withheld));
	deposit_note(deposit, name);
	object_cache_keep(deposit->dataset->cache, name, 0, buffer_span(bytes));
	TRY(encrypt_if_wanted(deposit->dataset, name, bytes));
	struct store_write how = { WRITE_DATA, bytes->size, .withheld = withheld,
				   .is_bulk = is_bulk };
	TRY(WITH_RESTARTS(3, store_write_bytes(deposit->store, name, &how, buffer_span(bytes))));
	deposit->size += bytes->size;
	object_cache_keep_size(deposit->dataset->cache, name, size, 0);
	return NULL;
}

void deposit_adopt(struct deposit *deposit, const char *name)
{
	pthread_mutex_lock(&deposit->lock);
	strlist_add(&deposit->adopted, name);
	pthread_mutex_unlock(&deposit->lock);
}

struct error *deposit_flush(struct deposit *deposit)
{
	if (deposit->adopted.count)
		TRY(store_flush_scattered(deposit->store, &deposit->adopted));
	return store_flush_scattered(deposit->store, &deposit->written);
}
