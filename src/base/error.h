/*
 * What can fail returns `struct error *`, NULL on success. An error has one owner, who returns it
 * or frees it. Callers branch on the kind, never on the text. No message holds a secret.
 */
#pragma once

#include "base/memory.h"

enum error_kind {
	ERR_FAILED,
	ERR_USAGE,
	ERR_NOT_FOUND,
	ERR_CONFLICT, /* a name is taken, or something else is in the way */
	ERR_DENIED,
	ERR_DAMAGED,
	ERR_TRANSIENT, /* unreachable or throttled, even after retries */
	ERR_RESTART,   /* transient, and cured only by sending the file again from its start */
	ERR_CHANGED,   /* a file is no longer the one that was listed */
	ERR_UNSUPPORTED,
	ERR_INTERRUPTED,
	ERR_DIFFERENT, /* no failure, but the user has asked to be told so by the exit status */
	ERR_STOP,      /* no failure: a visitor has seen enough */
	ERR_SKIP,      /* no failure: a visitor has no use for what a directory holds */
};

struct error {
	enum error_kind kind;
	char *message;
	char *hint; /* the user's next step, or NULL */
	/* ERR_DENIED only because the file is now in storage that cannot be read at once. */
	bool is_cold;
};

/* Returns from the calling function if `call` fails. */
#define TRY(call)                              \
	do {                                   \
		struct error *tried_ = (call); \
		if (tried_)                    \
			return tried_;         \
	} while (0)

/* Makes `call`, and makes it again up to `times` more while it fails with ERR_RESTART. */
#define WITH_RESTARTS(times, call)                                   \
	__extension__({                                              \
		struct error *last_;                                 \
		int left_ = (times);                                 \
		do                                                   \
			last_ = (call);                              \
		while (left_-- && error_catch(&last_, ERR_RESTART)); \
		last_;                                               \
	})

struct error *error_new(enum error_kind kind, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));
/* "<format>: <strerror>", of the kind that the errno value stands for. */
struct error *error_errno(int number, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));
struct error *error_stop(void) __attribute__((returns_nonnull));
struct error *error_copy(const struct error *err); /* NULL for NULL */
void error_free(struct error *err);
DEFINE_DROP(error_drop, struct error, error_free)

/* These pass NULL through. error_wrap() puts "<format>: " in front. The innermost hint is kept. */
struct error *error_wrap(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
struct error *error_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* As error_hint(), but goes after any hint that the error has. */
struct error *error_add_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_is(const struct error *err, enum error_kind kind)
{
	return err && err->kind == kind;
}

/* If *err is of this kind, frees and clears it and returns true. */
static inline bool error_catch(struct error **err, enum error_kind kind)
{
	if (!error_is(*err, kind))
		return false;
	error_free(TAKE(*err));
	return true;
}

/* As error_catch(), for an error that `is_cold`. */
static inline bool error_catch_cold(struct error **err)
{
	return *err && (*err)->is_cold && error_catch(err, ERR_DENIED);
}

static inline struct error *error_ignore_any(struct error *err)
{
	error_free(err);
	return NULL;
}

/* error_ignore(err, kind, ...) frees an error of any of those kinds, and returns any other. */
#define error_ignore(err, ...) error_ignore_kinds(err, (const int[]){ __VA_ARGS__, -1 })
static inline struct error *error_ignore_kinds(struct error *err, const int *kinds)
{
	for (; err && *kinds >= 0; kinds++)
		error_catch(&err, (enum error_kind)kinds[0]);
	return err;
}

static inline struct error *error_recast(struct error *err, enum error_kind from,
					 enum error_kind to)
{
	if (error_is(err, from))
		err->kind = to;
	return err;
}

/* Keeps the first of two errors and frees the other. */
static inline struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}
