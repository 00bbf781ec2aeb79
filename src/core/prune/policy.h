/* Deciding which versions stay: the keep rules, and what no rule may take away. */
#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/name.h"
#include "core/prune/retention.h"

struct decision {
	char *name;
	unsigned reasons; /* to keep it; 0 if there are none */
	uint64_t bytes;	  /* or SIZE_UNKNOWN */
	uint64_t frees;	  /* in a dry run, if it is to go: what the store would gain */
	uint64_t takes;	  /* in a dry run, if it is to be archived: about the most that this adds */
	int64_t written;  /* by the store's clock, if its writer's clock was far behind; or 0 */
	bool inspected;	  /* it is known to be visible */
	bool void_name;	  /* it has turned out to be no version */
	bool empty; /* a foreign one with no bytes, as a save of Kedro's leaves when it fails */
	char *other_file; /* something in its folder that is no part of it, or NULL */
	bool removed;
};

/* Newest first. */
struct decisions {
	struct decision *items;
	size_t count, capacity;
};

/* Removes nothing. Sizes are given for those that are to go or, in a dry run, for all. */
struct error *policy_decide(struct dataset *dataset, const struct rules *rules, bool dry_run,
			    struct decisions *out) MUST_USE;
struct error *policy_decide_archives(struct dataset *dataset, const struct rules *rules,
				     bool dry_run, struct decisions *out) MUST_USE;
/* For versions that were named: finds their sizes, and whether their folders hold other files. */
struct error *policy_measure(struct dataset *dataset, struct decisions *decisions) MUST_USE;
void decisions_add(struct decisions *decisions, const char *name);
void decisions_release(struct decisions *decisions);
