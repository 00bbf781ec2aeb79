/* The bodies of planes.h's loops. planes.c includes this once for each value of BITS. */

#define number JOINED(uint, BITS, _t)
#define unaligned NAMED(unaligned)
typedef number unaligned __attribute__((aligned(1), may_alias));

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define LITTLE(value) ((number)(value))
#else
#define LITTLE(value) JOINED(__builtin_bswap, BITS, )((number)(value))
#endif

WIDEST static void NAMED(rotate)(const void *restrict numbers, size_t count, void *restrict out)
{
	for (size_t i = 0; i < count; i++) {
		number value = LITTLE(((const unaligned *)numbers)[i]);
		((unaligned *)out)[i] = (number)(value << 1 | value >> (BITS - 1));
	}
}

WIDEST static void NAMED(unrotate)(void *numbers, size_t count)
{
	for (unaligned *at = numbers; count--; at++)
		*at = LITTLE(*at >> 1 | *at << (BITS - 1));
}

WIDEST static void NAMED(subtract)(const void *restrict numbers, const void *restrict anchor,
				   size_t count, void *restrict out)
{
	for (size_t i = 0; i < count; i++) {
		number step = (number)(LITTLE(((const unaligned *)numbers)[i]) -
				       LITTLE(((const unaligned *)anchor)[i]));
		((unaligned *)out)[i] = (number)(step << 1) ^ (number)(0U - (step >> (BITS - 1)));
	}
}

WIDEST static void NAMED(add)(void *restrict differences, const void *restrict anchor, size_t count)
{
	unaligned *at = differences;
	for (size_t i = 0; i < count; i++) {
		number step = (number)(at[i] >> 1) ^ (number)(0U - (at[i] & 1U));
		at[i] = LITTLE(LITTLE(((const unaligned *)anchor)[i]) + step);
	}
}

WIDEST static void NAMED(find_bands)(const void *restrict numbers, size_t count,
				     struct banding banding, uint8_t *restrict out)
{
	unsigned shift = banding.shift & 15;
	uint16_t lowest = (uint16_t)banding.lowest;
	for (size_t i = 0; i < count; i++) {
		uint16_t top = (uint16_t)(LITTLE(((const unaligned *)numbers)[i]) >> (BITS - 16));
		uint16_t exponent = (uint16_t)((top & 0x7FFF) >> shift);
		uint16_t band = (uint16_t)(GREATER(exponent, lowest) - lowest);
		out[i] = (uint8_t)LESSER(band, BANDS - 1);
	}
}

static void NAMED(sort)(const void *restrict numbers, const uint8_t *restrict bands, size_t count,
			const struct starts *starts, void *restrict out)
{
	const unaligned *from = numbers;
	unaligned *to = out;
	struct starts next = *starts;
	size_t length = count / LANES;
	for (size_t step = 0; step < length; step++)
		for (size_t lane = 0, i = step; lane < LANES; lane++, i += length)
			to[next.of[lane][bands[i]]++] = from[i];
	for (size_t i = LANES * length; i < count; i++)
		to[next.of[LANES - 1][bands[i]]++] = from[i];
}

static void NAMED(unsort)(const void *restrict sorted, const uint8_t *restrict bands, size_t count,
			  const struct starts *starts, void *restrict out)
{
	const unaligned *from = sorted;
	unaligned *to = out;
	struct starts next = *starts;
	size_t length = count / LANES;
	for (size_t step = 0; step < length; step++)
		for (size_t lane = 0, i = step; lane < LANES; lane++, i += length)
			to[i] = from[next.of[lane][bands[i]]++];
	for (size_t i = LANES * length; i < count; i++)
		to[i] = from[next.of[LANES - 1][bands[i]]++];
}

WIDEST static void NAMED(split)(const void *restrict numbers, size_t count,
				uint8_t *restrict planes)
{
	for (size_t plane = 0; plane < BITS / 8; plane++, planes += count)
		for (size_t i = 0; i < count; i++)
			planes[i] = (uint8_t)(((const unaligned *)numbers)[i] >> 8 * plane);
}

WIDEST static void NAMED(join)(const uint8_t *restrict planes, size_t count, void *restrict out)
{
	for (size_t i = 0; i < count; i++) {
		number value = 0;
		for (size_t plane = 0; plane < BITS / 8; plane++)
			value |= (number)((number)planes[plane * count + i] << 8 * plane);
		((unaligned *)out)[i] = value;
	}
}

static const struct plane_loops NAMED(loops) = {
	NAMED(rotate), NAMED(unrotate), NAMED(subtract), NAMED(add),  NAMED(find_bands),
	NAMED(sort),   NAMED(unsort),	NAMED(split),	 NAMED(join),
};

#undef LITTLE
#undef unaligned
#undef number
#undef BITS
