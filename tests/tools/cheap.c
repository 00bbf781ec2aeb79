/*
 * Makes the key records that a build writes take no time to open, for any build. cheap/dsver
 * differs from dsver in nothing else.
 */
#include "base/age/head.h"

#define CHEAP_WORK 2

__typeof__(age_head_write) __real_age_head_write, __wrap_age_head_write;

struct error *__wrap_age_head_write(const struct age_lock *lock, struct buffer *out,
				    struct key *payload)
{
	struct age_lock cheap = *lock;
	cheap.work = CHEAP_WORK;
	return __real_age_head_write(&cheap, out, payload);
}
