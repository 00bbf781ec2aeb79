/* The format of age, and passwords. The command tests show that age itself agrees. */
#include "base/age/age.h"

#include <unistd.h>

#include "core/dataset/keyring.h"
#include "unit/datasets.h"

#define NAME "object.pack"

static const size_t sizes[] = {
	0,
	1,
	PIECE_SIZE - 1,
	PIECE_SIZE,
	PIECE_SIZE + 1,
	2 * PIECE_SIZE,
	8 * PIECE_SIZE,
	8 * PIECE_SIZE + 1,
	9 * PIECE_SIZE + 5,
};

static const struct password password = { "open sesame" };

static struct age_lock lock_of(uint64_t seed)
{
	static struct identity identities[2];
	SCOPED(buffer_release) struct buffer secret = noise(seed, sizeof(struct key));
	memcpy(&identities[seed].secret, secret.data, secret.size);
	x25519_public(&identities[seed].secret, &identities[seed].public);
	return (struct age_lock){ &identities[seed], NAME };
}

static struct buffer encrypted(struct age_lock lock, const struct buffer *clear)
{
	struct buffer sealed = { 0 };
	OK(age_encrypt(lock, buffer_span(clear), &sealed));
	return sealed;
}

static bool starts_with(const struct buffer *whole, const struct buffer *start)
{
	return start->size <= whole->size &&
	       !memcmp(buffer_text(whole), buffer_text(start), start->size);
}

struct dripping {
	struct source source;
	struct span rest;
	size_t step;
};

static struct error *drip(struct source *base, struct span *out)
{
	struct dripping *from = (struct dripping *)base;
	*out = (struct span){ from->rest.data, LESSER(from->step, from->rest.size) };
	from->rest =
		(struct span){ (const char *)out->data + out->size, from->rest.size - out->size };
	return NULL;
}

TEST_LOOP(any_size_comes_back_however_the_stream_is_split, COUNT_OF(sizes))
{
	static const size_t steps[] = { 7,
					PIECE_SIZE - 1,
					PIECE_SIZE,
					PIECE_SIZE + 1,
					SEALED_PIECE_SIZE,
					3 * PIECE_SIZE + 9,
					SIZE_MAX / 2 };
	SCOPED(buffer_release) struct buffer clear = noise(1, sizes[_i]);
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		SCOPED(buffer_release) struct buffer sealed = { 0 }, again = { 0 };
		SCOPED(sink_drop) struct sink *sink = age_sink(sink_to_buffer(&sealed), lock_of(0));
		struct dripping in = { { drip }, { buffer_text(&clear), clear.size }, steps[i] };
		OK(source_pump(&in.source, sink));
		OK(sink_finish(sink));
		ck_assert_uint_eq(sealed.size, age_head_size(NAME) + age_sealed_size(clear.size));
		ck_assert_uint_eq(age_clear_size(age_sealed_size(clear.size)), clear.size);

		in = (struct dripping){ { drip }, buffer_span(&sealed), steps[i] };
		SCOPED(source_drop) struct source *source = age_source(&in.source, lock_of(0));
		OK(source_collect(source, SIZE_MAX, &again));
		ck_assert(again.size == clear.size && starts_with(&clear, &again));
	}
}

TEST(no_two_files_have_the_same_key)
{
	SCOPED(buffer_release) struct buffer clear = noise(1, 32);
	SCOPED(buffer_release) struct buffer one = encrypted(lock_of(0), &clear);
	SCOPED(buffer_release) struct buffer other = encrypted(lock_of(0), &clear);
	size_t head = age_head_size(NAME), share = strlen(AGE_VERSION_LINE "-> X25519 ");
	ck_assert_mem_ne(one.data + share, other.data + share, 43);
	ck_assert_mem_ne(one.data + head - 16, other.data + head - 16, 16);
	ck_assert_mem_ne(one.data + head, other.data + head, clear.size);
}

/* Only the first `sound` bytes come out, even for a reader that asks again. */
static void expect_refusal(struct age_lock lock, struct span sealed, const struct buffer *clear,
			   size_t sound)
{
	SCOPED(buffer_release) struct buffer out = { 0 };
	SCOPED(source_drop)
	struct source *source = age_source(source_from_memory(sealed.data, sealed.size), lock);
	for (int tries = 0; tries < 3; tries++)
		FAILS(ERR_DAMAGED, source_collect(source, SIZE_MAX, &out));
	ck_assert(out.size <= sound && starts_with(clear, &out));
}

