#include "core/delta/commit.h"

#include <inttypes.h>

#include "core/dataset/fields.h"

/* No other program has these features. So none writes or vacuums, or reads a closed table. */
#define WRITER_FEATURE "dsverManaged"
#define CLOSED_FEATURE "dsverLatestVersionIsNoTable"
#define NTZ_FEATURE "timestampNtz"
#define FORMAT 1

void delta_commit_release(struct delta_commit *commit)
{
	free(commit->version);
	free(commit->token);
	json_decref(commit->protocol);
	json_decref(commit->metadata);
	delta_files_release(&commit->recent);
	*commit = (struct delta_commit){ 0 };
}

/* A name can be used again after a prune, so only the token shows that it is the same version. */
bool delta_commit_names(const struct delta_commit *commit, const struct version *version)
{
	return commit->version && version->manifest && str_equal(commit->version, version->name) &&
	       str_equal(commit->token, record_text(version->manifest, "token"));
}

static json_t *protocol_with(const char *reader_feature)
{
	if (!reader_feature)
		return memory_check(json_pack("{si si s[s]}", "minReaderVersion", 1,
					      "minWriterVersion", 7, "writerFeatures",
					      WRITER_FEATURE));
	return memory_check(json_pack("{si si s[s] s[ss]}", "minReaderVersion", 3,
				      "minWriterVersion", 7, "readerFeatures", reader_feature,
				      "writerFeatures", WRITER_FEATURE, reader_feature));
}

json_t *delta_protocol(bool needs_ntz)
{
	return protocol_with(needs_ntz ? NTZ_FEATURE : NULL);
}

json_t *delta_metadata_after(const struct delta_commit *before)
{
	if (before->metadata)
		return memory_check(json_deep_copy(before->metadata));
	char a[TOKEN_SIZE], b[TOKEN_SIZE];
	random_token(a);
	random_token(b);
	SCOPED(str_drop)
	char *uuid = str_format("%.8s-%.4s-4%.3s-a%.3s-%.12s", a, a + 8, a + 12, b, b + 3);
	return memory_check(json_pack("{ss s{ss s{}} s{} sI}", "id", uuid, "format", "provider",
				      "parquet", "options", "configuration", "createdTime",
				      (json_int_t)clock_now()));
}

void delta_commit_close(const struct delta_commit *before, struct delta_commit *out)
{
	*out = (struct delta_commit){ .protocol = protocol_with(CLOSED_FEATURE),
				      .metadata = delta_metadata_after(before),
				      .wants_checkpoint = true };
	record_set(out->metadata, "schemaString",
		   "{\"type\":\"struct\",\"fields\":[{\"name\":\"" CLOSED_FEATURE "\","
		   "\"type\":\"boolean\",\"nullable\":true,\"metadata\":{}}]}");
	json_object_set_new(out->metadata, "partitionColumns", json_array());
}

static void add_line(struct buffer *text, const json_t *line)
{
	SCOPED(str_drop) char *dumped = memory_check(json_dumps(line, JSON_COMPACT));
	buffer_add(text, dumped, strlen(dumped));
	buffer_add(text, "\n", 1);
}

static void add_action(struct buffer *text, const char *kind, json_t *body)
{
	json_auto_t *action = memory_check(json_pack("{sO}", kind, body));
	add_line(text, action);
}

static char *checksum_of(const json_t *state)
{
	SCOPED(str_drop)
	char *text = memory_check(json_dumps(state, JSON_COMPACT | JSON_SORT_KEYS));
	return str_format("%016" PRIx64, hash_short(text, strlen(text)));
}

static json_t *state_of(const struct delta_commit *commit, const struct buffer *actions)
{
	json_t *state = memory_check(json_pack("{si sO sO sI so}", "format", FORMAT, "protocol",
					       commit->protocol, "metaData", commit->metadata,
					       "files", (json_int_t)commit->digest.count, "digest",
					       json_sprintf("%016" PRIx64, commit->digest.sum)));
	record_set(state, "version", commit->version);
	record_set(state, "token", commit->token);
	record_set_number(state, "withheld", commit->withheld);
	record_set_flag(state, "checkpoint", commit->wants_checkpoint);
	if (commit->has_recent && commit->recent.count <= MOST_REPEATED_CHANGES) {
		json_object_set_new(state, "base", json_integer(commit->base));
		json_object_set_new(state, "recent", delta_files_pack(&commit->recent));
	}
	record_set_number(state, "size", actions->size);
	record_set_hash(state, hash_of(buffer_text(actions), actions->size));
	SCOPED(str_drop) char *checksum = checksum_of(state);
	record_set(state, "check", checksum);
	return state;
}

