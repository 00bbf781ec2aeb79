/* What comes with a stranger's repository: a lock file, and patterns. */
#include "core/pin/lockfile.h"
#include "base/path.h"
#include "core/dataset/ignore.h"
#include "fuzz/fuzz.h"

void fuzz(const struct buffer *input)
{
	SCOPED(lockfile_release) struct lockfile lock = { 0 };
	SCOPED(ignore_release) struct ignore ignore = { 0 };
	bool parsed = accepted(lockfile_parse(&lock, input));
	for (size_t i = 0; parsed && i < lock.count; i++) {
		json_decref(pin_to_json(&lock.items[i]));
		assert(path_is_contained(lock.items[i].dest) &&
		       !path_enters_git(lock.items[i].dest));
		assert(!i || strcmp(lock.items[i - 1].dest, lock.items[i].dest) < 0);
	}
	if (accepted(ignore_parse(&ignore, (struct span){ buffer_text(input), input->size })) &&
	    ignore_leaves_out(&ignore, "data/raw", true))
		assert(ignore_leaves_out(&ignore, "data/raw/a.csv", false));
}
