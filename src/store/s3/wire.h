/* Reading what AWS sends. Nothing here touches the network, and no input is trusted. */
#pragma once

#include "store/http/credentials.h"
#include "store/http/listing.h"
#include "store/http/xml.h"

/* Reads a ListBucketResult. One that makes no sense, or strays from `prefix`, is ERR_DAMAGED. */
struct error *wire_read_batch(const struct xml *result, const char *prefix,
			      struct listing_batch *out) MUST_USE;
/* The class may be NULL. A restored copy lapses, so it leaves its object as cold as before. */
bool wire_is_cold_class(const char *storage_class);

/* What a credential_process or a metadata service gives. */
struct error *wire_read_json_credential(const struct buffer *json, struct credential *out) MUST_USE;
/* Reads the Credentials element in `parent`, which may be NULL. */
struct error *wire_read_xml_credential(const struct xml *parent, struct credential *out) MUST_USE;
