#include "core/layout/echo.h"

struct echo {
	struct sink sink;
	struct store *store;
	const char *key;
	const struct store_part *parts;
	size_t count;
	struct sink *to;
	size_t matched;
	struct buffer next; /* the bytes after the parts that have matched */
	bool has_differed;
};

static bool is_part(const struct store_part *part, const struct buffer *bytes)
{
	return bytes->size == part->size &&
	       hash_equal(part->hash, hash_of(bytes->data, bytes->size));
}

static struct error *catch_up(struct echo *echo)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	uint64_t offset = 0;
	echo->has_differed = true;
	for (const struct store_part *part = echo->parts; part < echo->parts + echo->matched;
	     offset += part++->size) {
		buffer_clear(&bytes);
		for (uint64_t at = 0; at < part->size; at += STORE_MAX_RANGE)
			TRY(store_read_range(echo->store, echo->key, offset + at,
					     (size_t)LESSER(part->size - at, STORE_MAX_RANGE),
					     &bytes));
		if (!is_part(part, &bytes))
			return error_hint(error_new(ERR_FAILED,
						    "%s, which an earlier run has left in %s, has "
						    "changed",
						    echo->key, store_url(echo->store)),
					  "'dsver prune --force' drops what that run has left");
		TRY(sink_write(echo->to, bytes.data, bytes.size));
	}
	TRY(sink_write(echo->to, buffer_text(&echo->next), echo->next.size));
	buffer_release(&echo->next);
	return NULL;
}

static struct error *echo_write(struct sink *sink, struct span span)
{
	struct echo *echo = (struct echo *)sink;
	while (span.size && !echo->has_differed && echo->matched < echo->count) {
		const struct store_part *part = &echo->parts[echo->matched];
		size_t size = (size_t)LESSER(span.size, part->size - echo->next.size);
		buffer_add(&echo->next, span.data, size);
		span = (struct span){ (const char *)span.data + size, span.size - size };
		if (is_part(part, &echo->next)) {
			echo->matched++;
			buffer_clear(&echo->next);
		} else if (echo->next.size == part->size) {
			TRY(catch_up(echo));
		}
	}
	if (span.size && !echo->has_differed)
		TRY(catch_up(echo));
	return span.size ? sink_write(echo->to, span.data, span.size) : NULL;
}

static struct error *echo_finish(struct sink *sink)
{
	struct echo *echo = (struct echo *)sink;
	if (!echo->has_differed)
		TRY(catch_up(echo));
	return sink_finish(echo->to);
}

static void echo_free(struct sink *sink)
{
	struct echo *echo = (struct echo *)sink;
	sink_free(echo->to);
	buffer_release(&echo->next);
	free(echo);
}

struct sink *echo_sink(struct store *store, const char *key, const struct store_part *parts,
		       size_t count, struct sink *to)
{
	struct echo *echo = NEW(struct echo);
	*echo = (struct echo){
		{ echo_write, echo_finish, echo_free }, store, key, parts, count, to
	};
	return &echo->sink;
}
