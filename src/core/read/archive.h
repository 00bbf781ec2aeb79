/*
 * An archive is a version in one .tar.zst file: its manifest and then its payload, under the paths
 * that they have in the dataset. For an archive outside the dataset, the dataset has a pointer: a
 * record with the archive's URL. An encrypted dataset's archives are padded, and are age files.
 */
#pragma once

#include "core/content/content.h"

/* If the name has an archive, replaces what `out` held with that version, files and all. */
struct error *archive_look(struct dataset *dataset, const char *name, struct version *out) MUST_USE;
/* The same, but as in version_look(), a look at the header can leave the version `locked`. */
struct error *archive_look_to(struct dataset *dataset, const char *name, enum record_depth depth,
			      struct version *out) MUST_USE;
struct content *archive_content(struct version *version);

/* An archive outside the dataset may be a namesake's, or belong to the original of a copy. */
bool archive_is_own(const struct dataset *dataset, const struct version *archived);
/* Is the file encrypted to another key than the dataset's, or is only one of the two encrypted? */
struct error *archive_has_other_key(const struct dataset *dataset, struct store *file, bool *out)
	MUST_USE;
struct error *archive_open(const struct dataset *dataset, struct store *file, const char *name,
			   struct version *out) MUST_USE;
/* Gives the file of the name's archive if that lies outside the dataset, or else leaves NULL. */
struct error *archive_follow_pointer(struct dataset *dataset, const char *name, struct store **out)
	MUST_USE;
