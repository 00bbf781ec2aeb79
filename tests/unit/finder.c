/* Tensors are found, and files are cut, in the same way however the bytes arrive. */
#include <inttypes.h>

#include "base/hash.h"
#include "base/numbers/sample.h"
#include "core/layout/packed/slicer.h"
#include "unit/unit.h"

/* Building files */

struct specimen {
	struct buffer bytes;
	struct buffer tensors; /* as note_tensor() writes them */
};

static void specimen_release(struct specimen *file)
{
	buffer_release(&file->bytes);
	buffer_release(&file->tensors);
}

static void note_tensor(struct buffer *out, uint64_t start, uint64_t end, unsigned width)
{
	buffer_format(out, "%" PRIu64 "-%" PRIu64 ":%u ", start, end, width);
}

/* With much that looks like the start of a zip file's descriptor. */
static void add_noise(struct buffer *out, size_t size)
{
	for (size_t end = out->size + size; out->size < end;) {
		uint64_t luck = hash_short(&out->size, sizeof(out->size));
		buffer_add_little(out, luck % 16 ? luck : 0x08074B50, LESSER(end - out->size, 7));
	}
}

static void add_safetensors_header(struct buffer *out, const char *json)
{
	buffer_add_little(out, strlen(json), 8);
	buffer_add(out, json, strlen(json));
}

#define DESCRIBED(name, type, start, end) \
	"\"" name "\":{\"dtype\":\"" type "\",\"shape\":[1],\"data_offsets\":[" #start "," #end "]}"

static void make_safetensors(struct specimen *file, size_t large)
{
	SCOPED(buffer_release) struct buffer json = { 0 };
	buffer_format(&json, "{\"__metadata__\":{\"note\":\"a \\\" and a }\"},");
	buffer_format(&json, "\"z\":{\"dtype\":\"F32\",\"data_offsets\":[13000,%zu]},",
		      13000 + large);
	buffer_format(&json, "%s,%s,", DESCRIBED("a{", "BF16", 0, 2048),
		      DESCRIBED("b", "F64", 2048, 4800));
	buffer_format(&json, "%s,%s,%s}  ", DESCRIBED("small", "F32", 4800, 5000),
		      DESCRIBED("integers", "I64", 5000, 9000), DESCRIBED("c", "F16", 9000, 13000));
	add_safetensors_header(&file->bytes, json.data);
	size_t data = file->bytes.size;
	add_noise(&file->bytes, 13000 + large);
	note_tensor(&file->tensors, data, data + 2048, 2);
	note_tensor(&file->tensors, data + 2048, data + 4800, 8);
	note_tensor(&file->tensors, data + 9000, data + 13000, 2);
	note_tensor(&file->tensors, data + 13000, data + 13000 + large, 4);
}

static void add_npy_header(struct buffer *out, unsigned version, const char *type,
			   const char *shape)
{
	SCOPED(str_drop)
	char *text = str_format("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }  \n",
				type, shape);
	buffer_add(out, "\x93NUMPY", 6);
	buffer_add_little(out, version, 2);
	buffer_add_little(out, strlen(text), version == 1 ? 2 : 4);
	buffer_add(out, text, strlen(text));
}

static void add_npy(struct buffer *out, unsigned version, size_t size)
{
	SCOPED(str_drop) char *shape = str_format("%zu, 2", size / 8);
	add_npy_header(out, version, "<f4", shape);
	add_noise(out, size);
}

/* The start of a large array is looked at, and is no part of its tensor. */
static void note_array(struct buffer *out, size_t end, size_t size)
{
	note_tensor(out, end - size + (size >= 128 * KIB ? PROBE_SIZE : 0), end, 4);
}

static void make_npy(struct specimen *file, size_t large)
{
	size_t size = GREATER(large, 32 * KIB);
	add_npy(&file->bytes, 1, size);
	note_array(&file->tensors, file->bytes.size, size);
}

