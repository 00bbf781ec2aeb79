#include "store/http/bundle.h"

#include <openssl/err.h>
#include <openssl/pem.h>

DEFINE_DROP(bio_drop, BIO, BIO_free)
DEFINE_DROP(certificate_drop, X509, X509_free)

void bundle_release(struct bundle *bundle)
{
	for (size_t i = 0; i < bundle->count; i++)
		buffer_release(&bundle->items[i]);
	free(bundle->items);
	*bundle = (struct bundle){ 0 };
}

bool bundle_read(const char *path, struct bundle *out)
{
	SCOPED(bio_drop) BIO *file = BIO_new_file(path, "r");
	char *kind, *headers;
	unsigned char *data;
	bool plain = true;
	for (long size; file && PEM_read_bio(file, &kind, &headers, &data, &size);) {
		plain &= str_equal(kind, PEM_STRING_X509);
		ARRAY_PUSH(out, (struct buffer){ 0 });
		buffer_add(&out->items[out->count - 1], data, (size_t)size);
		OPENSSL_free(kind);
		OPENSSL_free(headers);
		OPENSSL_free(data);
	}
	bool ended_well = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
	ERR_clear_error();
	if (!plain || !ended_well)
		bundle_release(out);
	return out->count > 0;
}

static void add_root(BIO *pem, const struct buffer *root)
{
	PEM_write_bio(pem, PEM_STRING_X509, "", (const unsigned char *)root->data,
		      (long)root->size);
}

static char *text_of(BIO *pem)
{
	char *data;
	long size = BIO_get_mem_data(pem, &data);
	return size > 0 ? str_slice(data, (size_t)size) : NULL;
}

char *bundle_last(const struct bundle *bundle, size_t count)
{
	SCOPED(bio_drop) BIO *pem = memory_check(BIO_new(BIO_s_mem()));
	for (size_t i = bundle->count - LESSER(count, bundle->count); i < bundle->count; i++)
		add_root(pem, &bundle->items[i]);
	return text_of(pem);
}

char *bundle_issuers(const struct bundle *bundle, const struct strlist *certificates)
{
	SCOPED(bio_drop) BIO *pem = memory_check(BIO_new(BIO_s_mem()));
	for (size_t i = 0; i < certificates->count; i++) {
		SCOPED(bio_drop)
		BIO *text = memory_check(BIO_new_mem_buf(certificates->items[i], -1));
		SCOPED(certificate_drop)
		X509 *certificate = PEM_read_bio_X509(text, NULL, NULL, NULL);
		const unsigned char *name;
		size_t size;
		if (!certificate ||
		    !X509_NAME_get0_der(X509_get_issuer_name(certificate), &name, &size))
			continue;
		/* Searching the bytes may find a root too many, which does no harm. */
		for (size_t j = 0; j < bundle->count; j++)
			if (memmem(bundle->items[j].data, bundle->items[j].size, name, size))
				add_root(pem, &bundle->items[j]);
	}
	return text_of(pem);
}
