/* What a mirror has to know of its source. These calls run on the source's host. */
#pragma once

#include "core/mirror/listing.h"
#include "core/version/version.h"

/* What a few listings show of the source. */
struct overview {
	char source[HASH_TEXT_SIZE]; /* a hash of where the dataset lies */
	char tags[HASH_TEXT_SIZE];   /* changes whenever the tags do */
	struct listing listing;	     /* another host does not send the `outcomes` */
	struct strlist undecided;    /* the sorted names of folders that may yet become versions */
	struct strlist custom;	     /* the URLs of the versions whose names are not times */
	json_t *gaps;		     /* as gaps_describe() gives them */
	bool is_encrypted;
};

/*
 * `missed` has the sorted names that an earlier overview showed and the mirror failed to get.
 * ERR_NOT_FOUND if such a version has gone with no sign of a prune, or the whole dataset has.
 */
struct error *overview_take(struct dataset *dataset, const struct strlist *missed,
			    struct overview *out) MUST_USE;
void overview_release(struct overview *overview);
/* Gives only the hash of the tags. `logged`, unless NULL, gets the sorted keys of the tags' log. */
struct error *overview_hash_tags(struct dataset *dataset, struct strlist *logged,
				 char out[HASH_TEXT_SIZE]) MUST_USE;
/* Is that the hash of a dataset that has never had a tag? */
bool overview_shows_no_tags(const char *hash);

/* The source's tags and their log. Each entry is the header of a record. */
struct source_tags {
	json_t *tags;		   /* entries by name */
	json_t *log;		   /* entries by key, which is NAME/TOKEN */
	char hash[HASH_TEXT_SIZE]; /* of the tags, after they were read */
};

/* Skips the log's entries whose keys are `known`, a sorted list. */
struct error *source_tags_read(struct dataset *dataset, const struct strlist *known,
			       struct source_tags *out) MUST_USE;
void source_tags_release(struct source_tags *tags);

/* ERR_CONFLICT if the listed version is foreign, and a program is writing one of its files. */
struct error *mirror_check_closed(struct dataset *dataset, const struct version *version) MUST_USE;
