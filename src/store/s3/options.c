#include <inttypes.h>

#include "store/s3/internal.h"
#include "store/s3/wire.h"

static struct error *read_number(const char *variable, uint64_t least, uint64_t most, uint64_t *out)
{
	const char *text = str_env(variable);
	if (text && (!str_to_u64(text, out) || *out < least || *out > most))
		return error_new(ERR_USAGE, "%s must be a number from %" PRIu64 " to %" PRIu64,
				 variable, least, most);
	return NULL;
}

/* R2 says only at the end of an upload that its parts have to be equal. */
static struct error *read_parts(const char *host, struct s3_options *out)
{
	uint64_t count = str_ends_with(host, ".scw.cloud") ? 1000 : S3_MOST_PARTS;
	uint64_t mib = str_ends_with(host, ".r2.cloudflarestorage.com") ? 16 : 0;
	TRY(read_number("DSVER_S3_MAX_PARTS", 10, S3_MOST_PARTS, &count));
	TRY(read_number("DSVER_S3_PART_MIB", 5, 1024, &mib));
	out->max_parts = (unsigned)count;
	out->part_size = (size_t)mib * MIB;
	return NULL;
}

struct error *s3_options_read(const struct endpoint *endpoint, struct s3_options *out)
{
	const char *pays = str_env("DSVER_S3_REQUESTER_PAYS");
	*out = (struct s3_options){ str_env("DSVER_S3_SSE"), str_env("DSVER_S3_KMS_KEY"),
				    str_env("DSVER_S3_STORAGE_CLASS"), aws_is_true(pays) };
	if (out->kms_key && !out->encryption)
		out->encryption = "aws:kms";
	bool by_kms =
		str_equal(out->encryption, "aws:kms") || str_equal(out->encryption, "aws:kms:dsse");
	if (out->encryption && !by_kms && (out->kms_key || !str_equal(out->encryption, "AES256")))
		return error_new(ERR_USAGE, "DSVER_S3_SSE must be aws:kms, aws:kms:dsse or, with "
					    "no DSVER_S3_KMS_KEY, AES256");
	if (wire_is_cold_class(out->storage_class))
		return error_hint(
			error_new(
				ERR_USAGE,
				"DSVER_S3_STORAGE_CLASS is %s, from which nothing can be read back",
				out->storage_class),
			"use GLACIER_IR, or a lifecycle rule");
	return read_parts(endpoint->host ? endpoint->host : "", out);
}

void s3_options_add_headers(const struct s3_options *options, bool is_bulk,
			    struct http_request *request)
{
	if (options->encryption)
		http_add_header(request, "x-amz-server-side-encryption", "%s", options->encryption);
	if (options->kms_key)
		http_add_header(request, "x-amz-server-side-encryption-aws-kms-key-id", "%s",
				options->kms_key);
	if (options->storage_class && is_bulk)
		http_add_header(request, "x-amz-storage-class", "%s", options->storage_class);
}
