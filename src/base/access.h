/* What Linux knows of a file beyond stat(), each with what other systems answer instead. */
#pragma once

#include <sys/types.h>

#include "base/str.h"

/* The process's umask. The first call must come before any thread creates a file. */
mode_t access_umask(void);

/* Is something mounted at this path? It may be a part of the same file system. */
bool access_is_mount(const char *path);
/* Has chattr made it immutable or append-only? */
bool access_is_frozen(const char *path);

/* Does the file system at this path stamp the changes of a file, by our own clock? */
bool access_has_sound_times(const char *path);
/* Tells a directory from one that takes its place later, even under the same inode number. */
uint64_t access_identity(const char *path);

/*
 * Tells a directory from all others, wherever it is moved. Only its snapshots have the same birth.
 */
struct birth {
	uint64_t inode, time;
};

/* Returns false if the path is no directory, or its file system keeps no birth times. */
bool access_dir_birth(const char *path, struct birth *out);

enum writers {
	WRITERS_NONE,
	WRITERS_SOME,
	WRITERS_UNKNOWN /* as for another user's file, or on NFS */
};

/* Does any process have this file open for writing? */
enum writers access_find_writers(const char *path);
/*
 * Even where times are sound, a program that has a file mapped, or is within one long write, can
 * change it with no new ctime. Returns true if it has made sure that from now on none can.
 */
bool access_make_writes_show(const char *path);

enum acl_kind {
	ACL_OF_FILE,
	ACL_FOR_NEW_FILES
};

/* An access control list as opaque bytes; empty if there is none. */
void access_get_acl(const char *path, enum acl_kind kind, struct buffer *out);
/*
 * Where there is a list, the group's bits in a mode are only its mask. Does the list deny the
 * `needed` bits (04 to read) to the file's group, or to a user who may be in it? So that few files
 * cost a call, it is read only if the mode gives those bits to the group and not to others.
 */
bool access_acl_bars_group(const char *path, mode_t mode, unsigned needed);
/* Gives `to` the list that `from` has, or none. Returns false if it could not. */
bool access_copy_acl(const char *from, const char *to, enum acl_kind kind);

/* A user's extended attribute. `out` stays empty if the file has none of that name. */
void access_get_attribute(const char *path, const char *name, struct buffer *out);
/* A `text` of NULL removes the attribute. Returns false if the file system refuses. */
bool access_set_attribute(const char *path, const char *name, const char *text);
