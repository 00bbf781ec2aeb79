/* The files of a version, wherever they are kept. */
#pragma once

#include "core/content/content.h"
#include "core/content/selection.h"

/* For a visible version, archived or not. Borrows the dataset, the version and its list. */
struct error *content_of_version(struct dataset *dataset, struct version *version,
				 struct content **out) MUST_USE;

/* Has only the files that are listed by now. More may be listed while the content is being read. */
struct content *content_of_listed(struct dataset *dataset, struct version *version);

/* These take versions that were resolved with RECORD_WHOLE, and read only the pages that matter. */

struct error *content_of_matching(struct dataset *dataset, struct version *version,
				  const struct selection *selection, struct content **out) MUST_USE;

/* `paths` is sorted. */
struct error *content_of_paths(struct dataset *dataset, struct version *version,
			       const struct strlist *paths, struct content **out) MUST_USE;

/* The one file at a tidy path, as a payload of its own. */
struct error *content_of_file(struct dataset *dataset, struct version *version, const char *path,
			      struct content **out) MUST_USE;
/* Opens two versions for a comparison. The pages that both name may be left out of both. */
struct error *contents_of_pair(struct dataset *dataset, struct version *pair[2],
			       struct content *out[2]) MUST_USE;
