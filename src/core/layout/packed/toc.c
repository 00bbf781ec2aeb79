#include "core/layout/packed/toc.h"

#include "base/compress.h"
#include "core/layout/packed/slicer.h"

/* zstd passes over a frame that starts with one of these numbers and its own length. */
#define HANDOVER_FRAME 0x184D2A5BU
#define LABEL_FRAME 0x184D2A5CU
#define TABLE_FRAME 0x184D2A5DU
#define HEADER_SIZE 8
#define ENTRY_SIZE 64
/* The number of entries, and a checksum of all that comes before it in the table. */
#define FOOTER_SIZE (4 + 8)
/* Enough for a full pack of average chunks that have shrunk to a quarter. */
#define USUAL_TABLE (20 * KIB)
#define LONGEST_GUESS (64 * KIB)

static void append_skippable(uint32_t kind, struct span bytes, struct buffer *object)
{
	buffer_add_little(object, kind, 4);
	buffer_add_little(object, bytes.size, 4);
	buffer_add(object, bytes.data, bytes.size);
}

void label_append(const char *name, struct buffer *object)
{
	append_skippable(LABEL_FRAME, (struct span){ name, strlen(name) }, object);
}

size_t label_size(const char *name)
{
	return HEADER_SIZE + strlen(name);
}

bool label_ends(const char *name, struct span bytes)
{
	SCOPED(buffer_release) struct buffer label = { 0 };
	label_append(name, &label);
	return bytes.size >= label.size &&
	       !memcmp((const char *)bytes.data + bytes.size - label.size, label.data, label.size);
}

void toc_release(struct toc *toc)
{
	free(toc->items);
	*toc = (struct toc){ 0 };
}

size_t toc_size(size_t entries)
{
	return HEADER_SIZE + entries * ENTRY_SIZE + FOOTER_SIZE;
}

/* All numbers are little-endian, as zstd's are. */
static uint64_t take_number(const unsigned char **at, size_t size)
{
	*at += size;
	return little_endian(*at - size, size);
}

uint64_t toc_checksum(struct span frame)
{
	return little_endian(hash_of(frame.data, frame.size).bytes, 8);
}

size_t toc_label_size(const char *name)
{
	return label_size(name) + ENTRY_SIZE;
}

/*
 * The entry of a frame that is no chunk, and goes from `start` to the end of the buffer. It has a
 * digest of zeros, which no chunk has, and a size of 1, since toc_decode() refuses a size of 0.
 */
static struct toc_entry skippable_entry(const struct buffer *pack, size_t start)
{
	struct span frame = { pack->data + start, pack->size - start };
	return (struct toc_entry){ .checksum = toc_checksum(frame),
				   .length = (uint32_t)frame.size,
				   .size = 1 };
}

static struct toc_entry label_entry(const char *name)
{
	SCOPED(buffer_release) struct buffer label = { 0 };
	label_append(name, &label);
	return skippable_entry(&label, 0);
}

enum toc_label toc_check_label(const struct toc *toc, const char *name)
{
	struct toc_entry own = label_entry(name);
	const struct toc_entry *last = toc->count ? &toc->items[toc->count - 1] : NULL;
	if (!last || memcmp(&last->digest, &own.digest, sizeof(own.digest)) != 0)
		return TOC_UNLABELLED;
	return last->checksum == own.checksum ? TOC_OWN_LABEL : TOC_OTHER_LABEL;
}

void toc_pad(const struct dataset *dataset, struct toc *toc, const char *name, size_t handover,
	     struct buffer *pack)
{
	size_t start = pack->size;
	size_t size = start + handover + toc_label_size(name) + toc_size(toc->count);
	if (!keyring_padding(dataset, size))
		return;
	compress_pad(HEADER_SIZE + keyring_padding(dataset, size + HEADER_SIZE + ENTRY_SIZE), pack);
	ARRAY_PUSH(toc, skippable_entry(pack, start));
}

void toc_encode(struct toc *toc, const char *name, struct buffer *pack)
{
	label_append(name, pack);
	ARRAY_PUSH(toc, label_entry(name));
	size_t start = pack->size;
	buffer_add_little(pack, TABLE_FRAME, 4);
	buffer_add_little(pack, toc_size(toc->count) - HEADER_SIZE, 4);
	for (size_t i = 0; i < toc->count; i++) {
		const struct toc_entry *entry = &toc->items[i];
		buffer_add(pack, entry->digest.bytes, sizeof(entry->digest.bytes));
		buffer_add_little(pack, entry->landmark, 8);
		buffer_add_little(pack, entry->checksum, 8);
		buffer_add_little(pack, entry->length, 4);
		buffer_add_little(pack, entry->size, 4);
		buffer_add_little(pack, entry->age, 3);
		buffer_add_little(pack, entry->width, 1);
		buffer_add_little(pack, entry->spent, 4);
	}
	buffer_add_little(pack, toc->count, 4);
	buffer_add_little(pack,
			  toc_checksum((struct span){ pack->data + start, pack->size - start }), 8);
}

