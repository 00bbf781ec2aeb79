/*
 * The core's own cutting, row writer and gathering, with every size divided by 128. At full size a
 * file needs some 30 MB before its extents go into a list, and the simulation saves thousands of
 * files a second. No such size is part of the format. The linker takes these in place of the
 * library's.
 */
#include "core/layout/packed/cutter.h"
#include "core/layout/packed/gather.h"
#include "core/layout/packed/matcher.h"
#include "core/layout/packed/row.h"

#include "base/compress.h"
#include "base/hash.h"
#include "base/numbers/sample.h"
#include "base/path.h"
#include "base/pool.h"
#include "core/dataset/keyring.h"
#include "core/dataset/record.h"

#undef KIB
#define KIB ((size_t)8)
/* A line has to hold a path, and paths are not scaled. */
#undef MAX_LINE_BYTES
#define MAX_LINE_BYTES (8 * (size_t)MAX_PATH_BYTES)
/* A simulated history has only a few versions. */
#undef MOST_SMALL_PACKS
#define MOST_SMALL_PACKS 2
#undef MOST_HEAVY_PACKS
#define MOST_HEAVY_PACKS 2

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "base/numbers/finder.c"
#include "core/layout/packed/cutter.c"
#include "core/layout/packed/gather.c"
#include "core/layout/packed/matcher.c"
#include "core/layout/packed/row.c"
#include "core/layout/packed/slicer.c"
/* NOLINTEND(bugprone-suspicious-include) */
