#include "cli/fuse.h"

#define LOAD_INSTEAD "'dsver load' fetches a version, or a part of it, without a mount"

#ifdef HAVE_FUSE

#define FUSE_USE_VERSION 35

#include <errno.h>
#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <poll.h>
#include <unistd.h>

#include "base/index.h"
#include "base/interrupt.h"
#include "base/portable.h"
#include "cli/console.h"

#define DEVICE "/dev/fuse"
#define MOST_WORKERS 64
#define MOST_MESSAGES 1000
#define BLOCK_BYTES (128 * KIB)
/* "." and ".." come before a listing's own entries. */
#define DOTS 2

struct attachment {
	struct mount *mount;
	struct fuse_session *session;
	uid_t user;
	gid_t group;
	int ended[2];		   /* a pipe, which is readable once the workers are to end */
	pthread_mutex_t receiving; /* held by the one worker that waits for the kernel */
	atomic_uint idle;
	/* These are under `receiving`. */
	pthread_t workers[MOST_WORKERS];
	size_t worker_count;

	pthread_mutex_t telling;
	struct index told; /* the hashes of the messages that have been printed */
};

static struct attachment *attachment_of(fuse_req_t request)
{
	return fuse_req_userdata(request);
}

static uint64_t node_of(fuse_req_t request, fuse_ino_t inode)
{
	return inode == FUSE_ROOT_ID ? mount_top(attachment_of(request)->mount) : inode;
}

/* The kernel and its programs try again and again, so each message is printed only once. */
static void tell_once(struct attachment *attachment, const struct error *err)
{
	uint64_t hash = index_hash(err->message, strlen(err->message));
	size_t tried = 0;
	pthread_mutex_lock(&attachment->telling);
	if (attachment->told.count == MOST_MESSAGES) {
		index_release(&attachment->told);
		attachment->told = (struct index){ 0 };
	}
	if (!index_next(&attachment->told, hash, &tried)) {
		index_add(&attachment->told, hash, 0);
		console_error(err);
	}
	pthread_mutex_unlock(&attachment->telling);
}

/* If there is an error, replies with it and returns true. */
static bool failed(fuse_req_t request, struct error *err)
{
	if (!err)
		return false;
	if (!error_is(err, ERR_INTERRUPTED))
		tell_once(attachment_of(request), err);
	error_free(err);
	fuse_reply_err(request, EIO);
	return true;
}

static struct timespec timespec_of(int64_t time)
{
	int64_t part = (time % SECOND + SECOND) % SECOND;
	return (struct timespec){ (time - part) / SECOND, part * 1000000 };
}

static double seconds_of(int64_t duration)
{
	return (double)GREATER(duration, 0) / SECOND;
}

/* A directory has one link, which tells find(1) that its subdirectories were not counted. */
static struct fuse_entry_param param_of(fuse_req_t request, const struct entry *entry)
{
	static const mode_t types[] = {
		[ENTRY_FILE] = S_IFREG, [ENTRY_DIR] = S_IFDIR, [ENTRY_LINK] = S_IFLNK | 0777
	};
	return (struct fuse_entry_param){
		.ino = entry->node,
		.attr = { .st_ino = entry->node,
			  .st_mode = types[entry->kind] | entry->permissions,
			  .st_nlink = 1,
			  .st_uid = attachment_of(request)->user,
			  .st_gid = attachment_of(request)->group,
			  .st_size = (off_t)entry->size,
			  .st_blksize = BLOCK_BYTES,
			  .st_blocks = (blkcnt_t)((entry->size + 511) / 512),
			  .st_atim = timespec_of(entry->modified),
			  .st_mtim = timespec_of(entry->modified),
			  .st_ctim = timespec_of(entry->appeared) },
		.attr_timeout = seconds_of(LASTS_FOR_EVER),
		.entry_timeout = seconds_of(entry->lasts),
	};
}

static void on_init(void *attachment, struct fuse_conn_info *connection)
{
	(void)attachment;
	/* A node never changes, and every listing has its entries' attributes at hand. */
	connection->want &= ~(unsigned)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_READDIRPLUS_AUTO |
					FUSE_CAP_SPLICE_READ);
	connection->max_background = connection->congestion_threshold = MOST_WORKERS;
}

static void on_lookup(fuse_req_t request, fuse_ino_t dir, const char *name)
{
	struct entry entry;
	if (failed(request, mount_look_up(attachment_of(request)->mount, node_of(request, dir),
					  name, &entry)))
		return;
	struct fuse_entry_param param = param_of(request, &entry);
	fuse_reply_entry(request, &param);
}

static void on_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info)
{
	(void)info;
	struct entry entry;
	if (failed(request,
		   mount_describe(attachment_of(request)->mount, node_of(request, inode), &entry)))
		return;
	struct fuse_entry_param param = param_of(request, &entry);
	fuse_reply_attr(request, &param.attr, param.attr_timeout);
}

