/* What Databricks' replies mean. Nothing here uses the network. A bad reply is ERR_FAILED. */
#pragma once

#include "base/json.h"
#include "store/backend.h"
#include "store/http/http.h"

/* The error for a reply that is no success. `problem` is its parsed body. */
struct error *databricks_refusal(const struct http_reply *reply, const json_t *problem)
	__attribute__((returns_nonnull));

struct error *dbfs_read_info(const json_t *entry, struct store_info *out) MUST_USE;
/* `dir` is the path that was listed, with its leading slash. */
struct error *dbfs_read_listing(const json_t *reply, const char *dir, store_visit_fn *visit,
				void *arg) MUST_USE;

/* The details of a file in a volume, which a listing and a HEAD give with different precision. */
struct store_info volume_file_info(uint64_t size, int64_t modified);
struct error *volume_read_batch(const json_t *reply, store_visit_fn *visit, void *arg) MUST_USE;
