/*
 * What a mirror has had of one source. An entry is made only for a version that was seen committed
 * in the mirror, so the ledger may say too little, but nothing false.
 *
 * The ledger is one record, written at the end of a run. Until then each copy leaves a note, which
 * is an empty file, so that a run that is killed forgets nothing.
 */
#pragma once

#include "core/dataset/record.h"
#include "core/mirror/listing.h"

struct ledger {
	struct dataset *dataset;
	char *key;
	struct record stored;
	struct strlist notes; /* their keys */
	json_t *entries;
	int64_t written; /* by the mirror's store's clock */
	json_t *header;	 /* the caller's to add to */
};

/* Each is "" if it is unknown. */
struct ledger_entry {
	/* The fingerprints that the source's version and the mirror's had when they were equal. */
	const char *theirs, *ours;
	const char *digest; /* as ledger_digest() gives it */
};

/* For a source with no ledger, as after a move, this takes the digests from those of others. */
struct error *ledger_open(struct dataset *mirror, const char *source_id, struct ledger *out)
	MUST_USE;
void ledger_release(struct ledger *ledger);

/* The same for the same paths and bytes, wherever they lie. "" if a checksum is unknown. */
char *ledger_digest(const struct filelist *files);

/* Valid until the name's entry changes. */
struct ledger_entry ledger_get(const struct ledger *ledger, const char *name);
/*
 * Release 2.0 stamped the entry of a version that it saw on both sides, but noted nothing of the
 * content. That is proof only if the source's version was `written` before the ledger was.
 */
bool ledger_proves_by_age(const struct ledger *ledger, const char *name, int64_t written);
void ledger_set(struct ledger *ledger, const char *name, struct ledger_entry entry);
/* The same, with a note in the store. */
struct error *ledger_note(struct ledger *ledger, const char *name, struct ledger_entry entry)
	MUST_USE;
void ledger_forget(struct ledger *ledger, const char *name);
/* Forgets the versions that the mirror has lost, rather than pruned, since the last run. */
struct error *ledger_account_for(struct ledger *ledger, const struct listing *now) MUST_USE;
/* Forgets the names that neither side has. Both objects are by name. */
void ledger_trim(struct ledger *ledger, const json_t *theirs, const json_t *ours);

bool ledger_has_changed(const struct ledger *ledger);
struct error *ledger_write(struct ledger *ledger) MUST_USE;
