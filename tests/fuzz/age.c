/* The heads of age files, identities, and what a sealed record holds. */
#include "base/age/age.h"

#include "base/compress.h"
#include "core/dataset/keyring.h"
#include "core/dataset/seal.h"
#include "fuzz/fuzz.h"

#define NAME "name"

static struct identity identity = { { { 1 } } };

/* These take the place of the library's: the dataset is unlocked, and no password takes time. */
__typeof__(keyring_unlock) __wrap_keyring_unlock;
__typeof__(keyring_identity) __wrap_keyring_identity;
__typeof__(scrypt) __wrap_scrypt;

struct error *__wrap_keyring_unlock(const struct dataset *dataset)
{
	(void)dataset;
	return NULL;
}

const struct identity *__wrap_keyring_identity(const struct dataset *dataset)
{
	(void)dataset;
	return &identity;
}

struct error *__wrap_scrypt(const struct password *password, struct span salt, unsigned work,
			    struct key *out)
{
	assert(password && work >= 1 && work <= MOST_SCRYPT_WORK);
	*out = mac_sha256(&identity.secret, salt);
	return NULL;
}

/* Nobody finds a file that opens without having the key. */
static void open_file(const struct buffer *input)
{
	SCOPED(buffer_release) struct buffer out = { 0 };
	static const struct password password;
	assert(!accepted(
		age_decrypt((struct age_lock){ &identity, NAME }, buffer_span(input), &out)));
	assert(!accepted(
		age_decrypt((struct age_lock){ .password = &password }, buffer_span(input), &out)));
	assert(!out.size);
	identity_parse(input->data, &(struct identity){ 0 });
}

static void open_record(const struct buffer *input)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	SCOPED(record_release) struct record record = { 0 };
	SCOPED(source_drop) struct source *source = source_from_memory(input->data, input->size);
	if (!accepted(record_decode(source, RECORD_WHOLE, &record, &(bool){ false })) ||
	    !record_is_sealed(record.header) || !accepted(dataset_open("/dataset", &dataset)))
		return;
	assert(!accepted(record_unseal(dataset, NAME, &record)));

	/* With the key, the input is what is sealed as well. */
	SCOPED(buffer_release) struct buffer frames = { 0 };
	SCOPED(compressor_drop) struct compressor *compressor = compressor_new();
	compress_frame(compressor, buffer_span(input), (struct span){ 0 }, 1, &frames);
	buffer_clear(&record.sealed);
	assert(accepted(age_encrypt((struct age_lock){ &identity, NAME }, buffer_span(&frames),
				    &record.sealed)));
	accepted(record_unseal(dataset, NAME, &record));
}

void fuzz(const struct buffer *input)
{
	if (!identity.public.bytes[0])
		x25519_public(&identity.secret, &identity.public);
	open_file(input);
	open_record(input);
}
