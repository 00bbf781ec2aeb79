/* The digests that signatures and checksums on the wire are made of. */
#pragma once

#include "base/base64.h"
#include "base/hash.h"
#include "base/str.h"

#define SHA256_HEX_SIZE 65

void sha256_hex(const void *data, size_t size, char out[SHA256_HEX_SIZE]);
struct sha256 hmac_sha256(const void *key, size_t key_size, const char *text);
/* As Content-MD5 wants it. NULL if libcrypto has no MD5 at all. */
char *md5_base64(const void *data, size_t size);