/* Where a member tells its size. */
enum sizing {
	IN_HEADER,
	IN_ZIP64_FIELD,
	IN_DESCRIPTOR,
	IN_LONG_DESCRIPTOR,
	SIZINGS
};

/* Returns the offset at which the data ends. */
static size_t add_member(struct buffer *out, enum sizing sizing, const char *name, unsigned method,
			 struct span data)
{
	bool has_descriptor = sizing >= IN_DESCRIPTOR, has_field = sizing % 2;
	uint64_t size = has_descriptor ? 0 : data.size;
	buffer_add(out, "PK\3\4\55\0", 6);
	buffer_add_little(out, has_descriptor ? 8 : 0, 2);
	buffer_add_little(out, method, 2);
	buffer_add_little(out, 0, 8);
	for (int twice = 0; twice < 2; twice++)
		buffer_add_little(out, has_field ? UINT32_MAX : size, 4);
	buffer_add_little(out, strlen(name), 2);
	buffer_add_little(out, has_field ? 27 : 7, 2);
	buffer_add(out, name, strlen(name));
	buffer_add(out, "FB\3\0ZZZ\1\0\20\0", has_field ? 11 : 7);
	for (int twice = 0; has_field && twice < 2; twice++)
		buffer_add_little(out, size, 8);
	buffer_add(out, data.data, data.size);
	size_t end = out->size;
	if (has_descriptor)
		buffer_add(out, "PK\7\10 crc", 8);
	for (int twice = 0; has_descriptor && twice < 2; twice++)
		buffer_add_little(out, data.size, has_field ? 8 : 4);
	return end;
}

static void end_zip(struct buffer *out)
{
	buffer_add(out, "PK\1\2", 4);
	add_noise(out, 100);
}

static void make_npz(struct specimen *file, enum sizing sizing, size_t large)
{
	const struct {
		const char *name;
		size_t size;
		unsigned method;
		bool is_tensor;
	} members[] = { { "a.npy", 2048, 0, true },  { "small.npy", 80 },
			{ "deflated.npy", 2400, 8 }, { "notes.txt", 2400 },
			{ "b.npy", large, 0, true }, { "c.npy", 2400, 0, true } };
	for (unsigned i = 0; i < COUNT_OF(members); i++) {
		SCOPED(buffer_release) struct buffer data = { 0 };
		add_npy(&data, 1 + i % 3, members[i].size);
		size_t end = add_member(&file->bytes, sizing, members[i].name, members[i].method,
					buffer_span(&data));
		if (members[i].is_tensor)
			note_array(&file->tensors, end, members[i].size);
	}
	end_zip(&file->bytes);
}

/* A storage whose size comes after it is a tensor however small, and takes in its descriptor. */
static void make_pytorch(struct specimen *file, enum sizing sizing, size_t large)
{
	const struct {
		const char *name;
		size_t size;
	} members[] = { { "m/data.pkl", 300 }, { "m/byteorder", 6 },	{ "m/data/0", 2048 },
			{ "m/data/1", 0 },     { "m/data/2", large },	{ "m/data/3", 4 },
			{ "m/data/10", 2401 }, { "m/data/other", 2400 } };
	size_t descriptor = sizing >= IN_DESCRIPTOR ? ZIP_DESCRIPTOR_SIZE : 0;
	for (size_t i = 0; i < COUNT_OF(members); i++) {
		SCOPED(buffer_release) struct buffer data = { 0 };
		add_noise(&data, members[i].size);
		size_t end = add_member(&file->bytes, sizing, members[i].name, 0,
					(struct span){ buffer_text(&data), data.size });
		if (i >= 2 && i <= 6 && (descriptor || data.size >= 2 * KIB))
			note_tensor(&file->tensors, end - data.size, end + descriptor, 0);
	}
	end_zip(&file->bytes);
}

#define FORMATS (2 + 2 * SIZINGS)

