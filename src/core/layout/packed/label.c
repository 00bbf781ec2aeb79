#include "core/layout/packed/label.h"

#define HEADER_SIZE 8

size_t label_size(const char *name)
{
	return HEADER_SIZE + strlen(name);
}

void label_append(const char *name, struct buffer *object)
{
	/* The frame's number and its length, little-endian. A name is shorter than 256 bytes. */
	const unsigned char header[HEADER_SIZE] = { 0x5C, 0x2A, 0x4D, 0x18,
						    (unsigned char)strlen(name) };
	buffer_add(object, header, sizeof(header));
	buffer_add(object, name, strlen(name));
}

bool label_ends(const char *name, struct span bytes)
{
	SCOPED(buffer_release) struct buffer label = { 0 };
	label_append(name, &label);
	return bytes.size >= label.size &&
	       !memcmp((const char *)bytes.data + bytes.size - label.size, label.data, label.size);
}
