/* What the key=value folders of a path say. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* The partitionValues of an add action: strings and nulls. ERR_UNSUPPORTED names the path. */
struct error *delta_partition_values(const char *path, json_t **out) MUST_USE;
/* The narrowest of long, date and string that gives this text back as it is. */
const char *delta_partition_type(const char *value);
