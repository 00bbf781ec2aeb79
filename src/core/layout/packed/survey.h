/*
 * Learning what a writer's base is made of, from its extents and the tables of contents of its
 * packs. What is missing or damaged is left out, so that the writer stores it anew.
 */
#pragma once

#include "core/layout/layout.h"
#include "core/layout/packed/stock.h"

/* Zeroed, it knows no file. */
struct survey {
	const struct filelist *files;  /* the base's */
	struct chunk_numbers sequence; /* the chunks of all those files, in order */
	struct surveyed_file {
		uint32_t first, count; /* its stretch of the sequence */
		bool usable;	       /* all of it is known, and may be named again */
		bool in_doubt; /* but only once the new file's chunks have been found in the tables
				*/
	} * stretches;
};

/* Fills an empty stock. `fresh` is the new version's list, as far as it is known. */
struct error *survey_base(const struct layout_target *to, const struct filelist *fresh,
			  struct stock *stock, struct survey *out) MUST_USE;
/* What is known of one of the base's files. Takes NULL. */
struct surveyed_file survey_of(const struct survey *survey, const struct file *old);
void survey_release(struct survey *survey);
