#include "core/dataset/keyring.h"

#include <pthread.h>

#include "core/dataset/key_record.h"

#define SHORTEST_PADDING 8
#define SMALLEST_PADDED 256

struct keyring {
	atomic_uint references;
	atomic_bool is_encrypted;
	const struct identity *_Atomic identity;

	pthread_mutex_t lock;
	bool has_looked;
	struct key_records records;
	struct error *refusal;		 /* of the password */
	struct store *locked, *unlocked; /* views of the dataset's store */
};

struct keyring *keyring_new(void)
{
	struct keyring *keyring = NEW(struct keyring);
	pthread_mutex_init(&keyring->lock, NULL);
	return keyring_share(keyring);
}

struct keyring *keyring_share(struct keyring *keyring)
{
	keyring->references++;
	return keyring;
}

void keyring_free(struct keyring *keyring)
{
	if (--keyring->references)
		return;
	key_records_release(&keyring->records);
	error_free(keyring->refusal);
	store_drop(&keyring->locked);
	store_drop(&keyring->unlocked);
	free(keyring);
}

bool dataset_is_encrypted(const struct dataset *dataset)
{
	return dataset->keyring->is_encrypted;
}

void dataset_note_encrypted(const struct dataset *dataset)
{
	dataset->keyring->is_encrypted = true;
}

static struct error *list_records(const struct dataset *dataset)
{
	struct keyring *keyring = dataset->keyring;
	TRY(key_records_list(dataset, &keyring->records));
	keyring->has_looked = true;
	if (keyring->records.count)
		keyring->is_encrypted = true;
	return NULL;
}

struct error *keyring_look(const struct dataset *dataset)
{
	struct keyring *keyring = dataset->keyring;
	if (keyring->is_encrypted || !(password_is_set() || store_traits(dataset->store)->local))
		return NULL;
	pthread_mutex_lock(&keyring->lock);
	struct error *err = keyring->has_looked ? NULL : list_records(dataset);
	pthread_mutex_unlock(&keyring->lock);
	/* A reader of plain versions need not be allowed into the folder of records. */
	return password_is_set() ? err : error_ignore(err, ERR_DENIED, ERR_FAILED);
}

static struct error *hint_backup(struct error *err)
{
	if (!error_is(err, ERR_DAMAGED))
		return err;
	return error_hint(err,
			  "put back " KEYS_DIR " from a backup of this dataset; a mirror's does "
			  "not fit, but 'dsver copy MIRROR NEW --all' makes the dataset anew");
}

static struct error *open_records(const struct dataset *dataset)
{
	struct keyring *keyring = dataset->keyring;
	const struct identity *identity;
	if (!keyring->records.count)
		TRY(list_records(dataset));
	if (!keyring->is_encrypted)
		return NULL;
	if (!keyring->records.count)
		return hint_backup(error_new(ERR_DAMAGED, "it has lost its key records"));
	TRY(hint_backup(key_records_open(dataset, &keyring->records, &identity, &(size_t){ 0 })));
	keyring->unlocked = store_sealed(dataset->store, identity);
	keyring->identity = identity;
	return NULL;
}

struct error *keyring_unlock(const struct dataset *dataset)
{
	struct keyring *keyring = dataset->keyring;
	pthread_mutex_lock(&keyring->lock);
	struct error *err = keyring->identity || keyring->refusal ? error_copy(keyring->refusal)
								  : open_records(dataset);
	if (error_is(err, ERR_DENIED) && keyring->is_encrypted && !keyring->refusal)
		keyring->refusal = error_copy(err);
	pthread_mutex_unlock(&keyring->lock);
	return keyring->is_encrypted ? error_wrap(err, "%s is encrypted", dataset->url) : err;
}

struct error *keyring_admit(const struct dataset *dataset, const struct claims *claims)
{
	TRY(keyring_look(dataset));
	return claims->has_sign || dataset_is_encrypted(dataset) ? keyring_unlock(dataset) : NULL;
}

const struct identity *keyring_identity(const struct dataset *dataset)
{
	return dataset->keyring->identity;
}

struct store *keyring_store(const struct dataset *dataset)
{
	struct keyring *keyring = dataset->keyring;
	if (!keyring->is_encrypted)
		return dataset->store;
	if (keyring->identity)
		return keyring->unlocked;
	pthread_mutex_lock(&keyring->lock);
	if (!keyring->locked)
		keyring->locked = store_sealed(dataset->store, NULL);
	pthread_mutex_unlock(&keyring->lock);
	return keyring->locked;
}

struct store *keyring_seal(const struct dataset *dataset, struct store *store)
{
	return dataset_is_encrypted(dataset) ? store_sealed(store, keyring_identity(dataset))
					     : store_child(store, "");
}

bool keyring_derive(const struct dataset *dataset, const char *label, void *out, size_t size)
{
	const struct identity *identity = keyring_identity(dataset);
	if (identity)
		hkdf_sha256(key_span(&identity->secret), (struct span){ 0 }, label, out, size);
	return identity;
}

struct hash keyring_disguise(const struct dataset *dataset, struct hash hash)
{
	SCOPED(key_wipe) struct key key;
	if (keyring_derive(dataset, "dsver/disguise", &key, sizeof(key)))
		memcpy(&hash, mac_sha256(&key, (struct span){ &hash, sizeof(hash) }).bytes,
		       sizeof(hash));
	return hash;
}

/* Padmé (Nikitin et al., 2019): a size keeps only as many top bits as its length has bits. */
static uint64_t padme(uint64_t size)
{
	size = GREATER(size, SMALLEST_PADDED);
	int length = 63 - __builtin_clzll(size), kept = 32 - __builtin_clz((unsigned)length);
	uint64_t mask = ((uint64_t)1 << (length - kept)) - 1;
	return (size + mask) & ~mask;
}

size_t keyring_padding(const struct dataset *dataset, uint64_t size)
{
	return !dataset_is_encrypted(dataset) || padme(size) == size
		       ? 0
		       : (size_t)(padme(size + SHORTEST_PADDING) - size);
}
