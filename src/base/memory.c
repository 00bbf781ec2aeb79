#include "base/memory.h"

#include <stdio.h>
#include <sys/resource.h>

#include "base/portable.h"

/* What the hungriest command needs in one thread, and what the usual number of threads add. */
#define LEAST_NEED (64 * MIB)
#define USUAL_NEED (512 * MIB)
/* glibc reserves 64 MiB for each arena, and twice that while it makes one. */
#define ROOM_PER_ARENA (1024 * MIB)
#define MOST_ARENAS 1024
/* libcurl starts a resolver thread for each new connection, which would get a stack of 8 MiB. */
#define LIBRARY_STACK (512 * KIB)

static uint64_t room = UINT64_MAX;

void *memory_check(void *allocated)
{
	if (allocated)
		return allocated;
	fputs("dsver: out of memory\n", stderr);
	_Exit(1);
}

void *memory_zeroed(size_t count, size_t size)
{
	return memory_check(calloc(count ? count : 1, size));
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = GREATER(GREATER(needed, 8), *capacity + *capacity / 2);
	size_t bytes;
	bool overflows = __builtin_mul_overflow(*capacity, size, &bytes);
	return memory_check(overflows ? NULL : realloc(items, bytes));
}

void memory_drop(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

static uint64_t room_under(bool address_space, uint64_t taken)
{
	struct rlimit cap;
	if (getrlimit(address_space ? RLIMIT_AS : RLIMIT_DATA, &cap) != 0 ||
	    cap.rlim_cur == RLIM_INFINITY)
		return UINT64_MAX;
	return cap.rlim_cur - LESSER(taken, cap.rlim_cur);
}

void memory_fit_cap(void)
{
	room = room_under(true, 0);
	/* The libraries' code counts as address space, but not as data. */
	if (room != UINT64_MAX)
		room = room_under(true, portable_mapped_bytes());
	uint64_t for_data = room_under(false, 0);
	room = LESSER(room, for_data);
	if (room == UINT64_MAX)
		return;
	portable_limit_arenas((int)LESSER(1 + room / ROOM_PER_ARENA, MOST_ARENAS));
	portable_default_stack(LIBRARY_STACK);
	/*
	 * Freed blocks would leave holes in the heap, which count against the cap but cannot hold a
	 * stack.
	 */
	if (room < ROOM_PER_ARENA)
		portable_map_apart((int)MIB);
}

size_t memory_allowance(size_t usual)
{
	uint64_t spare = room - LESSER(room, LEAST_NEED);
	double allowed = (double)usual * (double)spare / USUAL_NEED;
	return room == UINT64_MAX || allowed >= (double)SIZE_MAX ? SIZE_MAX : (size_t)allowed;
}
