/* All the datasets under a root, each with the version that one selector chooses. */
#pragma once

#include "core/read/resolve.h"

/* How many datasets are worked on at once. Each has requests of its own under way. */
#define ROOT_WIDTH 8

struct member {
	char *key; /* below the root; "" for the root itself */
	struct dataset *dataset;
	struct version version; /* with RECORD_HEADER */
};

/* Sorted by key. */
struct members {
	struct member *items;
	size_t count, capacity;
	char *root;	     /* its canonical URL */
	bool names_left_out; /* set by the caller, to find them with discover_for_copy() */
};

/* Finds them, with no version yet. */
struct error *root_discover(const char *root, struct members *out) MUST_USE;

/* The same for one dataset, which has the key "". Sends no request. */
struct error *root_of_one(const char *location, struct members *out) MUST_USE;
struct error *root_of_open(struct dataset *dataset, struct members *out) MUST_USE;
/* Drops those that are no longer `wanted`. */
void members_keep(struct members *members, const bool wanted[]);
/*
 * For those that have no version yet. Fails if any has no such version. One that began after
 * `as_of` is dropped, with a warning.
 */
struct error *root_resolve(struct members *members, const struct selector *selector) MUST_USE;
/* The same version again, with RECORD_WHOLE. Lists are read only while they are needed. */
struct error *member_read(const struct member *member, struct version *out) MUST_USE;
/* Its key or, for the root itself, its name. */
const char *member_name(const struct member *member);
/* For whoever gives each a place on disk by that name: ERR_CONFLICT if one lies in another. */
struct error *members_check_apart(const struct members *members) MUST_USE;
void members_release(struct members *members);
