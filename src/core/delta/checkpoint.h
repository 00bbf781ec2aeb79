/*
 * A classic checkpoint of a Delta log: one Parquet file with an action in each row. Both ways it
 * is a stream, and needs a few MiB however many files the table has.
 *
 * An action is the JSON of a line in a commit, such as {"add": {...}}. These members are kept:
 *
 *   protocol  minReaderVersion, minWriterVersion, readerFeatures, writerFeatures
 *   metaData  id, name, description, format, schemaString, partitionColumns, configuration,
 *             createdTime
 *   add       path, partitionValues, size, modificationTime, dataChange, stats, tags
 *   remove    path, deletionTimestamp, dataChange
 *   txn       appId, version, lastUpdated
 */
#pragma once

#include "base/json.h"
#include "base/stream.h"

struct checkpoint_writer;

/* Borrows the sink, and does not finish it. */
struct checkpoint_writer *checkpoint_writer_new(struct sink *to);
struct error *checkpoint_write(struct checkpoint_writer *writer, const json_t *action) MUST_USE;
struct error *checkpoint_finish(struct checkpoint_writer *writer) MUST_USE;
void checkpoint_writer_free(struct checkpoint_writer *writer);
DEFINE_DROP(checkpoint_writer_drop, struct checkpoint_writer, checkpoint_writer_free)

/* The action is lent. An error from the visitor ends the reading and is returned. */
typedef struct error *checkpoint_visit_fn(json_t *action, void *arg);

/*
 * Visits the actions in the order of their writing. A checkpoint that another program wrote is
 * ERR_UNSUPPORTED, before any visit. One of dsver's that has changed since is ERR_DAMAGED.
 */
struct error *checkpoint_read(struct source *from, checkpoint_visit_fn *visit, void *arg) MUST_USE;
