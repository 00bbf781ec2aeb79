/*
 * The datasets that a command works on, its members: all those under a root, or a single dataset.
 * Find them, choose their versions with members_resolve(), and then visit them with members_each().
 */
#pragma once

#include "core/pool/cache.h"
#include "core/read/resolve.h"

/* How many datasets are worked on at once. Each dataset has requests of its own under way. */
#define ROOT_WIDTH 8

struct member {
	char *key;		 /* below the root; "" for the root itself, or a single dataset */
	struct dataset *dataset; /* NULL if the dataset is on another host */
	struct version version;
	struct object_cache *cache; /* while it is being mirrored; or NULL */
};

/* Sorted by key. */
struct members {
	struct member *items;
	size_t count, capacity;
	char *root;	   /* the root's canonical URL; NULL for a single dataset */
	bool vouches;	   /* set by a caller that will use members_check_whole() */
	char *hiding_link; /* as discover() gives it */
};

/* Finds the datasets under `location` or, unless `recursive`, takes that one dataset. */
struct error *members_find(const char *location, bool recursive, struct members *out) MUST_USE;
/* For a command whose success says that all of the root was covered. Call it after the work. */
struct error *members_check_whole(const struct members *members) MUST_USE;
/* Adds a clone of the dataset to `arg`, a struct members. It has the form of a discover_fn. */
struct error *members_add(struct dataset *dataset, const char *key, void *arg);
/* Drops each member that is not `wanted`. */
void members_keep(struct members *members, const bool wanted[]);
void members_release(struct members *members);
void member_end_cache(struct member *member);

/*
 * Gives a version to each member that has none yet, and fails if a member has no such version.
 * Under a root, a dataset that began after `as_of` is dropped with a warning instead.
 */
struct error *members_resolve(struct members *members, const struct selector *selector,
			      enum record_depth depth) MUST_USE;
/* Reads the member's version again with its files, so that few such lists are held at a time. */
struct error *member_read(const struct member *member, struct version *out) MUST_USE;
/* The member's key or, for the root itself, the dataset's name. */
const char *member_name(const struct member *member);
/* For putting each member on disk under that name: ERR_CONFLICT if one would lie in another. */
struct error *members_check_apart(const struct members *members) MUST_USE;

typedef struct error *member_fn(struct member *member, size_t index, void *arg);

/* Visits several members at once, and goes on past failures as pool_for_all() does. */
struct error *members_each(struct members *members, member_fn *visit, void *arg) MUST_USE;
/*
 * As members_each(), for making copies. A folder that holds a dataset cannot become one, so a
 * member waits for the member that it lies in, and is left out with a warning if that has failed.
 */
struct error *members_each_outer_first(struct members *members, unsigned width, member_fn *visit,
				       void *arg) MUST_USE;
