/* Bytes as text. */
#pragma once

#include "base/str.h"

char *base64_encode(const void *data, size_t size) __attribute__((returns_nonnull));
/* Appends to `out`. The text must be padded, and have no white space inside. */
bool base64_decode(const char *text, struct buffer *out);
