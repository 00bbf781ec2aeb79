#include "base/age/head.h"

#include "base/base64.h"

#define X25519_LABEL "age-encryption.org/v1/X25519"
#define SCRYPT_LABEL "age-encryption.org/v1/scrypt"
/* Other programs pass over a stanza that they do not know. The header's MAC still covers it. */
#define NAME_STANZA "dsver-name"
#define SALT_SIZE 16
#define HEAD_NONCE_SIZE 16
#define BODY_LINE 64
#define MOST_ARGUMENTS 3
#define UNPADDED(size) ((4 * (size) + 2) / 3)

static const unsigned char zero_nonce[NONCE_SIZE];

struct file_key {
	unsigned char bytes[16];
};

static void file_key_wipe(struct file_key *key)
{
	wipe(key, sizeof(*key));
}

static void derive_for_identity(const struct key *shared, const struct key *share,
				const struct identity *identity, struct key *out)
{
	struct key salt[] = { *share, identity->public };
	hkdf_sha256(key_span(shared), (struct span){ salt, sizeof(salt) }, X25519_LABEL, out,
		    sizeof(*out));
	wipe(salt, sizeof(salt));
}

static struct error *derive_for_password(const struct password *password,
					 const unsigned char salt[SALT_SIZE], unsigned work,
					 struct key *out)
{
	char labelled[sizeof(SCRYPT_LABEL) - 1 + SALT_SIZE] = SCRYPT_LABEL;
	memcpy(labelled + strlen(SCRYPT_LABEL), salt, SALT_SIZE);
	return scrypt(password, (struct span){ labelled, sizeof(labelled) }, work, out);
}

static void derive(const struct file_key *file_key, struct span salt, const char *label,
		   struct key *out)
{
	hkdf_sha256((struct span){ file_key, sizeof(*file_key) }, salt, label, out, sizeof(*out));
}

static struct key mac_of(const struct file_key *file_key, struct span header)
{
	SCOPED(key_wipe) struct key key;
	derive(file_key, (struct span){ 0 }, "header", &key);
	return mac_sha256(&key, header);
}

/* Writing */

static void add_unpadded(struct buffer *out, const char *before, const void *data, size_t size)
{
	SCOPED(str_drop) char *text = base64_encode(data, size);
	buffer_format(out, "%s%.*s", before, (int)UNPADDED(size), text);
}

/* Adds the first line of the stanza, and gives the key that is to wrap the file's. */
static struct error *begin_stanza(const struct age_lock *lock, struct buffer *out, struct key *wrap)
{
	if (lock->identity) {
		SCOPED(identity_wipe) struct identity ephemeral;
		SCOPED(key_wipe) struct key shared;
		identity_new(&ephemeral);
		if (!x25519(&ephemeral.secret, &lock->identity->public, &shared))
			return error_new(ERR_FAILED, "libcrypto cannot use the key");
		derive_for_identity(&shared, &ephemeral.public, lock->identity, wrap);
		add_unpadded(out, "-> X25519 ", &ephemeral.public, sizeof(ephemeral.public));
		return NULL;
	}
	unsigned char salt[SALT_SIZE];
	secret_random(salt, sizeof(salt));
	add_unpadded(out, "-> scrypt ", salt, sizeof(salt));
	buffer_format(out, " %u", lock->work);
	return derive_for_password(lock->password, salt, lock->work, wrap);
}

static bool is_word(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at < '!' || *at > '~')
			return false;
	return *text;
}

