/*
 * Attempts at a job's tasks. Each stages its files under a token of its own and then tries to
 * create the task's record, so the first to finish wins and no two ever share a path.
 */
#pragma once

#include "core/content/content.h"
#include "core/job/job.h"

/* Is another attempt needed? Fails if the job is missing or closed. */
struct error *task_is_open(struct job *job, const char *task, bool *out) MUST_USE;
/* Follows task_is_open(). The content is a tree. */
struct error *task_attempt(struct job *job, const char *task, struct content *content, bool *won)
	MUST_USE;

/* The records of the tasks that are done. */
struct tasks {
	struct record *items;
	size_t count, capacity;
	struct strlist keys; /* sorted */
};

/* Adds those that it does not have yet. */
struct error *tasks_read(struct job *job, struct tasks *tasks) MUST_USE;
void tasks_release(struct tasks *tasks);
