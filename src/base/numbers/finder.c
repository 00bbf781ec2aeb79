#include "base/numbers/finder.h"

#include "base/hash.h"
#include "base/numbers/sample.h"

/*
 * A tensor that is cut out costs some hundred bytes in lists, so a smaller tensor stays with its
 * neighbours.
 */
#define SMALLEST_TENSOR (2 * KIB)
/* Small .npy files come by the thousand, and are samples rather than weights. */
#define SMALLEST_NPY (32 * KIB)
/* A smaller array is one chunk, however it is cut. */
#define SMALLEST_PROBED (128 * KIB)
/*
 * PyTorch tells a member's size only after it. So many members are taken for tensors unseen, though
 * they may turn out to be too small. Large members earn more.
 */
#define FREE_BLIND_TENSORS 64

#define MEMBER_MAGIC "PK\3\4"
#define DESCRIPTOR_MAGIC "PK\7\10"
#define MEMBER_HEADER_SIZE 30
#define HAS_DESCRIPTOR 8
#define ZIP64_FIELD 1

static void await_header(struct finder *finder, enum finder_state state, size_t size)
{
	finder->state = state;
	finder->wanted = size;
}

static void await_member(struct finder *finder)
{
	finder->in_zip = true;
	finder->origin = finder->at - finder->header.size;
	await_header(finder, FINDER_IN_MEMBER_HEADER, MEMBER_HEADER_SIZE);
}

void finder_start(struct finder *finder, uint64_t size)
{
	buffer_clear(&finder->header);
	finder->tensors.count = 0;
	*finder = (struct finder){ .size = size,
				   .header = finder->header,
				   .tensors = finder->tensors };
	await_header(finder, FINDER_IN_LEAD, HEADER_LEAD);
}

void finder_start_at(struct finder *finder, uint64_t size, uint64_t origin)
{
	finder_start(finder, size);
	finder->at = origin;
	if (origin)
		await_member(finder);
}

void finder_release(struct finder *finder)
{
	buffer_release(&finder->header);
	free(finder->tensors.items);
}

/* Takes in the tensors that the header has given, or none if any ends past the file or member. */
static void enter_data(struct finder *finder)
{
	struct tensor_list *tensors = &finder->tensors;
	uint64_t start = finder->at - finder->header.size;
	/* Whether a blind member's end has been seen yet depends on the pieces. */
	bool has_end = finder->in_zip && !finder->member.is_blind;
	uint64_t limit = has_end ? LESSER(finder->member.end, finder->size) : finder->size;
	size_t kept = 0;
	for (size_t i = 0; i < tensors->count; i++) {
		struct tensor tensor = tensors->items[i];
		bool is_lone = tensor.may_be_table && !finder->in_zip;
		if (start + tensor.end > limit) {
			kept = 0;
			break;
		}
		tensor.start += start;
		tensor.end += start;
		tensor.name = finder->in_zip ? finder->member.name : tensor.name;
		if (tensor.end - tensor.start >= (is_lone ? SMALLEST_NPY : SMALLEST_TENSOR))
			tensors->items[kept++] = tensor;
	}
	tensors->count = kept;
	buffer_clear(&finder->header);
	finder->state = kept || finder->in_zip ? FINDER_IN_DATA : FINDER_DONE;
}

static void read_lead(struct finder *finder)
{
	const char *lead = finder->header.data;
	if (npy_header_size(lead))
		await_header(finder, FINDER_IN_NPY_HEADER, npy_header_size(lead));
	else if (!finder->in_zip && safetensors_header_size(lead))
		await_header(finder, FINDER_IN_SAFETENSORS_HEADER, safetensors_header_size(lead));
	else if (!finder->in_zip && !memcmp(lead, MEMBER_MAGIC, 4))
		await_member(finder);
	else
		enter_data(finder);
}

/* Zip members */

static uint64_t stored_size(const char *header, const char *fields, const char *end)
{
	uint64_t size = little_endian(header + 18, 4);
	for (; size == UINT32_MAX && end - fields >= 20;) {
		if (little_endian(fields, 2) == ZIP64_FIELD)
			return little_endian(fields + 12, 8);
		fields += LESSER(4 + (ptrdiff_t)little_endian(fields + 2, 2), end - fields);
	}
	return size;
}

/* PyTorch names a storage FILE/data/NUMBER. Gives the part that is the same in every file. */
static const char *storage_name(const char *name)
{
	const char *rest = strchr(name, '/'), *number = rest ? str_after(rest, "/data/") : NULL;
	return number && str_to_u64(number, &(uint64_t){ 0 }) ? rest : NULL;
}

