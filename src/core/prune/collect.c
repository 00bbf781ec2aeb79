#include "core/prune/collect.h"

#include "base/interrupt.h"
#include "base/path.h"
#include "base/report.h"
#include "core/dataset/trial.h"
#include "core/delta/update.h"
#include "core/pool/damage.h"
#include "core/pool/tripwire.h"
#include "core/read/usage.h"
#include "core/version/foreign.h"
#include "core/version/search.h"
#include "core/write/settle.h"

#define WAIT_FOR_WRITERS (5 * SECOND)
#define DELETE_AT_ONCE 16000

/* The state of an item whose object is missing, but has a record of damage. */
#define MISSING 1

struct collector {
	struct dataset *dataset;
	struct inventory objects;
	struct usage usage;
	struct claims claims; /* for the records of damage */
	int64_t deadline;
};

static void collector_release(struct collector *collector)
{
	usage_release(&collector->usage);
	inventory_release(&collector->objects);
	claims_release(&collector->claims);
}

/* An object behind a symbolic link may belong to another dataset. */
static bool is_garbage(const struct inventory_item *item)
{
	return !item->users.last && !item->symlinked && !item->placeholder;
}

static bool has_garbage(const struct inventory *objects)
{
	for (size_t i = 0; i < objects->count; i++)
		if (is_garbage(&objects->items[i]))
			return true;
	return false;
}

static bool keeps_any(const struct inventory *objects)
{
	for (size_t i = 0; i < objects->count; i++)
		if (!is_garbage(&objects->items[i]) && !objects->items[i].placeholder)
			return true;
	return false;
}

struct undecided {
	const struct dataset *dataset;
	const struct strlist *names;
};

static struct error *refuse_marker(size_t dir, const char *name, const struct store_info *info,
				   void *arg)
{
	(void)info;
	const struct undecided *undecided = arg;
	if (path_depth(name) != 2 || !str_equal(path_base(name), MARKER))
		return NULL;
	return foreign_is_marker(undecided->dataset->url, undecided->names->items[dir]);
}

static struct error *mark_used(struct collector *collector)
{
	struct inventory *objects = &collector->objects;
	TRY(usage_mark(&collector->usage));
	for (size_t i = 0; i < objects->count; i++)
		if (usage_is_suspended(&collector->usage, objects->items[i].key))
			labels_add(&objects->items[i].users, (struct labels){ 1, 1 });
	return NULL;
}

/* Fails if a version has lost its manifest, so that its objects stay until the manifest is back. */
static struct error *mark_kept(struct collector *collector)
{
	SCOPED(strlist_release) struct strlist folders = { 0 }, names = { 0 };
	TRY(history_names(collector->dataset, &folders));
	TRY(mark_used(collector));
	for (size_t i = 0; i < folders.count; i++)
		if (strlist_find(&collector->usage.outcomes, folders.items[i]) < 0)
			strlist_add(&names, folders.items[i]);
	return store_walk_dirs(collector->dataset->store, &names, refuse_marker,
			       &(struct undecided){ collector->dataset, &names });
}

/* Sets `undisturbed` if no writer has come since the claim was written. */
static struct error *mark_under_claim(struct collector *collector, const char *claim,
				      bool *undisturbed)
{
	struct store *store = collector->dataset->store;
	unsigned unanswered = store_unanswered(store);
	TRY(store_touch(store, claim));
	/* A write that was sent twice could land late, after a writer has deleted the claim. */
	if (store_unanswered(store) != unanswered)
		return NULL;
	/* Until a writer has an outcome, nothing says which objects it has written or will name. */
	TRY(settle_await_all(collector->dataset, collector->deadline));
	SCOPED(error_drop) struct error *err = mark_kept(collector);
	if (err && err->kind != ERR_DAMAGED)
		return TAKE(err);

	/* A marker without a manifest is no damage if a new writer has cancelled the claim. */
	struct error *gone = store_stat(store, claim, &(struct store_info){ 0 });
	if (gone)
		return error_ignore(gone, ERR_NOT_FOUND);
	*undisturbed = true;
	return TAKE(err);
}

static struct error *mark_undisturbed(struct collector *collector)
{
	collector->deadline = settle_deadline(WAIT_FOR_WRITERS);
	for (unsigned tries = 0; tries < 2 || clock_elapsed() < collector->deadline; tries++) {
		char token[TOKEN_SIZE];
		bool undisturbed = false;
		random_token(token);
		SCOPED(str_drop) char *claim = claim_key_of_collector(token);
		TRY(interrupt_check());
		struct error *err = mark_under_claim(collector, claim, &undisturbed);
		INTERRUPT_HOLD_OFF();
		error_free(store_remove(collector->dataset->store, claim));
		if (err || undisturbed)
			return err;
	}
	return error_new(ERR_CONFLICT, "writers keep coming");
}