static void on_readlink(fuse_req_t request, fuse_ino_t link)
{
	SCOPED(str_drop) char *target = NULL;
	if (!failed(request, mount_read_link(attachment_of(request)->mount, link, &target)))
		fuse_reply_readlink(request, target);
}

struct reply {
	fuse_req_t request;
	bool has_attributes;
	char *data;
	size_t size, capacity;
};

static bool reply_add(struct reply *reply, const char *name, const struct entry *entry, off_t next)
{
	struct fuse_entry_param param = param_of(reply->request, entry);
	char *end = reply->data + reply->size;
	size_t room = reply->capacity - reply->size;
	size_t size =
		reply->has_attributes
			? fuse_add_direntry_plus(reply->request, end, room, name, &param, next)
			: fuse_add_direntry(reply->request, end, room, name, &param.attr, next);
	reply->size += size <= room ? size : 0;
	return size <= room;
}

static bool add_entry(const char *name, const struct entry *entry, uint64_t next, void *reply)
{
	return reply_add(reply, name, entry, (off_t)next + DOTS);
}

static void list(struct reply reply, fuse_ino_t inode, off_t from)
{
	SCOPED(str_drop) char *data = reply.data = memory_check(malloc(reply.capacity));
	struct entry dir = { ENTRY_DIR, node_of(reply.request, inode) };
	for (; from < DOTS; from++)
		reply_add(&reply, from ? ".." : ".", &dir, from + 1);
	size_t dots = reply.size;
	struct error *err =
		mount_list(attachment_of(reply.request)->mount, dir.node,
			   (struct listener){ (uint64_t)from - DOTS, add_entry, &reply });
	/* The kernel asks for what follows these entries, and meets the error then. */
	if (reply.size > dots)
		error_drop(&err);
	if (!failed(reply.request, err))
		fuse_reply_buf(reply.request, data, reply.size);
}

static void on_readdir(fuse_req_t request, fuse_ino_t dir, size_t size, off_t from,
		       struct fuse_file_info *info)
{
	(void)info;
	list((struct reply){ request, false, .capacity = size }, dir, from);
}

static void on_readdirplus(fuse_req_t request, fuse_ino_t dir, size_t size, off_t from,
			   struct fuse_file_info *info)
{
	(void)info;
	list((struct reply){ request, true, .capacity = size }, dir, from);
}

static struct mount_file *file_of(const struct fuse_file_info *info)
{
	return (struct mount_file *)(uintptr_t)info->fh; /* NOLINT(performance-no-int-to-ptr) */
}

static void on_open(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info)
{
	struct mount *mount = attachment_of(request)->mount;
	struct mount_file *file = NULL;
	if (failed(request, mount_open(mount, inode, &file)))
		return;
	info->fh = (uintptr_t)file;
	info->keep_cache = true;
	if (fuse_reply_open(request, info) != 0)
		mount_close(mount, file);
}

static void on_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
		    struct fuse_file_info *info)
{
	(void)inode;
	SCOPED(str_drop) char *bytes = memory_check(malloc(size + 1));
	size_t got = 0;
	if (!failed(request, mount_read(file_of(info), (uint64_t)offset, size, bytes, &got)))
		fuse_reply_buf(request, bytes, got);
}

static void on_release(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info)
{
	(void)inode;
	mount_close(attachment_of(request)->mount, file_of(info));
	fuse_reply_err(request, 0);
}

static void end_workers(struct attachment *attachment)
{
	if (write(attachment->ended[1], "", 1) < 0)
		abort();
}

/* Returns false when there will be no more requests. */
static bool receive(struct attachment *attachment, struct fuse_buf *request)
{
	struct pollfd watched[] = { { attachment->ended[0], POLLIN },
				    { fuse_session_fd(attachment->session), POLLIN } };
	int size = -EAGAIN;
	while (size == -EAGAIN || size == -EINTR) {
		if (poll(watched, COUNT_OF(watched), -1) > 0 && watched[0].revents)
			return false;
		size = fuse_session_receive_buf(attachment->session, request);
	}
	if (size <= 0)
		end_workers(attachment);
	return size > 0;
}

static void *work(void *arg);

static int add_worker(struct attachment *attachment)
{
	int failure = pthread_create(&attachment->workers[attachment->worker_count], NULL, work,
				     attachment);
	attachment->worker_count += !failure;
	return failure;
}

/*
 * libfuse's own loop ends its threads by cancelling them, and only from a signal handler of its
 * own. Our workers take turns to wait for a request, and one is added whenever all are busy.
 */
