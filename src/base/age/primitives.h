/* The cryptography that age is made of, each part one call into libcrypto. */
#pragma once

#include "base/password.h"

#define TAG_SIZE 16
#define NONCE_SIZE 12

/* A key, a secret or a MAC. */
struct key {
	unsigned char bytes[32];
};

static inline void key_wipe(struct key *key)
{
	wipe(key, sizeof(*key));
}

static inline struct span key_span(const struct key *key)
{
	return (struct span){ key->bytes, sizeof(key->bytes) };
}

void secret_random(void *out, size_t size);
void hkdf_sha256(struct span secret, struct span salt, const char *label, void *out, size_t size);
struct key mac_sha256(const struct key *key, struct span text);
/* Takes the same time wherever the two keys differ. */
bool keys_equal(const struct key *a, const struct key *b);
/* Takes 2^work KiB of memory. Fails for lack of that, or if libcrypto is in FIPS mode. */
struct error *scrypt(const struct password *password, struct span salt, unsigned work,
		     struct key *out) MUST_USE;

void x25519_public(const struct key *secret, struct key *out);
/* False for the few public keys that would make the result known to anyone. */
bool x25519(const struct key *secret, const struct key *public, struct key *out);

/* ChaCha20-Poly1305. The sealed bytes are TAG_SIZE more. A failure leaves zeros in `out`. */
void aead_seal(const struct key *key, const unsigned char nonce[NONCE_SIZE], struct span clear,
	       void *out);
bool aead_open(const struct key *key, const unsigned char nonce[NONCE_SIZE], struct span sealed,
	       void *out);
