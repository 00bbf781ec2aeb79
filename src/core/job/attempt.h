/*
 * Attempts at a job's tasks. Each attempt stages its files under a token of its own and then tries
 * to create the task's record, so the first to finish wins and no two attempts share a path. Before
 * anything else an attempt leaves a notice, by which a commit knows to wait for the task.
 */
#pragma once

#include "core/content/content.h"
#include "core/job/job.h"

/* Does the task need an attempt? If so, leaves a notice. Fails if the job is missing or closed. */
struct error *task_begin(struct job *job, const char *task, bool *out) MUST_USE;
/* Follows task_begin(). The content is a tree. */
struct error *task_attempt(struct job *job, const char *task, struct content *content, bool *won)
	MUST_USE;

/* The records of the tasks that are done. */
struct tasks {
	struct record *items;
	size_t count, capacity;
	struct strlist keys; /* sorted */
	bool only_counts;    /* sealed records are left as they are */
};

/* Adds the records that `tasks` does not have yet. */
struct error *tasks_read(struct job *job, struct tasks *tasks) MUST_USE;
/* The names of the tasks that have begun and are not among `tasks`, sorted. */
struct error *tasks_name_unfinished(struct job *job, const struct tasks *tasks, struct strlist *out)
	MUST_USE;
void tasks_release(struct tasks *tasks);

struct job_summary {
	struct job *job;
	size_t tasks, unfinished; /* how many tasks are done, and how many have only begun */
	bool open, sealed;
};

/* The jobs of a dataset that are neither done nor aborted, oldest first. */
struct job_list {
	struct job_summary *items;
	size_t count, capacity;
};

struct error *job_list_open(struct dataset *dataset, struct job_list *out) MUST_USE;
void job_list_release(struct job_list *list);
