#include "core/content/blocks.h"

/* A prune explains what would otherwise be damage. */
static struct error *confirm(struct content *content, struct error *err)
{
	return err ? version_confirm(content->dataset, content->version, err) : NULL;
}

static struct error *check_has_blocks(const struct content *content)
{
	return content->ops->blocks && content->version
		       ? NULL
		       : error_new(ERR_UNSUPPORTED, "%s can only be read through", content->label);
}

struct error *chart_new(struct content *content, const struct file *file, struct chart **out)
{
	TRY(check_has_blocks(content));
	return confirm(content, content->ops->blocks->chart(content, file, out));
}

void chart_free(struct chart *chart)
{
	chart->content->ops->blocks->free(chart);
}

struct error *chart_locate(struct chart *chart, uint64_t from, uint64_t to, struct blocks *out)
{
	struct content *content = chart->content;
	while (from < to) {
		TRY(confirm(content, content->ops->blocks->locate(chart, from, to, out)));
		const struct block *last = &out->items[out->count - 1];
		from = last->offset + last->size;
	}
	return NULL;
}

struct error *blocks_do_not_add_up(struct content *content, const struct file *file)
{
	return confirm(content,
		       content_mismatch(content, file, "its bytes do not match its checksum"));
}

struct error *blocks_fetch(struct content *content, struct block *const blocks[], size_t count)
{
	TRY(check_has_blocks(content));
	struct error *err = confirm(content, content->ops->blocks->fetch(content, blocks, count));
	for (size_t i = 0; i < count; i++) {
		struct block *block = blocks[i];
		if (block->chart || !block->bytes ||
		    hash_equal(hash_of(block->bytes, block->size), block->file->hash))
			continue;
		free(TAKE(block->bytes));
		if (!err)
			err = blocks_do_not_add_up(content, block->file);
	}
	return err;
}
