/*
 * What a mount shows is made of branches: folders, histories and versions. A node is a file, a
 * directory or a link. Its number is its branch's number and a spot that only that branch
 * understands, so a mount keeps nothing for each node, however many the kernel knows.
 */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"

enum entry_kind {
	ENTRY_NONE, /* there is no such name */
	ENTRY_FILE,
	ENTRY_DIR,
	ENTRY_LINK,
};

#define LASTS_FOR_EVER (365 * DAY)

struct entry {
	enum entry_kind kind;
	uint64_t node, size;
	unsigned permissions;
	int64_t modified;
	/* When its branch appeared. This tells other programs' caches that it is a new file. */
	int64_t appeared;
	int64_t lasts; /* for how long its name is sure to stand for this node, or for none */
};

/* A listing that starts from `next` goes on after this entry. Returns false if it has no room. */
typedef bool entry_fn(const char *name, const struct entry *entry, uint64_t next, void *arg);

struct listener {
	uint64_t from; /* 0, or a `next` that an earlier listing gave */
	entry_fn *visit;
	void *arg;
};

struct branch;
struct opened;

/* All are thread-safe. The last three are only for a branch that has such nodes. */
struct branch_ops {
	struct error *(*describe)(struct branch *, uint32_t spot, struct entry *out);
	struct error *(*look_up)(struct branch *, uint32_t spot, const char *name,
				 struct entry *out);
	struct error *(*list)(struct branch *, uint32_t spot, struct listener);
	void (*free)(struct branch *);
	struct error *(*open)(struct branch *, uint32_t spot, struct opened *out);
	char *(*read_link)(struct branch *);
};

/* The first member of each branch's own struct. */
struct branch {
	const struct branch_ops *ops;
	struct branches *all;
	uint32_t number; /* never used again */
	int64_t appeared;
	atomic_uint users;
};

struct branches *branches_new(void);
/* Frees the branches that are left too. */
void branches_free(struct branches *all);

/* Numbers a new branch, which then stays until it is retired. */
void branch_add(struct branches *all, struct branch *branch, const struct branch_ops *ops);
/* Nobody finds the branch any more, and it goes with its last user. Takes NULL too. */
void branch_retire(struct branch *branch);

/* ERR_NOT_FOUND if the node's branch has been retired. */
struct error *branch_of_node(struct branches *all, uint64_t node, struct branch **out) MUST_USE;
void branch_leave(struct branch *branch);
DEFINE_DROP(branch_drop, struct branch, branch_leave)

static inline uint32_t node_spot(uint64_t node)
{
	return (uint32_t)node;
}

/* A node of this branch that anyone might read, and whose name lasts for ever. */
struct entry branch_entry(const struct branch *branch, uint32_t spot, enum entry_kind kind);