TEST(every_changed_byte_and_every_cut_is_refused)
{
	SCOPED(buffer_release) struct buffer clear = noise(2, 40);
	SCOPED(buffer_release) struct buffer sealed = encrypted(lock_of(0), &clear);
	for (size_t at = 0; at < sealed.size; at++) {
		((unsigned char *)sealed.data)[at] ^= 1 << at % 8;
		expect_refusal(lock_of(0), buffer_span(&sealed), &clear, 0);
		((unsigned char *)sealed.data)[at] ^= 1 << at % 8;
		expect_refusal(lock_of(0), (struct span){ sealed.data, at }, &clear, 0);
	}
}

TEST(pieces_cannot_be_changed_dropped_added_or_exchanged)
{
	static const char *const orders[] = { "",    "0",    "01",   "02",   "12",
					      "102", "0012", "0122", "0120", "0x2" };
	SCOPED(buffer_release) struct buffer clear = noise(3, 3 * PIECE_SIZE);
	SCOPED(buffer_release) struct buffer sealed = encrypted(lock_of(0), &clear);
	const char *pieces = sealed.data + age_head_size(NAME);
	for (size_t i = 0; i < COUNT_OF(orders); i++) {
		SCOPED(buffer_release) struct buffer bad = { 0 };
		size_t in_place = 0;
		buffer_add(&bad, sealed.data, age_head_size(NAME));
		for (const char *at = orders[i]; *at; at++)
			buffer_add(&bad,
				   *at == 'x' ? clear.data
					      : pieces + (*at - '0') * SEALED_PIECE_SIZE,
				   SEALED_PIECE_SIZE);
		while (in_place < 2 && orders[i][in_place] == "01"[in_place])
			in_place++;
		expect_refusal(lock_of(0), buffer_span(&bad), &clear, in_place * PIECE_SIZE);
	}
	buffer_add(&sealed, "", 1);
	expect_refusal(lock_of(0), buffer_span(&sealed), &clear, 2 * PIECE_SIZE);
}

TEST(only_an_empty_file_may_end_with_an_empty_piece)
{
	unsigned char nonce[NONCE_SIZE] = { [NONCE_SIZE - 1] = 1 }, tag[TAG_SIZE];
	struct key key = { { 1 } };
	for (unsigned char number = 0; number < 2; number++) {
		nonce[NONCE_SIZE - 2] = number;
		aead_seal(&key, nonce, (struct span){ 0 }, tag);
		ck_assert(age_open_piece(&key, number, true, (struct span){ tag, TAG_SIZE },
					 &(char){ 0 }) == !number);
	}
}

TEST(a_file_opens_only_under_its_own_name_and_key)
{
	SCOPED(buffer_release) struct buffer clear = noise(4, 40), out = { 0 };
	struct age_lock lock = lock_of(0), renamed = { lock.identity, "object.pac" };
	struct age_lock by_password = { .password = &password, 1 };
	SCOPED(buffer_release) struct buffer sealed = encrypted(lock, &clear);
	SCOPED(buffer_release) struct buffer record = encrypted(by_password, &clear);
	SCOPED(buffer_release)
	struct buffer nameless = encrypted((struct age_lock){ lock.identity }, &clear);
	expect_refusal(lock_of(1), buffer_span(&sealed), &clear, 0);
	expect_refusal(renamed, buffer_span(&sealed), &clear, 0);
	expect_refusal(by_password, buffer_span(&sealed), &clear, 0);
	expect_refusal(lock, buffer_span(&nameless), &clear, 0);
	expect_refusal(lock, buffer_span(&record), &clear, 0);
	FAILS(ERR_DENIED,
	      age_decrypt((struct age_lock){ .password = &(struct password){ "other" } },
			  buffer_span(&record), &out));
	FAILS(ERR_FAILED, age_encrypt((struct age_lock){ lock.identity, "x\n-> y" },
				      buffer_span(&clear), &record));
	ck_assert_uint_eq(out.size, 0);
}

/* The base64 of 16 and of 32 zeros. */
#define Z16 "AAAAAAAAAAAAAAAAAAAAAA"
#define Z32 Z16 "AAAAAAAAAAAAAAAAAAAAA"
#define Z48 Z32 "AAAAAAAAAAAAAAAAAAAAA"
#define SHARE "CQ" Z16 "AAAAAAAAAAAAAAAAAAA"
#define SCRYPT(work) "-> scrypt " Z16 " " work "\n" Z32 "\n"
#define END "--- " Z32 "\n"
#define INVALID "no valid header"

