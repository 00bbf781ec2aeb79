#include "core/mount/mount.h"

#include <sys/queue.h>

#include "core/dataset/keyring.h"
#include "core/dataset/recognize.h"
#include "core/mount/folder.h"
#include "core/mount/payload.h"
#include "core/mount/timeline.h"
#include "core/version/renamed.h"

struct mount_file {
	struct opened opened;
	LIST_ENTRY(mount_file) others;
};

struct mount {
	struct branches *branches;
	struct stretches *stretches;
	uint64_t top;
	pthread_mutex_t lock;
	LIST_HEAD(, mount_file) open_files;
};

static struct origin origin_of(const struct mount *mount, const struct member *member)
{
	return (struct origin){ member->dataset, mount->branches, mount->stretches };
}

static struct error *refuse_archive(const struct member *member)
{
	return error_hint(
		error_new(ERR_UNSUPPORTED,
			  "version %s of %s is archived, and an archive cannot be read in "
			  "place",
			  member->version.name, member->dataset->url),
		"'dsver load' unpacks it, and 'dsver restore' makes it a version again");
}

static struct error *add_version(struct mount *mount, struct member *member, struct entry *out)
{
	if (member->version.archive)
		return refuse_archive(member);
	SCOPED(memory_drop) struct snapshot *snapshot = NEW(struct snapshot);
	TRY(snapshot_init(snapshot, origin_of(mount, member), &member->version));
	payload_add(snapshot);
	*out = payload_top(snapshot);
	return snapshot_hold(TAKE(snapshot), &member->version);
}

/* Each version lies where a load would put it. */
static struct error *add_versions(struct mount *mount, struct folder *top, struct members *members,
				  const struct selector *selector)
{
	TRY(members_resolve(members, selector, RECORD_WHOLE));
	TRY(members_check_apart(members));
	for (size_t i = 0; i < members->count; i++) {
		struct entry payload = { 0 };
		TRY(add_version(mount, &members->items[i], &payload));
		if (!members->root && payload.kind == ENTRY_DIR)
			mount->top = payload.node;
		else
			folder_put(top, member_name(&members->items[i]), payload);
	}
	return NULL;
}

/*
 * A history reads no version until a program asks, and by then a wrong password could show only as
 * EIO. So it is unlocked now. A reader of clear versions may be denied the key records.
 */
static struct error *unlock_history(struct member *member, size_t index, void *arg)
{
	(void)index, (void)arg;
	struct error *err = keyring_unlock(member->dataset);
	return dataset_is_encrypted(member->dataset) || password_is_set()
		       ? err
		       : error_ignore(err, ERR_DENIED, ERR_FAILED);
}

static struct error *add_histories(struct mount *mount, struct folder *top, struct members *members)
{
	if (!members->root) {
		TRY(renamed_check(members->items->dataset));
		TRY(dataset_check_exists(members->items->dataset));
	}
	TRY(members_each(members, unlock_history, NULL));
	for (size_t i = 0; i < members->count; i++)
		folder_merge(top, members->items[i].key,
			     timeline_add(origin_of(mount, &members->items[i])));
	return NULL;
}

struct error *mount_new(struct members *members, const struct selector *selector,
			struct reading *reading, struct mount **out)
{
	SCOPED(mount_drop) struct mount *mount = NEW(struct mount);
	*mount = (struct mount){ branches_new(), stretches_new(reading) };
	pthread_mutex_init(&mount->lock, NULL);
	struct folder *top = folder_add(mount->branches);
	mount->top = folder_entry(top).node;
	for (size_t i = 0; i < members->count; i++)
		reading_adopt(reading, members->items[i].dataset);
	TRY(selector ? add_versions(mount, top, members, selector)
		     : add_histories(mount, top, members));
	*out = TAKE(mount);
	return NULL;
}

static void file_free(struct mount_file *file)
{
	reading_close(file->opened.file);
	stretch_leave(file->opened.stretch);
	free(file);
}

void mount_free(struct mount *mount)
{
	for (struct mount_file *file = LIST_FIRST(&mount->open_files), *next; file; file = next) {
		next = LIST_NEXT(file, others);
		file_free(file);
	}
	branches_free(mount->branches);
	stretches_free(mount->stretches);
	pthread_mutex_destroy(&mount->lock);
	free(mount);
}

uint64_t mount_top(const struct mount *mount)
{
	return mount->top;
}

struct error *mount_describe(struct mount *mount, uint64_t node, struct entry *out)
{
	SCOPED(branch_drop) struct branch *branch = NULL;
	TRY(branch_of_node(mount->branches, node, &branch));
	return branch->ops->describe(branch, node_spot(node), out);
}

struct error *mount_look_up(struct mount *mount, uint64_t dir, const char *name, struct entry *out)
{
	SCOPED(branch_drop) struct branch *branch = NULL;
	TRY(branch_of_node(mount->branches, dir, &branch));
	return branch->ops->look_up(branch, node_spot(dir), name, out);
}

struct error *mount_list(struct mount *mount, uint64_t dir, struct listener to)
{
	SCOPED(branch_drop) struct branch *branch = NULL;
	TRY(branch_of_node(mount->branches, dir, &branch));
	return branch->ops->list(branch, node_spot(dir), to);
}

struct error *mount_read_link(struct mount *mount, uint64_t link, char **out)
{
	SCOPED(branch_drop) struct branch *branch = NULL;
	TRY(branch_of_node(mount->branches, link, &branch));
	*out = branch->ops->read_link(branch);
	return NULL;
}

struct error *mount_open(struct mount *mount, uint64_t file, struct mount_file **out)
{
	SCOPED(branch_drop) struct branch *branch = NULL;
	struct opened opened;
	TRY(branch_of_node(mount->branches, file, &branch));
	TRY(branch->ops->open(branch, node_spot(file), &opened));
	*out = NEW(struct mount_file);
	(*out)->opened = opened;
	pthread_mutex_lock(&mount->lock);
	LIST_INSERT_HEAD(&mount->open_files, *out, others);
	pthread_mutex_unlock(&mount->lock);
	return NULL;
}

struct error *mount_read(struct mount_file *file, uint64_t offset, size_t length, char *out,
			 size_t *got)
{
	return reading_read(file->opened.file, offset, length, out, got);
}

void mount_close(struct mount *mount, struct mount_file *file)
{
	pthread_mutex_lock(&mount->lock);
	LIST_REMOVE(file, others);
	pthread_mutex_unlock(&mount->lock);
	file_free(file);
}
