#include "core/pin/pull.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/present.h"
#include "cli/text.h"

struct pull_args {
	struct pull_options options;
	const char *lock;
};

static void print_pulled(const struct cmdline *line, const struct pin *pin,
			 const struct update_result *result)
{
	SCOPED(str_drop) char *summary = text_update(pin->dest, result);
	if (line->json) {
		json_t *object = pin_to_json(pin);
		record_set_number(object, "fetched", result->fetched.files);
		record_set_number(object, "removed", result->removed);
		console_json(object);
	} else {
		present_keyed(pin->dest, pin->version);
	}
	console_summary("%s", summary);
}

static void print_foreseen(const struct cmdline *line, const struct pin *pin,
			   const struct pulled *pulled)
{
	for (const struct foreseen *file = pulled->items; file < pulled->items + pulled->count;
	     file++)
		present_change(line,
			       (struct shown_change){ file->change, file->path, file->is_dir,
						      pin->dest, "" },
			       NULL);
}

static struct error *pull_run(struct cmdline *line)
{
	const struct pull_args *args = line->args;
	SCOPED(lockfile_release) struct lockfile lock = { 0 };
	SCOPED(chosen_pins_release) struct chosen_pins pins = { 0 };
	if (str_equal(line->operands[0], ""))
		return cmdline_refuse(line, "DEST is empty");
	TRY(lockfile_open(args->lock, &lock));
	TRY(places_choose(&lock, line->operands[0], &pins));
	SCOPED(memory_drop) struct pulled *pulled = memory_zeroed(pins.count, sizeof(*pulled));
	struct error *err = pull(&lock, &pins, args->options, pulled);
	for (size_t i = 0; i < pins.count; i++) {
		if (pulled[i].done && args->options.dry_run)
			print_foreseen(line, pins.items[i], &pulled[i]);
		else if (pulled[i].done)
			print_pulled(line, pins.items[i], &pulled[i].result);
		pulled_release(&pulled[i]);
	}
	if (args->options.dry_run)
		console_summary("This was a dry run: nothing was pulled.");
	return err;
}

static const struct cli_option pull_options[] = {
	FLAG(pull_args, options.dry_run, 0, "dry-run", "name the files that would change"),
	FLAG(pull_args, options.force, 'f', "force", "give up local changes to pinned files"),
	FLAG(pull_args, options.reads_all, 0, "checksum",
	     "read all files, even if they look unchanged"),
	OPTION(text, pull_args, lock, 0, "lock", "LOCKFILE",
	       "use this file, not the nearest " DEFAULT_LOCKFILE),
	{ 0 },
};

const struct command pull_command = {
	.name = "pull",
	.summary = "Bring the folders of a lock file to their pinned versions",
	.usage = { "[DEST]" },
	.example = "git checkout v1.4 && dsver pull",
	.operands = "P",
	ARGS(pull_args, .lock = NULL),
	.options = { { pull_options } },
	.stays_here = true,
	.run = pull_run,
};
