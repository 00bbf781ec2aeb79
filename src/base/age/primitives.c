#include "base/age/primitives.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

DEFINE_DROP(pkey_drop, EVP_PKEY, EVP_PKEY_free)
DEFINE_DROP(pkey_context_drop, EVP_PKEY_CTX, EVP_PKEY_CTX_free)
DEFINE_DROP(cipher_drop, EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

/* Every use starts with scrypt(), which reports a libcrypto that lacks these algorithms. */
static void require(int result)
{
	memory_check(result > 0 ? &result : NULL);
}

void secret_random(void *out, size_t size)
{
	require(RAND_priv_bytes(out, (int)size));
}

void hkdf_sha256(struct span secret, struct span salt, const char *label, void *out, size_t size)
{
	SCOPED(pkey_context_drop)
	EVP_PKEY_CTX *context = memory_check(EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL));
	require(EVP_PKEY_derive_init(context));
	require(EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()));
	require(EVP_PKEY_CTX_set1_hkdf_key(context, secret.data, (int)secret.size));
	if (salt.size)
		require(EVP_PKEY_CTX_set1_hkdf_salt(context, salt.data, (int)salt.size));
	require(EVP_PKEY_CTX_add1_hkdf_info(context, (const unsigned char *)label,
					    (int)strlen(label)));
	require(EVP_PKEY_derive(context, out, &size));
}

struct key mac_sha256(const struct key *key, struct span text)
{
	struct key mac;
	memory_check(HMAC(EVP_sha256(), key->bytes, sizeof(key->bytes), text.data, text.size,
			  mac.bytes, NULL));
	return mac;
}

bool keys_equal(const struct key *a, const struct key *b)
{
	return !CRYPTO_memcmp(a, b, sizeof(*a));
}

struct error *scrypt(const struct password *password, struct span salt, unsigned work,
		     struct key *out)
{
	if (EVP_PBE_scrypt(password->text, strlen(password->text), salt.data, salt.size,
			   (uint64_t)1 << work, 8, 1, UINT64_MAX, out->bytes,
			   sizeof(out->bytes)) > 0)
		return NULL;
	return error_new(ERR_FAILED,
			 "libcrypto cannot derive a key from the password: that takes %u MiB of "
			 "memory, and does not work in FIPS mode",
			 (1U << work) / 1024);
}

static EVP_PKEY *private_key(const struct key *secret)
{
	return memory_check(EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, secret->bytes,
							 sizeof(secret->bytes)));
}

void x25519_public(const struct key *secret, struct key *out)
{
	SCOPED(pkey_drop) EVP_PKEY *key = private_key(secret);
	require(EVP_PKEY_get_raw_public_key(key, out->bytes, &(size_t){ sizeof(out->bytes) }));
}

bool x25519(const struct key *secret, const struct key *public, struct key *out)
{
	SCOPED(pkey_drop) EVP_PKEY *ours = private_key(secret);
	SCOPED(pkey_drop)
	EVP_PKEY *theirs = memory_check(EVP_PKEY_new_raw_public_key(
		EVP_PKEY_X25519, NULL, public->bytes, sizeof(public->bytes)));
	SCOPED(pkey_context_drop)
	EVP_PKEY_CTX *context = memory_check(EVP_PKEY_CTX_new(ours, NULL));
	return EVP_PKEY_derive_init(context) > 0 && EVP_PKEY_derive_set_peer(context, theirs) > 0 &&
	       EVP_PKEY_derive(context, out->bytes, &(size_t){ sizeof(out->bytes) }) > 0;
}

static EVP_CIPHER_CTX *run_cipher(const struct key *key, const unsigned char nonce[NONCE_SIZE],
				  bool seals, struct span bytes, void *out)
{
	EVP_CIPHER_CTX *context = memory_check(EVP_CIPHER_CTX_new());
	require(EVP_CipherInit_ex(context, EVP_chacha20_poly1305(), NULL, key->bytes, nonce,
				  seals));
	if (bytes.size)
		require(EVP_CipherUpdate(context, out, &(int){ 0 }, bytes.data, (int)bytes.size));
	return context;
}

void aead_seal(const struct key *key, const unsigned char nonce[NONCE_SIZE], struct span clear,
	       void *out)
{
	SCOPED(cipher_drop) EVP_CIPHER_CTX *context = run_cipher(key, nonce, true, clear, out);
	unsigned char *tag = (unsigned char *)out + clear.size;
	require(EVP_CipherFinal_ex(context, tag, &(int){ 0 }));
	require(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag));
}

bool aead_open(const struct key *key, const unsigned char nonce[NONCE_SIZE], struct span sealed,
	       void *out)
{
	unsigned char tag[TAG_SIZE];
	if (sealed.size < TAG_SIZE)
		return false;
	sealed.size -= TAG_SIZE;
	memcpy(tag, (const char *)sealed.data + sealed.size, TAG_SIZE);
	SCOPED(cipher_drop) EVP_CIPHER_CTX *context = run_cipher(key, nonce, false, sealed, out);
	require(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, tag));
	if (EVP_CipherFinal_ex(context, tag, &(int){ 0 }) > 0)
		return true;
	wipe(out, sealed.size);
	return false;
}
