/*
 * A sealed record keeps another record, encrypted, in its lines. Its header repeats only those
 * fields of the other's that the protocol needs without a password.
 */
#pragma once

#include "core/dataset/record.h"

/*
 * The dataset is unlocked. `name` is one word that no other record of the dataset is sealed under.
 * `open_fields` ends with NULL; the type and the token are always open.
 */
struct error *record_seal(const struct dataset *dataset, const char *name,
			  const struct record *record, const char *const open_fields[],
			  struct record *out) MUST_USE;
/* If the record is sealed, unlocks the dataset and replaces the record with the one inside. */
struct error *record_unseal(const struct dataset *dataset, const char *name, struct record *record)
	MUST_USE;
/* Whether a record was sealed with the key of an unlocked dataset, though it may be damaged. */
bool record_fits_key(const struct dataset *dataset, const struct record *record);
