/* The step of a commit that stores the version's bytes, and learns where each file lies. */
#pragma once

#include "core/write/footing.h"
#include "core/write/stint.h"
#include "core/write/tabling.h"

/* What the earlier steps have settled. All of it is borrowed. */
struct storing {
	struct writer *writer;
	struct stint *stint;
	struct lineup *lineup;
	struct footing *footing;
	struct tabling *tabling;
	struct publish_result *result;
	const struct publish_job *job; /* or NULL */
	/* In a restore that names all the objects of a version again: that version. */
	const struct version *repeated;
	/* For --if-changed: sets the result's `unchanged`, once a stream has been read. */
	struct error *(*compare)(void *arg);
	void *arg;
};

struct built_payload {
	char *payload; /* the key at which it is built */
	struct layout_writer *layout_writer;
	struct placings kept;
	struct record manifest; /* borrows its files */
	bool is_moved; /* a job's files are to be renamed into place after the commit point */
};

void built_payload_release(struct built_payload *built);
/* Stops early if a stream turns out to be unchanged. */
struct error *storing_write(struct storing *storing, struct built_payload *out) MUST_USE;
