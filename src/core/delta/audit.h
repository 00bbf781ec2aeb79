/* Comparing a dataset's Delta Lake log with its latest version. */
#pragma once

#include "core/read/audit.h"

enum delta_repair {
	DELTA_ONLY_LOOK,
	DELTA_REHEARSE_REPAIR,
	DELTA_REPAIR
};

/*
 * Follows the audit of the versions. Reports the log as `behind` or `changed`, and then fails with
 * ERR_DAMAGED unless it has been mended.
 */
struct error *delta_audit(struct audit *audit, enum delta_repair repair) MUST_USE;
