/*
 * Numbers names in the order of their coming, and finds a name's number again. Whatever the caller
 * knows about each name goes in an array of its own, under the same number.
 */
#pragma once

#include "base/index.h"
#include "base/str.h"

#define NO_NAME UINT32_MAX

/* Zeroed, it is empty. */
struct names {
	struct strlist list; /* by number; a string stays where it is until names_release() */
	struct index index;
};

/* The name's number, or NO_NAME. */
uint32_t names_find(const struct names *names, const char *name);
/* The name's number. A name that is new is copied, and gets the next number. */
uint32_t names_add(struct names *names, const char *name);
void names_release(struct names *names);
