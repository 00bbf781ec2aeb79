/*
 * Mending damaged versions in place, as an audit finds them. The audit is told each key that has
 * been written, with the word "mended" or, in a dry run, "mendable". Then it reports what is left.
 */
#pragma once

#include "core/read/audit.h"

struct repair;

/* Hooks into the audit, which must outlive the repair. */
struct repair *repair_new(struct audit *audit, bool dry_run);
void repair_free(struct repair *repair);
DEFINE_DROP(repair_drop, struct repair, repair_free)

/* A dataset, a folder or a file, to be searched after the dataset's own versions. */
struct error *repair_add_source(struct repair *repair, struct store *source) MUST_USE;

/* Mends the versions that have lost their whole payload. Such a version cannot even be chosen. */
struct error *repair_lost(struct repair *repair) MUST_USE;
/* Follows audit_version(). Drops the records of plain files, if no version has that damage now. */
struct error *repair_conclude(struct repair *repair) MUST_USE;
