/* An X25519 key pair, and the text that age has for it. */
#pragma once

#include "base/age/primitives.h"

#define IDENTITY_TEXT_SIZE                                            \
	sizeof("AGE-SECRET-KEY-1"                                     \
	       "QQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQ" \
	       "QQQQQQ")

/* Whoever knows even the public half can forge a file, so both halves are kept secret. */
struct identity {
	struct key secret, public;
};

static inline void identity_wipe(struct identity *identity)
{
	wipe(identity, sizeof(*identity));
}

void identity_new(struct identity *out);
void identity_format(const struct identity *identity, char out[IDENTITY_TEXT_SIZE]);
/* Takes the first key in a file such as age-keygen writes. */
bool identity_parse(const char *text, struct identity *out);