/* `large` is the size of one of its tensors. */
static struct specimen specimen_of(int format, size_t large)
{
	struct specimen file = { 0 };
	if (format < SIZINGS)
		make_npz(&file, format, large);
	else if (format < 2 * SIZINGS)
		make_pytorch(&file, format - SIZINGS, large);
	else
		(format % 2 ? make_npy : make_safetensors)(&file, large);
	return file;
}

/* Reading them */

#define BY_CHANCE 0
static const size_t piece_sizes[] = { SIZE_MAX, 1, 2, 7, 15, 16, 17, 31, 4096, BY_CHANCE };

static struct span piece_at(struct span file, size_t at, size_t piece_size)
{
	uint64_t luck = hash_short(&at, sizeof(at));
	size_t size =
		piece_size != BY_CHANCE ? piece_size : 1 + (luck >> 8) % (luck % 4 ? 40 : 9000);
	return (struct span){ (const char *)file.data + at, LESSER(size, file.size - at) };
}

/* Reads on to `end`, and notes each tensor as it ends. */
static void read_on(struct finder *finder, struct span file, size_t end, size_t piece_size,
		    struct buffer *tensors)
{
	while (finder->at < end) {
		const struct tensor *tensor;
		struct span piece =
			piece_at((struct span){ file.data, end }, finder->at, piece_size);
		piece.size = finder_look(finder, piece, &tensor);
		struct tensor seen = tensor ? *tensor : (struct tensor){ 0 };
		if (!piece.size)
			ck_abort_msg("it is stuck at %" PRIu64, finder->at);
		if (finder_pass(finder, piece) && tensor)
			note_tensor(tensors, seen.start, finder->at, seen.width);
	}
}

static void expect_tensors(struct span file, uint64_t size, const char *expected)
{
	SCOPED(finder_release) struct finder finder = { 0 };
	for (size_t i = 0; i < COUNT_OF(piece_sizes); i++) {
		SCOPED(buffer_release) struct buffer found = { 0 };
		finder_start(&finder, size);
		read_on(&finder, file, file.size, piece_sizes[i], &found);
		ck_assert_msg(str_equal(buffer_text(&found), expected),
			      "pieces of %zu give '%s' and not '%s'", piece_sizes[i],
			      buffer_text(&found), expected);
		ck_assert_uint_le(finder.header.capacity, 2 * file.size + 4 * KIB);
	}
}

TEST_LOOP(tensors_are_found_in_any_pieces_with_or_without_the_size, FORMATS)
{
	SCOPED(specimen_release) struct specimen file = specimen_of(_i, 5000);
	expect_tensors(buffer_span(&file.bytes), file.bytes.size, file.tensors.data);
	expect_tensors(buffer_span(&file.bytes), SIZE_UNKNOWN, file.tensors.data);
}

static void note_cut(struct buffer *cuts, size_t at, struct cut cut)
{
	if (cut.is_made)
		buffer_format(cuts, " %zu=%" PRIx64 ":%u", at, cut.landmark, cut.width);
}

static char *cuts_of(struct span file, uint64_t size, size_t piece_size)
{
	SCOPED(slicer_release) struct slicer slicer;
	struct buffer cuts = { 0 };
	slicer_start(&slicer, NULL, NULL);
	slicer_begin_file(&slicer, size);
	for (size_t at = 0; at < file.size;) {
		struct cut cut;
		at += slicer_scan(&slicer, piece_at(file, at, piece_size), &cut);
		note_cut(&cuts, at, cut);
	}
	note_cut(&cuts, file.size, slicer_end_file(&slicer));
	return buffer_take(&cuts);
}

static bool has_cut(const char *cuts, size_t at)
{
	SCOPED(str_drop) char *text = str_format(" %zu=", at);
	return strstr(cuts, text);
}

