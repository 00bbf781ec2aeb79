#include "core/pool/replace.h"

#include "base/interrupt.h"

/* It has the token and the number of its object, so a collector keeps it just as long. */
static char *standby_of(const char *name)
{
	return str_format("%s" STANDBY_SUFFIX, name);
}

struct replacement {
	const struct dataset *dataset;
	const char *name, *standby; /* the standby is NULL where none is needed */
	struct span bytes;
	unsigned withheld;
	struct heartbeat *turn;
	bool has_begun; /* to write the object itself */
};

static struct error *put(const struct replacement *replacement, const char *name)
{
	SCOPED(str_drop) char *key = object_key(name);
	struct store_write how = { WRITE_REPLACE, replacement->bytes.size,
				   .withheld = replacement->withheld,
				   .is_bulk = str_ends_with(name, ".pack") };
	return store_write_bytes(keyring_store(replacement->dataset), key, &how,
				 replacement->bytes);
}

/* While a repair is paused, another may mend the object and delete the standby. */
static struct error *check_turn(const struct dataset *dataset, struct heartbeat *turn)
{
	if (!turn)
		return error_new(ERR_DENIED, "cannot mend %s: no claim may be written there",
				 dataset->url);
	if (!heartbeat_lapsed(turn))
		return NULL;
	return error_hint(
		error_new(ERR_CONFLICT,
			  "the repair of %s was silent for a lease, and has lost its turn",
			  dataset->url),
		"run it again");
}

/* Once begun, a repair goes on without its turn: its bytes may be mixed into the object. */
static struct error *check_may_write(const struct replacement *replacement)
{
	if (replacement->has_begun)
		return NULL;
	TRY(interrupt_check());
	return replacement->standby ? check_turn(replacement->dataset, replacement->turn) : NULL;
}

/*
 * Where a write can be left half done, a kill would lose the sound part of the object. So a whole
 * copy, the standby, is written first. Each try checks it, as another repair may delete it.
 */
static struct error *put_standby(const struct replacement *replacement)
{
	struct store_info spare = { 0 }, object = { 0 };
	TRY(error_ignore(object_stat(replacement->dataset, replacement->standby, &spare),
			 ERR_NOT_FOUND));
	TRY(error_ignore(object_stat(replacement->dataset, replacement->name, &object),
			 ERR_NOT_FOUND));
	TRY(check_may_write(replacement));
	return spare.size <= object.size ? put(replacement, replacement->standby) : NULL;
}

static struct error *try_replacing(struct replacement *replacement)
{
	if (replacement->standby)
		TRY(put_standby(replacement));
	TRY(check_may_write(replacement));
	replacement->has_begun = true;
	return put(replacement, replacement->name);
}

struct error *object_replace(const struct dataset *dataset, const char *name, struct span bytes,
			     unsigned withheld, struct heartbeat *turn)
{
	SCOPED(str_drop)
	char *standby = store_traits(dataset->store)->torn_records ? standby_of(name) : NULL;
	struct replacement replacement = { dataset, name, standby, bytes, withheld, turn };
	struct error *err = WITH_RESTARTS(3, try_replacing(&replacement));
	/* A collector may have taken the unfinished write for a leftover, so try once more. */
	TRY(error_catch(&err, ERR_FAILED) ? try_replacing(&replacement) : err);
	if (!standby)
		return NULL;
	SCOPED(str_drop) char *key = object_key(standby);
	TRY(check_turn(dataset, turn));
	return store_remove(dataset->store, key);
}

struct error *object_read_remains(const struct dataset *dataset, const char *name,
				  struct buffer *out, struct remains *remains)
{
	SCOPED(buffer_release) struct buffer object = { 0 }, spare = { 0 };
	SCOPED(str_drop) char *standby = standby_of(name);
	struct hole hole = { 0 };
	TRY(error_ignore(object_read_around(dataset, name, 0, STORE_MAX_RANGE, &object, &hole),
			 ERR_NOT_FOUND));
	if (store_traits(dataset->store)->torn_records)
		TRY(error_ignore(object_read(dataset, standby, 0, STORE_MAX_RANGE, &spare),
				 ERR_NOT_FOUND, ERR_DAMAGED));
	*remains = (struct remains){ hole.is_there, spare.size > object.size };
	const struct buffer *longer = remains->is_standby ? &spare : &object;
	buffer_add(out, buffer_text(longer), longer->size);
	return NULL;
}

struct error *objects_drop_standbys(struct dataset *dataset)
{
	SCOPED(inventory_release) struct inventory pool = { 0 };
	SCOPED(strlist_release) struct strlist spent = { 0 };
	if (!store_traits(dataset->store)->torn_records)
		return NULL;
	TRY(objects_list(dataset, &pool));
	for (size_t i = 0; i < pool.count; i++) {
		const struct inventory_item *item = &pool.items[i];
		if (!str_ends_with(item->key, STANDBY_SUFFIX))
			continue;
		SCOPED(str_drop)
		char *key = str_slice(item->key, strlen(item->key) - strlen(STANDBY_SUFFIX));
		const struct inventory_item *object = inventory_find(&pool, key);
		if (object &&
		    inventory_size_inside(dataset, object) >= inventory_size_inside(dataset, item))
			strlist_add(&spent, item->key);
	}
	return objects_delete(dataset, &spent);
}
