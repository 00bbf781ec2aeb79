#include "core/version/tag_seal.h"

#include "base/base64.h"
#include "core/dataset/keyring.h"
#include "core/dataset/seal.h"

#define SEAL_FIELD "age"
/* All entries share the name: the token inside tells them apart. */
#define SEAL_NAME "tag"

struct error *tag_admit(const struct dataset *dataset)
{
	return keyring_admit(dataset, &(struct claims){ 0 });
}

void tag_note_seal(const struct dataset *dataset, const json_t *entry)
{
	if (record_text(entry, SEAL_FIELD))
		dataset_note_encrypted(dataset);
}

static void replace_fields(json_t *entry, json_t *fields)
{
	json_object_clear(entry);
	json_object_update(entry, fields);
}

struct error *tag_entry_seal(const struct dataset *dataset, json_t *entry)
{
	static const char *const open_fields[] = { "version", "time", "after", "together", NULL };
	SCOPED(record_release) struct record outside = { 0 };
	json_object_del(entry, SEAL_FIELD);
	if (!dataset_is_encrypted(dataset))
		return NULL;
	TRY(keyring_unlock(dataset));
	/* A mirror's entry may come from another host. */
	record_set_number(entry, "format", FORMAT_1);
	record_set(entry, "type", record_text(entry, "version") ? "tag" : "untag");
	TRY(record_seal(dataset, SEAL_NAME, &(struct record){ entry }, open_fields, &outside));
	/* Whether there was an author tells how the log is to be read. */
	record_set(outside.header, "author", record_text(entry, "author") ? "" : NULL);
	replace_fields(entry, outside.header);
	SCOPED(str_drop) char *text = base64_encode(outside.sealed.data, outside.sealed.size);
	record_set_number(entry, "format", FORMAT_1);
	json_object_del(entry, "sealed");
	record_set(entry, SEAL_FIELD, text);
	return NULL;
}

struct error *tag_entry_unseal(const struct dataset *dataset, json_t *entry)
{
	tag_note_seal(dataset, entry);
	TRY(tag_admit(dataset));
	if (!entry || !dataset_is_encrypted(dataset))
		return NULL;
	json_object_del(entry, "author");
	json_object_del(entry, "message");
	const char *text = record_text(entry, SEAL_FIELD);
	if (!text)
		return NULL;
	SCOPED(record_release) struct record record = { json_deep_copy(entry) };
	json_object_del(record.header, SEAL_FIELD);
	record_set_flag(record.header, "sealed", true);
	struct error *err = base64_decode(text, &record.sealed)
				    ? record_unseal(dataset, SEAL_NAME, &record)
				    : error_new(ERR_DAMAGED, "its seal is not base64");
	if (!err)
		replace_fields(entry, record.header);
	if (!error_is(err, ERR_DAMAGED))
		return err;
	const char *token = record_text(entry, "token");
	return error_hint(error_wrap(err, "the change %s of a tag is damaged", token ? token : ""),
			  "delete the file of that name under %s/" TAG_LOG_DIR ", and the tag if "
			  "it has that token",
			  dataset->url);
}
