#include "core/layout/notes.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/pool.h"
#include "core/dataset/record.h"
#include "store/kept.h"

#define LARGEST_NOTE (256 * MIB)
#define HEADER_START "{\"format\":1,\"type\":\"progress\",\"xxh128\":\""
#define HEADER_END "\"}\n"
#define NOTES_AT_ONCE 16
/* How often one upload can change hands. */
#define MOST_HOLDERS 100

/* Kept as text, which takes a fraction of the memory of parsed JSON. */
struct note_line {
	const char *token, *text;
};

void note_encode(const struct dataset *dataset, struct buffer *lines, struct buffer *out)
{
	char sum[HASH_TEXT_SIZE];
	size_t header = sizeof(HEADER_START HEADER_END) - 1 + sizeof(sum) - 1;
	size_t padding = keyring_padding(dataset, header + lines->size);
	if (padding)
		buffer_format(lines, "%*s", (int)padding, "");
	hash_format(hash_of(lines->data, lines->size), sum);
	buffer_format(out, HEADER_START "%s" HEADER_END, sum);
	buffer_add(out, lines->data, lines->size);
}

/* The lines of a note that is whole, or NULL. */
static char *note_decode(const struct buffer *note)
{
	char *newline = note->size ? memchr(note->data, '\n', note->size) : NULL;
	if (!newline)
		return NULL;
	size_t start = (size_t)(newline + 1 - note->data);
	json_auto_t *header = json_loadb(note->data, start, 0, NULL);
	struct hash sum;
	bool is_whole = record_is(header, "progress") && record_number(header, "format") == 1 &&
			record_hash(header, &sum) &&
			hash_equal(sum, hash_of(newline + 1, note->size - start));
	return is_whole ? newline + 1 : NULL;
}

const char *notes_token_among(const struct strlist *tokens, const char *object)
{
	for (size_t i = 0; tokens && object && i < tokens->count; i++) {
		const char *rest = str_after(path_base(object), tokens->items[i]);
		if (rest && (!*rest || *rest == '.'))
			return tokens->items[i];
	}
	return NULL;
}

static void add_lines(struct notes *notes, const char *token, char *lines)
{
	token = filelist_keep(&notes->strings, token);
	for (char *end; (end = strchr(lines, '\n')); lines = end + 1) {
		*end = '\0';
		json_auto_t *line = json_loads(lines, 0, NULL);
		const char *path = record_text(line, "path"), *at = record_text(line, "at");
		if (!path || (at && !path_is_contained(at)))
			continue;
		index_add(&notes->by_path, index_hash(path, strlen(path)), (uint32_t)notes->count);
		ARRAY_PUSH(notes,
			   (struct note_line){ token, filelist_keep(&notes->strings, lines) });
	}
}

struct reading {
	struct dataset *dataset;
	const struct strlist *tokens;
	struct notes *notes;
	struct strlist keys;
	pthread_mutex_t lock;
};

static struct error *read_note(size_t index, void *arg)
{
	struct reading *reading = arg;
	const char *key = reading->keys.items[index];
	SCOPED(source_drop) struct source *source = NULL;
	SCOPED(buffer_release) struct buffer note = { 0 };
	struct error *err = object_open(reading->dataset, object_at_key(key), &source);
	if (!err)
		err = source_collect(source, LARGEST_NOTE, &note);
	if (err)
		return err->kind == ERR_INTERRUPTED || err->kind == ERR_TRANSIENT
			       ? err
			       : error_ignore_any(err);
	char *lines = note_decode(&note);
	pthread_mutex_lock(&reading->lock);
	if (lines)
		add_lines(reading->notes, notes_token_among(reading->tokens, key), lines);
	pthread_mutex_unlock(&reading->lock);
	return NULL;
}

struct error *notes_read(struct dataset *dataset, const struct strlist *tokens, struct notes *out)
{
	if (!tokens || !tokens->count)
		return NULL;
	out->objects.with_stamps = true;
	TRY(objects_list(dataset, &out->objects));
	struct reading reading = { dataset, tokens, out, .lock = PTHREAD_MUTEX_INITIALIZER };
	for (size_t i = 0; i < out->objects.count; i++) {
		const char *key = out->objects.items[i].key;
		if (str_ends_with(key, NOTE_SUFFIX) && notes_token_among(tokens, key))
			strlist_add(&reading.keys, key);
	}
	struct error *err = pool_for(reading.keys.count, NOTES_AT_ONCE, read_note, &reading);
	strlist_release(&reading.keys);
	return err;
}

void notes_release(struct notes *notes)
{
	inventory_release(&notes->objects);
	free(notes->items);
	index_release(&notes->by_path);
	filelist_release(&notes->strings);
	*notes = (struct notes){ 0 };
}

static json_t *parse_line(const struct note_line *item)
{
	json_t *line = memory_check(json_loads(item->text, 0, NULL));
	record_set(line, "token", item->token);
	return line;
}

json_t *notes_about(const struct notes *notes, const char *path)
{
	json_t *found = memory_check(json_array());
	uint64_t hash = index_hash(path, strlen(path));
	const uint32_t *at;
	for (size_t tried = 0; (at = index_next(&notes->by_path, hash, &tried));) {
		json_auto_t *line = parse_line(&notes->items[*at]);
		if (str_equal(record_text(line, "path"), path))
			json_array_append(found, line);
	}
	return found;
}

/* The key of the record that says who has taken an object's upload from this holder. */
static char *handover_key(const char *holder, const char *object)
{
	SCOPED(str_drop)
	char *name =
		str_format("%s.%" PRIu64 ".taken-over", holder, hash_short(object, strlen(object)));
	return object_key(name);
}

struct error *notes_take_upload(struct dataset *dataset, const struct strlist *suspended,
				const char *taker, const char *object, char **created)
{
	SCOPED(record_release) struct record record = { record_header("handover", taker) };
	const char *holder = notes_token_among(suspended, object);
	for (int i = 0; holder && i < MOST_HOLDERS; i++) {
		SCOPED(str_drop) char *key = handover_key(holder, object);
		json_auto_t *standing = NULL;
		TRY(record_create(dataset, key, &record, &standing));
		if (standing == record.header) {
			*created = str_copy(object_at_key(key));
			break;
		}
		holder = notes_token_among(suspended, record_text(standing, "token"));
	}
	return NULL;
}

static struct error *drop_if_held(struct dataset *dataset, const struct notes *notes,
				  const json_t *line)
{
	const char *object = record_text(line, "at"), *id = record_text(line, "id");
	if (!record_is(line, "upload") || !object || !id)
		return NULL;
	SCOPED(str_drop) char *taken = handover_key(record_text(line, "token"), object);
	SCOPED(str_drop) char *key = object_key(object);
	if (inventory_find(&notes->objects, key))
		return NULL;
	struct error *err = store_stat(dataset->store, taken, &(struct store_info){ 0 });
	if (error_catch(&err, ERR_NOT_FOUND))
		store_drop_upload(dataset->store, key, id);
	return err;
}

struct error *notes_drop_uploads(struct dataset *dataset, const struct strlist *tokens)
{
	if (!store_keeps_uploads(dataset->store) || !store_resumes_uploads(dataset->store))
		return NULL;
	SCOPED(notes_release) struct notes notes = { 0 };
	TRY(notes_read(dataset, tokens, &notes));
	for (size_t i = 0; i < notes.count; i++) {
		json_auto_t *line = parse_line(&notes.items[i]);
		TRY(drop_if_held(dataset, &notes, line));
	}
	return NULL;
}
