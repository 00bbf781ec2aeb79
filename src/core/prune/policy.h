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
	uint64_t periods[PERIODS]; /* keep the newest version of each of the last N periods */
};

/* Why a version stays. Several may apply, so they are bits. */
enum reason {
	KEEP_HOURLY = 1 << PERIOD_HOUR,
	KEEP_DAILY = 1 << PERIOD_DAY,
	KEEP_WEEKLY = 1 << PERIOD_WEEK,
	KEEP_MONTHLY = 1 << PERIOD_MONTH,
	KEEP_YEARLY = 1 << PERIOD_YEAR,
	KEEP_LAST = 1 << 5,
	KEEP_WITHIN = 1 << 6,
	KEEP_LATEST = 1 << 7,
	KEEP_CURRENT = 1 << 8, /* the newest version that is not dated in the future */
	KEEP_TAGGED = 1 << 9,
	KEEP_PARENT = 1 << 10, /* a commit under way may be building on the version */
	KEEP_BUSY = 1 << 11,
	KEEP_OTHER_FILES = 1 << 12, /* its folder holds more than the version */
};

bool rules_keep_any(const struct rules *rules);
/* `times` are newest first. Sets the reasons that the rules give for keeping each version. */
void rules_apply(const struct rules *rules, int64_t now, const int64_t *times, size_t count,
		 unsigned *reasons);
/* The name of one reason, or NULL past the last. */
const char *reason_name(unsigned bit_number);

struct decision {
	char *name;
	unsigned reasons; /* to keep the version; with none, the version is *doomed* */
	uint64_t bytes;	  /* or SIZE_UNKNOWN */
	uint64_t frees;	  /* in a dry run: what removing the version would free */
	uint64_t takes;	  /* in a dry run: about the most that its archive would take */
	int64_t written;  /* the store's time, if the writer's clock was far behind; or 0 */
	bool inspected;	  /* the version is known to be visible */
	bool void_name;	  /* the name has turned out to be no version */
	bool empty;	  /* a foreign version with no bytes, as a failed save of Kedro's leaves */
	char *other_file; /* a file in the folder that is no part of the version, or NULL */
	bool removed;
};

/* Newest first. */
struct decisions {
	struct decision *items;
	size_t count, capacity;
};

/* Removes nothing. Gives the sizes of the doomed versions or, in a dry run, of all versions. */
struct error *policy_decide(struct dataset *dataset, const struct rules *rules, bool dry_run,
			    struct decisions *out) MUST_USE;
struct error *policy_decide_archives(struct dataset *dataset, const struct rules *rules,
				     bool dry_run, struct decisions *out) MUST_USE;
/* For versions that were named: finds their sizes, and whether their folders hold other files. */
struct error *policy_measure(struct dataset *dataset, struct decisions *decisions) MUST_USE;
void decisions_add(struct decisions *decisions, const char *name);
void decisions_release(struct decisions *decisions);