struct error *age_head_write(const struct age_lock *lock, struct buffer *out, struct key *payload)
{
	SCOPED(file_key_wipe) struct file_key file_key;
	SCOPED(key_wipe) struct key wrap;
	unsigned char body[sizeof(file_key) + TAG_SIZE], nonce[HEAD_NONCE_SIZE];
	size_t start = out->size;
	if (lock->name && !is_word(lock->name))
		return error_new(ERR_FAILED, "an encrypted file cannot be called '%s'", lock->name);
	secret_random(&file_key, sizeof(file_key));
	buffer_format(out, AGE_VERSION_LINE);
	TRY(begin_stanza(lock, out, &wrap));
	aead_seal(&wrap, zero_nonce, (struct span){ &file_key, sizeof(file_key) }, body);
	add_unpadded(out, "\n", body, sizeof(body));
	if (lock->name)
		buffer_format(out, "\n-> " NAME_STANZA " %s\n", lock->name);
	buffer_format(out, "\n---");
	struct key mac = mac_of(&file_key, (struct span){ out->data + start, out->size - start });
	add_unpadded(out, " ", &mac, sizeof(mac));
	buffer_add(out, "\n", 1);
	secret_random(nonce, sizeof(nonce));
	buffer_add(out, nonce, sizeof(nonce));
	derive(&file_key, (struct span){ nonce, sizeof(nonce) }, "payload", payload);
	return NULL;
}

size_t age_head_size(const char *name)
{
	return strlen(AGE_VERSION_LINE "-> X25519 \n\n-> " NAME_STANZA " \n\n--- \n") +
	       3 * UNPADDED(sizeof(struct key)) + strlen(name) + HEAD_NONCE_SIZE;
}

/* Reading */

#define MAC_LINE_SIZE (strlen("--- \n") + UNPADDED(sizeof(struct key)))

size_t age_head_measure(struct span bytes)
{
	const char *mark =
		bytes.size ? memmem(bytes.data, LESSER(bytes.size, LONGEST_HEAD), "\n---", 4)
			   : NULL;
	size_t size = mark ? (size_t)(mark + 1 - (const char *)bytes.data) + MAC_LINE_SIZE +
				      HEAD_NONCE_SIZE
			   : 0;
	return size <= bytes.size ? size : 0;
}

/* Only the one spelling that encoding the bytes gives is valid. */
static bool decode(const char *text, struct buffer *out)
{
	SCOPED(str_drop) char *padded = str_format("%s%.*s", text, (int)(-strlen(text) % 4), "===");
	buffer_clear(out);
	if (strchr(text, '=') || !base64_decode(padded, out))
		return false;
	SCOPED(str_drop) char *again = base64_encode(out->data, out->size);
	return str_equal(again, padded);
}

static bool decode_exactly(const char *text, void *out, size_t size)
{
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	bool is_valid = decode(text, &bytes) && bytes.size == size;
	if (is_valid)
		memcpy(out, bytes.data, size);
	return is_valid;
}

struct stanza {
	const char *arguments[MOST_ARGUMENTS];
	size_t count; /* of all its arguments */
	struct buffer body;
};

static void stanza_release(struct stanza *stanza)
{
	buffer_release(&stanza->body);
}

/* Moves past a stanza, and cuts its text into words. */
static bool take_stanza(char **rest, struct stanza *out)
{
	char *line = strsep(rest, "\n");
	if (!str_after(line, "-> "))
		return false;
	line += strlen("-> ");
	for (const char *word; (word = strsep(&line, " ")); out->count++) {
		if (!is_word(word))
			return false;
		if (out->count < MOST_ARGUMENTS)
			out->arguments[out->count] = word;
	}
	SCOPED(buffer_release) struct buffer text = { 0 };
	do {
		line = strsep(rest, "\n");
		if (!*rest || strlen(line) > BODY_LINE)
			return false;
		buffer_add(&text, line, strlen(line));
	} while (strlen(line) == BODY_LINE);
	return decode(buffer_text(&text), &out->body);
}

struct opening {
	const struct age_lock *lock;
	struct file_key file_key;
	bool is_open, has_name, has_tried_password;
};

static void opening_wipe(struct opening *opening)
{
	file_key_wipe(&opening->file_key);
}

static struct error *malformed(void)
{
	return error_new(ERR_DAMAGED, "it has no valid header of age");
}

static struct error *unwrap(struct opening *opening, const struct stanza *stanza,
			    const struct key *wrap)
{
	if (stanza->body.size != sizeof(opening->file_key) + TAG_SIZE)
		return malformed();
	opening->is_open =
		opening->is_open ||
		aead_open(wrap, zero_nonce, buffer_span(&stanza->body), &opening->file_key);
	return NULL;
}

