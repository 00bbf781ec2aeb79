/* The password of encrypted datasets, and the wiping of secrets. Thread-safe. */
#pragma once

#include "base/stream.h"

#define PASSWORD_VARIABLE "DSVER_PASSWORD"
#define PASSWORD_FILE_VARIABLE "DSVER_PASSWORD_FILE"
#define LONGEST_PASSWORD 4096

struct password {
	char text[LONGEST_PASSWORD + 1];
};

/* Overwrites memory in a way that no compiler leaves out. */
void wipe(void *secret, size_t size);
void password_wipe(struct password *password);

/* The first line of a file, which may be a pipe. */
struct error *password_read(const char *path, struct password *out) MUST_USE;

/*
 * Takes both variables out of the environment, so that no program that we start inherits them. Call
 * it before the first thread starts.
 */
void password_take_from_env(void);
/*
 * For the far end of ssh: the caller's password stays with the caller, and this host's own is not
 * the user's.
 */
void password_leave_with_caller(bool caller_has_one);
bool password_is_set(void);
/* Reads the file on the first call. ERR_DENIED without a password. */
struct error *password_get(const struct password **out) MUST_USE;
void password_forget(void);
