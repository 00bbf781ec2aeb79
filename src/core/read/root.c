#include "core/read/root.h"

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
	return discover(store, add_member, out);
}

struct resolving {
	struct members *members;
	const struct selector *selector;
};

static struct error *resolve_member(size_t index, void *arg)
{
	const struct resolving *resolving = arg;
	struct member *member = &resolving->members->items[index];
	SCOPED(error_drop)
	struct error *err =
		resolve(member->dataset, resolving->selector, RECORD_HEADER, &member->version);
	bool began_after = false;
	if (error_is(err, ERR_NOT_FOUND) && resolving->selector->as_of)
		TRY(resolve_began_after(member->dataset, resolving->selector->as_of, &began_after));
	if (began_after)
		version_release(&member->version);
	return began_after ? NULL : TAKE(err);
}

struct error *root_resolve(struct members *members, const struct selector *selector)
{
	TRY(pool_for_all(members->count, ROOT_WIDTH, resolve_member,
			 &(struct resolving){ members, selector }));
	size_t kept = 0;
	for (struct member *member = members->items; member < members->items + members->count;
	     member++) {
		if (member->version.name) {
			members->items[kept++] = *member;
			continue;
		}
		report_warning("%s is left out: it began after %s", member->dataset->url,
			       selector->as_of);
		member_release(member);
	}
	members->count = kept;
	return kept ? NULL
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
