/* Who may read a file beyond what its mode says: its group, its ACL, and a link's way to it. */
#include <grp.h>
#include <pthread.h>
#include <unistd.h>

#include "base/access.h"
#include "base/path.h"
#include "store/posix/internal.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static gid_t own_group;

static void read_own_group(void)
{
	own_group = getegid();
}

static pthread_once_t named = PTHREAD_ONCE_INIT;
static char *own_group_name;

/* getgrgid() is not reentrant, but nothing else in dsver calls it. */
static void name_own_group(void)
{
	const struct group *entry = getgrgid(getegid());
	own_group_name = entry && str_is_utf8(entry->gr_name) ? str_copy(entry->gr_name)
							      : str_format("%u", getegid());
}

const char *store_own_group(void)
{
	pthread_once(&named, name_own_group);
	return own_group_name;
}

uint8_t store_withheld_in_group(unsigned withheld, uint32_t group)
{
	pthread_once(&once, read_own_group);
	if (!withheld || group == own_group)
		return (uint8_t)withheld;
	/* A group that is shut out, as by mode 604, would be among the others of a copy. */
	return (uint8_t)(withheld | WITHHELD_UNLESS_CHOSEN);
}

bool posix_acl_bars_group(const char *dir, const char *name, const struct stat *status)
{
	bool is_dir = S_ISDIR(status->st_mode);
	if (store_withheld_by(status->st_mode, is_dir) != 007)
		return false;
	SCOPED(str_drop) char *path = path_join(dir, name);
	return access_acl_bars_group(path, status->st_mode, is_dir ? 05 : 04);
}

unsigned posix_withheld_at(const char *path, unsigned withheld)
{
	if (withheld != WITHHELD_UNLESS_CHOSEN)
		return withheld;
	/* The directories that are still to be made inherit the setgid bit. */
	struct stat status = { 0 };
	SCOPED(str_drop) char *dir = path_dir(path);
	while (stat(dir, &status) != 0 && strlen(dir) > 1)
		str_replace(&dir, path_dir(dir));
	return store_withheld_if(withheld, status.st_mode & S_ISGID);
}

/* The directories above the link do not count, as they would not for a file in its place. */
uint8_t posix_withheld_on_way(const char *link)
{
	SCOPED(str_drop) char *beside = path_dir(link), *start = realpath(beside, NULL);
	SCOPED(str_drop) char *target = realpath(link, NULL);
	if (!start || !target)
		return 0;
	uint8_t withheld = 0;
	for (SCOPED(str_drop) char *dir = path_dir(target);
	     strlen(dir) > 1 && !path_below(start, dir); str_replace(&dir, path_dir(dir))) {
		struct stat status;
		/*
		 * The link shows the target's name, so permission to search the directory is
		 * enough.
		 */
		if (stat(dir, &status) != 0 || access_acl_bars_group(dir, status.st_mode, 01))
			return WITHHELD_FROM_ALL;
		withheld |= store_withheld_in_group(store_withheld_by(status.st_mode | 044, true),
						    status.st_gid);
	}
	return withheld;
}
