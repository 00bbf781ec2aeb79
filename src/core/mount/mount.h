/*
 * Datasets as a read-only tree of nodes, for a file system to show. Nothing here knows of FUSE.
 * After mount_new(), all calls are thread-safe. A name that is not there is ENTRY_NONE, so every
 * error means that something could not be read.
 */
#pragma once

#include "core/mount/branch.h"
#include "core/mount/reading.h"
#include "core/read/root.h"

struct mount;
/*
 * Shows the version of each member that the selector chooses or, if that is NULL, all versions.
 * Borrows the members and the reading.
 */
struct error *mount_new(struct members *members, const struct selector *selector,
			struct reading *reading, struct mount **out) MUST_USE;
/* Closes the files that are still open. */
void mount_free(struct mount *mount);
DEFINE_DROP(mount_drop, struct mount, mount_free)

/* The node of the top directory. */
uint64_t mount_top(const struct mount *mount);

struct error *mount_describe(struct mount *mount, uint64_t node, struct entry *out) MUST_USE;
struct error *mount_look_up(struct mount *mount, uint64_t dir, const char *name, struct entry *out)
	MUST_USE;
/* An error may come after some entries, which are right. The listing is then not complete. */
struct error *mount_list(struct mount *mount, uint64_t dir, struct listener to) MUST_USE;
struct error *mount_read_link(struct mount *mount, uint64_t link, char **out) MUST_USE;

struct mount_file;
struct error *mount_open(struct mount *mount, uint64_t file, struct mount_file **out) MUST_USE;
/* As reading_read(). */
struct error *mount_read(struct mount_file *file, uint64_t offset, size_t length, char *out,
			 size_t *got) MUST_USE;
void mount_close(struct mount *mount, struct mount_file *file);
