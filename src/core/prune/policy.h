/* Deciding which versions stay: all that a keep rule keeps, and what no rule may take away. */
#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/name.h"

enum period {
	PERIOD_HOUR,
	PERIOD_DAY,
	PERIOD_WEEK,
	PERIOD_MONTH,
	PERIOD_YEAR,
	PERIODS
};

struct rules {
	uint64_t last;
	int64_t within;
	uint64_t periods[PERIODS]; /* the newest of each of the last N that have a version */
};

/* Bits. */
enum reason {
	KEEP_HOURLY = 1 << PERIOD_HOUR,
	KEEP_DAILY = 1 << PERIOD_DAY,
	KEEP_WEEKLY = 1 << PERIOD_WEEK,
	KEEP_MONTHLY = 1 << PERIOD_MONTH,
	KEEP_YEARLY = 1 << PERIOD_YEAR,
	KEEP_LAST = 1 << 5,
	KEEP_WITHIN = 1 << 6,
	KEEP_LATEST = 1 << 7,
	KEEP_CURRENT = 1 << 8, /* the newest that is not dated in the future */
	KEEP_TAGGED = 1 << 9,
	KEEP_PARENT = 1 << 10, /* a commit under way may be building on it */
	KEEP_BUSY = 1 << 11,
	KEEP_OTHER_FILES = 1 << 12, /* its folder holds more than the version */
};

bool rules_keep_any(const struct rules *rules);
/* `times` are newest first. Sets the reasons that the rules give for each. */
void rules_apply(const struct rules *rules, int64_t now, const int64_t *times, size_t count,
		 unsigned *reasons);
/* The name of one reason, or NULL past the last. */
const char *reason_name(unsigned bit_number);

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
