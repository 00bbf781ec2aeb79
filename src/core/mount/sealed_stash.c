/*
 * An entry is a random nonce and a ChaCha20-Poly1305 message under a key of its own. An age file
 * would cost an X25519 exchange for each small file that is read.
 */
#include "core/mount/sealed_stash.h"

#include "core/dataset/keyring.h"

/* Follows an entry's bytes. Only zeros come after it. */
#define END_MARK 1

struct cover {
	struct sha256 name;
	struct key key;
};

static void cover_wipe(struct cover *cover)
{
	key_wipe(&cover->key);
}

/* False if there is no stash, or the dataset is locked. */
static bool find_cover(const struct stash *stash, const struct dataset *dataset, struct sha256 key,
		       struct cover *out)
{
	struct key secrets[2];
	struct span text = { &key, sizeof(key) };
	if (!stash || !keyring_derive(dataset, "dsver/cache", secrets, sizeof(secrets)))
		return false;
	memcpy(&out->name, mac_sha256(&secrets[0], text).bytes, sizeof(out->name));
	out->key = mac_sha256(&secrets[1], text);
	wipe(secrets, sizeof(secrets));
	return true;
}

bool sealed_stash_get(struct stash *stash, const struct dataset *dataset, struct sha256 key,
		      struct buffer *out)
{
	if (!dataset_is_encrypted(dataset))
		return stash_get(stash, key, out);
	SCOPED(cover_wipe) struct cover cover;
	SCOPED(buffer_release) struct buffer entry = { 0 };
	if (!find_cover(stash, dataset, key, &cover) || !stash_get(stash, cover.name, &entry) ||
	    entry.size <= NONCE_SIZE + TAG_SIZE)
		return false;
	struct span sealed = { entry.data + NONCE_SIZE, entry.size - NONCE_SIZE };
	size_t size = sealed.size - TAG_SIZE;
	buffer_clear(out);
	buffer_reserve(out, size);
	if (!aead_open(&cover.key, (unsigned char *)entry.data, sealed, out->data))
		return false;
	while (--size && out->data[size] != END_MARK)
		continue;
	buffer_truncate(out, size);
	return true;
}

void sealed_stash_put(struct stash *stash, const struct dataset *dataset, struct sha256 key,
		      struct span bytes)
{
	SCOPED(cover_wipe) struct cover cover;
	if (!dataset_is_encrypted(dataset)) {
		stash_put(stash, key, bytes);
	} else if (find_cover(stash, dataset, key, &cover)) {
		size_t padded = bytes.size + 1 + keyring_padding(dataset, bytes.size + 1);
		size_t size = NONCE_SIZE + padded + TAG_SIZE;
		SCOPED(memory_drop) unsigned char *entry = memory_zeroed(size, 1);
		unsigned char *message = entry + NONCE_SIZE;
		secret_random(entry, NONCE_SIZE);
		memcpy(message, bytes.data, bytes.size);
		message[bytes.size] = END_MARK;
		aead_seal(&cover.key, entry, (struct span){ message, padded }, message);
		stash_put(stash, cover.name, (struct span){ entry, size });
	}
}

void sealed_stash_remove(struct stash *stash, const struct dataset *dataset, struct sha256 key)
{
	SCOPED(cover_wipe) struct cover cover;
	if (!dataset_is_encrypted(dataset))
		stash_remove(stash, key);
	else if (find_cover(stash, dataset, key, &cover))
		stash_remove(stash, cover.name);
}
