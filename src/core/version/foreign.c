#include "core/version/foreign.h"

#include "base/path.h"
#include "core/dataset/hint.h"
#include "core/dataset/scan.h"
#include "core/dataset/side_file.h"

/* Nearly a batch of a listing. Engines' own files sort before most data, and are in each folder. */
#define ENTRIES_TO_JUDGE_BY 990

struct sample {
	bool sorted;
	size_t limit, seen;
	bool has_data, has_bytes, has_marker;
	struct strlist unfinished; /* files that show work under way */
	struct strlist finished;   /* receipts, which may show that such work has ended */
};

static void sample_release(struct sample *sample)
{
	strlist_release(&sample->unfinished);
	strlist_release(&sample->finished);
}

static struct error *note_entry(const char *name, const struct store_info *info, void *arg)
{
	struct sample *sample = arg;
	enum side_kind kind = side_file_kind(name, info->kind == STORE_DIR, info->size);
	/* A listing that is not sorted goes on to the end of the directory that it is in. */
	bool may_stop = sample->sorted || info->kind == STORE_DIR;
	if (sample->seen++ >= sample->limit && sample->has_bytes && may_stop)
		return error_stop();
	if (info->kind == STORE_DIR)
		return NULL;
	if (kind == SIDE_STARTED || kind == SIDE_SCRATCH)
		strlist_add(&sample->unfinished, name);
	else if (kind == SIDE_RECEIPT)
		strlist_add(&sample->finished, name);
	sample->has_marker |= str_equal(name, MARKER);
	sample->has_data |= side_file_is_data(kind);
	sample->has_bytes |= side_file_is_data(kind) && info->size;
	return NULL;
}

/* The file that would show the work finished may lie beyond the sample, so the store is asked. */
static struct error *find_unfinished(struct store *store, const char *key, struct sample *sample,
				     char **out)
{
	SCOPED(str_drop) char *asked = NULL;
	strlist_sort(&sample->finished);
	for (size_t i = 0; i < sample->unfinished.count; i++) {
		SCOPED(str_drop) char *proof = side_file_that_ends(sample->unfinished.items[i]);
		if (strlist_find(&sample->finished, proof) >= 0 || str_equal(proof, asked))
			continue;
		SCOPED(str_drop) char *proof_key = path_join(key, proof);
		struct error *err = store_stat(store, proof_key, &(struct store_info){ 0 });
		if (error_catch(&err, ERR_NOT_FOUND)) {
			*out = str_copy(sample->unfinished.items[i]);
			return NULL;
		}
		TRY(err);
		str_replace(&asked, TAKE(proof));
	}
	return NULL;
}

struct error *foreign_is_marker(const char *dataset, const char *name)
{
	SCOPED(str_drop) char *url = hint_operand(dataset);
	return error_hint(error_new(ERR_DAMAGED,
				    "version %s of %s has lost its manifest, "
				    "without which its bytes cannot be found",
				    name, dataset),
			  "put " MANIFESTS_DIR
			  "/%s.jsonl back; otherwise 'dsver prune %s --version %s "
			  "--force' gives the version up",
			  name, url, name);
}

static struct error *look_at_tree(struct store *store, const char *key, struct version *version,
				  bool cursory)
{
	const struct store_traits *traits = store_traits(store);
	SCOPED(sample_release)
	struct sample sample = { traits->seeks,
				 traits->local && !cursory ? SIZE_MAX : ENTRIES_TO_JUDGE_BY };
	TRY(store_walk(store, key, note_entry, &sample));
	if (sample.has_marker)
		return foreign_is_marker(store_url(store), version->name);
	if (sample.has_data)
		TRY(find_unfinished(store, key, &sample, &version->unfinished));
	version->state = !sample.has_data      ? VERSION_GONE
			 : version->unfinished ? VERSION_OPEN
					       : VERSION_VISIBLE;
	version->empty = !sample.has_bytes;
	return NULL;
}

struct error *foreign_look(struct dataset *dataset, struct version *version, bool cursory)
{
	SCOPED(str_drop) char *key = dataset_payload_key(dataset, version->name);
	struct store_info info;
	struct error *err = store_stat(dataset->store, key, &info);
	bool missing = error_catch(&err, ERR_NOT_FOUND);
	TRY(err);
	version->tree = missing || info.kind == STORE_DIR;
	if (version->tree)
		return look_at_tree(dataset->store, key, version, cursory);
	version->state = VERSION_VISIBLE;
	if (info.kind != STORE_FILE)
		return NULL;
	version->listed = true;
	version->empty = !info.size;
	return scan_files(&version->files, dataset->store, key, &info, "");
}

struct error *foreign_is_unfinished(const struct dataset *dataset, const char *name,
				    const char *sign)
{
	SCOPED(str_drop) char *proof = side_file_that_ends(sign);
	return error_new(ERR_NOT_FOUND, "version %s of %s is not finished: it has %s, and no %s",
			 name, dataset->url, sign, proof);
}

struct error *foreign_list_files(struct dataset *dataset, struct version *version)
{
	SCOPED(str_drop) char *key = dataset_payload_key(dataset, version->name);
	struct store_info top = { .kind = STORE_DIR };
	if (store_traits(dataset->store)->directories)
		TRY(store_stat(dataset->store, key, &top));
	TRY(scan_files(&version->files, dataset->store, key, &top, ""));
	const char *sign = scan_drop_scratch(&version->files, true);
	if (sign)
		return foreign_is_unfinished(dataset, version->name, sign);
	version->listed = true;
	return filelist_normalize(&version->files, NULL);
}
