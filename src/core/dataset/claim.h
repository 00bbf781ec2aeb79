/*
 * A claim is an empty file, <version>.<token>.<kind>, that announces an intent on a name. Whoever
 * writes one and then lists the claims sees, or is seen by, everybody else who does the same.
 */
#pragma once

#include "core/dataset/dataset.h"

/* Bits, so that a question can name several. */
enum claim_kind {
	CLAIM_WRITE = 1,
	CLAIM_DERIVE = 2,
	CLAIM_REMOVE = 4,
	CLAIM_TAG = 8,
	CLAIM_UNTAG = 16,
	CLAIM_WRITERS = CLAIM_WRITE | CLAIM_DERIVE,
	CLAIM_ANY = 31,
};

struct claim {
	char *version;
	char token[TOKEN_SIZE];
	enum claim_kind kind;
	int64_t modified; /* by the store's clock */
};

/* Sorted by version. */
struct claims {
	struct claim *items;
	size_t count, capacity;
	struct strlist collectors; /* the keys of the collectors' claims, which name no version */
	struct {
		struct repair_claim {
			char *key;
			int64_t modified;
		} * items;
		size_t count, capacity;
	} repairs;		/* these name none either: repair/turn.h */
	struct strlist damaged; /* the ids of the records of damage, sorted: pool/damage.h */
	bool has_sign;		/* ENCRYPTION_SIGN is among them */
};

/*
 * A writer that has stored much adds a claim of progress, whose token is made of the start of the
 * writer's own and of `work`. To release 2.0 that is one more claim of the writer.
 */
struct resumable {
	char token[TOKEN_SIZE]; /* of the writer's first claim, and so of its objects */
	enum claim_kind kind;
	uint32_t work; /* a hash of what it is saving */
	int64_t began; /* by the store's clock */
};

char *claim_key(const char *version, const char *token, enum claim_kind kind);
char *claim_key_of_progress(const char *version, const struct resumable *writer);
char *claim_key_of_collector(const char *token);
char *claim_key_of_repair(const char *token);
char *claim_key_of_damage(const char *id);

/* Replaces what `out` held. */
struct error *claims_list(struct dataset *dataset, struct claims *out) MUST_USE;
void claims_release(struct claims *claims);
/* The claims on one version, as a view that is not to be released. */
struct claims claims_on(const struct claims *claims, const char *version);
bool claims_have(const struct claims *claims, const char *version, enum claim_kind kinds);
/* Has the version a writer's claim with this token? A NULL token stands for any. */
bool claims_have_writer(const struct claims *claims, const char *version, const char *token);
/* Has the version a claim of progress, and the first claim of the same writer? */
bool claims_find_resumable(const struct claims *claims, const char *version, struct resumable *out);
/* When a claim of these kinds on the version was last touched, or TIME_NONE. */
int64_t claims_last_heard(const struct claims *claims, const char *version, enum claim_kind kinds);
/* Adds the keys of the version's claims of these kinds to `out`. */
void claims_keys(const struct claims *claims, const char *version, enum claim_kind kinds,
		 struct strlist *out);
/* Tries to delete the claims of repairs that have been silent for a lease, and counts the rest. */
size_t claims_drop_dead_repairs(struct dataset *dataset, const struct claims *claims, int64_t now);
