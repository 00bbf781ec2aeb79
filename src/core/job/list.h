/* The jobs of a dataset that are neither done nor aborted. */
#pragma once

#include "core/job/job.h"

struct job_summary {
	struct job *job;
	size_t tasks, unfinished; /* how many tasks are done, and how many have only begun */
	bool open, sealed;
};

/* Oldest first. */
struct job_list {
	struct job_summary *items;
	size_t count, capacity;
};

struct error *job_list_open(struct dataset *dataset, struct job_list *out) MUST_USE;
void job_list_release(struct job_list *list);