/* The second step of the large tensor ends in the middle of any descriptor. */
TEST_LOOP(a_tensor_is_cut_at_its_ends_and_at_steps_in_any_pieces, FORMATS)
{
	SCOPED(specimen_release) struct specimen file = specimen_of(_i, 2 * TENSOR_STEP - 8);
	struct span bytes = buffer_span(&file.bytes);
	SCOPED(str_drop) char *cuts = cuts_of(bytes, bytes.size, SIZE_MAX);
	for (char *next = file.tensors.data; *next; next = strchr(next, ' ') + 1) {
		size_t start = strtoul(next, &next, 10), end = strtoul(next + 1, &next, 10);
		for (size_t at = start; at < end; at += TENSOR_STEP)
			ck_assert_msg(has_cut(cuts, at), "%zu is not among%s", at, cuts);
		ck_assert_msg(has_cut(cuts, end), "%zu is not among%s", end, cuts);
	}
	for (size_t i = 0; i < COUNT_OF(piece_sizes); i++) {
		SCOPED(str_drop)
		char *again = cuts_of(bytes, i % 2 ? bytes.size : SIZE_UNKNOWN, piece_sizes[i]);
		ck_assert_str_eq(again, cuts);
	}
}

/* As a save does that has the chunks up to `offset` already. */
static void resume_at(struct span file, size_t offset, uint64_t origin, struct buffer *tensors)
{
	SCOPED(finder_release) struct finder finder = { 0 };
	finder_start_at(&finder, file.size, origin);
	for (size_t wanted; (wanted = finder_skip(&finder, offset));)
		finder_pass(&finder, (struct span){ (const char *)file.data + finder.at, wanted });
	if (finder.at != offset ||
	    (finder.in_zip && finder.state == FINDER_IN_DATA && finder.member.end == END_UNKNOWN &&
	     finder.member.searched < offset))
		ck_abort_msg("at %zu, it would look back at bytes that it was not given", offset);
	read_on(&finder, file, file.size, SIZE_MAX, tensors);
}

/* Every offset of a small file is tried, and some of a large one. */
TEST_LOOP(going_on_from_any_offset_finds_the_rest_of_the_tensors, 2 * FORMATS)
{
	size_t stride = _i % 2 ? 211 : 1;
	SCOPED(specimen_release)
	struct specimen file = specimen_of(_i / 2, _i % 2 ? 128 * KIB : 2400);
	SCOPED(finder_release) struct finder first = { 0 };
	SCOPED(buffer_release) struct buffer before = { 0 }, after = { 0 };
	struct span bytes = buffer_span(&file.bytes);
	finder_start(&first, bytes.size);
	for (size_t offset = 0; offset < bytes.size; offset += stride) {
		read_on(&first, bytes, offset, 1, &before);
		buffer_clear(&after);
		resume_at(bytes, offset, first.origin, &after);
		if (!str_equal(buffer_text(&after), file.tensors.data + before.size))
			ck_abort_msg("from %zu it finds '%s' and not '%s'", offset,
				     buffer_text(&after), file.tensors.data + before.size);
	}
}

/* Lies */

#define GOOD DESCRIBED("good", "F32", 0, 4000)

static const char *const bad_safetensors[] = {
	"{" GOOD "," DESCRIBED("past the end", "F32", 4000, 8004) "}",
	"{" GOOD "," DESCRIBED("overlapping", "F32", 3996, 8000) "}",
	"{" GOOD ",\"open\":{\"dtype\":\"F32\"",
	"{" GOOD ",\"open\\",
	"{" DESCRIBED("backwards", "F32", 8000, 0) "}",
	"{" DESCRIBED("negative", "F32", -8, 4000) "}",
	"{" DESCRIBED("fraction", "F32", 0, 4000.5) "}",
	"{" DESCRIBED("huge", "F32", 0, 9223372036854775807) "}",
	"{" DESCRIBED("too huge", "F32", 0, 18446744073709555616) "}",
	"{\"a\":{{{{{{{{{{{{{{{{{{{{{{{{}}}}}}}}}}}}}}}}}}}}}}}}}",
};

