/* Seeing in few requests that objects are there, however many others the pool holds. */
#pragma once

#include "core/pool/objects.h"

enum presence_state {
	PRESENCE_UNKNOWN,
	PRESENCE_THERE,
	PRESENCE_MISSING,
	PRESENCE_OUT_OF_REACH, /* in cold storage, or not ours to read */
};

struct presence {
	const char *name; /* of an object that is in no directory */
	enum presence_state state;
	uint64_t size;
	int64_t modified; /* by the store's clock; 0 if this command has read or written it whole */
};

/* Fills in each of the presences. The array is scratch space, and is overwritten. */
struct error *presence_find(const struct dataset *dataset, struct presence *wanted[], size_t count)
	MUST_USE;
/* Adds the names of the objects that a writer has put in no directory. */
struct error *presence_list_token(const struct dataset *dataset, const char *token,
				  struct strlist *out) MUST_USE;