struct error *delta_commit_encode(const struct delta_commit *commit,
				  const struct delta_commit *before,
				  const struct delta_files *changes, struct buffer *out)
{
	SCOPED(buffer_release) struct buffer actions = { 0 };
	if (!json_equal(commit->protocol, before->protocol))
		add_action(&actions, "protocol", commit->protocol);
	if (!json_equal(commit->metadata, before->metadata))
		add_action(&actions, "metaData", commit->metadata);
	EACH_DELTA_FILE (change, changes) {
		json_auto_t *action = NULL;
		TRY(delta_file_to_action(change, &action));
		add_line(&actions, action);
	}
	json_auto_t *info = memory_check(json_pack(
		"{sI ss s{} ss so}", "timestamp", (json_int_t)clock_now(), "operation", "WRITE",
		"operationParameters", "engineInfo", "dsver", "dsver", state_of(commit, &actions)));
	/* Of a writer's own fields, this is the one that every reader shows in the history. */
	record_set(info, "userMetadata", commit->version);
	add_action(out, "commitInfo", info);
	buffer_add(out, buffer_text(&actions), actions.size);
	return NULL;
}

static bool take_state(json_t *state, struct delta_commit *out)
{
	const char *sum = record_text(state, "digest");
	const json_t *recent = json_object_get(state, "recent");
	*out = (struct delta_commit){
		str_copy(record_text(state, "version")),
		str_copy(record_text(state, "token")),
		json_incref(json_object_get(state, "protocol")),
		json_incref(json_object_get(state, "metaData")),
		{ record_number(state, "files"), sum ? strtoull(sum, NULL, 16) : 0 },
		(unsigned)(record_number(state, "withheld") & WITHHELD_FROM_ALL),
		record_flag(state, "checkpoint"),
		recent != NULL,
		json_integer_value(json_object_get(state, "base")),
	};
	return json_is_object(out->protocol) && json_is_object(out->metadata) &&
	       (!out->version || name_time(out->version) != TIME_NONE) &&
	       (!recent || delta_files_unpack(recent, &out->recent));
}

static bool has_its_actions(const json_t *state, struct span rest, uint64_t rest_size)
{
	struct hash hash;
	return record_number(state, "size") == rest_size && record_hash(state, &hash) &&
	       (rest.size < rest_size || hash_equal(hash, hash_of(rest.data, rest.size)));
}

struct error *delta_commit_decode(const struct buffer *text, uint64_t size, bool *is_ours,
				  struct delta_commit *out)
{
	const char *start = buffer_text(text), *end = memchr(start, '\n', text->size);
	size_t length = end ? (size_t)(end - start) + 1 : 0;
	json_auto_t *line = json_loadb(start, length, 0, NULL);
	json_t *state = json_object_get(json_object_get(line, "commitInfo"), "dsver");
	*is_ours = json_is_object(state);
	if (!*is_ours)
		return error_new(ERR_DAMAGED, "it is no commit of dsver's");
	SCOPED(str_drop) char *recorded = str_copy(record_text(state, "check"));
	json_object_del(state, "check");
	SCOPED(str_drop) char *checksum = checksum_of(state);
	bool is_sound = str_equal(checksum, recorded);
	if (is_sound && record_number(state, "format") > FORMAT)
		return error_hint(error_new(ERR_FAILED, "a later dsver wrote it"), "upgrade dsver");
	if (is_sound && take_state(state, out) &&
	    has_its_actions(state, (struct span){ start + length, text->size - length },
			    size - length))
		return NULL;
	delta_commit_release(out);
	return error_new(ERR_DAMAGED, "its bytes do not match its checksum");
}
