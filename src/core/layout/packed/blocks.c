/*
 * The blocks of a packed file are its chunks. An extent joins many, so the pack's table has to tell
 * where each lies. Its label also shows that the pack is the right one, which no frame can.
 */
#include "core/content/blocks.h"

#include "core/layout/packed/fetch.h"
#include "core/layout/packed/packed.h"
#include "core/layout/packed/toc.h"

#define EXTENTS_PER_MARK 16
/* After two misses in a row within one region of a file, all that region's tables are read. */
#define REGION (256 * MIB)
#define MOST_TABLES_AT_ONCE 48
/* How far apart in a file the extents of one pack usually are, at most. */
#define REACH_OF_PACK (64 * MIB)

struct packed_chart {
	struct chart chart;
	struct buffer row; /* all extents, and no lists. As text they take a third of the memory */
	struct mark {
		uint64_t start;
		size_t in_row;
	} * items;
	size_t count, capacity;
	_Atomic uint64_t lacking; /* 1 + the region in which a table was last lacking, or 0 */
};

/* A place in a chart's row. */
struct cursor {
	struct extent extent;
	uint64_t start;
	const char *rest;
};

static bool cursor_next(struct cursor *cursor)
{
	cursor->start += cursor->extent.size;
	return *cursor->rest && extent_parse(&cursor->rest, &cursor->extent);
}

/* At the extent that has this byte of the file. */
static struct cursor cursor_at(const struct packed_chart *chart, uint64_t offset)
{
	size_t low = 0, high = chart->count;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		*(chart->items[middle].start <= offset ? &low : &high) = middle;
	}
	struct cursor cursor = { .start = chart->items[low].start,
				 chart->row.data + chart->items[low].in_row };
	while (cursor_next(&cursor) && cursor.start + cursor.extent.size <= offset)
		continue;
	return cursor;
}

static struct error *fill_chart(struct packed_chart *chart)
{
	const struct content *content = chart->chart.content;
	SCOPED(extent_walk_release) struct extent_walk walk = { 0 };
	extent_walk_start(&walk, content->dataset, chart->chart.file);
	walk.checks_labels = true;
	for (uint64_t start = 0, number = 0;;) {
		struct extent extent;
		SCOPED(error_drop) struct error *err = extent_walk_next(&walk, &extent);
		if (error_is(err, ERR_DAMAGED))
			return fetch_report_damage(content, chart->chart.file,
						   extent_is_list(&extent) ? extent.frames.object
									   : NULL,
						   err->message);
		if (err || !extent.size)
			return TAKE(err);
		if (extent_is_list(&extent))
			continue;
		if (number++ % EXTENTS_PER_MARK == 0)
			ARRAY_PUSH(chart, (struct mark){ start, chart->row.size + (start > 0) });
		extent_append(&chart->row, &extent);
		start += extent.size;
	}
}

static void packed_chart_free(struct chart *base)
{
	struct packed_chart *chart = (struct packed_chart *)base;
	buffer_release(&chart->row);
	free(chart->items);
	free(chart);
}

static struct error *packed_chart_new(struct content *content, const struct file *file,
				      struct chart **out)
{
	struct packed_chart *chart = NEW(struct packed_chart);
	chart->chart = (struct chart){ content, file };
	struct error *err = fill_chart(chart);
	if (err)
		packed_chart_free(&chart->chart);
	else
		*out = &chart->chart;
	return err;
}

/* Tables */

/* Where the file's use of the cursor's pack ends. Most often the table follows. */
static uint32_t last_use(struct cursor cursor)
{
	const struct range first = cursor.extent.frames;
	uint32_t end = range_end(&first);
	for (uint64_t reach = cursor.start + REACH_OF_PACK;
	     cursor_next(&cursor) && cursor.start < reach;) {
		const struct range *frames = &cursor.extent.frames;
		if (str_equal(frames->object, first.object))
			end = GREATER(end, range_end(frames));
	}
	return end;
}

struct wanted_tables {
	const struct dataset *dataset;
	struct cursor items[MOST_TABLES_AT_ONCE];
	size_t count;
};