/* As with a label, no chunk has this digest. */
static const struct sha256 handover_digest = { { 1 } };

bool toc_is_chunk(const struct toc_entry *entry)
{
	return memcmp(&entry->digest, &(struct sha256){ 0 }, sizeof(entry->digest)) != 0 &&
	       memcmp(&entry->digest, &handover_digest, sizeof(entry->digest)) != 0;
}

size_t toc_handover_size(size_t handover)
{
	return HEADER_SIZE + handover + ENTRY_SIZE;
}

void toc_add_handover(struct toc *toc, struct span handover, struct buffer *pack)
{
	size_t start = pack->size;
	append_skippable(HANDOVER_FRAME, handover, pack);
	struct toc_entry entry = skippable_entry(pack, start);
	entry.digest = handover_digest;
	ARRAY_PUSH(toc, entry);
}

struct error *toc_read_handover(const struct dataset *dataset, const char *name,
				const struct toc *toc, struct buffer *out)
{
	const struct toc_entry *entry = toc->count >= 2 ? &toc->items[toc->count - 2] : NULL;
	SCOPED(buffer_release) struct buffer frame = { 0 };
	if (!entry || memcmp(&entry->digest, &handover_digest, sizeof(handover_digest)) != 0)
		return NULL;
	TRY(error_ignore(object_read(dataset, name, entry->offset, entry->length, &frame),
			 ERR_DAMAGED));
	if (frame.size > HEADER_SIZE && toc_checksum(buffer_span(&frame)) == entry->checksum)
		buffer_add(out, frame.data + HEADER_SIZE, frame.size - HEADER_SIZE);
	return NULL;
}

static struct toc_entry take_entry(const unsigned char **at)
{
	struct toc_entry entry = { 0 };
	memcpy(entry.digest.bytes, *at, sizeof(entry.digest.bytes));
	*at += sizeof(entry.digest.bytes);
	entry.landmark = take_number(at, 8);
	entry.checksum = take_number(at, 8);
	entry.length = (uint32_t)take_number(at, 4);
	entry.size = (uint32_t)take_number(at, 4);
	entry.age = (uint32_t)take_number(at, 3);
	entry.width = (uint8_t)take_number(at, 1);
	entry.spent = (uint32_t)take_number(at, 4);
	return entry;
}

/* The size of the table according to its footer, or SIZE_MAX. */
static size_t stated_size(struct span tail)
{
	if (tail.size < toc_size(0))
		return SIZE_MAX;
	const unsigned char *footer = (const unsigned char *)tail.data + tail.size - FOOTER_SIZE;
	uint64_t count = take_number(&footer, 4);
	return count <= MAX_PACK_SIZE / ENTRY_SIZE ? toc_size((size_t)count) : SIZE_MAX;
}

bool toc_decode(struct span tail, uint64_t pack_size, struct toc *out)
{
	size_t size = stated_size(tail);
	if (size > tail.size || pack_size > MAX_PACK_SIZE)
		return false;
	const unsigned char *end = (const unsigned char *)tail.data + tail.size, *at = end - size;
	if (toc_checksum((struct span){ at, size - 8 }) != little_endian(end - 8, 8) ||
	    take_number(&at, 4) != TABLE_FRAME || take_number(&at, 4) != size - HEADER_SIZE)
		return false;

	uint64_t offset = 0;
	bool plausible = true;
	while (at < end - FOOTER_SIZE) {
		struct toc_entry entry = take_entry(&at);
		entry.offset = (uint32_t)offset;
		offset += entry.length;
		plausible &= entry.length && entry.size && width_is_valid(entry.width);
		ARRAY_PUSH(out, entry);
	}
	if (!plausible || offset + size != pack_size)
		toc_release(out);
	return out->count > 0;
}

static struct error *read_tail(const struct dataset *dataset, const char *name, uint64_t pack_size,
			       size_t length, struct buffer *out)
{
	buffer_clear(out);
	return error_ignore(
		object_read_to_keep_if_room(dataset, name, pack_size - length, length, out),
		ERR_DAMAGED);
}

/* Reads enough of a pack's end to hold its table, unless that is damaged. */
static struct error *read_table(const struct dataset *dataset, const char *name, uint64_t pack_size,
				struct buffer *tail)
{
	buffer_clear(tail);
	if (!pack_size || pack_size > MAX_PACK_SIZE)
		return NULL;
	TRY(read_tail(dataset, name, pack_size, LESSER((size_t)pack_size, USUAL_TABLE), tail));
	size_t size = stated_size(buffer_span(tail));
	if (size > tail->size && size <= pack_size)
		TRY(read_tail(dataset, name, pack_size, size, tail));
	return NULL;
}

