/*
 * Loading what is sound of a damaged version. What is lost is gathered in a JSON array, which may
 * travel from the dataset's host. A lost file has "path" and "size". A lost page of the list of
 * files has the number of its "files", its "first" path and, unless it is the last, the next page's
 * as "before".
 */
#pragma once

#include "core/content/selection.h"

/* Has the version's listing go on past pages that are damaged. */
void salvage_prepare(struct version *version);
/* After the listing: adds the damaged pages to `lost`. */
void salvage_note_pages(const struct version *version, json_t *lost);
/* Reads a tree and narrows it to the sound files, since a transfer over ssh stops at damage. */
struct error *salvage_screen(struct content *content, json_t *lost) MUST_USE;

/*
 * Follows gather(). Narrows the content to what has come, and if anything is lost marks the payload
 * as unfinished, so that it cannot be saved. ERR_DAMAGED if no file has come.
 */
struct error *salvage_settle(struct content *content, const struct subset *left,
			     struct store *payload, json_t *lost) MUST_USE;
/* Has a salvage left this directory unfinished? */
bool salvage_has_marked(const char *dir);
/* How many files are lost. */
uint64_t salvage_count(const json_t *lost);