static struct error *prefetch_table(size_t index, void *arg)
{
	const struct wanted_tables *wanted = arg;
	const struct cursor *cursor = &wanted->items[index];
	const char *pack = cursor->extent.frames.object;
	SCOPED(toc_release) struct toc toc = { 0 };
	return toc_recall(wanted->dataset, pack, &toc)
		       ? NULL
		       : error_ignore_any(toc_seek(wanted->dataset, pack, last_use(*cursor), &toc));
}

static void prefetch_tables(const struct packed_chart *chart, uint64_t region)
{
	struct wanted_tables wanted = { chart->chart.content->dataset };
	struct cursor cursor = cursor_at(chart, region * REGION);
	do {
		size_t i = 0;
		while (i < wanted.count && !str_equal(wanted.items[i].extent.frames.object,
						      cursor.extent.frames.object))
			i++;
		if (i == wanted.count)
			wanted.items[wanted.count++] = cursor;
	} while (wanted.count < MOST_TABLES_AT_ONCE && cursor_next(&cursor) &&
		 cursor.start / REGION == region);
	error_free(pool_for(wanted.count, MOST_TABLES_AT_ONCE, prefetch_table, &wanted));
}

/* Leaves `out` empty if the pack is missing or its table damaged. Reading the frames tells more. */
static struct error *read_table(const struct chart *chart, const struct cursor *cursor,
				struct toc *out)
{
	const char *pack = cursor->extent.frames.object;
	TRY(error_ignore(toc_seek(chart->content->dataset, pack, last_use(*cursor), out),
			 ERR_NOT_FOUND));
	if (toc_check_label(out, pack) != TOC_OTHER_LABEL)
		return NULL;
	SCOPED(str_drop) char *how = str_format("another pack is in the place of %s", pack);
	return fetch_report_damage(chart->content, chart->file, pack, how);
}

static struct error *find_table(struct packed_chart *chart, const struct cursor *cursor,
				struct toc *out)
{
	const struct dataset *dataset = chart->chart.content->dataset;
	const char *pack = cursor->extent.frames.object;
	if (toc_recall(dataset, pack, out))
		return NULL;
	uint64_t region = cursor->start / REGION;
	if (!store_traits(dataset->store)->local &&
	    atomic_exchange(&chart->lacking, 1 + region) == 1 + region) {
		chart->lacking = 0;
		prefetch_tables(chart, region);
		if (toc_recall(dataset, pack, out))
			return NULL;
	}
	return read_table(&chart->chart, cursor, out);
}

static struct error *locate(struct chart *chart, uint64_t from, uint64_t to, struct blocks *out)
{
	struct cursor cursor = cursor_at((struct packed_chart *)chart, from);
	const struct range *frames = &cursor.extent.frames;
	SCOPED(toc_release) struct toc toc = { 0 };
	TRY(find_table((struct packed_chart *)chart, &cursor, &toc));
	size_t count;
	const struct toc_entry *entry = toc_find(&toc, frames->offset, frames->length, &count);
	if (!entry || toc_bytes_of(entry, count) != cursor.extent.size) {
		ARRAY_PUSH(out, (struct block){ chart->file, chart, cursor.start,
						(size_t)cursor.extent.size,
						hash_of(frames, sizeof(*frames)) });
		return NULL;
	}
	for (uint64_t start = cursor.start; count-- && start < to; start += entry++->size)
		if (start + entry->size > from)
			ARRAY_PUSH(out,
				   (struct block){
					   chart->file,
					   chart,
					   start,
					   entry->size,
					   hash_of(entry, offsetof(struct toc_entry, offset)),
					   { entry->offset, entry->length, entry->checksum } });
	return NULL;
}

/* Fetching */

struct fetching {
	struct fetch fetch;
	/* What gives some of a block's bytes. Those of one block follow each other. */
	struct part {
		const struct block *block;
		size_t size;
		struct fetched_extent fetched;
	} * items;
	size_t count, capacity, next;
	struct codec codec;
	struct buffer anchor;
};

