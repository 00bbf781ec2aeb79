/* The text is Bech32 (BIP 173) in capitals: five bits to a digit, and a checksum of six digits. */
#include "base/age/identity.h"

#include <ctype.h>

#define PREFIX "AGE-SECRET-KEY-"
#define KEY_DIGITS 52
#define CHECK_DIGITS 6

static const char digits[] = "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L";

static uint32_t check_step(uint32_t sum, unsigned value)
{
	static const uint32_t generator[] = { 0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD,
					      0x2A1462B3 };
	uint32_t next = (sum & 0x1FFFFFF) << 5 ^ value;
	for (size_t i = 0; i < COUNT_OF(generator); i++)
		next ^= sum >> (25 + i) & 1 ? generator[i] : 0;
	return next;
}

static uint32_t check_prefix(void)
{
	uint32_t sum = 1;
	for (const char *at = PREFIX; *at; at++)
		sum = check_step(sum, (unsigned)tolower(*at) >> 5);
	sum = check_step(sum, 0);
	for (const char *at = PREFIX; *at; at++)
		sum = check_step(sum, (unsigned)tolower(*at) & 31);
	return sum;
}

void identity_new(struct identity *out)
{
	secret_random(&out->secret, sizeof(out->secret));
	x25519_public(&out->secret, &out->public);
}

void identity_format(const struct identity *identity, char out[IDENTITY_TEXT_SIZE])
{
	const unsigned char *bytes = identity->secret.bytes;
	uint32_t sum = check_prefix();
	out = stpcpy(out, PREFIX "1");
	for (size_t i = 0; i < KEY_DIGITS; i++) {
		unsigned value = 0;
		for (size_t bit = 5 * i; bit < 5 * i + 5; bit++)
			value = value << 1 | (bit < 256 && bytes[bit / 8] & 0x80 >> bit % 8);
		sum = check_step(sum, value);
		*out++ = digits[value];
	}
	for (size_t i = 0; i < CHECK_DIGITS; i++)
		sum = check_step(sum, 0);
	for (size_t i = CHECK_DIGITS; i--;)
		*out++ = digits[(sum ^ 1) >> 5 * i & 31];
	*out = '\0';
}

/* Writing the key out again checks the checksum, and the bits that are left over. */
bool identity_parse(const char *text, struct identity *out)
{
	const char *start = strstr(text, PREFIX "1"), *at = start ? start + strlen(PREFIX "1") : "";
	if (strspn(at, digits) != KEY_DIGITS + CHECK_DIGITS)
		return false;
	*out = (struct identity){ 0 };
	for (size_t bit = 0; bit < 256; bit++)
		if ((strchr(digits, at[bit / 5]) - digits) & 16 >> bit % 5)
			out->secret.bytes[bit / 8] |= (unsigned char)(0x80 >> bit % 8);
	x25519_public(&out->secret, &out->public);
	char again[IDENTITY_TEXT_SIZE];
	identity_format(out, again);
	bool is_right = str_after(start, again);
	wipe(again, sizeof(again));
	return is_right;
}
