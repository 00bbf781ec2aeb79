/*
 * What a command knows of a dataset's encryption. A dataset with a key record is encrypted, for
 * good. Listing those takes a request, so it is done only for a reason: a password is set, a
 * manifest is sealed, or the claims have the sign. All calls are thread-safe, and clones share
 * their keyring.
 */
#pragma once

#include "base/hash.h"
#include "core/dataset/claim.h"
#include "store/sealed.h"

/* For dataset.c. */
struct keyring *keyring_new(void);
struct keyring *keyring_share(struct keyring *keyring);
void keyring_free(struct keyring *keyring);

/* Sends no request, and so is false until the keyring has learnt otherwise. */
bool dataset_is_encrypted(const struct dataset *dataset);
/* For whoever has met something sealed in it. */
void dataset_note_encrypted(const struct dataset *dataset);
/* Finds out whether the dataset is encrypted. In a remote store, only if a password is set. */
struct error *keyring_look(const struct dataset *dataset) MUST_USE;

/* Finds out in any store, and opens the dataset. ERR_DENIED for no password or a wrong one. */
struct error *keyring_unlock(const struct dataset *dataset) MUST_USE;
/*
 * Comes before a command's first write. Unlocks the dataset, unless the claims and keyring_look()
 * show that it is not encrypted.
 */
struct error *keyring_admit(const struct dataset *dataset, const struct claims *claims) MUST_USE;
/* NULL unless the dataset is unlocked. */
const struct identity *keyring_identity(const struct dataset *dataset);

/* The dataset's store, sealed if the dataset is encrypted. It is borrowed. */
struct store *keyring_store(const struct dataset *dataset);
/* A new reference to any store: sealed with the dataset's identity, if that is encrypted. */
struct store *keyring_seal(const struct dataset *dataset, struct store *store);

/* Fills `out` with a secret of an unlocked dataset, one for each label. False for any other. */
bool keyring_derive(const struct dataset *dataset, const char *label, void *out, size_t size);
/* A hash that may be stored in the clear. Without the key it confirms no guess at what it is of. */
struct hash keyring_disguise(const struct dataset *dataset, struct hash hash);
/* How many bytes to add to so many, so that their size tells little: none, or at least 8. */
size_t keyring_padding(const struct dataset *dataset, uint64_t size);
