#include "base/age/age.h"

/* So many pieces go to the other stream at once. */
#define PIECES_AT_ONCE 8

uint64_t age_sealed_size(uint64_t clear)
{
	return clear + TAG_SIZE * GREATER((clear + PIECE_SIZE - 1) / PIECE_SIZE, 1);
}

uint64_t age_clear_size(uint64_t sealed)
{
	uint64_t rest = sealed % SEALED_PIECE_SIZE;
	return sealed / SEALED_PIECE_SIZE * PIECE_SIZE + rest - LESSER(rest, TAG_SIZE);
}

static void make_nonce(uint64_t number, bool is_last, unsigned char out[NONCE_SIZE])
{
	memset(out, 0, NONCE_SIZE);
	for (size_t i = 0; i < sizeof(number); i++)
		out[NONCE_SIZE - 2 - i] = (unsigned char)(number >> 8 * i);
	out[NONCE_SIZE - 1] = is_last;
}

bool age_open_piece(const struct key *payload, uint64_t number, bool is_last, struct span sealed,
		    void *out)
{
	unsigned char nonce[NONCE_SIZE];
	make_nonce(number, is_last, nonce);
	/* Only the last piece may be short, and only an empty file's may be empty. */
	return (is_last ? !number || sealed.size > TAG_SIZE : sealed.size == SEALED_PIECE_SIZE) &&
	       aead_open(payload, nonce, sealed, out);
}

/* A piece is held back until more bytes, or the end, show whether it is the last. */
struct cipher {
	struct age_lock lock;
	char *name;
	bool has_key, has_ended;
	struct key key;
	uint64_t number; /* of the next piece */
	struct buffer held, ready;
};

static struct cipher cipher_for(struct age_lock lock)
{
	char *name = str_copy(lock.name);
	lock.name = name;
	return (struct cipher){ lock, name };
}

/* A file that is encrypted with a password holds a key, so its buffers are wiped. */
static void cipher_release(struct cipher *cipher)
{
	if (cipher->lock.password && cipher->held.data)
		wipe(cipher->held.data, cipher->held.capacity);
	if (cipher->lock.password && cipher->ready.data)
		wipe(cipher->ready.data, cipher->ready.capacity);
	buffer_release(&cipher->held);
	buffer_release(&cipher->ready);
	key_wipe(&cipher->key);
	free(cipher->name);
}

/* Takes a full piece from `held` and `bytes` if more bytes follow it. Otherwise holds them all. */
static bool take_piece(struct cipher *cipher, struct span *bytes, size_t size, struct span *out)
{
	bool is_direct = !cipher->held.size && bytes->size > size;
	size_t taken = LESSER(bytes->size, size - cipher->held.size);
	if (!is_direct)
		buffer_add(&cipher->held, bytes->data, taken);
	*out = is_direct ? (struct span){ bytes->data, size } : buffer_span(&cipher->held);
	*bytes = (struct span){ (const char *)bytes->data + taken, bytes->size - taken };
	if (bytes->size)
		cipher->held.size = 0;
	return bytes->size;
}

struct age_sink {
	struct sink sink;
	struct sink *to;
	struct cipher cipher;
};

static struct error *seal_piece(struct age_sink *sink, struct span clear, bool is_last)
{
	struct cipher *cipher = &sink->cipher;
	struct buffer *ready = &cipher->ready;
	unsigned char nonce[NONCE_SIZE];
	if (!cipher->has_key)
		TRY(age_head_write(&cipher->lock, ready, &cipher->key));
	cipher->has_key = true;
	make_nonce(cipher->number++, is_last, nonce);
	buffer_reserve(ready, clear.size + TAG_SIZE);
	aead_seal(&cipher->key, nonce, clear, ready->data + ready->size);
	buffer_truncate(ready, ready->size + clear.size + TAG_SIZE);
	if (!is_last && cipher->number % PIECES_AT_ONCE)
		return NULL;
	TRY(sink_write(sink->to, ready->data, ready->size));
	buffer_clear(ready);
	return NULL;
}

static struct error *age_write(struct sink *base, struct span bytes)
{
	struct age_sink *sink = (struct age_sink *)base;
	for (struct span piece;
	     bytes.size && take_piece(&sink->cipher, &bytes, PIECE_SIZE, &piece);)
		TRY(seal_piece(sink, piece, false));
	return NULL;
}

static struct error *age_finish(struct sink *base)
{
	struct age_sink *sink = (struct age_sink *)base;
	TRY(seal_piece(sink, buffer_span(&sink->cipher.held), true));
	return sink_finish(sink->to);
}

static void age_sink_free(struct sink *base)
{
	struct age_sink *sink = (struct age_sink *)base;
	sink_free(sink->to);
	cipher_release(&sink->cipher);
	free(sink);
}

