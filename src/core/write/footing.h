/* What a new version takes from earlier versions: its layout, and a base whose bytes it may use. */
#pragma once

#include "core/layout/layout.h"
#include "core/write/publish.h"
#include "core/write/writer.h"

struct footing {
	struct dataset *dataset;
	const struct publish_options *options;
	const struct layout *layout;
	struct version *version; /* the base: parent, neighbour or original; or NULL */
	struct base base;
	struct bases bases;	/* as the layout sees them: see footing_line_up() */
	struct strlist shunned; /* the ids of what the new version must not name: see damage.h */

	struct version neighbour; /* if the new name is not the latest: the version next to it */
	bool is_closed;		  /* see privacy_is_closed() */
};

/*
 * Checks --if-latest, chooses the layout, and makes the parent the base if that helps. `original`
 * is the version that is being restored, or NULL.
 */
struct error *footing_choose(struct footing *footing, const struct writer *writer,
			     struct version *parent, const struct version *original) MUST_USE;
/* May the new version name the objects of `version`? */
bool footing_can_share(const struct footing *footing, const struct version *version);
/* Makes a listed version the base, or leaves none for NULL. */
void footing_set_base(struct footing *footing, struct version *version);
/* Fills in `bases`, once the base is final. `kept` is as in struct base. */
void footing_line_up(struct footing *footing, const struct subset *kept);
void footing_release(struct footing *footing);
