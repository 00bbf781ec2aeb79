#include "core/layout/packed/matcher.h"

#include "core/layout/packed/cutter.h"

/* After so many unknown marks in a row, this is new data and not worth another guess. */
#define MOST_MISSES 2

static bool find_mark(const struct matcher *matcher, uint64_t mark, size_t *out)
{
	uint64_t hash = index_hash(&mark, sizeof(mark));
	const uint32_t *place;
	for (size_t tried = 0; (place = index_next(&matcher->by_mark, hash, &tried));) {
		if (matcher->marks[*place] == mark) {
			*out = *place;
			return true;
		}
	}
	return false;
}

void matcher_start(struct matcher *matcher, const struct survey *survey, const struct stock *stock)
{
	const struct chunk_numbers *sequence = &survey->sequence;
	*matcher = (struct matcher){ survey, memory_zeroed(sequence->count, sizeof(uint64_t)) };
	for (size_t i = 0; i < sequence->count; i++) {
		uint64_t mark = matcher->marks[i] = stock->items[sequence->items[i]].entry.mark;
		if (mark != NO_MARK && !find_mark(matcher, mark, &(size_t){ 0 }))
			index_add(&matcher->by_mark, index_hash(&mark, sizeof(mark)), (uint32_t)i);
	}
}

void matcher_release(struct matcher *matcher)
{
	free(matcher->marks);
	index_release(&matcher->by_mark);
}

void matcher_begin_file(struct matcher *matcher, const char *path)
{
	const struct survey *survey = matcher->survey;
	struct surveyed_file old = survey_find(survey, path, &(const struct file *){ NULL });
	matcher->expected = old.count ? old.first : survey->sequence.count;
	matcher->misses = 0;
}

uint32_t matcher_next(struct matcher *matcher, uint64_t mark)
{
	const struct chunk_numbers *sequence = &matcher->survey->sequence;
	size_t place = matcher->expected;
	bool expects_one = place < sequence->count;
	if ((expects_one && matcher->marks[place] == mark) || find_mark(matcher, mark, &place)) {
		matcher->expected = place + 1;
		matcher->misses = 0;
		return sequence->items[place];
	}
	/* A new cut may have split the expected chunk, so the next one may be a part of it too. */
	return expects_one && matcher->misses++ < MOST_MISSES ? sequence->items[place] : NO_CHUNK;
}
