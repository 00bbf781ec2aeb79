/*
 * Listing, adding and deleting the key records of an encrypted dataset. However commands race or
 * die, one record stays: whoever deletes one first announces that in an empty file among the
 * claims, and then counts only on records that nobody has announced.
 */
#pragma once

#include "core/dataset/key_record.h"

/* If a password is set, marks each record that it opens, and fails if there is none. */
struct error *passwords_list(struct dataset *dataset, struct key_records *out) MUST_USE;
/*
 * Adds the password in a file, which is read only once the user's own has opened the dataset. If it
 * has a record already, `out` gets that, and `is_new` is false.
 */
struct error *passwords_add(struct dataset *dataset, const char *file, char out[TOKEN_SIZE],
			    bool *is_new) MUST_USE;
/* ERR_CONFLICT unless another record is sure to stay. */
struct error *passwords_delete(struct dataset *dataset, const char *id) MUST_USE;
