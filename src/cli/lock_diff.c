#include "cli/lock_diff.h"

#include "base/report.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/text.h"
#include "core/pin/pull.h"

/* The two sides of one DEST. A side that has no pin for it is empty. */
struct sides {
	const struct cmdline *line;
	const char *dest;
	bool with_sizes;
	struct pinned_files files[2];
};

static void sides_release(struct sides *sides)
{
	pinned_files_release(&sides->files[0]);
	pinned_files_release(&sides->files[1]);
}

static void print_change(enum change change, const struct file *file, void *arg)
{
	const struct sides *sides = arg;
	uint64_t sizes[2];
	for (size_t i = 0; i < 2; i++) {
		const struct content *content = sides->files[i].content;
		const struct file *side =
			content ? filelist_find(content->files, file->path) : NULL;
		sizes[i] = side && !side->is_dir ? side->size : SIZE_UNKNOWN;
	}
	present_change(sides->line,
		       (struct shown_change){ change, file->path, file->is_dir, sides->dest, "",
					      sides->with_sizes ? sizes : NULL },
		       NULL);
}

static void add_patterns(struct buffer *text, const char *option, const struct strlist *patterns)
{
	for (size_t i = 0; i < patterns->count; i++)
		buffer_format(text, " %s %s", option, patterns->items[i]);
}

static void print_pin(char sign, const struct pin *pin)
{
	if (!pin)
		return;
	SCOPED(buffer_release) struct buffer source = { 0 };
	buffer_format(&source, "%s", pin->dataset);
	add_patterns(&source, "--include", &pin->selection.include);
	add_patterns(&source, "--exclude", &pin->selection.exclude);
	SCOPED(str_drop)
	char *dest = text_escape(pin->dest), *version = text_escape(pin->version),
	     *rest = text_escape(source.data);
	console_print("%c\t%s\t%s\t%s\n", sign, dest, version, rest);
}

static struct error *print_pair(struct sides *sides, const struct lockfile *lock,
				const struct pin *old, const struct pin *new)
{
	if (sides->line->json) {
		console_json(json_pack("{ss ss so? so?}", "pin",
				       old && new ? "moved"
				       : new	  ? "added"
						  : "dropped",
				       "dest", sides->dest, "old", old ? pin_to_json(old) : NULL,
				       "new", new ? pin_to_json(new) : NULL));
	} else {
		print_pin('-', old);
		print_pin('+', new);
	}
	if (old)
		TRY(pinned_files_open(lock, old, &sides->files[0]));
	if (new)
		TRY(pinned_files_open(lock, new, &sides->files[1]));
	struct content *before = sides->files[0].content, *after = sides->files[1].content;
	if (before && after)
		return diff(before, after, print_change, sides);
	if (before)
		diff_with_nothing(before->files, CHANGE_REMOVED, print_change, sides);
	if (after)
		diff_with_nothing(after->files, CHANGE_ADDED, print_change, sides);
	return NULL;
}

struct error *lock_diff_print(const struct cmdline *line, const char *old_path, bool with_sizes)
{
	SCOPED(lockfile_release) struct lockfile lock = { 0 }, before = { 0 };
	SCOPED(strlist_release) struct strlist dests = { 0 };
	struct error *err = NULL;
	size_t changes = 0;
	TRY(lockfile_open(NULL, &lock));
	if (!str_equal(old_path, "/dev/null"))
		TRY(lockfile_open(old_path, &before));
	for (size_t i = 0; i < lock.count; i++)
		strlist_add(&dests, lock.items[i].dest);
	for (size_t i = 0; i < before.count; i++)
		if (!lockfile_find(&lock, before.items[i].dest))
			strlist_add(&dests, before.items[i].dest);
	strlist_sort(&dests);

	for (size_t i = 0; i < dests.count && !error_is(err, ERR_INTERRUPTED); i++) {
		SCOPED(sides_release) struct sides sides = { line, dests.items[i], with_sizes };
		const struct pin *old = lockfile_find(&before, sides.dest),
				 *new = lockfile_find(&lock, sides.dest);
		if (old && new &&pin_names_same(old, new))
			continue;
		changes++;
		/* The old file's paths are relative to where the lock file is, not its copy. */
		struct error *failure = print_pair(&sides, &lock, old, new);
		if (failure && err)
			report_warning("%s", failure->message);
		err = error_first(err, failure);
	}
	return err ? err : cmdline_tell_changes(line, changes);
}
