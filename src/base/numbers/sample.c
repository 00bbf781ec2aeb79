#include "base/numbers/sample.h"

#define SAMPLES 256
#define RUN 32

/* Odd, so that the sample does not keep to one column of a matrix. */
static size_t stride_for(size_t count)
{
	return count / SAMPLES | 1;
}

static uint64_t number_at(const void *numbers, size_t index, unsigned width)
{
	return little_endian((const char *)numbers + index * width, width);
}

/* The top bytes of floats are alike, and unlike their other bytes. */
unsigned sample_width(struct span bytes)
{
	const unsigned char *data = bytes.data;
	size_t words = bytes.size / 8, taken = 0, with_exponent = 0;
	int excess_of_second[32] = { 0 }, excess_of_fourth[32] = { 0 };
	for (size_t i = 0; i < words; i += stride_for(words), taken++) {
		const unsigned char *word = data + 8 * i;
		with_exponent += word[7] != 0 && word[7] != UINT8_MAX;
		excess_of_second[word[1] >> 2 & 31]++;
		excess_of_second[word[7] >> 2 & 31]--;
		excess_of_fourth[word[3] >> 2 & 31]++;
		excess_of_fourth[word[7] >> 2 & 31]--;
	}
	if (!with_exponent)
		return 0;
	size_t second = 0, fourth = 0;
	for (size_t i = 0; i < COUNT_OF(excess_of_second); i++) {
		second += (size_t)abs(excess_of_second[i]);
		fourth += (size_t)abs(excess_of_fourth[i]);
	}
	return fourth > taken * 2 / 3 ? 8 : second > taken * 2 / 3 ? 4 : 2;
}

/* The least value that `eighths` of the sample do not exceed. */
static unsigned quantile(const uint16_t *tally, size_t taken, size_t eighths)
{
	unsigned value = 0;
	for (size_t passed = tally[0]; passed < taken * eighths / 8;)
		passed += tally[++value];
	return value;
}

struct banding sample_banding(struct numbers numbers)
{
	enum {
		FINEST = 4, /* F64 has 4 bits of its fraction among its top 16 */
		BF16 = 7,   /* and so has F32 */
		F16 = 10
	};
	uint16_t tally[0x8000 >> FINEST] = { 0 };
	size_t count = numbers.bytes.size / numbers.width, taken = 0;
	for (size_t i = 0; i < count; i += stride_for(count)) {
		uint64_t top = number_at(numbers.bytes.data, i, numbers.width) >>
				       (8 * numbers.width - 16) &
			       0x7FFF;
		if (!top)
			continue;
		tally[top >> FINEST]++;
		taken++;
	}
	/* The middle half of most tensors spans two or three exponents. */
	unsigned spread = (quantile(tally, taken, 6) - quantile(tally, taken, 2)) << FINEST;
	unsigned shift = numbers.width == 8		       ? FINEST
			 : numbers.width == 2 && spread >> F16 ? F16
							       : BF16;
	unsigned high = quantile(tally, taken, 7) >> (shift - FINEST);
	return (struct banding){ shift, high - LESSER(high, BANDS - 1) };
}

static size_t bits_between(uint64_t one, uint64_t other)
{
	uint64_t distance = one > other ? one - other : other - one;
	return distance ? 64 - (size_t)__builtin_clzll(distance) : 0;
}

bool sample_is_near(struct numbers numbers, const void *anchor)
{
	const void *data = numbers.bytes.data;
	size_t count = numbers.bytes.size / numbers.width, to_anchor = 0, to_neighbour = 0;
	for (size_t i = 1; i < count; i += stride_for(count)) {
		uint64_t value = number_at(data, i, numbers.width);
		size_t bits = bits_between(value, number_at(anchor, i, numbers.width));
		/* An unrelated anchor is as near as a neighbour, so it has to win by a bit. */
		to_anchor += bits + (bits > 0);
		to_neighbour += bits_between(value, number_at(data, i - 1, numbers.width));
	}
	return to_anchor <= to_neighbour;
}

/* Remembers most of the words that it has been shown. */
struct seen {
	uint32_t hashes[8 * SAMPLES];
};

static uint64_t hash_of_word(const void *words, size_t index)
{
	uint64_t word;
	memcpy(&word, (const char *)words + 8 * index, sizeof(word));
	return word * 0x9E3779B97F4A7C15U;
}

static bool see(struct seen *seen, uint64_t hash)
{
	uint32_t mixed = (uint32_t)((hash ^ hash >> 32) * 0x9E3779B97F4A7C15U >> 32);
	uint32_t *slot = &seen->hashes[mixed % COUNT_OF(seen->hashes)];
	bool is_repeat = *slot == mixed;
	*slot = mixed;
	return is_repeat;
}

/*
 * A sample by place shows whether a few words are common. It would miss rarer repeats, so words are
 * sampled by their values too.
 */
bool sample_repeats(struct span bytes)
{
	const size_t enough = SAMPLES / 32;
	struct seen by_place = { 0 }, by_value = { 0 };
	size_t words = bytes.size / 8, repeats = 0;
	uint64_t below = UINT64_MAX / GREATER(words / SAMPLES, 1);
	for (size_t i = 0; i < words; i += stride_for(words))
		repeats += see(&by_place, hash_of_word(bytes.data, i));
	for (size_t i = 0; i < words && repeats < enough; i++) {
		uint64_t hash = hash_of_word(bytes.data, i);
		if (hash <= below)
			repeats += see(&by_value, hash);
	}
	return repeats >= enough;
}

bool sample_values_recur(const void *probe)
{
	struct seen seen = { 0 };
	size_t changes = 0, repeats = 0;
	for (size_t i = 1; i < PROBE_SIZE / 8; i++) {
		uint64_t hash = hash_of_word(probe, i);
		if (hash == hash_of_word(probe, i - 1))
			continue;
		changes++;
		repeats += see(&seen, hash);
	}
	return repeats >= changes / 64;
}

bool sample_has_shifted(struct span bytes, struct span other)
{
	if (bytes.size < RUN)
		return false;
	const char *end = (const char *)bytes.data + bytes.size - RUN;
	return memcmp(end, (const char *)other.data + bytes.size - RUN, RUN) != 0 &&
	       (memmem(other.data, other.size, end, RUN) ||
		memmem(bytes.data, bytes.size, (const char *)other.data + other.size - RUN, RUN));
}

bool sample_overlaps(struct span bytes, struct span other)
{
	const char *data = bytes.data;
	return bytes.size < RUN || memmem(other.data, other.size, data, RUN) ||
	       memmem(other.data, other.size, data + bytes.size - RUN, RUN);
}
