/*
 * Allocation and ownership. Running out of memory ends the program, so input must never size an
 * allocation without a ceiling.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define MUST_USE __attribute__((warn_unused_result))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* Calls cleanup(&variable) when the variable goes out of scope. */
#define SCOPED(cleanup_fn) __attribute__((cleanup(cleanup_fn), unused))

/* Hands a pointer on and leaves NULL behind, so that its scope no longer frees it. */
#define TAKE(pointer)                                   \
	__extension__({                                 \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

/* Defines name(), the form of free_fn() that SCOPED needs. It leaves NULL behind. */
#define DEFINE_DROP(name, type, free_fn)         \
	static inline void name(type **pointer)  \
	{                                        \
		if (*pointer)                    \
			free_fn(TAKE(*pointer)); \
	}

/* Appends to any struct with the members `items`, `count` and `capacity`. Zero means empty. */
#define ARRAY_PUSH(array, ...)                                                             \
	do {                                                                               \
		(array)->items = memory_grow((array)->items, &(array)->capacity,           \
					     (array)->count + 1, sizeof(*(array)->items)); \
		(array)->items[(array)->count++] = (__VA_ARGS__);                          \
	} while (0)

/* Sorts such an array; unlike qsort() it accepts an empty one. */
#define ARRAY_SORT(array, compare)                                                               \
	do {                                                                                     \
		if ((array)->count)                                                              \
			qsort((array)->items, (array)->count, sizeof(*(array)->items), compare); \
	} while (0)

/* Returns its argument, or ends the program if a library could not allocate it. */
void *memory_check(void *allocated) __attribute__((returns_nonnull));
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size)
	__attribute__((returns_nonnull));

/* For SCOPED on any pointer that free() releases. */
void memory_drop(void *pointer_to_pointer);

/*
 * Adapts malloc and thread stacks to ulimit -v and -d, which count what is only reserved too.
 * Call it before the first thread starts. Without a cap it changes nothing.
 */
void memory_fit_cap(void);
/*
 * How much of a usual number of threads or bytes the cap has room for: less under a tight one,
 * more under a wide one, and SIZE_MAX without any.
 */
size_t memory_allowance(size_t usual);

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
