/*
 * Linked into a second copy of dsver, so that a test can steer it on any store. At the first record
 * to be created whose key holds $AT, it does what $THEN says:
 *
 *   pause       make the file ./paused, and go on when ./resume exists
 *   die         be killed before creating it
 *   die-after   be killed just after
 *   fail        have no answer, though the request may yet land
 *   repeat      create it twice, as a retry after a lost reply does
 *
 * With $DIE_AT_STEP set to N instead, it is killed before its Nth change to a name on local disk.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/dataset/record.h"

__typeof__(record_create) __wrap_record_create;
__typeof__(record_create_timed) __real_record_create_timed, __wrap_record_create_timed;

static struct error *pause_here(void)
{
	close(creat("paused", 0666));
	while (access("resume", F_OK) != 0)
		TRY(clock_sleep(20));
	return NULL;
}

struct error *__wrap_record_create_timed(struct dataset *dataset, const char *key,
					 const struct record *record, json_t **standing,
					 bool *was_slow)
{
	static bool fired;
	const char *then =
		!fired && str_env("AT") && strstr(key, str_env("AT")) ? str_env("THEN") : NULL;
	fired |= then != NULL;
	if (str_equal(then, "pause"))
		TRY(pause_here());
	if (str_equal(then, "fail"))
		return error_new(ERR_TRANSIENT, "no answer");
	if (str_equal(then, "repeat") || str_equal(then, "die-after")) {
		json_auto_t *first = NULL;
		TRY(__real_record_create_timed(dataset, key, record, &first, was_slow));
	}
	if (then && str_after(then, "die"))
		raise(SIGKILL);
	return __real_record_create_timed(dataset, key, record, standing, was_slow);
}

struct error *__wrap_record_create(struct dataset *dataset, const char *key,
				   const struct record *record, json_t **standing)
{
	return __wrap_record_create_timed(dataset, key, record, standing, &(bool){ false });
}

static void step(void)
{
	static atomic_uint taken;
	uint64_t last;
	if (str_env("DIE_AT_STEP") && str_to_u64(str_env("DIE_AT_STEP"), &last) && ++taken >= last)
		raise(SIGKILL);
}

#define STEP(name, parameters, arguments)              \
	__typeof__(name) __real_##name, __wrap_##name; \
	int __wrap_##name parameters                   \
	{                                              \
		step();                                \
		return __real_##name arguments;        \
	}

STEP(rename, (const char *from, const char *to), (from, to))
STEP(renameat2, (int a, const char *from, int b, const char *to, unsigned flags),
     (a, from, b, to, flags))
STEP(unlink, (const char *path), (path))
STEP(rmdir, (const char *path), (path))
STEP(chmod, (const char *path, mode_t mode), (path, mode))
