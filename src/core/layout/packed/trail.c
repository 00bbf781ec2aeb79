#include "core/layout/packed/trail.h"

#include "core/dataset/fields.h"

#define MARKS_PER_FILE 256
#define SHORTEST_STRETCH MIB
#define LONGEST_STRETCH (32 * MIB)
/* A download that adds little to the store is worth a trail from this size on. */
#define LONG_DOWNLOAD (64 * MIB)
#define DIGEST_DIGITS (2 * sizeof(struct sha256))

struct error *trail_begin(struct trail *trail, struct logbook *logbook, struct content *content,
			  struct stock *stock)
{
	*trail = (struct trail){ logbook_is_download(content) ? logbook : NULL, content, stock };
	return trail->logbook ? logbook_read(logbook) : NULL;
}

void trail_release(struct trail *trail)
{
	for (size_t i = 0; i < trail->count; i++)
		free(trail->items[i].state);
	free(trail->items);
	hasher_drop(&trail->hasher);
}

/*
 * A state, or a checksum, vouches only for the chunks that the same reading had before it. So each
 * line names its forerunner by a hash of all those chunks.
 */
static struct hash link_after(struct hash link, const char *digests)
{
	SCOPED(hasher_drop) struct hasher *hasher = hasher_new();
	hasher_add(hasher, &link, sizeof(link));
	hasher_add(hasher, digests, strlen(digests));
	return hasher_result(hasher);
}

static bool find_chunks(struct stock *stock, const char *digests, unsigned withheld,
			struct chunk_numbers *out)
{
	for (; digests && *digests; digests += DIGEST_DIGITS) {
		char digits[DIGEST_DIGITS + 1] = "";
		struct sha256 digest;
		stpncpy(digits, digests, DIGEST_DIGITS);
		uint32_t number = sha256_parse(digits, &digest)
					  ? stock_find(stock, digest, withheld)
					  : NO_CHUNK;
		if (number == NO_CHUNK)
			return false;
		ARRAY_PUSH(out, number);
	}
	return digests != NULL;
}

/* The lines about these very bytes whose chunks are all in the stock, by their forerunners. */
static json_t *usable_lines(const struct trail *trail, const struct file *file)
{
	json_auto_t *lines = notes_about(&trail->logbook->earlier, file->path);
	json_t *usable = memory_check(json_object()), *line;
	struct chunk_numbers chunks = { 0 };
	for (size_t i = 0; (line = json_array_get(lines, i)); i++, chunks.count = 0)
		if (record_is(line, "chunks") && logbook_is_of(line, trail->content, file) &&
		    find_chunks(trail->stock, record_text(line, "sha256"), file->withheld, &chunks))
			json_object_set(usable, record_text(line, "after"), line);
	free(chunks.items);
	return usable;
}

struct trail_start trail_follow(const struct trail *trail, const struct file *file)
{
	struct trail_start start = { 0 };
	if (!trail->logbook || !trail->logbook->earlier.count)
		return start;
	json_auto_t *usable = usable_lines(trail, file);
	const json_t *last = NULL;
	for (size_t i = 0; i < json_object_size(usable); i++) {
		char link[HASH_TEXT_SIZE];
		hash_format(start.link, link);
		const json_t *line = json_object_get(usable, link);
		if (!line)
			break;
		find_chunks(trail->stock, record_text(line, "sha256"), file->withheld,
			    &start.chunks);
		start.link = link_after(start.link, record_text(line, "sha256"));
		last = line;
	}
	for (size_t i = 0; i < start.chunks.count; i++)
		start.size += stock_get(trail->stock, start.chunks.items[i]).entry.size;
	struct hash hash;
	const char *state = record_text(last, "state");
	SCOPED(hasher_drop) struct hasher *hasher = hasher_restore(state);
	start.origin = record_number(last, "member");
	start.is_whole = !state && start.size == file->size && record_hash(last, &hash);
	if (start.is_whole)
		logbook_learn_hash(trail->content, file, hash);
	else if (hasher && start.size < file->size && content_can_resume(trail->content))
		start.state = str_copy(state);
	else
		trail_start_release(&start);
	return start;
}

void trail_start_release(struct trail_start *start)
{
	free(start->chunks.items);
	free(start->state);
	*start = (struct trail_start){ 0 };
}

void trail_begin_file(struct trail *trail, const struct file *file, const struct trail_start *start,
		      size_t place)
{
	if (!trail->logbook)
		return;
	hasher_drop(&trail->hasher);
	trail->hasher = NULL;
	if (file->size > SHORTEST_STRETCH)
		trail->hasher = start->state ? hasher_restore(start->state) : hasher_new();
	trail->next = (struct trail_mark){ file, place, .after = start->link, .is_first = true };
	trail->unmarked = 0;
}

void trail_add_bytes(struct trail *trail, struct span bytes)
{
	if (trail->hasher)
		hasher_add(trail->hasher, bytes.data, bytes.size);
	trail->unmarked += bytes.size;
	trail->read += bytes.size;
}

static void mark(struct trail *trail, size_t place, char *state)
{
	trail->next.end = place;
	trail->next.state = state;
	ARRAY_PUSH(trail, trail->next);
	trail->next = (struct trail_mark){ trail->next.file, place };
	trail->unmarked = 0;
}

void trail_end_chunk(struct trail *trail, size_t place, uint64_t origin)
{
	trail->next.origin = origin;
	if (trail->hasher && trail->unmarked >= SHORTEST_STRETCH &&
	    trail->unmarked >= LESSER(trail->next.file->size / MARKS_PER_FILE, LONGEST_STRETCH))
		mark(trail, place, hasher_save(trail->hasher));
}

void trail_end_file(struct trail *trail, size_t place)
{
	if (trail->logbook && trail->next.file->size)
		mark(trail, place, NULL);
}

static void note_mark(struct trail *trail, const struct trail_mark *mark,
		      const struct chunk_numbers *sequence)
{
	SCOPED(buffer_release) struct buffer digests = { 0 };
	uint64_t size = 0;
	for (size_t i = mark->first; i < mark->end; i++) {
		struct toc_entry entry = stock_get(trail->stock, sequence->items[i]).entry;
		char digits[DIGEST_DIGITS + 1];
		str_hex(&entry.digest, sizeof(entry.digest), digits);
		buffer_add(&digests, digits, DIGEST_DIGITS);
		size += entry.size;
	}
	char after[HASH_TEXT_SIZE];
	if (mark->is_first)
		trail->link = mark->after;
	hash_format(trail->link, after);
	trail->link = link_after(trail->link, buffer_text(&digests));
	json_auto_t *line = logbook_line("chunks", trail->content, mark->file);
	record_set(line, "after", after);
	record_set(line, "sha256", buffer_text(&digests));
	record_set(line, "state", mark->state);
	if (mark->state && mark->origin)
		record_set_number(line, "member", mark->origin);
	logbook_add(trail->logbook, mark->file, line, size);
}

struct error *trail_note(struct trail *trail, const struct chunk_numbers *sequence)
{
	if (!trail->logbook ||
	    (!trail->logbook->writer->is_resumable && trail->read < LONG_DOWNLOAD))
		return NULL;
	size_t noted = 0;
	for (; noted < trail->count && trail->items[noted].end <= sequence->count; noted++) {
		note_mark(trail, &trail->items[noted], sequence);
		free(trail->items[noted].state);
	}
	trail->count -= noted;
	if (noted)
		memmove(trail->items, trail->items + noted, trail->count * sizeof(*trail->items));
	return logbook_write_if_due(trail->logbook);
}
