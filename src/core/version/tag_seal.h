/*
 * In an encrypted dataset, a tag's entry shows only what it takes to resolve the tag. The whole
 * entry, with its author and message, is sealed in one more field. Entries stay sealed as they are
 * read and logged, so only whoever wants their words needs the password.
 */
#pragma once

#include "core/dataset/record.h"

/*
 * Comes before a tag's first write, and unlocks a dataset that is known to be encrypted. Reading a
 * sealed entry or manifest makes that known, so a clear dataset pays no request.
 */
struct error *tag_admit(const struct dataset *dataset) MUST_USE;
/* For whoever has read an entry, which may be NULL. */
void tag_note_seal(const struct dataset *dataset, const json_t *entry);

/* Gives a clear entry the form in which the dataset stores it. */
struct error *tag_entry_seal(const struct dataset *dataset, json_t *entry) MUST_USE;
/*
 * The reverse. An entry that an encrypted dataset has in the clear may be anyone's, so it loses its
 * author and message. `entry` may be NULL.
 */
struct error *tag_entry_unseal(const struct dataset *dataset, json_t *entry) MUST_USE;
