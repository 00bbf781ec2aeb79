/* Making a version out of content. */
#pragma once

#include "core/content/diff.h"
#include "core/content/transfer.h"
#include "core/layout/layout.h"
#include "core/write/publish_options.h"
#include "core/write/settle.h"

struct publish_result {
	/*
	 * The new version, or the latest if nothing has changed. The name is printed even beside an
	 * error, so it is set only once the version is known to be there. A new version has its
	 * pages, and no list of files.
	 */
	struct version version;
	bool unchanged;
	bool is_stale;		   /* it was refused, as it would undo a later version */
	bool is_latest;		   /* no version with a later name was seen */
	bool is_first;		   /* the dataset had no version */
	struct strlist moved_tags; /* each tag that named another version, and then that version */
	struct placings placings;  /* of the new files */
	struct totals fresh;	   /* of the new data alone */
	struct cost cost;
	uint64_t stored_again; /* the bytes that the parent has too, and that take space twice */
	/* For a dry run: what the version would have been. */
	struct totals whole;
	bool tree;
	struct partition_plan plan;
	struct filelist changed; /* with `lists_changes`: what differs from the latest */
	struct {
		enum change *items; /* for each entry of `changed` */
		size_t count, capacity;
	} changes;
};

void publish_result_release(struct publish_result *result);
/* If only a tag fails, the result still has the version. */
struct error *publish(struct dataset *dataset, struct content *content,
		      const struct publish_options *options, struct publish_result *out) MUST_USE;

/* As publish(), for the files of a version of the dataset that was resolved with RECORD_WHOLE. */
struct error *publish_again(struct dataset *dataset, struct version *original,
			    const struct publish_options *options, struct publish_result *out)
	MUST_USE;

/* What a job's commit adds to the steps of a save. */
struct publish_job {
	json_t *account; /* what the manifest says of the job */
	bool can_move;	 /* its files can be renamed into place after the commit point */
	/* Once the name is claimed: tries for the sole right to publish the job. */
	struct error *(*bind)(void *arg, const char *name, const char *token, bool *won);
	/* Once the result is there, and before the claim is deleted. */
	struct error *(*conclude)(void *arg);
	void *arg;
};

/* As publish(), without publish_check(). The result is empty if the job was not won. */
struct error *publish_job(struct dataset *dataset, struct content *content,
			  const struct publish_options *options, const struct publish_job *job,
			  struct publish_result *out) MUST_USE;

/* Sets or moves the tags that the options name, if the result has a version. */
struct error *publish_tags(struct dataset *dataset, const struct publish_options *options,
			   struct publish_result *result) MUST_USE;
