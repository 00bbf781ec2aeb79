/*
 * Turning a plain file or directory into a dataset, in place. The data is first saved in a folder
 * beside it, and two records there say how far the work has come, so it can be taken up again:
 *
 *   _plan      the data is safe beside the place, and these are the originals to delete
 *   _emptied   they are gone, and the place can become the dataset
 */
#pragma once

#include "core/write/publish.h"

struct error *adopt(struct dataset *dataset, const struct publish_options *options,
		    struct publish_result *out) MUST_USE;