static struct error *try_identity(struct opening *opening, const struct stanza *stanza)
{
	const struct identity *identity = opening->lock->identity;
	SCOPED(key_wipe) struct key share, shared, wrap;
	if (stanza->count != 2 || !decode_exactly(stanza->arguments[1], &share, sizeof(share)) ||
	    !x25519(&identity->secret, &share, &shared))
		return malformed();
	derive_for_identity(&shared, &share, identity, &wrap);
	return unwrap(opening, stanza, &wrap);
}

static struct error *try_password(struct opening *opening, const struct stanza *stanza)
{
	SCOPED(key_wipe) struct key wrap;
	unsigned char salt[SALT_SIZE];
	uint64_t work;
	if (stanza->count != 3 || !decode_exactly(stanza->arguments[1], salt, sizeof(salt)) ||
	    *stanza->arguments[2] == '0' || !str_to_u64(stanza->arguments[2], &work))
		return malformed();
	if (work > MOST_SCRYPT_WORK)
		return error_new(ERR_DAMAGED, "its work factor is over the limit of %d",
				 MOST_SCRYPT_WORK);
	opening->has_tried_password = true;
	TRY(derive_for_password(opening->lock->password, salt, (unsigned)work, &wrap));
	return unwrap(opening, stanza, &wrap);
}

static struct error *try_stanzas(struct opening *opening, char *rest)
{
	const struct age_lock *lock = opening->lock;
	for (bool is_first = true; *rest; is_first = false) {
		SCOPED(stanza_release) struct stanza stanza = { 0 };
		if (!take_stanza(&rest, &stanza))
			return malformed();
		const char *type = stanza.arguments[0];
		/* A file for a password is for nobody else. */
		if (str_equal(type, "scrypt") && (!is_first || *rest))
			return malformed();
		if (str_equal(type, "scrypt") && !lock->identity)
			TRY(try_password(opening, &stanza));
		if (str_equal(type, "X25519") && lock->identity)
			TRY(try_identity(opening, &stanza));
		opening->has_name |= str_equal(type, NAME_STANZA) && stanza.count == 2 &&
				     str_equal(stanza.arguments[1], lock->name);
	}
	return NULL;
}

struct error *age_head_open(const struct age_lock *lock, struct span head, struct key *payload)
{
	const size_t version = strlen(AGE_VERSION_LINE), after = MAC_LINE_SIZE + HEAD_NONCE_SIZE;
	const char *text = head.data;
	if (head.size <= version + after || age_head_measure(head) != head.size ||
	    memcmp(text, AGE_VERSION_LINE, version) != 0 ||
	    memchr(text, '\0', head.size - HEAD_NONCE_SIZE))
		return malformed();
	const char *mac_line = text + head.size - after, *nonce = mac_line + MAC_LINE_SIZE;
	SCOPED(str_drop) char *stanzas = str_slice(text + version, head.size - after - version);
	SCOPED(str_drop) char *mac_text = str_slice(mac_line + 4, UNPADDED(sizeof(struct key)));
	SCOPED(opening_wipe) struct opening opening = { lock };
	struct key stated;
	if (mac_line[3] != ' ' || nonce[-1] != '\n' ||
	    !decode_exactly(mac_text, &stated, sizeof(stated)))
		return malformed();
	TRY(try_stanzas(&opening, stanzas));
	if (!opening.is_open)
		return opening.has_tried_password
			       ? error_new(ERR_DENIED, "the password is wrong")
			       : error_new(ERR_DAMAGED, "it was not encrypted with this key");
	struct key mac =
		mac_of(&opening.file_key, (struct span){ text, (size_t)(mac_line + 3 - text) });
	if (!keys_equal(&mac, &stated))
		return error_new(ERR_DAMAGED, "its header has been changed");
	if (lock->name && !opening.has_name)
		return error_new(ERR_DAMAGED, "it was encrypted under another name");
	derive(&opening.file_key, (struct span){ nonce, HEAD_NONCE_SIZE }, "payload", payload);
	return NULL;
}
