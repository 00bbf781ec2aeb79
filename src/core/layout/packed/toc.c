#include "core/layout/packed/toc.h"

/* zstd passes over a frame that starts with this number and its own length. */
#define SKIPPABLE_FRAME 0x184D2A5DU
#define HEADER_SIZE 8
#define ENTRY_SIZE 64
/* The number of entries, and a checksum of all that comes before it in the table. */
#define FOOTER_SIZE (4 + 8)
/* Enough for a full pack of average chunks that have shrunk to a quarter. */
#define USUAL_TABLE (20 * KIB)

void label_append(const char *name, struct buffer *object)
{
	/* The frame's number and its length, little-endian. A name is shorter than 256 bytes. */
	const unsigned char header[HEADER_SIZE] = { 0x5C, 0x2A, 0x4D, 0x18,
						    (unsigned char)strlen(name) };
	buffer_add(object, header, sizeof(header));
	buffer_add(object, name, strlen(name));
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
static void put_number(struct buffer *out, uint64_t number, size_t size)
{
	unsigned char bytes[sizeof(number)];
	for (size_t i = 0; i < size; i++)
		bytes[i] = (unsigned char)(number >> 8 * i);
	buffer_add(out, bytes, size);
}

static uint64_t take_number(const unsigned char **at, size_t size)
{
	uint64_t number = 0;
	for (size_t i = 0; i < size; i++)
		number |= (uint64_t)(*at)[i] << 8 * i;
	*at += size;
	return number;
}

uint64_t toc_checksum(struct span frame)
{
	struct hash hash = hash_of(frame.data, frame.size);
	return take_number(&(const unsigned char *){ hash.bytes }, 8);
}

size_t toc_label_size(const char *name)
{
	return HEADER_SIZE + strlen(name) + ENTRY_SIZE;
}

/* A label's entry has a digest of zeros, which no chunk has. A size of 0 would not be valid. */
static struct toc_entry label_entry(const char *name)
{
	SCOPED(buffer_release) struct buffer label = { 0 };
	label_append(name, &label);
	return (struct toc_entry){ .checksum = toc_checksum(buffer_span(&label)),
				   .length = (uint32_t)label.size,
				   .size = 1 };
}

enum toc_label toc_check_label(const struct toc *toc, const char *name)
{
	struct toc_entry own = label_entry(name);
	const struct toc_entry *last = toc->count ? &toc->items[toc->count - 1] : NULL;
	if (!last || memcmp(&last->digest, &own.digest, sizeof(own.digest)) != 0)
		return TOC_UNLABELLED;
	return last->checksum == own.checksum ? TOC_OWN_LABEL : TOC_OTHER_LABEL;
}

void toc_encode(struct toc *toc, const char *name, struct buffer *pack)
{
	label_append(name, pack);
	ARRAY_PUSH(toc, label_entry(name));
	size_t start = pack->size;
	put_number(pack, SKIPPABLE_FRAME, 4);
	put_number(pack, toc_size(toc->count) - HEADER_SIZE, 4);
	for (size_t i = 0; i < toc->count; i++) {
		const struct toc_entry *entry = &toc->items[i];
		buffer_add(pack, entry->digest.bytes, sizeof(entry->digest.bytes));
		put_number(pack, entry->landmark, 8);
		put_number(pack, entry->checksum, 8);
		put_number(pack, entry->length, 4);
		put_number(pack, entry->size, 4);
		put_number(pack, entry->age, 4);
		put_number(pack, entry->spent, 4);
	}
	put_number(pack, toc->count, 4);
	put_number(pack, toc_checksum((struct span){ pack->data + start, pack->size - start }), 8);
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
	entry.age = (uint32_t)take_number(at, 4);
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
	if (toc_checksum((struct span){ at, size - 8 }) !=
		    take_number(&(const unsigned char *){ end - 8 }, 8) ||
	    take_number(&at, 4) != SKIPPABLE_FRAME || take_number(&at, 4) != size - HEADER_SIZE)
		return false;

	uint64_t offset = 0;
	bool plausible = true;
	while (at < end - FOOTER_SIZE) {
		struct toc_entry entry = take_entry(&at);
		entry.offset = (uint32_t)offset;
		offset += entry.length;
		plausible &= entry.length && entry.size;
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
	return object_read(dataset, name, pack_size - length, length, out);
}

struct error *toc_read(const struct dataset *dataset, const char *name, uint64_t pack_size,
		       struct toc *out)
{
	SCOPED(buffer_release) struct buffer tail = { 0 };
	if (!pack_size || pack_size > MAX_PACK_SIZE)
		return NULL;
	TRY(read_tail(dataset, name, pack_size, LESSER((size_t)pack_size, USUAL_TABLE), &tail));
	size_t size = stated_size(buffer_span(&tail));
	if (size > tail.size && size <= pack_size)
		TRY(read_tail(dataset, name, pack_size, size, &tail));
	toc_decode(buffer_span(&tail), pack_size, out);
	return NULL;
}

bool toc_matches(const struct toc_entry *entry, struct span pack)
{
	return (size_t)entry->offset + entry->length <= pack.size &&
	       toc_checksum((struct span){ (const char *)pack.data + entry->offset,
					   entry->length }) == entry->checksum;
}