/* No key opens these, so the message shows how far each gets. */
static const struct {
	bool is_for_password;
	const char *text, *message;
} headers[] = {
	{ true, SCRYPT("1") END, "password is wrong" },
	{ true, SCRYPT("21") END, "over the limit" },
	{ true, SCRYPT("4294967297") END, "over the limit" },
	{ true, SCRYPT("0") END, INVALID },
	{ true, SCRYPT("01") END, INVALID },
	{ true, SCRYPT("+1") END, INVALID },
	{ true, SCRYPT("-1") END, INVALID },
	{ true, SCRYPT("1x") END, INVALID },
	{ true, SCRYPT("1 1") END, INVALID },
	{ true, SCRYPT("1") SCRYPT("1") END, INVALID },
	{ true, SCRYPT("1") "-> other\n\n" END, INVALID },
	{ true, "-> other\n\n" SCRYPT("1") END, INVALID },
	{ true, "-> scrypt " Z16 "\n" Z32 "\n" END, INVALID },
	{ true, "-> scrypt " Z16 "== 1\n" Z32 "\n" END, INVALID },
	{ true, "-> scrypt " Z32 " 1\n" Z32 "\n" END, INVALID },
	{ true, "-> scrypt " Z16 " 1\n" Z16 "\n" END, INVALID },
	{ false, "-> X25519 " SHARE "\n" Z32 "\n" END, "not encrypted with this key" },
	{ false, "-> other a b c d\n" Z48 "\n\n" END, "not encrypted with this key" },
	{ false, "-> X25519 " Z32 "\n" Z32 "\n" END, INVALID }, /* the shared secret is zero */
	{ false, "-> X25519 " SHARE " more\n" Z32 "\n" END, INVALID },
	{ false, "-> X25519 " SHARE "\n" Z32 "A\n" END, INVALID },
	{ false, "-> X25519  " SHARE "\n" Z32 "\n" END, INVALID },
	{ false, "-> X25519\n" Z32 "\n" END, INVALID },
	{ false, "-> other \n\n" END, INVALID },
	{ false, "-> other\r\n\n" END, INVALID },
	{ false, "-> \n\n" END, INVALID },
	{ false, "-> other\n" END, INVALID },
	{ false, "-> other\n" Z48 "\n" END, INVALID },
	{ false, "-> other\n" Z48 "AAAA\n" END, INVALID },
	{ false, "-> other\nAB\n" END, INVALID }, /* bits are left over */
	{ false, "-> other\nAA==\n" END, INVALID },
	{ false, "-> other\nA\n" END, INVALID },
	{ false, "-> other\n\n\n" END, INVALID },
	{ false, "-> other\n\n---" Z32 "A\n", INVALID },
	{ false, "-> other\n\n--- " Z32 " ", INVALID },
	{ false, END, INVALID },
};

TEST_LOOP(a_header_has_only_the_spellings_of_the_specification, COUNT_OF(headers))
{
	SCOPED(buffer_release) struct buffer out = { 0 };
	SCOPED(str_drop) char *file = str_format(AGE_VERSION_LINE "%s" Z32, headers[_i].text);
	struct age_lock lock = headers[_i].is_for_password
				       ? (struct age_lock){ .password = &password }
				       : lock_of(0);
	SCOPED(error_drop)
	struct error *err = age_decrypt(lock, (struct span){ file, strlen(file) }, &out);
	ck_assert_msg(err && strstr(err->message, headers[_i].message), "%s",
		      err ? err->message : "it opens");
}

static struct error *give_forever(struct source *source, struct span *out)
{
	(void)source;
	*out = (struct span){ "-> more\n\n", 9 };
	return NULL;
}

TEST(a_header_without_an_end_is_refused)
{
	struct source endless = { give_forever };
	SCOPED(source_drop) struct source *source = age_source(&endless, lock_of(0));
	FAILS(ERR_DAMAGED, source_pump(source, NULL));
}

