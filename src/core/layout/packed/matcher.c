#include "core/layout/packed/matcher.h"

#include "base/path.h"
#include "core/layout/packed/cutter.h"

/* After so many unknown landmarks in a row, the data is new and not worth another guess. */
#define MOST_MISSES 2
/* A trait that many files have, such as a table's header, tells little. */
#define MOST_WITH_A_TRAIT 8
#define TRAITS 3

struct traits {
	uint64_t of[TRAITS];
};

struct departed {
	struct traits traits;
	uint32_t chunk;
};

/* The two halves of the sketch, and the name. */
static struct traits traits_of(const char *path, uint64_t sketch)
{
	const char *name = path_base(path);
	uint32_t least = (uint32_t)(sketch >> 32), greatest = (uint32_t)sketch;
	return (struct traits){ { index_hash(&least, sizeof(least)),
				  index_hash(&greatest, sizeof(greatest)),
				  index_hash(name, strlen(name)) } };
}

static void add_departed(struct matcher *matcher, struct departed departed)
{
	for (size_t i = 0; i < TRAITS; i++) {
		size_t tried = 0, others = 0;
		while (index_next(&matcher->by_trait, departed.traits.of[i], &tried))
			others++;
		if (others < MOST_WITH_A_TRAIT)
			index_add(&matcher->by_trait, departed.traits.of[i],
				  (uint32_t)matcher->departed.count);
	}
	ARRAY_PUSH(&matcher->departed, departed);
}

static void find_departed(struct matcher *matcher, const struct content *fresh)
{
	const struct survey *survey = matcher->survey;
	const struct base *base = survey->bases ? bases_first_shared(survey->bases) : NULL;
	if (!base)
		return;
	size_t cursor = 0;
	EACH_FILE (old, base->content->files) {
		struct surveyed_file known = survey_of(survey, base, old);
		if (known.is_known && known.count == 1 &&
		    !(fresh->listed && filelist_find_next(fresh->files, old->path, &cursor)))
			add_departed(matcher,
				     (struct departed){
					     traits_of(old->path, matcher->landmarks[known.first]),
					     survey->sequence.items[known.first] });
	}
}

uint32_t matcher_find_moved(const struct matcher *matcher, const char *path, uint64_t sketch)
{
	struct traits traits = traits_of(path, sketch);
	uint32_t best = NO_CHUNK;
	size_t most_in_common = 0;
	for (size_t i = 0; i < TRAITS; i++) {
		const uint32_t *at;
		for (size_t tried = 0;
		     (at = index_next(&matcher->by_trait, traits.of[i], &tried));) {
			const struct departed *departed = &matcher->departed.items[*at];
			size_t in_common = 0;
			for (size_t j = 0; j < TRAITS; j++)
				in_common += departed->traits.of[j] == traits.of[j];
			best = in_common > most_in_common ? departed->chunk : best;
			most_in_common = GREATER(most_in_common, in_common);
		}
	}
	return best;
}

static bool find_landmark(const struct matcher *matcher, uint64_t landmark, size_t *out)
{
	uint64_t hash = index_hash(&landmark, sizeof(landmark));
	const uint32_t *place;
	for (size_t tried = 0; (place = index_next(&matcher->by_landmark, hash, &tried));) {
		if (matcher->landmarks[*place] == landmark) {
			*out = *place;
			return true;
		}
	}
	return false;
}

/*
 * Tensors. Weights stay in their places, but a table of floats may gain or lose rows, which shifts
 * all that follows. So where a table's chunks stop matching, the slicer is told to seek the ends of
 * the base's chunks. That is tried ever more seldom, as it is in vain for weights.
 */

#define MOST_BETWEEN_SEEKS 32

static bool expects_tensor(const struct matcher *matcher)
{
	return matcher->expected < matcher->survey->sequence.count &&
	       landmark_is_of_tensor(matcher->landmarks[matcher->expected]);
}

/* The size at which the expected chunk was cut, unless its tensor ended there. */
static size_t expected_step(const struct matcher *matcher)
{
	if (!expects_tensor(matcher) || matcher->landmarks[matcher->expected] & LANDMARK_LAST)
		return TENSOR_STEP;
	uint32_t number = matcher->survey->sequence.items[matcher->expected];
	return LESSER(stock_get(matcher->stock, number).entry.size, LARGEST_CHUNK);
}

/* PyTorch does not say what a tensor holds. One that was no good as floats may be token ids. */
static bool may_shift(const struct matcher *matcher, const struct tensor *tensor)
{
	if (tensor->width || !expects_tensor(matcher))
		return tensor->may_be_table;
	return !stock_get(matcher->stock, matcher->survey->sequence.items[matcher->expected])
			.entry.width;
}

/* A tensor whose name is new is likely to be the next in order. */
static void follow_tensor(struct matcher *matcher, const struct tensor *tensor, uint64_t offset)
{
	kin_find(&matcher->kin, matcher->path, landmark_of_name(tensor), &matcher->expected);
	matcher->tensor = (struct followed_tensor){ tensor->start, expects_tensor(matcher),
						    may_shift(matcher, tensor) };
	for (uint64_t passed = 0; passed < offset && expects_tensor(matcher); matcher->expected++)
		passed += expected_step(matcher);
}

