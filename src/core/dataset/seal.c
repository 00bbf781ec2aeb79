#include "core/dataset/seal.h"

#include "base/age/age.h"
#include "base/compress.h"
#include "core/dataset/keyring.h"

#define LEVEL 3
#define LONGEST_INSIDE (1024 * MIB)

struct error *record_seal(const struct dataset *dataset, const char *name,
			  const struct record *record, const char *const open_fields[],
			  struct record *out)
{
	SCOPED(buffer_release) struct buffer text = { 0 }, frames = { 0 };
	SCOPED(sink_drop) struct sink *sink = sink_to_buffer(&text);
	SCOPED(compressor_drop) struct compressor *compressor = compressor_new();
	const struct identity *identity = keyring_identity(dataset);
	if (!identity)
		return error_new(ERR_DENIED, "%s is not unlocked", dataset->url);
	TRY(record_encode(record, sink));
	if (text.size > LONGEST_INSIDE)
		return error_new(ERR_FAILED, "too many files for one sealed record of %s",
				 dataset->url);
	compress_frame(compressor, buffer_span(&text), (struct span){ 0 }, LEVEL, &frames);
	compress_pad(keyring_padding(dataset, frames.size), &frames);

	*out = (struct record){ record_header(record_text(record->header, "type"),
					      record_text(record->header, "token")),
				.withheld = record_withheld(record) };
	record_set_number(out->header, "format", FORMAT_3);
	record_set_flag(out->header, "sealed", true);
	for (const char *const *field = open_fields; *field; field++)
		if (json_object_get(record->header, *field))
			json_object_set(out->header, *field,
					json_object_get(record->header, *field));
	return age_encrypt((struct age_lock){ identity, name }, buffer_span(&frames), &out->sealed);
}

static bool repeats_inside(json_t *outside, const json_t *inside)
{
	const char *field;
	json_t *value;
	json_object_foreach (outside, field, value) {
		bool is_own = str_equal(field, "format") || str_equal(field, "entries") ||
			      str_equal(field, "sealed");
		if (!is_own && !json_equal(value, json_object_get(inside, field)))
			return false;
	}
	return !json_object_get(inside, "token") || json_object_get(outside, "token");
}

static struct error *open_inside(const struct dataset *dataset, const char *name,
				 const struct record *record, struct record *out)
{
	SCOPED(buffer_release) struct buffer frames = { 0 }, text = { 0 };
	SCOPED(decompressor_drop) struct decompressor *decompressor = decompressor_new();
	TRY(age_decrypt((struct age_lock){ keyring_identity(dataset), name },
			(struct span){ buffer_text(&record->sealed), record->sealed.size },
			&frames));
	if (!decompress_frame(decompressor, buffer_span(&frames), LONGEST_INSIDE, &text))
		return error_new(ERR_DAMAGED, "it holds no record");
	SCOPED(source_drop) struct source *source = source_from_memory(text.data, text.size);
	TRY(record_decode(source, RECORD_WHOLE, out, &(bool){ false }));
	return repeats_inside(record->header, out->header)
		       ? NULL
		       : error_new(ERR_DAMAGED, "its header has been changed");
}

struct error *record_unseal(const struct dataset *dataset, const char *name, struct record *record)
{
	SCOPED(record_release) struct record inside = { 0 };
	if (!record_is_sealed(record->header))
		return NULL;
	dataset_note_encrypted(dataset);
	TRY(keyring_unlock(dataset));
	TRY(error_wrap(open_inside(dataset, name, record, &inside),
		       "cannot use the sealed record %s of %s", name, dataset->url));
	struct record outside = *record;
	*record = inside;
	inside = outside;
	return NULL;
}

bool record_fits_key(const struct dataset *dataset, const struct record *record)
{
	SCOPED(key_wipe) struct key payload;
	struct span head = { record->sealed.data, age_head_measure(buffer_span(&record->sealed)) };
	SCOPED(error_drop)
	struct error *err =
		age_head_open(&(struct age_lock){ keyring_identity(dataset) }, head, &payload);
	return !err;
}
