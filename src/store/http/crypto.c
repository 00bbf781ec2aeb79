#include "store/http/crypto.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <pthread.h>

void sha256_hex(const void *data, size_t size, char out[SHA256_HEX_SIZE])
{
	struct sha256 digest = sha256_of(data, size);
	str_hex(digest.bytes, sizeof(digest.bytes), out);
}

struct sha256 hmac_sha256(const void *key, size_t key_size, const char *text)
{
	struct sha256 mac;
	memory_check(HMAC(EVP_sha256(), key, (int)key_size, (const unsigned char *)text,
			  strlen(text), mac.bytes, NULL));
	return mac;
}

static EVP_MD *md5;

/*
 * FIPS mode hides MD5, which here is only a checksum and guards no secret. A library context of
 * its own still has the algorithm.
 */
static void fetch_md5(void)
{
	static OSSL_LIB_CTX *context;
	context = memory_check(OSSL_LIB_CTX_new());
	md5 = EVP_MD_fetch(context, "MD5", "-fips");
}

char *md5_base64(const void *data, size_t size)
{
	unsigned char digest[16];
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, fetch_md5);
	if (!md5 || !EVP_Digest(data, size, digest, NULL, md5, NULL))
		return NULL;
	return base64_encode(digest, sizeof(digest));
}
