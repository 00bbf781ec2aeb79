/*
 * A dataset's history, in Kedro's layout: V/NAME for each version, and links to the folders in
 * .tags. The folder that has them is the spot 0. A listing always asks the store, and a name is
 * looked at again once it has been trusted for a moment. No list of files is read for either.
 */
#pragma once

#include "core/mount/snapshot.h"

/* Sends no request. */
struct branch *timeline_add(struct origin origin);