/* The tensor takes in the descriptor, since it can be recognised only once it has passed. */
static void add_storage(struct finder *finder)
{
	const struct zip_member *member = &finder->member;
	bool is_blind = member->is_blind;
	uint64_t allowed = FREE_BLIND_TENSORS + finder->in_large_members / SMALLEST_TENSOR / 4;
	if (is_blind ? finder->blind_tensors >= allowed
		     : member->end - member->start < SMALLEST_TENSOR)
		return;
	finder->blind_tensors += is_blind;
	ARRAY_PUSH(&finder->tensors, (struct tensor){ member->start, member->end, member->name });
}

static void enter_member(struct finder *finder, const char *name, uint64_t size)
{
	const char *header = finder->header.data, *storage = storage_name(name);
	bool is_stored = !little_endian(header + 8, 2), is_npy = str_ends_with(name, ".npy");
	bool is_blind = little_endian(header + 6, 2) & HAS_DESCRIPTOR;
	bool is_other_archive =
		!finder->origin && !storage && !is_npy && !str_ends_with(name, ".pkl");
	if (is_other_archive ||
	    (!is_blind && size > finder->size - LESSER(finder->at, finder->size))) {
		finder->state = FINDER_DONE;
		return;
	}
	name = storage ? storage : name;
	finder->member =
		(struct zip_member){ finder->at, is_blind ? END_UNKNOWN : finder->at + size,
				     hash_short(name, strlen(name)), is_blind, finder->at };
	buffer_clear(&finder->header);
	finder->state = FINDER_IN_DATA;
	if (is_stored && storage)
		add_storage(finder);
	else if (is_stored && is_npy)
		await_header(finder, FINDER_IN_LEAD, HEADER_LEAD);
}

static void read_member_header(struct finder *finder)
{
	struct buffer *header = &finder->header;
	/*
	 * After a member of 4 GiB or more the descriptor is 8 bytes longer, which are dropped here.
	 */
	if (!memcmp(header->data + 8, MEMBER_MAGIC, 4) &&
	    memcmp(header->data, MEMBER_MAGIC, 4) != 0) {
		memmove(header->data, header->data + 8, header->size - 8);
		buffer_truncate(header, header->size - 8);
		return;
	}
	size_t name_size = (size_t)little_endian(header->data + 26, 2);
	finder->wanted =
		MEMBER_HEADER_SIZE + name_size + (size_t)little_endian(header->data + 28, 2);
	if (memcmp(header->data, MEMBER_MAGIC, 4) != 0) {
		finder->state = FINDER_DONE;
	} else if (header->size == finder->wanted) {
		const char *at = header->data + MEMBER_HEADER_SIZE;
		SCOPED(str_drop) char *name = str_slice(at, name_size);
		enter_member(
			finder, name,
			stored_size(header->data, at + name_size, header->data + header->size));
	}
}

/* A descriptor is its magic, a checksum, and the size of what has come before it. */
static void search_in(struct finder *finder, const char *bytes, size_t size, uint64_t offset)
{
	struct zip_member *member = &finder->member;
	for (size_t i = 0; member->end == END_UNKNOWN && i + ZIP_DESCRIPTOR_SIZE <= size; i++) {
		const char *found = memchr(bytes + i, 'P', size - ZIP_DESCRIPTOR_SIZE + 1 - i);
		if (!found)
			return;
		i = (size_t)(found - bytes);
		if (!memcmp(found, DESCRIPTOR_MAGIC, 4) &&
		    little_endian(found + 8, 4) == (uint32_t)(offset + i - member->start))
			member->end = offset + i + ZIP_DESCRIPTOR_SIZE;
	}
}

static void search_for_end(struct finder *finder, struct span bytes)
{
	struct zip_member *member = &finder->member;
	const size_t kept = sizeof(member->tail);
	if (member->end != END_UNKNOWN || member->searched >= finder->at + bytes.size)
		return;
	const char *fresh = (const char *)bytes.data + (member->searched - finder->at);
	size_t size = (size_t)(finder->at + bytes.size - member->searched);
	char seam[2 * sizeof(member->tail)];
	memcpy(seam, member->tail, kept);
	memcpy(seam + kept, fresh, LESSER(size, kept));
	search_in(finder, seam, kept + LESSER(size, kept), member->searched - kept);
	search_in(finder, fresh, size, member->searched);
	memcpy(member->tail, size < kept ? seam + size : fresh + size - kept, kept);
	member->searched += size;
}

/* The steps */

static bool is_in_header(const struct finder *finder)
{
	return finder->state != FINDER_DONE && finder->state != FINDER_IN_DATA;
}

