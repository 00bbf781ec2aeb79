/*
 * What a mirror has had of one source. An entry is made only for a version that was seen committed
 * in the mirror, so the ledger may say too little, but nothing false.
 *
 * The ledger is one record, written at the end of a run. Until then each copy leaves a note, which
 * is an empty file, so that a run that is killed forgets nothing.
 *
 * An encrypted mirror's ledger is in the clear, so all that it has of the source is disguised.
 */
#pragma once

#include "core/dataset/record.h"
#include "core/mirror/listing.h"

struct ledger {
	struct dataset *dataset;
	char *key;
	struct record stored;
	struct strlist notes; /* the keys of the notes */
	json_t *entries;
	json_t *gaps;	 /* the mirror's, for gaps_span() */
	int64_t written; /* when the ledger was written, by the clock of the mirror's store */
	json_t *header;	 /* the caller may add fields */
};

/* A field is "" if its value is unknown. */
struct ledger_entry {
	/* The fingerprints of the source's version and the mirror's, when the two were equal. */
	const char *theirs, *ours;
	const char *digest; /* as ledger_digest() gives it */
};

/*
 * A source with no ledger yet, as after a move, takes the digests of other sources' ledgers. An
 * encrypted mirror is unlocked.
 */
struct error *ledger_open(struct dataset *mirror, const char *source_id, struct ledger *out)
	MUST_USE;
void ledger_release(struct ledger *ledger);

/* Changes the source's fingerprints, by name, to what the ledger is to have of them. */
void ledger_disguise(const struct ledger *ledger, json_t *fingerprints);
/* A hash of the paths and bytes, wherever they are stored. "" if a checksum is unknown. */
char *ledger_digest(const struct dataset *mirror, const struct filelist *files);

/* Valid until the name's entry changes. */
struct ledger_entry ledger_get(const struct ledger *ledger, const char *name);
/*
 * Release 2.0 made an entry for a version that it saw on both sides, but noted nothing of the
 * content. Such an entry is proof only if the source's version was `written` before the ledger was,
 * and the mirror has a gap for it.
 */
bool ledger_proves_by_age(const struct ledger *ledger, const char *name, int64_t written);
void ledger_set(struct ledger *ledger, const char *name, struct ledger_entry entry);
/* As ledger_set(), and leaves a note in the store. */
struct error *ledger_note(struct ledger *ledger, const char *name, struct ledger_entry entry)
	MUST_USE;
void ledger_forget(struct ledger *ledger, const char *name);
/*
 * Forgets the versions that the mirror has lost, rather than pruned, since the last run. The
 * listing must be from before ledger_open(), since a prune records its gap before the version goes.
 */
void ledger_account_for(struct ledger *ledger, const struct listing *now);
/* Forgets the names that neither side has. The keys of both objects are names. */
void ledger_trim(struct ledger *ledger, const json_t *theirs, const json_t *ours);

bool ledger_has_changed(const struct ledger *ledger);
struct error *ledger_write(struct ledger *ledger) MUST_USE;
