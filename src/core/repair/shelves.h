/* The spares of a repair: the dataset's own versions and then each source, opened as needed. */
#pragma once

#include "core/layout/spares.h"

struct shelves {
	struct spares spares;
	struct shelf *items; /* the first is the dataset's own */
	size_t count, capacity;
	const char *version; /* under repair; a source's version of that name is tried first */
};

void shelves_start(struct shelves *shelves, struct dataset *dataset);
/* A dataset, a folder or a file. ERR_NOT_FOUND if nothing is there. */
struct error *shelves_add(struct shelves *shelves, struct store *source) MUST_USE;
/* Forgets what is known of the dataset's own versions, as when more of a list can be read now. */
void shelves_reset_own(struct shelves *shelves);
void shelves_release(struct shelves *shelves);

/* As version_look(), but a version that has lost its payload gets its manifest too. */
struct error *look_past_loss(struct dataset *dataset, const char *name, struct version *out)
	MUST_USE;