static void fetching_release(struct fetching *fetching)
{
	fetch_release(&fetching->fetch);
	free(fetching->items);
	codec_release(&fetching->codec);
	buffer_release(&fetching->anchor);
}

static void add_part(struct fetching *fetching, const struct block *block,
		     const struct extent *extent)
{
	struct fetched_extent fetched = fetch_add_extent(&fetching->fetch, extent);
	ARRAY_PUSH(fetching, (struct part){ block, (size_t)extent->size, fetched });
}

static void add_chunk(struct fetching *fetching, const struct block *block)
{
	struct extent extent = cursor_at((struct packed_chart *)block->chart, block->offset).extent;
	if (block->stored.length) {
		extent.frames.offset = block->stored.offset;
		extent.frames.length = block->stored.length;
		extent.size = block->size;
	}
	add_part(fetching, block, &extent);
}

/* Damage leaves the file with too few parts, and is reported when it is read once more. */
static struct error *add_file(struct fetching *fetching, const struct dataset *dataset,
			      const struct block *block)
{
	SCOPED(extent_walk_release) struct extent_walk walk = { 0 };
	extent_walk_start(&walk, dataset, block->file);
	for (;;) {
		struct extent extent;
		struct error *err = extent_walk_next(&walk, &extent);
		if (err || !extent.size)
			return error_ignore(err, ERR_DAMAGED);
		if (!extent_is_list(&extent))
			add_part(fetching, block, &extent);
	}
}

static bool decode_part(struct fetching *fetching, const struct part *part, char *out)
{
	const struct fetched *frames = &fetching->fetch.items[part->fetched.frames];
	if (part->block->stored.length &&
	    (frames->problem || toc_checksum(frames->bytes) != part->block->stored.checksum))
		return false;
	return !fetch_decode(&fetching->fetch, part->fetched, &fetching->codec, &fetching->anchor,
			     out, part->size);
}

/* Takes the block's parts, which come next. */
static void decode_block(struct fetching *fetching, struct block *block)
{
	SCOPED(memory_drop) char *bytes = memory_check(malloc(block->size));
	size_t done = 0;
	for (; fetching->next < fetching->count; fetching->next++) {
		const struct part *part = &fetching->items[fetching->next];
		if (part->block != block)
			break;
		if (decode_part(fetching, part, bytes + done))
			done += part->size;
	}
	if (done == block->size)
		block->bytes = TAKE(bytes);
}

/*
 * A repair may have given the pack other frames since its table was read. So the block is read as a
 * load would read it, which also finds the words for any damage, and records it.
 */
static struct error *read_once_more(struct content *content, struct block *block)
{
	if (block->chart) {
		struct cursor cursor =
			cursor_at((struct packed_chart *)block->chart, block->offset);
		SCOPED(toc_release) struct toc toc = { 0 };
		TRY(read_table(block->chart, &cursor, &toc));
	}
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	TRY(content->ops->read_at(content, block->file, block->offset, block->size, &bytes));
	if (bytes.size != block->size)
		return content_mismatch(content, block->file, "it is cut short");
	block->bytes = buffer_take(&bytes);
	return NULL;
}

static struct error *fetch_blocks(struct content *content, struct block *const blocks[],
				  size_t count)
{
	SCOPED(fetching_release) struct fetching fetching = { 0 };
	for (size_t i = 0; i < count; i++)
		if (blocks[i]->chart)
			add_chunk(&fetching, blocks[i]);
		else
			TRY(add_file(&fetching, content->dataset, blocks[i]));
	TRY(fetch_run(&fetching.fetch, content->dataset));
	for (size_t i = 0; i < count; i++)
		decode_block(&fetching, blocks[i]);
	for (size_t i = 0; i < count; i++)
		if (!blocks[i]->bytes)
			TRY(read_once_more(content, blocks[i]));
	return NULL;
}

const struct block_ops packed_block_ops = { packed_chart_new, packed_chart_free, locate,
					    fetch_blocks, .has_checksums = true };
