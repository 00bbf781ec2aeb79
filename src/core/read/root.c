#include "core/read/root.h"

#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"
#include "core/dataset/discover.h"

void member_end_cache(struct member *member)
{
	object_cache_drop(&member->cache);
	member->cache = NULL;
}

static void member_release(struct member *member)
{
	member_end_cache(member);
	free(member->key);
	dataset_drop(&member->dataset);
	version_release(&member->version);
}

void members_release(struct members *members)
{
	for (size_t i = 0; i < members->count; i++)
		member_release(&members->items[i]);
	free(members->items);
	free(members->root);
	free(members->hiding_link);
	*members = (struct members){ 0 };
}

struct error *members_add(struct dataset *dataset, const char *key, void *arg)
{
	struct members *members = arg;
	ARRAY_PUSH(members, (struct member){ str_copy(key), dataset_clone(dataset) });
	return NULL;
}

struct error *members_find(const char *location, bool recursive, struct members *out)
{
	SCOPED(store_drop) struct store *store = NULL;
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	if (!recursive) {
		TRY(dataset_open(location, &dataset));
		return members_add(dataset, "", out);
	}
	TRY(store_connect(location, &store));
	out->root = store_canonical_url(store);
	return discover(store, members_add, out, out->vouches ? &out->hiding_link : NULL);
}

struct error *members_check_whole(const struct members *members)
{
	if (!members->hiding_link)
		return NULL;
	return error_hint(error_new(ERR_FAILED,
				    "not all of the root was covered: -r does not reach the "
				    "datasets behind the symbolic link %s",
				    members->hiding_link),
			  "give the link, and each folder beside it, as a root of its own; or put "
			  "a bind mount in its place");
}

void members_keep(struct members *members, const bool wanted[])
{
	size_t kept = 0;
	for (size_t i = 0; i < members->count; i++)
		if (wanted[i])
			members->items[kept++] = members->items[i];
		else
			member_release(&members->items[i]);
	members->count = kept;
}

/* The members are visited in rounds. */
struct turn {
	const struct turn *outer; /* of the member that has to succeed first, or NULL */
	size_t round;
	bool succeeded;
};

struct walk {
	struct members *members;
	member_fn *visit;
	void *arg;
	struct turn *turns; /* one for each member */
	size_t round, last_round;
};

static struct error *take_turn(size_t index, void *arg)
{
	const struct walk *walk = arg;
	struct member *member = &walk->members->items[index];
	struct turn *turn = &walk->turns[index];
	if (turn->round != walk->round)
		return NULL;
	if (turn->outer && !turn->outer->succeeded) {
		report_warning("%s is left out: the dataset that it lies in has failed",
			       member->key);
		return NULL;
	}
	TRY(walk->visit(member, index, walk->arg));
	turn->succeeded = true;
	return NULL;
}

static struct error *run_rounds(struct walk *walk, unsigned width)
{
	struct error *err = NULL;
	for (; walk->round <= walk->last_round && !error_is(err, ERR_INTERRUPTED); walk->round++) {
		struct error *failure = pool_for_all(walk->members->count, width, take_turn, walk);
		if (err && failure)
			report_warning("%s", failure->message);
		err = error_first(err, failure);
	}
	return err;
}

struct error *members_each(struct members *members, member_fn *visit, void *arg)
{
	SCOPED(memory_drop) struct turn *turns = memory_zeroed(members->count, sizeof(*turns));
	return run_rounds(&(struct walk){ members, visit, arg, turns }, ROOT_WIDTH);
}

struct error *members_each_outer_first(struct members *members, unsigned width, member_fn *visit,
				       void *arg)
{
	SCOPED(memory_drop) struct turn *turns = memory_zeroed(members->count, sizeof(*turns));
	struct walk walk = { members, visit, arg, turns };
	/* The keys are sorted, so the last match is the nearest dataset that holds the member. */
	for (size_t i = 0; i < members->count; i++) {
		for (size_t j = 0; j < i; j++)
			if (path_below(members->items[i].key, members->items[j].key))
				turns[i] = (struct turn){ &turns[j], turns[j].round + 1 };
		walk.last_round = GREATER(walk.last_round, turns[i].round);
	}
	return run_rounds(&walk, width);
}

struct resolving {
	const struct selector *selector;
	enum record_depth depth;
};

static struct error *resolve_member(struct member *member, size_t index, void *arg)
{
	(void)index;
	const struct resolving *resolving = arg;
	const struct selector *selector = resolving->selector;
	if (member->version.name)
		return NULL;
	SCOPED(error_drop)
	struct error *err = resolve(member->dataset, selector, resolving->depth, &member->version);
	if (!error_is(err, ERR_NOT_FOUND) || !selector->as_of)
		return TAKE(err);
	bool began_after;
	TRY(resolve_began_after(member->dataset, selector->as_of, &began_after));
	if (began_after)
		version_release(&member->version);
	return began_after ? NULL : TAKE(err);
}

struct error *members_resolve(struct members *members, const struct selector *selector,
			      enum record_depth depth)
{
	if (!members->root)
		return resolve(members->items->dataset, selector, depth, &members->items->version);
	TRY(members_each(members, resolve_member, &(struct resolving){ selector, depth }));
	SCOPED(memory_drop) bool *found = memory_zeroed(members->count, sizeof(bool));
	for (size_t i = 0; i < members->count; i++) {
		found[i] = members->items[i].version.name != NULL;
		if (!found[i])
			report_warning("%s is left out: it began after %s",
				       members->items[i].dataset->url, selector->as_of);
	}
	members_keep(members, found);
	return members->count
		       ? NULL
		       : error_new(ERR_NOT_FOUND, "none of the datasets has a version as of %s",
				   selector->as_of);
}

struct error *member_read(const struct member *member, struct version *out)
{
	return resolve(member->dataset, &(struct selector){ member->version.name }, RECORD_WHOLE,
		       out);
}

const char *member_name(const struct member *member)
{
	return *member->key ? member->key : member->dataset->name;
}

struct error *members_check_apart(const struct members *members)
{
	const struct member *end = members->items + members->count;
	for (const struct member *one = members->items; one < end; one++)
		for (const struct member *other = members->items; other < end; other++)
			if (one != other && path_below(member_name(other), member_name(one)))
				return error_hint(
					error_new(ERR_CONFLICT,
						  "%s and %s cannot both have a place on disk: one "
						  "would lie in the other",
						  one->dataset->url, other->dataset->url),
					"take them one by one, each with a DEST of its own");
	return NULL;
}
