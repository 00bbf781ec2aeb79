/* The Makefile compiles this file with -O3, which turns its loops into vector instructions. */
#include "base/numbers/planes.h"

#include <string.h>

/* The dynamic loader picks the form. It does so before ThreadSanitizer is ready for any code. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
	!defined(__SANITIZE_THREAD__)
#define WIDEST __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST
#endif

#define PASTED(a, b, c) a##b##c
#define JOINED(a, b, c) PASTED(a, b, c)
#define NAMED(name) JOINED(name, _, BITS)

#define BITS 16
#include "base/numbers/loops.h"
#define BITS 32
#include "base/numbers/loops.h"
#define BITS 64
#include "base/numbers/loops.h"

const struct plane_loops *plane_loops_for(unsigned width)
{
	return width == 2 ? &loops_16 : width == 4 ? &loops_32 : width == 8 ? &loops_64 : NULL;
}

/* Counts in bytes, since a vector holds more of them. A stretch is too short to overflow a byte. */
WIDEST static size_t count_of(const uint8_t *bands, size_t count, uint8_t band)
{
	enum {
		WIDTH = 32,
		STRETCH = 128 * WIDTH
	};
	size_t total = 0, at = 0;
	for (; at + STRETCH <= count; at += STRETCH) {
		uint8_t sums[WIDTH] = { 0 };
		for (size_t i = at; i < at + STRETCH; i += WIDTH)
			for (size_t place = 0; place < WIDTH; place++)
				sums[place] = (uint8_t)(sums[place] + (bands[i + place] == band));
		for (size_t place = 0; place < WIDTH; place++)
			total += sums[place];
	}
	for (; at < count; at++)
		total += bands[at] == band;
	return total;
}

void bands_find_starts(const uint8_t *bands, size_t count, struct starts *out)
{
	size_t start = 0, length = count / LANES;
	for (uint8_t band = 0; band < BANDS; band++) {
		for (size_t lane = 0; lane < LANES; lane++) {
			out->of[lane][band] = start;
			start += count_of(bands + lane * length,
					  lane == LANES - 1 ? count - lane * length : length, band);
		}
	}
}
