#include "core/read/root.h"

#include "base/path.h"
#include "base/pool.h"
#include "base/report.h"
#include "core/dataset/discover.h"

static void member_release(struct member *member)
{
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
	*members = (struct members){ 0 };
}

static struct error *add_member(struct dataset *dataset, const char *key, void *arg)
{
	struct members *members = arg;
	ARRAY_PUSH(members, (struct member){ str_copy(key), dataset_clone(dataset) });
	return NULL;
}

struct error *root_discover(const char *root, struct members *out)
{
	SCOPED(store_drop) struct store *store = NULL;
	TRY(store_connect(root, &store));
	out->root = store_canonical_url(store);
	return (out->names_left_out ? discover_for_copy : discover)(store, add_member, out);
}

struct error *root_of_one(const char *location, struct members *out)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	TRY(dataset_open(location, &dataset));
	return root_of_open(dataset, out);
}

struct error *root_of_open(struct dataset *dataset, struct members *out)
{
	return add_member(dataset, "", out);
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

struct resolving {
	struct members *members;
	const struct selector *selector;
};

static struct error *resolve_member(size_t index, void *arg)
{
	const struct resolving *resolving = arg;
	const struct selector *selector = resolving->selector;
	struct member *member = &resolving->members->items[index];
	if (member->version.name)
		return NULL;
	SCOPED(error_drop)
	struct error *err = resolve(member->dataset, selector, RECORD_HEADER, &member->version);
	if (!error_is(err, ERR_NOT_FOUND) || !selector->as_of)
		return TAKE(err);
	bool began_after;
	TRY(resolve_began_after(member->dataset, selector->as_of, &began_after));
	if (began_after)
		version_release(&member->version);
	return began_after ? NULL : TAKE(err);
}

struct error *root_resolve(struct members *members, const struct selector *selector)
{
	TRY(pool_for_all(members->count, ROOT_WIDTH, resolve_member,
			 &(struct resolving){ members, selector }));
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
