#include "base/base64.h"

#include <limits.h>
#include <openssl/evp.h>

char *base64_encode(const void *data, size_t size)
{
	unsigned char *text = memory_zeroed((size + 2) / 3 * 4 + 1, 1);
	EVP_EncodeBlock(text, data, (int)size);
	return (char *)text;
}

bool base64_decode(const char *text, struct buffer *out)
{
	size_t length = strlen(text), unpadded = strcspn(text, "="), padding = length - unpadded;
	if (length % 4 || length > INT_MAX || padding > 2 || strspn(text + unpadded, "=") < padding)
		return false;
	buffer_reserve(out, length / 4 * 3);
	int decoded = EVP_DecodeBlock((unsigned char *)out->data + out->size,
				      (const unsigned char *)text, (int)length);
	/* libcrypto counts the padding as bytes. */
	bool valid = decoded == (int)(length / 4 * 3);
	buffer_truncate(out, out->size + (valid ? (size_t)decoded - padding : 0));
	return valid;
}
