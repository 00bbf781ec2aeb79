#include "core/content/unmatched.h"

#include "base/report.h"

struct unmatched {
	struct strlist include, exclude;
	atomic_bool *matched; /* the includes, and then the excludes */
	atomic_size_t passes_left;
};

struct unmatched *unmatched_new(const struct strlist *include, const struct strlist *exclude,
				size_t passes)
{
	struct unmatched *unmatched = NEW(struct unmatched);
	unmatched->passes_left = passes;
	if (include)
		unmatched->include = *include;
	if (exclude)
		unmatched->exclude = *exclude;
	unmatched->matched = memory_zeroed(unmatched->include.count + unmatched->exclude.count,
					   sizeof(atomic_bool));
	return unmatched;
}

atomic_bool *unmatched_includes(struct unmatched *unmatched)
{
	return unmatched ? unmatched->matched : NULL;
}

atomic_bool *unmatched_excludes(struct unmatched *unmatched)
{
	return unmatched ? unmatched->matched + unmatched->include.count : NULL;
}

void unmatched_end_pass(struct unmatched *unmatched)
{
	if (!unmatched || unmatched->passes_left-- != 1)
		return;
	for (size_t i = 0; i < unmatched->include.count; i++)
		if (!unmatched_includes(unmatched)[i])
			report_warning("--include %s matches nothing", unmatched->include.items[i]);
	/* What is left out is not looked at: its directories are not entered, nor its pages read.
	 */
	for (size_t i = 0; i < unmatched->exclude.count; i++)
		if (!unmatched_excludes(unmatched)[i])
			report_warning(
				"--exclude %s matches nothing, or only what is left out anyway",
				unmatched->exclude.items[i]);
}

void unmatched_free(struct unmatched *unmatched)
{
	free(unmatched->matched);
	free(unmatched);
}