TEST(an_identity_has_the_text_of_the_specification_and_no_other)
{
	char text[] = "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX";
	char again[IDENTITY_TEXT_SIZE];
	struct identity identity;
	SCOPED(str_drop) char *file = str_format("# created: today\n%s\r\n", text);
	ck_assert(identity_parse(file, &identity));
	ck_assert_mem_eq(&identity.secret, "BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB", sizeof(struct key));
	identity_format(&identity, again);
	ck_assert_str_eq(again, text);
	for (size_t at = 0; text[at]; at++) {
		char right = text[at];
		for (const char *wrong = "QL1"; *wrong; wrong++) {
			text[at] = *wrong;
			ck_assert(identity_parse(text, &identity) == (*wrong == right));
		}
		text[at] = '\0';
		ck_assert(!identity_parse(text, &identity));
		text[at] = right;
	}
	identity_format(lock_of(1).identity, again);
	ck_assert(identity_parse(again, &identity));
	ck_assert_mem_eq(&identity, lock_of(1).identity, sizeof(identity));
}

TEST(padding_leaves_few_sizes_and_adds_an_eighth_at_most)
{
	SCOPED(dataset_drop) struct dataset *dataset = scratch_dataset();
	ck_assert_uint_eq(keyring_padding(dataset, 1001), 0);
	dataset_note_encrypted(dataset);
	size_t distinct = 0;
	bool is_right = true;
	for (uint64_t size = 0, largest = 0; size <= MIB; size++) {
		size_t more = keyring_padding(dataset, size);
		is_right &= (!more || more >= 8) && size + more >= 256 &&
			    (size < 256 || more <= size / 8) &&
			    !keyring_padding(dataset, size + more);
		distinct += size + more > largest;
		largest = GREATER(largest, size + more);
	}
	ck_assert(is_right);
	ck_assert_uint_le(distinct, 300);
}

#define BYTES(text)                    \
	{                              \
		text, sizeof(text) - 1 \
	}

static const struct {
	struct span file;
	const char *password; /* or NULL if it is refused */
} files[] = {
	{ BYTES("secret"), "secret" },
	{ BYTES("secret\n"), "secret" },
	{ BYTES("secret\r\n"), "secret" },
	{ BYTES("secret\r"), "secret" },
	{ BYTES("\xEF\xBB\xBFsecret\r\n"), "secret" },
	{ BYTES(" 'two w\xC3\xB6rds' \n"), " 'two w\xC3\xB6rds' " },
	{ BYTES("secret\nuser: me\n"), "secret" },
	{ BYTES("secret\nnote: caf\xE9\n"), "secret" },
	{ BYTES("") },
	{ BYTES("\nsecret\n") },
	{ BYTES("\xEF\xBB\xBF\n") },
	{ BYTES("ab\0cd\n") },
	{ BYTES("ab\rcd\n") },
	{ BYTES("ab\xFF\n") },
	{ BYTES("\xFF\xFEs\0e\0\n\0") },
};

/* A pipe whose writer stays is read up to the end of the line only. */
static struct error *read_from_pipe(struct span bytes, struct password *out)
{
	int ends[2];
	ck_assert(!pipe(ends) && !fd_write_all(ends[1], bytes.data, bytes.size));
	SCOPED(fd_drop) int reader = ends[0], writer = ends[1];
	SCOPED(str_drop) char *path = str_format("/dev/fd/%d", reader);
	if (!memchr(bytes.data, '\n', bytes.size)) {
		close(writer);
		writer = -1;
	}
	return password_read(path, out);
}

TEST_LOOP(a_password_is_the_first_line_of_a_text, COUNT_OF(files))
{
	struct password found = { "" };
	if (files[_i].password)
		OK(read_from_pipe(files[_i].file, &found));
	else
		FAILS(ERR_DENIED, read_from_pipe(files[_i].file, &found));
	ck_assert_str_eq(found.text, files[_i].password ? files[_i].password : "");
}

TEST(a_password_that_is_too_long_or_not_there_is_refused)
{
	struct password found;
	char text[LONGEST_PASSWORD + 100];
	memset(text, 'x', sizeof(text));
	OK(read_from_pipe((struct span){ text, LONGEST_PASSWORD }, &found));
	ck_assert_uint_eq(strlen(found.text), LONGEST_PASSWORD);
	FAILS(ERR_DENIED, read_from_pipe((struct span){ text, LONGEST_PASSWORD + 1 }, &found));
	FAILS(ERR_DENIED, read_from_pipe((struct span){ text, sizeof(text) }, &found));
	FAILS(ERR_DENIED, password_read("/", &found));
	FAILS(ERR_DENIED, password_read("/no/such/file", &found));
}