struct sink *age_sink(struct sink *to, struct age_lock lock)
{
	struct age_sink *sink = NEW(struct age_sink);
	*sink = (struct age_sink){ { age_write, age_finish, age_sink_free }, to, cipher_for(lock) };
	return &sink->sink;
}

struct age_source {
	struct source source;
	struct source *from;
	struct span unread; /* of what `from` has lent */
	struct error *failure;
	struct cipher cipher;
};

static struct error *open_head(struct age_source *source)
{
	struct cipher *cipher = &source->cipher;
	struct buffer *held = &cipher->held;
	size_t size = 0;
	while (!size && held->size < LONGEST_HEAD) {
		struct span bytes;
		TRY(source_read(source->from, &bytes));
		if (!bytes.size)
			break;
		size_t before = held->size;
		buffer_add(held, bytes.data, LESSER(bytes.size, LONGEST_HEAD));
		size = age_head_measure(buffer_span(held));
		if (size)
			source->unread = (struct span){ (const char *)bytes.data + (size - before),
							bytes.size - (size - before) };
	}
	TRY(age_head_open(&cipher->lock, (struct span){ held->data, size }, &cipher->key));
	cipher->has_key = true;
	buffer_clear(held);
	return NULL;
}

static struct error *read_piece(struct age_source *source, struct span *out)
{
	struct cipher *cipher = &source->cipher;
	struct span piece;
	bool is_last = false;
	if (cipher->has_ended)
		return NULL;
	if (!cipher->has_key)
		TRY(open_head(source));
	do {
		if (!source->unread.size)
			TRY(source_read(source->from, &source->unread));
		is_last = !source->unread.size;
		piece = buffer_span(&cipher->held);
	} while (!is_last && !take_piece(cipher, &source->unread, SEALED_PIECE_SIZE, &piece));
	buffer_reserve(&cipher->ready, piece.size);
	if (!age_open_piece(&cipher->key, cipher->number++, is_last, piece, cipher->ready.data))
		return error_new(ERR_DAMAGED, "it has been changed or cut short");
	cipher->has_ended = is_last;
	*out = (struct span){ cipher->ready.data, piece.size - TAG_SIZE };
	return NULL;
}

/* A failure is final, or a reader that asked again would get the pieces after the bad one. */
static struct error *age_read(struct source *base, struct span *out)
{
	struct age_source *source = (struct age_source *)base;
	if (!source->failure)
		source->failure = read_piece(source, out);
	return error_copy(source->failure);
}

static void age_source_free(struct source *base)
{
	struct age_source *source = (struct age_source *)base;
	source_free(source->from);
	error_free(source->failure);
	cipher_release(&source->cipher);
	free(source);
}

struct source *age_source(struct source *from, struct age_lock lock)
{
	struct age_source *source = NEW(struct age_source);
	*source = (struct age_source){ { age_read, age_source_free },
				       from,
				       .cipher = cipher_for(lock) };
	return &source->source;
}

struct error *age_encrypt(struct age_lock lock, struct span clear, struct buffer *out)
{
	SCOPED(sink_drop) struct sink *sink = age_sink(sink_to_buffer(out), lock);
	TRY(sink_write(sink, clear.data, clear.size));
	return sink_finish(sink);
}

/* Each piece moves towards the end of the buffer, so the last piece is sealed first. */
struct error *age_encrypt_in_place(struct age_lock lock, struct buffer *bytes)
{
	SCOPED(buffer_release) struct buffer head = { 0 };
	SCOPED(key_wipe) struct key key;
	TRY(age_head_write(&lock, &head, &key));
	size_t clear = bytes->size, sealed = (size_t)age_sealed_size(clear);
	size_t pieces = (sealed - clear) / TAG_SIZE;
	buffer_reserve(bytes, head.size + sealed - clear);
	for (size_t number = pieces; number--;) {
		unsigned char nonce[NONCE_SIZE];
		char *place = bytes->data + head.size + number * SEALED_PIECE_SIZE;
		size_t size = LESSER(clear - number * PIECE_SIZE, PIECE_SIZE);
		memmove(place, bytes->data + number * PIECE_SIZE, size);
		make_nonce(number, number + 1 == pieces, nonce);
		aead_seal(&key, nonce, (struct span){ place, size }, place);
	}
	memcpy(bytes->data, head.data, head.size);
	buffer_truncate(bytes, head.size + sealed);
	return NULL;
}

struct error *age_decrypt(struct age_lock lock, struct span sealed, struct buffer *out)
{
	SCOPED(source_drop)
	struct source *source = age_source(source_from_memory(sealed.data, sealed.size), lock);
	buffer_reserve(out, sealed.size);
	return source_collect(source, SIZE_MAX, out);
}
