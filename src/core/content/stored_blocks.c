/*
 * The blocks of files that lie whole in a store. Nothing vouches for a part of such a file, so each
 * reply has to show that the file still has its size and its stamp.
 */
#include "core/content/blocks.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/report.h"

#define BLOCK_SIZE (128 * KIB)
#define REQUESTS_AT_ONCE 16

struct stamped_chart {
	struct chart chart;
	struct hash id;
	pthread_mutex_t lock;
	struct stamp sound, unsound; /* the last stamps under which the file was found to be so */
};

static struct error *find_stamp(struct content *content, const struct file *file, struct stamp *out)
{
	SCOPED(str_drop) char *key = place_key(&content->place, file);
	struct store_info info = { 0 };
	TRY(content_explain(content, file, store_stat(content->place.store, key, &info)));
	*out = info.stamp;
	return NULL;
}

/* Without a hash, only its place on one server and in one version tells which file it is. */
static struct hash identify(const struct content *content, const struct file *file,
			    const char *stamp)
{
	char what[GREATER(HASH_TEXT_SIZE, TOKEN_SIZE)];
	if (*stamp)
		hash_format(file->hash, what);
	else
		random_token(what);
	SCOPED(str_drop) char *key = place_key(&content->place, file);
	SCOPED(str_drop) char *server = file->hashed ? NULL : store_server_id(content->place.store);
	SCOPED(str_drop)
	char *text = str_format("%s %" PRIu64 " %s %s\n%s", what, file->size, stamp,
				server ? server : "", key);
	return hash_of(text, strlen(text));
}

static struct error *stamped_chart_new(struct content *content, const struct file *file,
				       struct chart **out)
{
	struct stamp stamp = { 0 };
	if (file->stamp && *file->stamp)
		stpncpy(stamp.text, file->stamp, sizeof(stamp.text) - 1);
	else
		TRY(find_stamp(content, file, &stamp));
	struct stamped_chart *chart = NEW(struct stamped_chart);
	*chart = (struct stamped_chart){ { content, file },
					 identify(content, file, stamp.text),
					 PTHREAD_MUTEX_INITIALIZER,
					 stamp };
	*out = &chart->chart;
	return NULL;
}

static void stamped_chart_free(struct chart *chart)
{
	free(chart);
}

static struct error *locate(struct chart *chart, uint64_t from, uint64_t to, struct blocks *out)
{
	(void)to;
	uint64_t offset = from - from % BLOCK_SIZE;
	struct hash id[2] = { ((struct stamped_chart *)chart)->id };
	memcpy(id[1].bytes, &offset, sizeof(offset));
	ARRAY_PUSH(out, (struct block){ chart->file, chart, offset,
					(size_t)LESSER(BLOCK_SIZE, chart->file->size - offset),
					hash_of(id, sizeof(id)) });
	return NULL;
}

/*
 * A repair or a restored backup gives a sound file a new stamp, and only its hash can tell. But if
 * the manifest had no stamp, the parts that were read earlier may be the wrong ones.
 */
static struct error *judge_new_stamp(struct stamped_chart *chart, const struct stamp *seen)
{
	struct content *content = chart->chart.content;
	const struct file *file = chart->chart.file;
	if (!file->hashed || !file->stamp || str_equal(seen->text, chart->unsound.text))
		return content_mismatch(content, file, "it has been changed");
	report_warning("%s was written again after it was saved, so all of it is being checked",
		       *file->path ? file->path : content->label);
	struct error *err = content_hash(content, file);
	if (error_is(err, ERR_DAMAGED))
		chart->unsound = *seen;
	TRY(err);
	struct stamp now;
	TRY(find_stamp(content, file, &now));
	if (!str_equal(now.text, seen->text))
		return content_mismatch(content, file, "it has been changed");
	chart->sound = now;
	return NULL;
}

static struct error *check_stamp(struct stamped_chart *chart, const struct stamp *seen)
{
	pthread_mutex_lock(&chart->lock);
	struct error *err =
		str_equal(seen->text, chart->sound.text) ? NULL : judge_new_stamp(chart, seen);
	pthread_mutex_unlock(&chart->lock);
	return err;
}

struct fetching {
	struct content *content;
	/* Blocks that follow each other in one file. */
	struct run {
		struct block *const *blocks;
		size_t count, size;
		struct error *err;
	} * items;
	size_t count, capacity;
};

static struct error *read_run(struct content *content, const struct run *run)
{
	const struct block *first = run->blocks[0];
	const struct file *file = first->file;
	SCOPED(str_drop) char *key = place_key(&content->place, file);
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	struct store_info seen = { .size = SIZE_UNKNOWN };
	TRY(interrupt_check());
	/* A whole file's hash says more than its stamp. One more byte shows if it has grown. */
	TRY(content_explain(
		content, file,
		first->chart
			? store_read_stamped(content->place.store, key, first->offset, run->size,
					     &bytes, &seen)
			: store_read_range(content->place.store, key, 0, run->size + 1, &bytes)));
	if (bytes.size < run->size || seen.size < file->size)
		return content_mismatch(content, file, "it is cut short");
	if (bytes.size > run->size || (seen.size != SIZE_UNKNOWN && seen.size > file->size))
		return content_mismatch(content, file, "it has grown");
	if (first->chart)
		TRY(check_stamp((struct stamped_chart *)first->chart, &seen.stamp));
	for (size_t i = 0; i < run->count; i++) {
		struct block *block = run->blocks[i];
		block->bytes = memcpy(memory_check(malloc(block->size)),
				      bytes.data + (block->offset - first->offset), block->size);
	}
	return NULL;
}

/* One damaged file must not keep its neighbours from being fetched. */
static struct error *try_run(size_t index, void *arg)
{
	struct fetching *fetching = arg;
	fetching->items[index].err = read_run(fetching->content, &fetching->items[index]);
	return NULL;
}

static bool continues(const struct run *run, const struct block *block)
{
	return block->file == run->blocks[0]->file &&
	       block->offset == run->blocks[0]->offset + run->size &&
	       run->size + block->size <= STORE_MAX_RANGE;
}

static struct error *fetch(struct content *content, struct block *const blocks[], size_t count)
{
	struct fetching runs = { content };
	for (size_t i = 0; i < count; i++) {
		if (!runs.count || !continues(&runs.items[runs.count - 1], blocks[i]))
			ARRAY_PUSH(&runs, (struct run){ &blocks[i] });
		runs.items[runs.count - 1].count++;
		runs.items[runs.count - 1].size += blocks[i]->size;
	}
	struct error *err =
		pool_for(runs.count, content->slow_to_open ? REQUESTS_AT_ONCE : 1, try_run, &runs);
	for (size_t i = 0; i < runs.count; i++)
		err = error_first(err, runs.items[i].err);
	free(runs.items);
	return err;
}

const struct block_ops placed_block_ops = { stamped_chart_new, stamped_chart_free, locate, fetch };
