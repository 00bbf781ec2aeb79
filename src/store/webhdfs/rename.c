/*
 * Renaming, under two sets of rules. A NameNode heeds `renameoptions`: it refuses or replaces what
 * is at the target, as asked, and answers with an empty body. HttpFS ignores them: it never
 * replaces, moves the source inside a target that is a directory, and answers true or false. Until
 * a server has shown that it heeds them, both ends are looked at first.
 */
#include "base/path.h"
#include "store/webhdfs/internal.h"

#define REPLACE_TRIES 8

struct move {
	struct backend *backend;
	const char *from, *to;
	bool replace;
	const struct file_status *source; /* NULL if it is not known */

	bool plain_rules, moved, unanswered;
};

static struct error *read_verdict(struct webhdfs_call *call)
{
	struct move *move = call->http.arg;
	const struct buffer *body = &call->http.reply.body;
	move->plain_rules = body->size != 0;
	if (move->plain_rules)
		return reply_read_boolean(body, &move->moved);
	call->hdfs->heeds_rename_options = move->moved = true;
	return NULL;
}

/* Sending it again is safe: once it has worked, there is no source. */
static struct error *send_rename(struct move *move)
{
	SCOPED(webhdfs_call_release)
	struct webhdfs_call call =
		webhdfs_call_new(move->backend, "PUT", "RENAME", "rename", move->from);
	SCOPED(str_drop) char *destination = str_format("/%s", move->to);
	query_add(&call.query, "destination", destination);
	query_add(&call.query, "renameoptions", move->replace ? "OVERWRITE" : "NONE");
	call.read = read_verdict;
	call.http.arg = move;
	struct error *err = webhdfs_call_run(&call);
	move->unanswered |= call.http.unanswered;
	return err;
}

static struct error *look(const struct move *move, const char *path, bool *exists,
			  struct file_status *out)
{
	struct error *err = webhdfs_status(move->backend, path, out);
	*exists = !err;
	return error_ignore(err, ERR_NOT_FOUND);
}

static struct error *failure(const struct move *move, enum error_kind kind, const char *why)
{
	const char *prefix = move->backend->url_prefix;
	return error_new(kind, "cannot rename %s%s to %s%s: %s", prefix, move->from, prefix,
			 move->to, why);
}

static struct error *taken(const struct move *move)
{
	return failure(move, ERR_CONFLICT, "the name is taken");
}

static bool is_source(const struct move *move, const struct file_status *found)
{
	const struct file_status *source = move->source;
	if (source->id && found->id)
		return source->id == found->id;
	return source->kind == found->kind && source->size == found->size &&
	       source->modified == found->modified;
}

static struct error *check_target(const struct move *move)
{
	struct file_status target;
	bool exists;
	TRY(look(move, move->to, &exists, &target));
	return exists && !(move->replace && target.kind == STORE_FILE) ? taken(move) : NULL;
}

/* A directory may have taken the name since we looked. The source then comes back out of it. */
static struct error *undo_if_inside(const struct move *move)
{
	SCOPED(str_drop) char *inside = path_join(move->to, path_base(move->from));
	struct file_status found;
	bool exists;
	TRY(look(move, inside, &exists, &found));
	if (!exists || !is_source(move, &found))
		return NULL;
	TRY(send_rename(&(struct move){ move->backend, inside, move->from }));
	return taken(move);
}

static struct error *confirm(const struct move *move)
{
	return move->plain_rules && move->source ? undo_if_inside(move) : NULL;
}

/* With the source gone after a lost reply, the target tells whether that was our doing. */
static struct error *settle_lost(const struct move *move, const struct file_status *target)
{
	TRY(confirm(move));
	bool told_apart = move->source && move->source->kind == STORE_FILE && !move->replace;
	return !told_apart || is_source(move, target) ? NULL : taken(move);
}

/* Finds the reason for a "false", or for a refusal that says too little, which it takes. */
static struct error *explain(const struct move *move, struct error *owned)
{
	SCOPED(error_drop) struct error *refusal = owned;
	struct file_status source, target;
	bool has_source, has_target;
	TRY(look(move, move->from, &has_source, &source));
	TRY(look(move, move->to, &has_target, &target));
	if (!has_source && has_target && move->unanswered)
		return settle_lost(move, &target);
	if (!has_source)
		return failure(move, ERR_NOT_FOUND, "it is not there");
	if (has_target && !(refusal && move->replace && target.kind == STORE_FILE))
		return taken(move);
	if (refusal)
		return TAKE(refusal);
	SCOPED(str_drop) char *parent = path_dir(move->to);
	TRY(look(move, parent, &has_target, &target));
	if (!has_target)
		return failure(move, ERR_NOT_FOUND, "there is no such directory");
	/* What was in the way has gone since. */
	return taken(move);
}

static struct error *move_once(struct move *move)
{
	const char *problem = webhdfs_name_problem(move->to);
	if (problem)
		return failure(move, ERR_FAILED, problem);
	if (!webhdfs_of(move->backend)->heeds_rename_options)
		TRY(check_target(move));
	struct error *err = send_rename(move);
	if (!err && move->moved)
		return confirm(move);
	bool unclear =
		!err || error_is(err, ERR_FAILED) ||
		(move->unanswered && (error_is(err, ERR_NOT_FOUND) || error_is(err, ERR_CONFLICT)));
	return unclear ? explain(move, err) : err;
}

struct error *webhdfs_rename(struct backend *backend, const char *from, const char *to)
{
	struct move move = { backend, from, to };
	struct file_status source;
	if (!webhdfs_of(backend)->heeds_rename_options) {
		TRY(webhdfs_status(backend, from, &source));
		move.source = &source;
	}
	return move_once(&move);
}

struct error *webhdfs_publish(struct backend *backend, const char *temp,
			      const struct file_status *status, const char *path, bool replace)
{
	struct move move = { backend, temp, path, replace, status };
	for (int tries = 1;; tries++) {
		move.plain_rules = move.moved = false;
		SCOPED(error_drop) struct error *err = move_once(&move);
		bool blocked = error_is(err, ERR_CONFLICT) && move.plain_rules && !move.moved;
		if (!replace || !blocked || tries == REPLACE_TRIES)
			return TAKE(err);
		/*
		 * A server that ignores `renameoptions` never replaces, so the name has to be free
		 * for a moment.
		 */
		TRY(webhdfs_remove(backend, path));
	}
}
