#include "core/delta/replay.h"

#include "base/interrupt.h"
#include "core/dataset/fields.h"
#include "core/delta/checkpoint.h"

struct replay {
	const struct delta_log *log;
	struct delta_files *files;
	json_t *protocol, *metadata;
};

static void replay_release(struct replay *replay)
{
	json_decref(TAKE(replay->protocol));
	json_decref(TAKE(replay->metadata));
}

static void take_body(json_t **slot, const json_t *body)
{
	if (!body)
		return;
	json_decref(*slot);
	*slot = json_deep_copy(body);
}

static struct error *apply(json_t *action, void *arg)
{
	struct replay *replay = arg;
	take_body(&replay->protocol, json_object_get(action, "protocol"));
	take_body(&replay->metadata, json_object_get(action, "metaData"));
	return delta_files_put_action(replay->files, action);
}

static struct error *start_at(struct replay *replay, int64_t checkpoint)
{
	const struct dataset *dataset = replay->log->dataset;
	replay_release(replay);
	delta_files_release(replay->files);
	if (checkpoint == NO_COMMIT)
		return NULL;
	const struct delta_entry *entry = delta_log_find(replay->log, checkpoint, ENTRY_CHECKPOINT);
	if (!entry)
		return error_new(ERR_UNSUPPORTED, "the checkpoint is not dsver's");
	SCOPED(str_drop) char *key = delta_log_key(checkpoint, ENTRY_CHECKPOINT);
	SCOPED(source_drop) struct source *source = NULL;
	TRY(store_read(dataset->store, key, entry->size, NULL, &source));
	return error_wrap(checkpoint_read(source, apply, replay), "cannot use %s/%s", dataset->url,
			  key);
}

static struct error *apply_commit(struct replay *replay, int64_t number)
{
	SCOPED(delta_commit_release) struct delta_commit commit = { 0 };
	SCOPED(buffer_release) struct buffer text = { 0 };
	const struct delta_entry *entry = delta_log_find(replay->log, number, ENTRY_COMMIT);
	TRY(interrupt_check());
	if (!entry)
		return error_new(ERR_UNSUPPORTED, "the commits before the checkpoint are gone");
	TRY(delta_log_read(replay->log, entry, &commit, &text));
	for (const char *line = buffer_text(&text), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		json_auto_t *action = json_loadb(line, (size_t)(end - line), 0, NULL);
		TRY(apply(action, replay));
	}
	return NULL;
}

static struct error *check_files(const struct replay *replay, const struct delta_commit *commit)
{
	if (delta_digest_equal(delta_digest_of(replay->files), commit->digest))
		return NULL;
	return error_new(ERR_DAMAGED, "the commits in %s/" DELTA_LOG_DIR " do not add up",
			 replay->log->dataset->url);
}

/* Tries each checkpoint from the newest down, and then the first commit. */
static struct error *replay_commits(struct replay *replay, int64_t number,
				    const struct delta_commit *commit, bool is_strict)
{
	const struct delta_log *log = replay->log;
	for (size_t i = log->count + 1; i--;) {
		const struct delta_entry *entry = i ? &log->items[i - 1] : NULL;
		if (entry && (entry->kind != ENTRY_CHECKPOINT || entry->number > number))
			continue;
		int64_t at = entry ? entry->number : NO_COMMIT;
		struct error *err = start_at(replay, at);
		while (!err && at < number)
			err = apply_commit(replay, ++at);
		if (!err)
			err = check_files(replay, commit);
		if (!error_catch(&err, ERR_UNSUPPORTED) &&
		    (is_strict || !error_catch(&err, ERR_DAMAGED)))
			return err;
	}
	return error_new(is_strict ? ERR_UNSUPPORTED : ERR_DAMAGED,
			 "%s/" DELTA_LOG_DIR " has no checkpoint that dsver can read",
			 log->dataset->url);
}

struct error *delta_replay(const struct delta_log *log, int64_t number,
			   const struct delta_commit *commit, struct delta_files *out)
{
	SCOPED(replay_release) struct replay replay = { log, out };
	if (!commit->digest.count)
		return NULL;
	if (commit->has_recent) {
		struct error *err = start_at(&replay, commit->base);
		delta_files_put_all(out, &commit->recent);
		if (!err)
			err = check_files(&replay, commit);
		if (!error_catch(&err, ERR_UNSUPPORTED) && !error_catch(&err, ERR_DAMAGED))
			return err;
	}
	return replay_commits(&replay, number, commit, false);
}

static bool agree_in(const json_t *a, const json_t *b, const char *member)
{
	return json_equal(json_object_get(a, member), json_object_get(b, member));
}

struct error *delta_replay_strictly(const struct delta_log *log, struct delta_files *out)
{
	SCOPED(replay_release) struct replay replay = { log, out };
	const struct delta_commit *head = &log->head;
	TRY(replay_commits(&replay, log->last, head, true));
	if (agree_in(replay.protocol, head->protocol, "writerFeatures") &&
	    agree_in(replay.metadata, head->metadata, "schemaString") &&
	    agree_in(replay.metadata, head->metadata, "partitionColumns"))
		return NULL;
	return error_new(ERR_DAMAGED, "the commits in %s/" DELTA_LOG_DIR " disagree on the schema",
			 log->dataset->url);
}
