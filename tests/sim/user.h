/*
 * The commands, as the simulation's actors and its observer give them. A tree is written as text:
 * "a=1 day/b=2", with large files as table.h has them. Each call stands for a process, and has its
 * own connection.
 */
#pragma once

#include "core/prune/prune.h"
#include "core/write/commit.h"

#define HOME "lake/data"
/* The encrypted layout takes the packed one's steps, so most tests leave it out. */
#define CLEAR_LAYOUTS LAYOUT_ENCRYPTED
/* How many of those keep their bytes in objects. The first of them is LAYOUT_SHARED. */
#define OBJECT_LAYOUTS (CLEAR_LAYOUTS - LAYOUT_SHARED)

/* Of the versions that user_save() and user_commit() make. */
extern enum layout_id user_layout;
/* A save is resumable from its start. */
extern bool user_saves_are_large;
/* The actors are on one machine, and so can tell that a resumable writer has died. */
extern bool user_shares_cache;

void user_set_password(void);
struct dataset *user_open(const char *path);
/* Writes plain files, as another program would. */
struct error *user_plant(const char *dir, const char *tree);

/* `version` may be NULL. It is set, even beside an error, if a name would have been printed. */
struct error *user_save(const char *tree, struct publish_options options, char **version);
/* As user_save(), but it fails once all its bytes are stored. */
void user_save_in_vain(const char *tree, struct publish_options options);
struct error *user_restore(const char *selector, struct publish_options options, char **version);
struct error *user_begin(char **id);
struct error *user_task(const char *id, const char *task, const char *tree, bool *won);
struct error *user_commit(const char *id, struct publish_options options, char **version);
/* Commits without the tasks that began and have no winner, as --expect-tasks allows. */
struct error *user_commit_winners(const char *id, char **version);
struct error *user_abort(const char *id);
struct error *user_prune(const char *path, struct prune_options options);
struct error *user_tag(const char *tag, const char *selector);

/* Reads every file of a version and checks it. */
struct error *user_read(struct dataset *dataset, struct version *version, char **tree);
/* Lets the grace period pass and prunes, until all that is dead has gone. */
struct error *user_sweep(const char *path);
/* Gives a file or a directory that belongs to no visible version, tag or archive, or NULL. */
struct error *user_find_litter(const char *path, char **out);

/*
 * A watcher for the store. Intact: all that the visible versions name is there, and they load. The
 * load is what shows an object that the collector's walk overlooks.
 */
void user_watch_intact(const char *path);
/* A watcher for a store in which nothing rots, so that any record of damage is false. */
void user_watch_no_damage(const char *path);
/* Fails the test unless the packed version has all the shape of edited tables, or of trained
 * models. */
void user_expect_full_shape(const char *selector);
void user_expect_differences(const char *selector);