TEST_LOOP(a_safetensors_header_that_lies_gives_no_tensor, (int)COUNT_OF(bad_safetensors))
{
	SCOPED(buffer_release) struct buffer file = { 0 };
	add_safetensors_header(&file, bad_safetensors[_i]);
	add_noise(&file, 8000);
	expect_tensors(buffer_span(&file), file.size, "");
}

static const struct {
	const char *type, *shape;
} bad_arrays[] = {
	{ "<f4", "10001," },
	{ "<f4", "0, 10000" },
	{ "<f4", "-10000," },
	{ "<f4", "x," },
	{ ">f4", "10000," },
	{ "<i4", "10000," },
	{ "<f16", "2500," },
	{ "<f", "10000," },
	{ "<f4", "4611686018427397904," },
	{ "<f4", "4294967296, 4294967296, 10000" },
};

TEST_LOOP(an_npy_header_that_lies_or_has_no_floats_gives_no_tensor, (int)COUNT_OF(bad_arrays))
{
	SCOPED(buffer_release) struct buffer file = { 0 };
	add_npy_header(&file, 1, bad_arrays[_i].type, bad_arrays[_i].shape);
	add_noise(&file, 40000);
	expect_tensors(buffer_span(&file), file.size, "");
}

/* Where the member's size comes after it, the lie shows too late, and the tensor ends there. */
TEST_LOOP(an_array_that_claims_more_than_its_member_spoils_no_other, SIZINGS)
{
	SCOPED(specimen_release) struct specimen file = { 0 };
	SCOPED(buffer_release) struct buffer liar = { 0 }, honest = { 0 };
	add_npy_header(&liar, 1, "<f4", "1000,");
	add_noise(&liar, 3000);
	add_npy(&honest, 1, 4000);
	size_t end = add_member(&file.bytes, _i, "a.npy", 0, buffer_span(&liar));
	if (_i >= IN_DESCRIPTOR)
		note_tensor(&file.tensors, end - 3000, end + ZIP_DESCRIPTOR_SIZE, 4);
	end = add_member(&file.bytes, _i, "b.npy", 0, buffer_span(&honest));
	note_tensor(&file.tensors, end - 4000, end, 4);
	expect_tensors(buffer_span(&file.bytes), file.bytes.size, file.tensors.data);
}

TEST(a_header_that_claims_to_be_huge_is_not_kept)
{
	static const char leads[][HEADER_LEAD + 1] = { "\377\377\377\377\377\377\377\377{\"a\"",
						       "\1\0\0\1\0\0\0\0{\"a\"",
						       "\x93NUMPY\2\0\377\377\377\177",
						       "\x93NUMPY\1\0\377\377{'" };
	for (size_t i = 0; i < COUNT_OF(leads); i++) {
		SCOPED(finder_release) struct finder finder = { 0 };
		SCOPED(buffer_release) struct buffer file = { 0 }, found = { 0 };
		buffer_add(&file, leads[i], HEADER_LEAD);
		add_noise(&file, 100 * KIB);
		finder_start(&finder, SIZE_UNKNOWN);
		read_on(&finder, buffer_span(&file), file.size, SIZE_MAX, &found);
		ck_assert_uint_eq(found.size, 0);
		ck_assert_uint_le(finder.header.capacity, 4 * KIB);
	}
}

TEST(a_flood_of_tiny_storages_makes_few_tensors)
{
	SCOPED(finder_release) struct finder finder = { 0 };
	SCOPED(buffer_release) struct buffer file = { 0 }, found = { 0 };
	for (int i = 0; i < 5000; i++)
		add_member(&file, IN_DESCRIPTOR, "m/data/1", 0, (struct span){ "tiny", 4 });
	finder_start(&finder, SIZE_UNKNOWN);
	read_on(&finder, buffer_span(&file), file.size, SIZE_MAX, &found);
	size_t count = 0;
	for (size_t i = 0; i < found.size; i++)
		count += found.data[i] == ' ';
	ck_assert(count > 0 && count < 200);
}
