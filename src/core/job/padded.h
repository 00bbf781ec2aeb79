/*
 * The staged files of an encrypted job. Each is an age file, padded so that its size tells little.
 * The task's record has the true size.
 */
#pragma once

#include "core/content/content.h"
#include "core/job/job.h"

struct error *padded_send(const struct job *job, const char *key, struct content *content,
			  const struct file *file) MUST_USE;
/* The staged files as a tree. Borrows the job and the list. */
struct content *padded_content(const struct job *job, struct filelist *files);
