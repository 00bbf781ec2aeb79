/* What a new version takes from earlier versions: its layout, and a base whose bytes it may use. */
#pragma once

#include "core/layout/layout.h"
#include "core/write/publish.h"
#include "core/write/recall.h"
#include "core/write/writer.h"

/* The versions before the base in which a save looks for files that have come back. */
#define MOST_OLDER 3

struct footing {
	struct dataset *dataset;
	const struct publish_options *options;
	const struct layout *layout;
	struct version *version; /* the base: parent, neighbour or original; or NULL */
	union {
		struct base base;
		struct base all[2 + MOST_OLDER]; /* the base, and those of footing_look_back() */
	};
	struct version further[1 + MOST_OLDER];
	struct bases bases;	/* as the layout sees them: see footing_line_up() */
	struct strlist shunned; /* the ids of what the new version must not name: see damage.h */

	struct recall recall;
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
bool footing_can_look_back(const struct footing *footing);
/*
 * Adds further bases: the version that the source's folder stands for, and a few recent ones. They
 * are listed only where they may have the unmatched files. NULL stands for all of a stream.
 */
struct error *footing_look_back(struct footing *footing, struct writer *writer,
				const struct content *content, const struct subset *unmatched)
	MUST_USE;
void footing_release(struct footing *footing);
