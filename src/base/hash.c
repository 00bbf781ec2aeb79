#include "base/hash.h"

#include <openssl/sha.h>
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

bool hash_parse(const char *text, struct hash *out)
{
	if (strspn(text, "0123456789abcdef") != HASH_TEXT_SIZE - 1 || text[HASH_TEXT_SIZE - 1])
		return false;
	for (size_t i = 0; i < sizeof(out->bytes); i++)
		out->bytes[i] = (unsigned char)(digit_value(text[2 * i]) << 4 |
						digit_value(text[2 * i + 1]));
	return true;
}

struct sha256 sha256_of(const void *data, size_t size)
{
	struct sha256 digest;
	memory_check(SHA256(data, size, digest.bytes));
	return digest;
}
