/* Datasets and sources in a scratch directory, for the tests of the data path. */
#pragma once

#include "base/path.h"
#include "core/read/open.h"
#include "core/read/resolve.h"
#include "core/write/publish.h"
#include "unit/unit.h"

/* tests/run gives each suite a TMPDIR of its own, and removes that. */
static inline struct store *scratch_dir(void)
{
	char token[TOKEN_SIZE];
	random_token(token);
	SCOPED(str_drop)
	char *path = path_join(str_env("TMPDIR") ? str_env("TMPDIR") : "/tmp", token);
	struct store *store = NULL;
	OK(store_connect(path, &store));
	return store;
}

static inline struct dataset *scratch_dataset(void)
{
	SCOPED(store_drop) struct store *store = scratch_dir();
	struct dataset *dataset = NULL;
	OK(dataset_at(store, &dataset));
	return dataset;
}

/* Bytes that do not compress, and are the same for the same seed. */
static inline struct buffer noise(uint64_t seed, size_t size)
{
	struct buffer bytes = { 0 };
	for (uint64_t block[2] = { seed }; bytes.size < size; block[1]++) {
		struct hash hash = hash_of(block, sizeof(block));
		buffer_add(&bytes, &hash, LESSER(sizeof(hash), size - bytes.size));
	}
	return bytes;
}

static inline void put_bytes(struct store *dir, const char *path, const struct buffer *bytes)
{
	OK(store_put(dir, path, buffer_text(bytes), bytes->size, WRITE_REPLACE));
}

static inline struct content *content_of_dir(struct store *dir)
{
	struct content *content = NULL;
	OK(content_of_source(dir, &(struct store_info){ STORE_DIR }, (struct placement){ 0 },
			     (struct scan_review){ 0 }, &content));
	return content;
}

/* Gives the new version as a reader finds it, with no page listed yet. */
static inline struct version save_content(struct dataset *dataset, struct content *content,
					  const char *layout)
{
	SCOPED(publish_result_release) struct publish_result result = { 0 };
	struct version version = { 0 };
	OK(publish(dataset, content, &(struct publish_options){ .layout = layout }, &result));
	OK(resolve(dataset, &(struct selector){ result.version.name }, RECORD_WHOLE, &version));
	return version;
}

static inline struct version save_dir(struct dataset *dataset, struct store *dir,
				      const char *layout)
{
	SCOPED(content_drop) struct content *content = content_of_dir(dir);
	return save_content(dataset, content, layout);
}
