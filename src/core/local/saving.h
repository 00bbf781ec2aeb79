/* A save from the side of its source: what is left out of that, and what is remembered of it. */
#pragma once

#include "core/local/baseline.h"
#include "core/local/folder.h"

struct saving_request {
	struct placement placement;
	const struct strlist *excludes;
	bool reads_all;
	bool merges;		     /* the version gets more than these files */
	bool must_be_whole;	     /* refuse a folder that holds only a part of its baseline */
	const struct store *dataset; /* NULL if it is on another host */
	const char *dataset_id;	     /* NULL if the source becomes no version by itself */
};

struct saving {
	struct folder folder;
	char *dataset_id; /* NULL unless the source can have a baseline */
	struct baseline baseline;
	bool merges;
};

struct error *saving_begin(struct store *source, const struct store_info *top,
			   const struct saving_request *request, struct saving *out) MUST_USE;

struct saved {
	const char *version, *parent; /* NULL if there is none */
	struct version *details;      /* or NULL, if it is on another host */
	bool is_new;
};

/* `err` is how the save has ended. */
void saving_end(struct saving *saving, struct saved saved, const struct error *err);
void saving_release(struct saving *saving);
