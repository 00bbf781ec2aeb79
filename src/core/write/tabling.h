/*
 * What a commit does for the dataset's Delta Lake log. Before the commit point it sees that Delta
 * can describe the version, and refuses otherwise. Afterwards it brings the log up to date.
 */
#pragma once

#include "core/delta/update.h"
#include "core/write/lineup.h"

struct tabling {
	struct delta_update update;
	bool is_due;	  /* the new version is to be the table */
	bool has_refused; /* so a rerun would have no use for what has been stored */
};

void tabling_release(struct tabling *tabling);

/* Before anything is stored: checks what the source shows. `name` is the version's, or NULL. */
struct error *tabling_preview(struct tabling *tabling, const struct lineup *lineup,
			      const struct layout *layout, const char *name) MUST_USE;
/*
 * As tabling_preview(), for a stream, once its files are stored. Call it before the payload is
 * written, while a large save that is refused can still give up its name and leave no tombstone.
 */
struct error *tabling_check_stream(struct tabling *tabling, const struct lineup *lineup,
				   const struct placing *placings) MUST_USE;
/* Once all files are stored: checks the whole version, and works out its commit. */
struct error *tabling_prepare(struct tabling *tabling, const struct lineup *lineup,
			      const struct layout *layout, const struct record *manifest) MUST_USE;
/* After the commit point, while the claim stands; or when nothing has changed. */
struct error *tabling_conclude(struct tabling *tabling, const struct lineup *lineup,
			       const struct publish_result *result, const struct record *manifest)
	MUST_USE;
/* Follows the start of a log, once our own claim is gone. */
struct error *tabling_await_others(struct dataset *dataset, int64_t wait) MUST_USE;

/* For a command that has made no version itself: does what the options say of the log. */
struct error *tabling_catch_up(struct dataset *dataset, const struct publish_options *options)
	MUST_USE;
