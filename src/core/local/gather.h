/* Getting files into a stage: from what earlier runs have left there, or else from the content. */
#pragma once

#include "core/content/content.h"
#include "core/local/stage.h"

/*
 * Writes the files in `left` into the stage's payload, where their directories must exist, and
 * takes each out of `left`. With `salvages`, damage is no error: such files stay in `left`, and
 * none of their bytes stay in the payload.
 */
struct error *gather(struct content *content, const struct subset *left, struct stage *stage,
		     bool salvages) MUST_USE;
