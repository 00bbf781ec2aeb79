/* Checking a version's stored files against its manifest. */
#pragma once

#include "core/pool/objects.h"
#include "core/version/version.h"

enum finding_kind {
	FINDING_CHANGED,
	FINDING_MISSING,
	FINDING_EXTRA
};

const char *finding_name(enum finding_kind kind);

struct finding {
	enum finding_kind kind;
	char *key; /* below the dataset */
};

struct verdict {
	struct finding *items; /* sorted by key */
	size_t count, capacity;
	struct totals checked; /* its `unhashed` files have no checksum to be held to */
	/* The keys of damaged objects. The damage may lie outside the bytes of every file. */
	struct strlist unsound;
};

/* What is known of a dataset's objects, so that each is read once however many versions name it. */
struct known_objects {
	struct inventory inventory;
	bool listed;
	/* For each file that has passed its check, a hash of its address and its checksum. */
	struct {
		struct hash *items;
		size_t count, capacity;
	} proofs;
	struct index proof_index;
};

void known_objects_release(struct known_objects *known);
/* Follows a write to a key below the dataset. */
struct error *known_objects_refresh(struct known_objects *known, struct dataset *dataset,
				    const char *key) MUST_USE;

/*
 * Reads every byte that is not `known`, which may be NULL. Damage that is found is no error, unless
 * it leaves an archive or the list of files unreadable. A `recorded` object that proves sound loses
 * its record of damage.
 */
struct error *verify_version(struct dataset *dataset, struct version *version,
			     const struct strlist *recorded, struct known_objects *known,
			     struct verdict *out) MUST_USE;
/* As verify_version(), after a repair: reads the files that were `damaged`, and only those. */
struct error *verify_again(struct dataset *dataset, struct version *version,
			   const struct strlist *recorded, struct known_objects *known,
			   const struct subset *damaged, struct verdict *out) MUST_USE;
/* Only lists: finds missing and extra files, and those of the wrong size. */
struct error *verify_listing(struct dataset *dataset, struct version *version, struct verdict *out)
	MUST_USE;
void verdict_release(struct verdict *verdict);

/* What a command may take on trust when it relies on a version in place of the user's own files. */
struct trust {
	const struct filelist *compared; /* only the files at these paths matter */
	const struct strlist *shunned;	 /* as in struct content */
	bool reads_all;			 /* otherwise it goes by stamps where reading is dear */
};

enum soundness {
	VERSION_IS_SOUND,
	VERSION_IS_COLD, /* sound as far as is known, but a part cannot be read at once */
	VERSION_IS_DAMAGED
};

/*
 * Is the version still as its manifest says? This is as strict as a save is with its base. Files
 * that had no hash get one. The version has to be listed as far as it matters.
 */
struct error *verify_compared(struct dataset *dataset, struct version *version, struct trust trust,
			      enum soundness *out) MUST_USE;

/*
 * For a writer that is about to name the objects of the `kept` files of a listed version. Lists the
 * objects, and reads only the objects that have been written to since the version was made.
 * ERR_DAMAGED if a file is lost. Adds the objects that are in cold storage to `shunned`.
 */
struct error *verify_kept(struct dataset *dataset, struct version *version,
			  const struct subset *kept, struct strlist *shunned) MUST_USE;

/* Reads only those files of a version that the records of damage may concern. */
struct error *verify_recorded(struct dataset *dataset, struct version *version,
			      const struct strlist *recorded) MUST_USE;
