/*
 * The planner decides for each file of a new version whether it is kept, reused or written. Layouts
 * only carry that out. A version takes one plan for its new files, and one for those that it keeps.
 *
 * Streams are the one exception: nothing is known of a streamed file until it has been read, so
 * plan_late() decides then.
 */
#pragma once

#include "core/layout/layout.h"

enum fate {
	FATE_WRITTEN, /* from the plan's own content */
	FATE_REUSED,  /* a base has the same bytes; written after all if those cannot be had */
	FATE_KEPT,    /* it is a base's own file, and its entry stays as it is */
	FATE_DROPPED, /* the new version does not need it */
};

struct choice {
	enum fate fate;
	/* For FATE_REUSED: the base, and its file with the same bytes. */
	const struct base *base;
	const struct file *twin;
	bool was_read; /* the planner has read the file to learn its hash */
};

/* How the files that are written get into the store. What cannot be copied is sent. */
enum means {
	MEANS_SEND,
	MEANS_COPY,	     /* by a link or on the server, going by their stamps */
	MEANS_READ_AND_COPY, /* as MEANS_COPY, but read first where reading is cheap */
	MEANS_MOVE,	     /* job_finish() renames a job's staged files into place */
};

struct plan_request {
	const struct layout *layout;
	struct dataset *dataset;
	const struct bases *bases;
	bool rewrites; /* the new version is to share its storage with no other */
	bool is_job, can_move;
	bool is_merged; /* the new files are not all of the version */
	/* Optional: asked once a stream of one file has been read. */
	struct error *(*is_unchanged)(void *arg, bool *out);
	/* Optional: adds bases that may have the `unmatched` files, or any file of a stream. */
	struct error *(*look_back)(void *arg, const struct content *,
				   const struct subset *unmatched);
	void *arg;
};

struct plan {
	struct plan_request request;
	struct content *content;
	const struct base *keeps; /* if the content is a base's */
	enum means means;
	struct step *steps; /* for each file; NULL for a stream */
	size_t reused;
};

/* Hashes the files that a base may have, unless reading them just once is the cheaper way. */
struct error *plan_new_files(struct plan_request request, struct content *content, struct plan *out)
	MUST_USE;
/* A kept file has to be written again if the base is not shared, or its object is shunned. */
struct error *plan_kept_files(struct plan_request request, const struct base *base,
			      struct plan *out) MUST_USE;
void plan_release(struct plan *plan);

/* The fate of an entry of the plan's content. plan_late() decides once a stream's file is read. */
struct choice plan_choice(const struct plan *plan, const struct file *file);
struct error *plan_late(const struct plan *plan, const struct file *file, struct choice *out)
	MUST_USE;

/* Gives the new version the twin's bytes for a file, and says whether that could be done. */
typedef struct error *plan_reuse_fn(void *arg, const struct file *file, struct choice choice,
				    bool *done);
/*
 * Places the files that are kept, calls `reuse` for those that are reused, and gives the subset
 * that is left to write. For a stream, `left` stays zeroed.
 */
struct error *plan_carry_out(const struct plan *plan, plan_reuse_fn *reuse, void *arg,
			     struct placings *placings, struct subset *left) MUST_USE;
