/* As on an encrypted disk, each sector is encrypted with AES-XTS under its own number. */
#include "base/scratch.h"

#include <errno.h>
#include <openssl/evp.h>
#include <unistd.h>

#include "base/age/primitives.h"
#include "base/file.h"

#define SECTOR (4 * KIB)
#define LARGEST_STEP (64 * SECTOR)

struct scratch {
	struct sink sink;
	int fd;
	uint64_t size;
	unsigned char key[64];
};

DEFINE_DROP(cipher_drop, EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

static struct error *append(struct sink *sink, struct span bytes)
{
	struct scratch *scratch = (struct scratch *)sink;
	return scratch_write(scratch, scratch->size, bytes);
}

struct error *scratch_open(struct scratch **out)
{
	int fd;
	TRY(file_open_nameless(&fd));
	*out = NEW(struct scratch);
	**out = (struct scratch){ { append }, fd };
	secret_random((*out)->key, sizeof((*out)->key));
	return NULL;
}

void scratch_free(struct scratch *scratch)
{
	fd_drop(&scratch->fd);
	wipe(scratch->key, sizeof(scratch->key));
	free(scratch);
}

uint64_t scratch_size(const struct scratch *scratch)
{
	return scratch->size;
}

struct sink *scratch_sink(struct scratch *scratch)
{
	return &scratch->sink;
}

static struct error *failed(const char *why)
{
	return error_new(ERR_FAILED, "cannot use a temporary file in %s: %s", file_scratch_dir(),
			 why);
}

/* No sector encrypts to zeros, so a sector of zeros was never written. */
static bool is_hole(const unsigned char *sector)
{
	return !sector[0] && !memcmp(sector, sector + 1, SECTOR - 1);
}

/* Works in place, on whole sectors that lie at `offset` in the file. */
static struct error *run_cipher(const struct scratch *scratch, bool encrypts, uint64_t offset,
				void *sectors, size_t size)
{
	SCOPED(cipher_drop) EVP_CIPHER_CTX *cipher = memory_check(EVP_CIPHER_CTX_new());
	bool ok = EVP_CipherInit_ex(cipher, EVP_aes_256_xts(), NULL, scratch->key, NULL, encrypts);
	for (size_t at = 0; ok && at < size; at += SECTOR) {
		unsigned char *sector = (unsigned char *)sectors + at;
		uint64_t tweak[2] = { (offset + at) / SECTOR };
		if (encrypts || !is_hole(sector))
			ok = EVP_CipherInit_ex(cipher, NULL, NULL, NULL, (void *)tweak, encrypts) &&
			     EVP_CipherUpdate(cipher, sector, &(int){ 0 }, sector, SECTOR);
	}
	return ok ? NULL : failed("libcrypto lacks AES-XTS");
}

static struct error *read_sectors(const struct scratch *scratch, uint64_t offset, char *out,
				  size_t size)
{
	size_t done = 0;
	for (ssize_t got = 1; got && done < size; done += (size_t)got)
		if ((got = pread(scratch->fd, out + done, size - done, (off_t)(offset + done))) < 0)
			return failed(strerror(errno));
	memset(out + done, 0, size - done);
	return run_cipher(scratch, false, offset, out, done / SECTOR * SECTOR);
}

/* The sectors that hold the start of a range. */
struct step {
	uint64_t offset;
	size_t size;
	size_t skipped, taken; /* their bytes before the range, and within it */
};

static struct step step_at(uint64_t offset, size_t length)
{
	size_t skipped = (size_t)(offset % SECTOR), taken = LESSER(length, LARGEST_STEP - skipped);
	return (struct step){ offset - skipped, (skipped + taken + SECTOR - 1) / SECTOR * SECTOR,
			      skipped, taken };
}

static struct error *write_step(struct scratch *scratch, struct step step, const char *bytes)
{
	SCOPED(memory_drop) char *sectors = memory_zeroed(step.size, 1);
	size_t last = step.size - SECTOR;
	if (step.skipped)
		TRY(read_sectors(scratch, step.offset, sectors, SECTOR));
	if (step.skipped + step.taken < step.size)
		TRY(read_sectors(scratch, step.offset + last, sectors + last, SECTOR));
	memcpy(sectors + step.skipped, bytes, step.taken);
	TRY(run_cipher(scratch, true, step.offset, sectors, step.size));
	if (lseek(scratch->fd, (off_t)step.offset, SEEK_SET) < 0 ||
	    fd_write_all(scratch->fd, sectors, step.size) != 0)
		return failed(strerror(errno));
	scratch->size = GREATER(scratch->size, step.offset + step.skipped + step.taken);
	return NULL;
}

struct error *scratch_write(struct scratch *scratch, uint64_t offset, struct span bytes)
{
	for (size_t done = 0; done < bytes.size;) {
		struct step step = step_at(offset + done, bytes.size - done);
		TRY(write_step(scratch, step, (const char *)bytes.data + done));
		done += step.taken;
	}
	return NULL;
}

struct error *scratch_read(const struct scratch *scratch, uint64_t offset, size_t length,
			   struct buffer *out)
{
	buffer_reserve(out, length);
	for (size_t done = 0; done < length;) {
		struct step step = step_at(offset + done, length - done);
		SCOPED(memory_drop) char *sectors = memory_zeroed(step.size, 1);
		TRY(read_sectors(scratch, step.offset, sectors, step.size));
		buffer_add(out, sectors + step.skipped, step.taken);
		done += step.taken;
	}
	return NULL;
}
