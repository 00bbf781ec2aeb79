/* The part of a version that a folder holds: all that any of some selections takes. */
#pragma once

#include "base/json.h"
#include "core/content/selection.h"
#include "core/dataset/pages.h"

/* Zeroed, it is the whole version. Not thread-safe. */
struct scope {
	struct scope_part {
		struct selection selection;
		struct sieve sieve;
	} * items;
	size_t count, capacity;
};

static inline bool scope_is_partial(const struct scope *scope)
{
	return scope->count > 0;
}

/* Makes it just that selection. */
void scope_set(struct scope *scope, const struct selection *selection);
/* Makes it take that selection too. */
void scope_widen(struct scope *scope, const struct selection *selection);
void scope_release(struct scope *scope);

bool scope_takes(const struct scope *scope, const struct file *file);
void scope_want_pages(const struct scope *scope, struct pages *pages);

/* An array of objects, each with the arrays "include" and "exclude". */
json_t *scope_to_json(const struct scope *scope);
void scope_from_json(const json_t *parts, struct scope *out);
bool scope_equal(const struct scope *a, const struct scope *b);
/* Leaves the content with the files that the scope takes. */
void scope_narrow(const struct scope *scope, struct content *content);