static struct error *delete_garbage(struct collector *collector, struct collected *out)
{
	const struct inventory *objects = &collector->objects;
	for (size_t i = 0; i < objects->count;) {
		SCOPED(strlist_release) struct strlist keys = { 0 };
		uint64_t bytes = 0;
		for (; i < objects->count && keys.count < DELETE_AT_ONCE; i++) {
			if (is_garbage(&objects->items[i]) && objects->items[i].state != MISSING) {
				strlist_add(&keys, objects->items[i].key);
				bytes += objects->items[i].size;
			}
		}
		TRY(interrupt_check());
		TRY(objects_delete(collector->dataset, &keys));
		out->objects += keys.count;
		out->bytes += bytes;
	}
	return NULL;
}

static void tidy_dirs(struct collector *collector)
{
	struct inventory *objects = &collector->objects;
	SCOPED(strlist_release) struct strlist used = { 0 };
	for (size_t i = 0; i < objects->count; i++)
		if (!objects->items[i].placeholder)
			path_add_parents(is_garbage(&objects->items[i]) ? &objects->dirs : &used,
					 objects->items[i].key);
	objects_tidy(collector->dataset, &objects->dirs, &used);
}

static char *key_of_damaged(const char *id)
{
	return damage_is_of_object(id) ? object_key(id) : NULL;
}

/* A record of damage goes once its object is unused, so missing objects are marked too. */
static struct error *list_objects(struct collector *collector)
{
	const struct strlist *ids = &collector->claims.damaged;
	TRY(claims_list(collector->dataset, &collector->claims));
	TRY(objects_list(collector->dataset, &collector->objects));
	for (size_t i = 0; i < ids->count; i++) {
		SCOPED(str_drop) char *key = key_of_damaged(ids->items[i]);
		if (key && !inventory_find(&collector->objects, key))
			inventory_add_item(&collector->objects,
					   (struct inventory_item){ key, .state = MISSING });
	}
	return NULL;
}

static struct error *note_oldest(const char *name, const struct store_info *info, void *oldest)
{
	(void)name;
	*(int64_t *)oldest = LESSER(*(int64_t *)oldest, info->modified);
	return NULL;
}

/* A plain file's record of damage is of no more use once every version is younger than it. */
static struct error *forget_damage(struct collector *collector)
{
	struct store *store = collector->dataset->store;
	const struct strlist *ids = &collector->claims.damaged;
	SCOPED(strlist_release) struct strlist over = { 0 };
	int64_t oldest = INT64_MAX;
	if (ids->count)
		TRY(store_walk(store, MANIFESTS_DIR, note_oldest, &oldest));
	for (size_t i = 0; i < ids->count; i++) {
		SCOPED(str_drop)
		char *key = key_of_damaged(ids->items[i]),
		     *own = claim_key_of_damage(ids->items[i]);
		struct store_info record = { 0 };
		if (!key)
			TRY(error_ignore(store_stat(store, own, &record), ERR_NOT_FOUND));
		if (key ? is_garbage(inventory_find(&collector->objects, key))
			: record.modified < oldest)
			strlist_add(&over, ids->items[i]);
	}
	damage_forget(collector->dataset, &over);
	return NULL;
}

static struct error *take_steps(struct collector *collector, struct collected *out)
{
	/* List the objects first: a later object may belong to a writer that we never see. */
	TRY(list_objects(collector));
	/* Most of the reading is done ahead, so that the claim has to last only for a moment. */
	if (has_garbage(&collector->objects))
		TRY(mark_used(collector));
	if (has_garbage(&collector->objects)) {
		TRY(objects_check_own(collector->dataset));
		TRY(trial_require_create(collector->dataset, "collecting"));
		TRY(mark_undisturbed(collector));
		TRY(delta_fence(collector->dataset));
		/* Tripwires go first, since a later prune that finds no garbage leaves them. */
		if (!keeps_any(&collector->objects))
			TRY(tripwires_remove(collector->dataset));
		TRY(delete_garbage(collector, out));
	}
	tidy_dirs(collector);
	return forget_damage(collector);
}

struct error *collect(struct dataset *dataset, struct collected *out)
{
	SCOPED(collector_release)
	struct collector collector = { dataset, .usage = { dataset, &collector.objects } };
	struct error *err = take_steps(&collector, out);
	/* A manifest in cold storage might name any object. */
	if (err && err->is_cold)
		err->kind = ERR_CONFLICT;
	if (error_is(err, ERR_CONFLICT))
		report_warning("the unused objects of %s are left for the next prune: %s",
			       dataset->url, err->message);
	return error_wrap(error_ignore(err, ERR_CONFLICT), "cannot delete the unused objects of %s",
			  dataset->url);
}