static void *work(void *arg)
{
	struct attachment *attachment = arg;
	struct fuse_buf request = { 0 };
	for (bool goes_on = true; goes_on;) {
		attachment->idle++;
		pthread_mutex_lock(&attachment->receiving);
		goes_on = receive(attachment, &request);
		if (!--attachment->idle && goes_on && attachment->worker_count < MOST_WORKERS)
			add_worker(attachment);
		pthread_mutex_unlock(&attachment->receiving);
		if (goes_on)
			fuse_session_process_buf(attachment->session, &request);
	}
	free(request.mem);
	return NULL;
}

struct error *attachment_check(void)
{
	SCOPED(fd_drop) int device = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (device >= 0)
		return NULL;
	return error_hint(
		error_new(ERR_UNSUPPORTED, "cannot mount here: " DEVICE ": %s", strerror(errno)),
		LOAD_INSTEAD "; a container needs --device " DEVICE " --cap-add SYS_ADMIN");
}

/* Without allow_other, the kernel lets no other user in, whatever the permissions say. */
static struct fuse_session *session_new(struct attachment *attachment, const char *label)
{
	static const struct fuse_lowlevel_ops ops = { .init = on_init,
						      .lookup = on_lookup,
						      .getattr = on_getattr,
						      .readlink = on_readlink,
						      .open = on_open,
						      .read = on_read,
						      .release = on_release,
						      .readdir = on_readdir,
						      .readdirplus = on_readdirplus };
	SCOPED(str_drop) char *source = str_format("fsname=%s", label);
	SCOPED(str_drop) char *options = str_copy("-oro,default_permissions,subtype=dsver");
	SCOPED(fuse_opt_free_args) struct fuse_args args = { 0 };
	if (fuse_opt_add_opt_escaped(&options, source) || fuse_opt_add_arg(&args, "dsver") ||
	    fuse_opt_add_arg(&args, options))
		return NULL;
	return fuse_session_new(&args, &ops, sizeof(ops), attachment);
}

struct error *attachment_start(struct mount *mount, const char *dir, const char *label,
			       struct attachment **out)
{
	int ended[2];
	if (portable_pipe(ended) != 0)
		return error_errno(errno, "cannot mount at %s", dir);
	SCOPED(attachment_drop) struct attachment *attachment = NEW(struct attachment);
	*attachment =
		(struct attachment){ mount, NULL, getuid(), getgid(), { ended[0], ended[1] } };
	pthread_mutex_init(&attachment->receiving, NULL);
	pthread_mutex_init(&attachment->telling, NULL);
	attachment->session = session_new(attachment, label);
	if (!attachment->session || fuse_session_mount(attachment->session, dir) != 0)
		return error_hint(error_new(ERR_FAILED, "cannot mount at %s", dir),
				  "it takes fusermount3, of the package fuse3, and leave to write "
				  "to that directory; " LOAD_INSTEAD);
	/* The kernel may withdraw a request after poll() has told of it. */
	fcntl(fuse_session_fd(attachment->session), F_SETFL, O_NONBLOCK);
	pthread_mutex_lock(&attachment->receiving);
	int failure = add_worker(attachment);
	pthread_mutex_unlock(&attachment->receiving);
	if (failure)
		return error_errno(failure, "cannot start a thread");
	*out = TAKE(attachment);
	return NULL;
}

void attachment_wait(struct attachment *attachment)
{
	struct pollfd ended = { attachment->ended[0], POLLIN };
	while (!interrupt_signal() && poll(&ended, 1, 0) <= 0)
		error_free(interrupt_wait(ended.fd, POLLIN, -1));
}

void attachment_end(struct attachment *attachment)
{
	end_workers(attachment);
	interrupt_request();
	pthread_mutex_lock(&attachment->receiving);
	size_t workers = attachment->worker_count;
	pthread_mutex_unlock(&attachment->receiving);
	for (size_t i = 0; i < workers; i++)
		pthread_join(attachment->workers[i], NULL);
	if (attachment->session) {
		fuse_session_unmount(attachment->session);
		fuse_session_destroy(attachment->session);
	}
	close(attachment->ended[0]);
	close(attachment->ended[1]);
	pthread_mutex_destroy(&attachment->receiving);
	pthread_mutex_destroy(&attachment->telling);
	index_release(&attachment->told);
	free(attachment);
}

#else

struct error *attachment_check(void)
{
	return error_hint(error_new(ERR_UNSUPPORTED,
				    "this dsver cannot mount: it was built without libfuse3"),
			  LOAD_INSTEAD "; or install libfuse3-dev and build dsver again");
}

struct error *attachment_start(struct mount *mount, const char *dir, const char *label,
			       struct attachment **out)
{
	(void)mount, (void)dir, (void)label, (void)out;
	return attachment_check();
}

void attachment_wait(struct attachment *attachment)
{
	(void)attachment;
}

void attachment_end(struct attachment *attachment)
{
	(void)attachment;
}

#endif
