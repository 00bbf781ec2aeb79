/* The part of a version that --include and --exclude ask for, or that a folder holds. */
#pragma once

#include <stdatomic.h>

#include "base/json.h"
#include "base/str.h"
#include "core/content/content.h"
#include "core/dataset/ignore.h"
#include "core/dataset/pages.h"

/* A zeroed selection takes every file. */
struct selection {
	struct strlist include, exclude;
	/* Where the matches in many versions are added up; or NULL. Borrowed. */
	struct unmatched *unmatched;
};

static inline bool selection_is_given(const struct selection *selection)
{
	return selection->include.count || selection->exclude.count;
}

void selection_release(struct selection *selection);

/* Turns the value of an --include into a pattern for paths from the top of the tree. */
char *selection_glob(const char *typed);

/* Wants the pages of a tree that can have a file which the selection takes. */
void selection_want_pages(const struct selection *selection, struct pages *pages);

/* A selection, made ready to be asked about many paths. */
struct sieve {
	struct strlist include;
	struct ignore exclude;
	atomic_bool *included; /* for each pattern: has it matched? NULL if nobody asks */
};

/*
 * Gives the selected files, and fails if there are none. A payload that is one file goes by `name`.
 * Warns of patterns that match nothing, or counts as a pass of the selection's `unmatched`.
 */
struct error *selection_match(const struct selection *selection, const struct content *content,
			      const char *name, struct subset *out) MUST_USE;

/* Warns of each --include and --exclude that has matched nothing in any of several passes. */
struct unmatched;

/* Borrows the lists, either of which may be NULL. `passes` is how many trees are to be matched. */
struct unmatched *unmatched_new(const struct strlist *include, const struct strlist *exclude,
				size_t passes);
atomic_bool *unmatched_excludes(struct unmatched *unmatched);
/* Ends a pass, from any thread. The last pass warns. */
void unmatched_end_pass(struct unmatched *unmatched);
void unmatched_free(struct unmatched *unmatched);
DEFINE_DROP(unmatched_drop, struct unmatched, unmatched_free)

/* A scope is all that any of its selections takes; zeroed, it takes all. Not thread-safe. */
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

/* scope_set() replaces the scope's selections, and scope_widen() adds to them. */
void scope_set(struct scope *scope, const struct selection *selection);
void scope_widen(struct scope *scope, const struct selection *selection);
void scope_release(struct scope *scope);

bool scope_takes(const struct scope *scope, const struct file *file);
void scope_want_pages(const struct scope *scope, struct pages *pages);

/* An array of objects, each with the arrays "include" and "exclude". */
json_t *scope_to_json(const struct scope *scope);
void scope_from_json(const json_t *parts, struct scope *out);
bool scope_equal(const struct scope *a, const struct scope *b);
void scope_narrow(const struct scope *scope, struct content *content);