static bool is_in_member(const struct finder *finder)
{
	return finder->in_zip && finder->state != FINDER_DONE &&
	       finder->state != FINDER_IN_MEMBER_HEADER;
}

static struct tensor *next_tensor(const struct finder *finder)
{
	return finder->state == FINDER_IN_DATA && finder->next < finder->tensors.count
		       ? &finder->tensors.items[finder->next]
		       : NULL;
}

/* The offset at which something is next to happen. */
static uint64_t next_event(const struct finder *finder)
{
	const struct tensor *tensor = next_tensor(finder);
	uint64_t end = is_in_member(finder) ? finder->member.end : END_UNKNOWN;
	if (is_in_header(finder))
		return LESSER(end, finder->at + finder->wanted - finder->header.size);
	return !tensor ? end
		       : LESSER(end, finder->at < tensor->start ? tensor->start : tensor->end);
}

size_t finder_look(struct finder *finder, struct span bytes, const struct tensor **tensor)
{
	struct tensor *next = next_tensor(finder);
	if (is_in_member(finder))
		search_for_end(finder, bytes);
	*tensor = next && next->start <= finder->at ? next : NULL;
	return (size_t)LESSER(bytes.size, next_event(finder) - finder->at);
}

static void read_npy_header(struct finder *finder)
{
	npy_parse(finder->header.data, finder->header.size, &finder->tensors);
	const struct tensor *array = finder->tensors.items;
	if (finder->tensors.count && array->end - array->start >= SMALLEST_PROBED)
		await_header(finder, FINDER_IN_PROBE, finder->header.size + PROBE_SIZE);
	else
		enter_data(finder);
}

/*
 * An array whose values recur is a table and not weights. zstd does well on it, and only cuts that
 * go by content can be found again among such values. So it is left as bytes.
 */
static void read_probe(struct finder *finder)
{
	struct tensor *array = finder->tensors.items;
	if (sample_values_recur(finder->header.data + array->start))
		finder->tensors.count = 0;
	else
		array->start += PROBE_SIZE;
	enter_data(finder);
}

static void read_header(struct finder *finder)
{
	if (finder->state == FINDER_IN_LEAD) {
		read_lead(finder);
	} else if (finder->state == FINDER_IN_MEMBER_HEADER) {
		read_member_header(finder);
	} else if (finder->state == FINDER_IN_NPY_HEADER) {
		read_npy_header(finder);
	} else if (finder->state == FINDER_IN_PROBE) {
		read_probe(finder);
	} else {
		safetensors_parse(buffer_span(&finder->header), &finder->tensors);
		enter_data(finder);
	}
}

/* Acts on whatever happens at the finder's offset. */
static bool arrive(struct finder *finder)
{
	if (is_in_header(finder) && finder->header.size == finder->wanted)
		read_header(finder);
	const struct tensor *tensor = next_tensor(finder);
	bool ends_member = is_in_member(finder) && finder->at == finder->member.end;
	bool ends_tensor =
		tensor && tensor->start < finder->at && (ends_member || finder->at == tensor->end);
	finder->next += ends_tensor;
	if (ends_member) {
		uint64_t size = finder->at - finder->member.start;
		finder->in_large_members +=
			size >= SMALLEST_TENSOR && finder->blind_tensors ? size : 0;
		finder->next = finder->tensors.count = 0;
		buffer_clear(&finder->header);
		await_member(finder);
	}
	tensor = next_tensor(finder);
	return ends_tensor || (tensor && tensor->start == finder->at);
}

bool finder_pass(struct finder *finder, struct span bytes)
{
	/* finder_look() has not seen the bytes that finder_skip() asks for. */
	if (is_in_member(finder))
		search_for_end(finder, bytes);
	if (is_in_header(finder))
		buffer_add(&finder->header, bytes.data, bytes.size);
	finder->at += bytes.size;
	return arrive(finder);
}

size_t finder_skip(struct finder *finder, uint64_t offset)
{
	while (finder->at < offset && !is_in_header(finder)) {
		/* The offset may lie within a descriptor, whose first bytes are then needed. */
		bool is_searching = is_in_member(finder) && finder->member.end == END_UNKNOWN;
		uint64_t stop =
			offset - (is_searching ? LESSER(offset, sizeof(finder->member.tail)) : 0);
		if (finder->at >= stop)
			break;
		finder->at = LESSER(stop, next_event(finder));
		finder->member.searched = finder->at;
		arrive(finder);
	}
	return finder->at < offset ? (size_t)(LESSER(offset, next_event(finder)) - finder->at) : 0;
}
