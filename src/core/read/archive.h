/*
 * An archive is a version in one .tar.zst file: its manifest and then its payload, under the paths
 * that they have in the dataset. For an archive outside the dataset, the dataset has a pointer: a
 * record with the archive's URL.
 */
#pragma once

#include "core/content/content.h"

/* If the name has an archive, replaces what `out` held with that version, files and all. */
struct error *archive_look(struct dataset *dataset, const char *name, struct version *out) MUST_USE;
struct content *archive_content(struct version *version);

/* An archive outside the dataset may be a namesake's, or belong to the original of a copy. */
bool archive_is_own(const struct dataset *dataset, const struct version *archived);
struct error *archive_open(struct store *file, const char *name, struct version *out) MUST_USE;
/* Gives the file of the name's archive if that lies outside the dataset, or else leaves NULL. */
struct error *archive_follow_pointer(struct dataset *dataset, const char *name, struct store **out)
	MUST_USE;