struct error *toc_read(const struct dataset *dataset, const char *name, uint64_t pack_size,
		       struct toc *out)
{
	SCOPED(buffer_release) struct buffer tail = { 0 };
	TRY(read_table(dataset, name, pack_size, &tail));
	toc_decode(buffer_span(&tail), pack_size, out);
	return NULL;
}

/* The memo has the pack's size and then its table, or nothing for a table that is damaged. */
struct error *toc_seek(const struct dataset *dataset, const char *name, uint64_t used,
		       struct toc *out)
{
	SCOPED(buffer_release) struct buffer tail = { 0 }, part = { 0 };
	size_t guess = LONGEST_GUESS + keyring_padding(dataset, used + LONGEST_GUESS);
	TRY(error_ignore(object_read(dataset, name, used, guess, &tail), ERR_DAMAGED));
	struct store_info pack = { .size = used + tail.size };
	if (!toc_decode(buffer_span(&tail), pack.size, out)) {
		TRY(object_stat(dataset, name, &pack));
		TRY(read_table(dataset, name, pack.size, &tail));
		toc_decode(buffer_span(&tail), pack.size, out);
	}
	if (out->count) {
		buffer_add_little(&part, pack.size, 8);
		buffer_add(&part, tail.data + tail.size - toc_size(out->count),
			   toc_size(out->count));
	}
	if (toc_check_label(out, name) != TOC_OTHER_LABEL)
		object_remember(dataset, name, (struct span){ buffer_text(&part), part.size });
	return NULL;
}

bool toc_recall(const struct dataset *dataset, const char *name, struct toc *out)
{
	SCOPED(buffer_release) struct buffer part = { 0 };
	if (!object_recall(dataset, name, &part))
		return false;
	const unsigned char *at = (const unsigned char *)part.data;
	return part.size < 8 || toc_decode(buffer_span(&part), take_number(&at, 8), out);
}

bool toc_decode_whole(struct span pack, struct toc *out)
{
	return toc_decode(pack, pack.size, out) && toc_matches_all(out, pack);
}

struct error *toc_read_whole(const struct dataset *dataset, const char *name, uint64_t pack_size,
			     struct buffer *pack, struct toc *out)
{
	if (!pack_size || pack_size > MAX_PACK_SIZE)
		return NULL;
	TRY(read_tail(dataset, name, pack_size, (size_t)pack_size, pack));
	if (pack->size != pack_size || !toc_decode_whole(buffer_span(pack), out))
		toc_release(out);
	return NULL;
}

static int compare_offsets(const void *offset, const void *entry)
{
	uint32_t one = *(const uint32_t *)offset, other = ((const struct toc_entry *)entry)->offset;
	return (one > other) - (one < other);
}

const struct toc_entry *toc_entry_at(const struct toc *toc, uint32_t offset)
{
	return toc->count ? bsearch(&offset, toc->items, toc->count, sizeof(*toc->items),
				    compare_offsets)
			  : NULL;
}

const struct toc_entry *toc_find(const struct toc *toc, uint32_t offset, uint32_t length,
				 size_t *count)
{
	const struct toc_entry *first = toc_entry_at(toc, offset);
	uint64_t covered = 0;
	for (*count = 0; first && covered < length && first + *count < toc->items + toc->count;)
		covered += first[(*count)++].length;
	return covered == length ? first : NULL;
}

uint64_t toc_bytes_of(const struct toc_entry *entries, size_t count)
{
	uint64_t bytes = 0;
	for (size_t i = 0; i < count; i++)
		bytes += entries[i].size;
	return bytes;
}

bool toc_matches(const struct toc_entry *entry, struct span pack)
{
	return (size_t)entry->offset + entry->length <= pack.size &&
	       toc_checksum((struct span){ (const char *)pack.data + entry->offset,
					   entry->length }) == entry->checksum;
}

bool toc_matches_all(const struct toc *toc, struct span pack)
{
	for (size_t i = 0; i < toc->count; i++)
		if (!toc_matches(&toc->items[i], pack))
			return false;
	return toc->count > 0;
}

struct extent toc_extent(const char *pack, const struct toc_entry *entry)
{
	struct extent extent = { { .offset = entry->offset, entry->length, entry->width },
				 .size = entry->size,
				 .stands_alone = landmark_is_of_tensor(entry->landmark) };
	stpncpy(extent.frames.object, pack, sizeof(extent.frames.object) - 1);
	return extent;
}
