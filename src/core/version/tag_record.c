#include "core/version/tag_record.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/path.h"
#include "core/dataset/author.h"
#include "core/dataset/name.h"
#include "core/version/tag_seal.h"

#define MAX_TAG_BYTES 128
#define MAX_MESSAGE_BYTES (64 * KIB)

const char *tag_fault_of_name(const struct dataset *dataset, const char *name)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				      "0123456789._+-=";
	int64_t time;
	if (!strcasecmp(name, "latest") || !strcasecmp(name, "none") || str_after(name, "latest~"))
		return "it looks like a selector";
	if (timestamp_parse(name, &time))
		return "it looks like a version or a time";
	if (name[strspn(name, allowed)] || !isalnum((unsigned char)*name))
		return "a tag starts with a letter or digit, and may go on with . _ + - = too";
	if (strlen(name) > MAX_TAG_BYTES)
		return "it is longer than the limit of 128 characters";
	if (str_equal(name, dataset->name))
		return "it is the dataset's name, and Kedro would take its record for data";
	return NULL;
}

static struct error *is_stored(struct dataset *dataset, const char *version, bool *out)
{
	struct error *err = store_find(dataset->store, version, &(struct store_info){ 0 });
	*out = !err;
	return error_ignore(err, ERR_NOT_FOUND);
}

/*
 * A record that was written by hand may spell its version in any way that --version takes. Such a
 * spelling must match a folder, or the tag would quietly protect nothing.
 */
static struct error *version_in(struct dataset *dataset, const char *name, const json_t *header,
				char **out)
{
	const char *text = record_is(header, "tag") ? record_text(header, "version") : NULL;
	SCOPED(str_drop) char *trimmed = str_trim(text ? text : ""), *clean = path_tidy(trimmed);
	char respelled[NAME_SIZE];
	const char *spellings[] = { text, clean,
				    name_from_text(clean, respelled) ? respelled : NULL };
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		const char *version = spellings[i];
		if (!version || !*version || *version == '.' || strchr(version, '/'))
			continue;
		bool found = !i && name_time(version) != TIME_NONE;
		if (!found)
			TRY(is_stored(dataset, version, &found));
		if (found) {
			*out = str_copy(version);
			return NULL;
		}
	}
	return error_new(ERR_DAMAGED, "the tag %s of %s names no version", name, dataset->url);
}

struct error *tag_record_read(struct dataset *dataset, const char *name, json_t **out, bool *torn)
{
	SCOPED(str_drop) char *key = path_join(TAGS_DIR, name), *version = NULL;
	SCOPED(record_release) struct record record = { 0 };
	TRY(record_read_torn(dataset->store, key, RECORD_HEADER, &record, torn));
	if (!record.header)
		return NULL;
	tag_note_seal(dataset, record.header);
	TRY(version_in(dataset, name, record.header, &version));
	record_set(record.header, "version", version);
	*out = TAKE(record.header);
	return NULL;
}

static void set_time(json_t *entry, int64_t time)
{
	char text[TIMESTAMP_SIZE];
	timestamp_format(time, ':', text);
	record_set(entry, "time", text);
}

static bool is_token(const char *text)
{
	return text && strlen(text) == TOKEN_SIZE - 1 && !text[strspn(text, "0123456789abcdef")];
}

struct error *tag_record_read_as_entry(struct dataset *dataset, const char *name, json_t **out)
{
	bool torn;
	TRY(tag_record_read(dataset, name, out, &torn));
	if (!*out || is_token(record_text(*out, "token")))
		return NULL;
	SCOPED(str_drop) char *key = path_join(TAGS_DIR, name);
	struct store_info info = { 0 };
	TRY(error_ignore(store_stat(dataset->store, key, &info), ERR_NOT_FOUND));
	SCOPED(str_drop)
	char *facts = str_format("%" PRId64 " %s", info.modified, record_text(*out, "version"));
	SCOPED(str_drop) char *token = str_format("%016" PRIx64, hash_short(facts, strlen(facts)));
	record_set(*out, "token", token);
	set_time(*out, info.modified);
	return NULL;
}

struct error *tag_entry_new(const char *version, const char *message, const json_t *replaced,
			    json_t **out)
{
	SCOPED(str_drop) char *author = NULL;
	char token[TOKEN_SIZE];
	if (message && (!str_is_utf8(message) || strlen(message) > MAX_MESSAGE_BYTES))
		return error_new(ERR_USAGE, "the message must be UTF-8, of up to %zu KiB",
				 MAX_MESSAGE_BYTES / KIB);
	TRY(author_get(&author));
	random_token(token);
	*out = record_header(version ? "tag" : "untag", token);
	record_set(*out, "version", version);
	/* Our clock may be behind the last tagger's. */
	set_time(*out, GREATER(clock_now(), tag_entry_time(replaced) + 1));
	record_set(*out, "author", author);
	record_set(*out, "message", message);
	record_set(*out, "after", record_text(replaced, "token"));
	return NULL;
}

int64_t tag_entry_time(const json_t *entry)
{
	const char *text = record_text(entry, "time");
	int64_t time;
	return text && timestamp_parse(text, &time) ? time : TIME_NONE;
}
