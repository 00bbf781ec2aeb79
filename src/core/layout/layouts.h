/* The layouts that there are, and all that the rest of dsver needs to know of them. */
#pragma once

#include "core/layout/layout.h"

const struct layout *layout_get(enum layout_id id);
/* Fails if the dataset cannot have new versions in this layout. */
struct error *layout_check(const struct layout *layout, struct dataset *dataset) MUST_USE;
/* Could a new version in this layout name the objects of that one? */
bool layout_can_share(const struct layout *layout, const struct version *version);
/* The bytes of these files that a base has too, and that take space twice all the same. */
uint64_t layout_stored_again(const struct layout *layout, const struct dataset *dataset,
			     const struct filelist *files, const struct filelist *base);

/* The key at which other programs find the version's payload as it was saved, or NULL. */
char *layout_payload_key(const struct dataset *dataset, const struct version *version);
/* Content that borrows the version's list, so it ends before any more pages are listed. */
struct content *layout_open(struct dataset *dataset, struct version *version);
/* The one walk over what a version stores, as far as its files are listed. */
struct error *layout_each_stored(struct dataset *dataset, const struct version *version,
				 stored_fn *visit, void *arg) MUST_USE;
/* The same, but only for a version that is kept in objects. */
struct error *layout_each_object(struct dataset *dataset, const struct version *version,
				 stored_fn *visit, void *arg) MUST_USE;
/* The same for the entries of one page. */
struct error *layout_each_in_page(struct dataset *dataset, const struct page *page,
				  const struct filelist *files, stored_fn *visit, void *arg)
	MUST_USE;
/* An object that is a whole file has nothing to be checked by, and counts as OBJECT_WHOLE. */
struct error *layout_check_object(struct dataset *dataset, const struct version *version,
				  const struct inventory_item *item, enum object_health *out)
	MUST_USE;
