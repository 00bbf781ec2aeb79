/* Making a version out of content. */
#pragma once

#include "core/content/content.h"
#include "core/write/merge.h"
#include "core/write/writer.h"

struct publish_options {
	const char *message;
	json_t *meta;	/* an object of strings, or NULL */
	json_t *origin; /* where a restored, copied or adopted version came from, or NULL */
	struct strlist tags;
	const char *version;   /* a given name, or NULL */
	const char *if_latest; /* a name, "none" or NULL */
	enum merge_mode merge;
	struct strlist partitions; /* tidy and sorted */
	int64_t wait;		   /* for earlier writers; WAIT_FOREVER for no limit */
	bool if_changed, allow_empty, dry_run;
};

struct publish_result {
	/*
	 * The new version, or the latest if nothing has changed. Its name is printed even beside an
	 * error, so it gets one only when the version is known to be there.
	 */
	struct version version;
	bool unchanged;
	struct totals fresh; /* of the new data alone */
	/* For a dry run: what the version would have been. */
	struct totals whole;
	bool tree;
	struct partition_plan plan;
};

void publish_result_release(struct publish_result *result);
/* Refuses options that cannot work, before anything is read or run. */
struct error *publish_check(const struct dataset *dataset, const struct publish_options *options)
	MUST_USE;
/* If only a tag fails, the result still has the version. */
struct error *publish(struct dataset *dataset, struct content *content,
		      const struct publish_options *options, struct publish_result *out) MUST_USE;

/*
 * The same in steps, for a job's commit, which binds the job in between. After draft_start(),
 * unless the draft has `ended`, come draft_enter() and draft_publish().
 */
struct draft {
	struct dataset *dataset;
	struct content *content;
	const struct publish_options *options;
	struct publish_result *result;
	struct writer writer;
	int64_t deadline;
	json_t *job;	  /* the manifest's account of the job, or NULL */
	bool moved_later; /* the content's files are renamed into place after the commit point */
	bool ended;	  /* nothing needs writing: it is a dry run, or nothing has changed */

	struct version parent;
	struct content *parent_content;
	bool planned;
};

struct error *draft_start(struct draft *draft) MUST_USE;
struct error *draft_enter(struct draft *draft) MUST_USE;
struct error *draft_publish(struct draft *draft) MUST_USE;
void draft_release(struct draft *draft);

int64_t publish_deadline(int64_t wait);
struct error *publish_tags(struct dataset *dataset, const struct publish_options *options,
			   const struct publish_result *result) MUST_USE;
