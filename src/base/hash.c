#include "base/hash.h"

#include <openssl/sha.h>
#define XXH_STATIC_LINKING_ONLY /* for the members of a hasher's state */
#include <xxhash.h>

/* Reroutes the XXH3 calls to the widest vector unit that this processor has. */
#ifdef HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

#include "base/str.h"

struct hasher *hasher_new(void)
{
	XXH3_state_t *state = memory_check(XXH3_createState());
	XXH3_128bits_reset(state);
	return (struct hasher *)state;
}

void hasher_add(struct hasher *hasher, const void *data, size_t size)
{
	XXH3_128bits_update((XXH3_state_t *)hasher, data, size);
}

static struct hash in_byte_order(XXH128_hash_t value)
{
	XXH128_canonical_t canonical;
	XXH128_canonicalFromHash(&canonical, value);
	struct hash hash;
	memcpy(hash.bytes, canonical.digest, sizeof(hash.bytes));
	return hash;
}

struct hash hasher_result(const struct hasher *hasher)
{
	return in_byte_order(XXH3_128bits_digest((const XXH3_state_t *)hasher));
}

void hasher_free(struct hasher *hasher)
{
	XXH3_freeState((XXH3_state_t *)hasher);
}

struct hash hash_of(const void *data, size_t size)
{
	return in_byte_order(XXH3_128bits(data, size));
}

uint64_t hash_short(const void *data, size_t size)
{
	return XXH3_64bits(data, size);
}

bool hash_equal(struct hash a, struct hash b)
{
	return memcmp(a.bytes, b.bytes, sizeof(a.bytes)) == 0;
}

void hash_format(struct hash hash, char out[HASH_TEXT_SIZE])
{
	str_hex(hash.bytes, sizeof(hash.bytes), out);
}

static int digit_value(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static bool parse_hex(const char *text, void *out, size_t size)
{
	if (strspn(text, "0123456789abcdef") != 2 * size || text[2 * size])
		return false;
	for (size_t i = 0; i < size; i++)
		((unsigned char *)out)[i] = (unsigned char)(digit_value(text[2 * i]) << 4 |
							    digit_value(text[2 * i + 1]));
	return true;
}

bool hash_parse(const char *text, struct hash *out)
{
	return parse_hex(text, out->bytes, sizeof(out->bytes));
}

/* All of a hasher's state that depends on the bytes. */
struct saved_state {
	uint64_t sums[8], total, stripes, buffered;
	unsigned char buffer[XXH3_INTERNALBUFFER_SIZE];
	struct hash result;
};

char *hasher_save(const struct hasher *hasher)
{
	const XXH3_state_t *state = (const XXH3_state_t *)hasher;
	struct saved_state saved = { .total = state->totalLen,
				     .stripes = state->nbStripesSoFar,
				     .buffered = state->bufferedSize,
				     .result = hasher_result(hasher) };
	memcpy(saved.sums, state->acc, sizeof(saved.sums));
	memcpy(saved.buffer, state->buffer, (size_t)LESSER(saved.total, sizeof(saved.buffer)));
	char *text = memory_zeroed(2 * sizeof(saved) + 1, 1);
	str_hex(&saved, sizeof(saved), text);
	return text;
}

struct hasher *hasher_restore(const char *text)
{
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	XXH3_state_t *state = (XXH3_state_t *)hasher;
	struct saved_state saved;
	if (!text || !parse_hex(text, &saved, sizeof(saved)) ||
	    saved.buffered > LESSER(saved.total, sizeof(saved.buffer)) ||
	    saved.stripes >= state->nbStripesPerBlock)
		return NULL;
	memcpy(state->acc, saved.sums, sizeof(saved.sums));
	memcpy(state->buffer, saved.buffer, sizeof(saved.buffer));
	state->totalLen = saved.total;
	state->nbStripesSoFar = (size_t)saved.stripes;
	state->bufferedSize = (uint32_t)saved.buffered;
	return hash_equal(saved.result, hasher_result(hasher)) ? TAKE(hasher) : NULL;
}

struct sha256 sha256_of(const void *data, size_t size)
{
	struct sha256 digest;
	memory_check(SHA256(data, size, digest.bytes));
	return digest;
}

bool sha256_parse(const char *text, struct sha256 *out)
{
	return parse_hex(text, out->bytes, sizeof(out->bytes));
}