static struct lead lead_chunk(struct guide *guide, const struct tensor *tensor, uint64_t offset)
{
	struct matcher *matcher = (struct matcher *)guide;
	const struct followed_tensor *followed = &matcher->tensor;
	matcher->in_tensor = true;
	if (followed->start != tensor->start)
		follow_tensor(matcher, tensor, offset);
	if (!followed->may_be_table || !followed->has_kin)
		return (struct lead){ TENSOR_STEP };
	if (followed->has_shifted)
		return (struct lead){ LARGEST_CHUNK, true };
	unsigned misses = followed->misses;
	return (struct lead){ expected_step(matcher),
			      !offset || (misses && (!(misses & (misses - 1)) ||
						     misses % MOST_BETWEEN_SEEKS == 0)) };
}

static size_t hint_of(uint64_t landmark)
{
	return (size_t)(landmark >> 32) % HINT_BITS;
}

/* Rows keep their order, so a landmark that lies behind is a repeat and tells nothing. */
static bool knows_end(struct guide *guide, uint64_t landmark)
{
	struct matcher *matcher = (struct matcher *)guide;
	if (!matcher->hints) {
		matcher->hints = memory_zeroed(HINT_BITS / 8, 1);
		for (size_t i = 0; i < matcher->survey->sequence.count; i++)
			matcher->hints[hint_of(matcher->landmarks[i]) / 8] |=
				(uint8_t)(1U << hint_of(matcher->landmarks[i]) % 8);
	}
	size_t hint = hint_of(landmark), place;
	if (!(matcher->hints[hint / 8] >> hint % 8 & 1) ||
	    !find_landmark(matcher, landmark, &place) || place < matcher->tensor.passed)
		return false;
	matcher->tensor.found = matcher->tensor.passed = place + 1;
	return true;
}

static uint32_t next_in_tensor(struct matcher *matcher, uint64_t landmark)
{
	struct followed_tensor *followed = &matcher->tensor;
	matcher->in_tensor = false;
	matcher->misses = 0;
	matcher->expected = followed->found ? followed->found - 1 : matcher->expected;
	followed->has_shifted = followed->found;
	followed->found = 0;
	size_t place = matcher->expected;
	/* A tensor that has grown must not run into the next one. */
	bool is_past_end = !expects_tensor(matcher) ||
			   (matcher->landmarks[place] & ~landmark & LANDMARK_FIRST);
	bool is_same = !is_past_end && matcher->landmarks[place] == landmark;
	followed->misses = is_same ? 0 : followed->misses + 1;
	if (is_past_end || !followed->has_kin)
		return NO_CHUNK;
	matcher->expected++;
	return matcher->survey->sequence.items[place];
}

void matcher_start(struct matcher *matcher, const struct survey *survey, struct stock *stock,
		   const struct content *fresh)
{
	const struct chunk_numbers *sequence = &survey->sequence;
	*matcher = (struct matcher){ { lead_chunk, knows_end },
				     survey,
				     stock,
				     memory_zeroed(sequence->count, sizeof(uint64_t)) };
	for (size_t i = 0; i < sequence->count; i++) {
		uint64_t landmark = matcher->landmarks[i] =
			stock->items[sequence->items[i]].entry.landmark;
		if (landmark_is_cut(landmark) && !find_landmark(matcher, landmark, &(size_t){ 0 }))
			index_add(&matcher->by_landmark, index_hash(&landmark, sizeof(landmark)),
				  (uint32_t)i);
	}
	find_departed(matcher, fresh);
	kin_start(&matcher->kin, survey, matcher->landmarks);
}

void matcher_release(struct matcher *matcher)
{
	free(matcher->landmarks);
	index_release(&matcher->by_landmark);
	kin_release(&matcher->kin);
	free(matcher->hints);
	free(matcher->departed.items);
	index_release(&matcher->by_trait);
}

void matcher_begin_file(struct matcher *matcher, const char *path)
{
	const struct survey *survey = matcher->survey;
	struct surveyed_file old = survey_find(survey, path, &(const struct file *){ NULL });
	matcher->expected = old.count ? old.first : survey->sequence.count;
	matcher->misses = 0;
	matcher->path = path;
	matcher->tensor.start = 0;
}

uint32_t matcher_next(struct matcher *matcher, uint64_t landmark)
{
	if (matcher->in_tensor)
		return next_in_tensor(matcher, landmark);
	const struct chunk_numbers *sequence = &matcher->survey->sequence;
	size_t place = matcher->expected;
	bool expects_one = place < sequence->count;
	bool is_expected = expects_one &&
			   (landmark == NO_LANDMARK ? !landmark_is_cut(matcher->landmarks[place])
						    : matcher->landmarks[place] == landmark);
	if (is_expected || find_landmark(matcher, landmark, &place)) {
		matcher->expected = place + 1;
		matcher->misses = 0;
		return sequence->items[place];
	}
	/* A new cut may have split the expected chunk, so it stays expected for a while. */
	return expects_one && matcher->misses++ < MOST_MISSES ? sequence->items[place] : NO_CHUNK;
}
