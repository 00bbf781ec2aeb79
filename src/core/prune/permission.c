#include "core/prune/permission.h"

#include "core/pool/objects.h"

#define WALK_TRIES 3

/* A directory that another prune removes during the walk looks like one that is protected. */
static struct error *check_tree(struct store *store, const char *key)
{
	struct error *err = store_check_removable(store, key);
	for (int tries = 1; tries < WALK_TRIES && error_catch(&err, ERR_DENIED); tries++)
		err = store_check_removable(store, key);
	return error_ignore(err, ERR_NOT_FOUND);
}

/* A server refuses to delete a key that is protected, whether or not the key exists. */
static struct error *check_dir(struct store *store, const char *dir)
{
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop) char *key = str_format("%s/%s", dir, token);
	TRY(store_remove(store, key));
	return check_tree(store, dir);
}

/* The folders of the versions are entries of the dataset's own directory. */
static struct error *check_top(struct store *store)
{
	if (!store_traits(store)->directories)
		return NULL;
	/* A full disk may refuse the file, and is no reason to keep versions. */
	struct error *err = store_touch(store, PERMISSION_PROBE);
	if (error_catch(&err, ERR_FAILED) || error_catch(&err, ERR_NOT_FOUND) ||
	    error_catch(&err, ERR_CONFLICT))
		return NULL;
	return error_first(err, store_remove(store, PERMISSION_PROBE));
}

static struct error *check_all(struct dataset *dataset, const struct strlist *names)
{
	struct store *store = dataset->store;
	SCOPED(strlist_release) struct strlist absent = { 0 };
	char token[TOKEN_SIZE];
	random_token(token);
	strlist_take(&absent, dataset_outcome_key(token));
	/* Where each key takes a request, the oldest and the newest stand for all. */
	for (size_t i = 0; i < names->count; i++)
		if (!i || i == names->count - 1 || !store_removes_singly(store))
			strlist_take(&absent,
				     str_format("%s/%s.%s", names->items[i], dataset->name, token));
	if (!store_traits(store)->local)
		TRY(store_remove_files(store, &absent));
	TRY(check_top(store));
	struct error *err = objects_find(dataset);
	SCOPED(str_drop) char *pool = object_key("");
	return err ? error_ignore(err, ERR_NOT_FOUND) : check_dir(store, pool);
}

struct error *permission_check(struct dataset *dataset, const struct strlist *names)
{
	return error_wrap(names->count ? check_all(dataset, names) : NULL,
			  "no version of %s was removed, since a trial of deleting failed",
			  dataset->url);
}

struct error *permission_check_files(struct dataset *dataset, const char *name)
{
	return error_wrap(check_tree(dataset->store, name), "version %s of %s is kept", name,
			  dataset->url);
}

struct error *permission_check_archives(struct dataset *dataset)
{
	return error_wrap(check_dir(dataset->store, ARCHIVE_DIR),
			  "no archive of %s was removed, since a trial of deleting failed",
			  dataset->url);
}
