/*
 * Merges that would leave a table that readers get wrong, and without an error. `kept` has the
 * parent's files that are not replaced. Both lists are sorted.
 */
#pragma once

#include "core/dataset/filelist.h"

/* In a table of key=value folders, new data needs the same keys, in the same order. */
struct error *merge_check_keys(const struct strlist *kept_partitions,
			       const struct strlist *new_partitions) MUST_USE;
/* An index such as _delta_log lists the files of one side only, and so hides the other's. */
struct error *merge_check_indexes(const struct filelist *parent, const struct subset *kept,
				  const struct filelist *fresh) MUST_USE;
/* A name that is another's in a different Unicode composition would land beside it. */
struct error *merge_check_twins(const struct filelist *parent, const struct subset *kept,
				const struct filelist *fresh,
				const struct strlist *named_partitions) MUST_USE;
