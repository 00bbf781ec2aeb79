/*
 * Azure Blob Storage and ADLS Gen2: abfs[s]://, wasb[s]://, az:// and the service's own https://
 * URLs. Both kinds of account are reached through the Blob API. Which kind it is cannot be known
 * without a request, so the directories of a hierarchical namespace are treated as folder
 * placeholders.
 */
#pragma once

#include "store/backend.h"

struct error *azure_connect(const char *location, bool trusted, struct store **out) MUST_USE;
