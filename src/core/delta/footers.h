/* The Parquet footers that a command has read. Files of one shape share a footer. */
#pragma once

#include "core/content/content.h"
#include "core/delta/files.h"
#include "core/delta/schema.h"

/* Zeroed but for its dataset, it is empty. */
struct footers {
	struct dataset *dataset;
	struct delta_files by_object;
	struct delta_files by_path; /* of a source's files, which are no objects yet */
	struct {
		struct shape *items;
		size_t count, capacity;
	} shapes;
};

void footers_release(struct footers *footers);

/* Reads the footers of some files of a source, side by side. */
struct error *footers_read_source(struct footers *footers, struct content *content,
				  const struct subset *subset) MUST_USE;
/* Tells that a file of the source has become this object. */
void footers_note_object(struct footers *footers, const char *path, const char *object);

/* For the entries of a version: reads the footers that are not known yet, side by side. */
struct error *footers_read_objects(struct footers *footers, const struct filelist *files) MUST_USE;

/* Adds the files' folders and shapes to a schema. `names` has paths for messages, or is NULL. */
struct error *footers_teach(struct footers *footers, const struct delta_files *files,
			    const struct filelist *names, struct delta_schema *schema) MUST_USE;
