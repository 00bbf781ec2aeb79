#include "core/pin/pin.h"
#include "base/lock.h"
#include "base/path.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/offer.h"
#include "cli/table.h"

struct pin_args {
	struct pin_request request;
	const char *lock, *inputs_of;
	bool update, delete;
};

static void print_pin(const struct cmdline *line, const struct pin *pin, struct table *table)
{
	if (line->json) {
		console_json(pin_to_json(pin));
		return;
	}
	table_add(table, "%s", pin->dest);
	table_add(table, "%s", pin->version);
	table_add(table, "%s", pin->dataset);
}

static struct error *list_pins(const struct cmdline *line)
{
	const struct pin_args *args = line->args;
	SCOPED(lockfile_release) struct lockfile lock = { 0 };
	struct table table = { { "DEST", "VERSION", "DATASET" } };
	TRY(lockfile_open(args->lock, &lock));
	for (size_t i = 0; i < lock.count; i++)
		print_pin(line, &lock.items[i], &table);
	table_print(&table);
	return NULL;
}

static struct error *delete_pin(const struct cmdline *line, struct lockfile *lock)
{
	SCOPED(chosen_pins_release) struct chosen_pins chosen = { 0 };
	TRY(places_choose(lock, line->operands[line->operand_count - 1], &chosen));
	if (chosen.count != 1)
		return cmdline_refuse(line, "that stands for %zu pins: name the DEST of one",
				      chosen.count);
	SCOPED(pin_release) struct pin pin = *chosen.items[0];
	*chosen.items[0] = (struct pin){ 0 };
	lockfile_drop(lock, chosen.items[0]);
	TRY(lockfile_write(lock));
	if (line->json)
		console_json(pin_to_json(&pin));
	console_summary(
		"%s is no longer pinned. Its files stay, and so does any tag " KEEP_TAG_PREFIX
		"%s.",
		pin.dest, pin.version);
	return NULL;
}

static struct error *set_pins(const struct cmdline *line, struct lockfile *lock)
{
	const struct pin_args *args = line->args;
	struct pin_request request = args->request;
	request.location = args->inputs_of ? args->inputs_of : line->operands[0];
	request.dest = line->operands[1];
	SCOPED(strlist_release) struct strlist set = { 0 };
	TRY((args->inputs_of ? pin_inputs_of
	     : args->update  ? pin_again
			     : pin_datasets)(lock, &request, &set));
	TRY(lockfile_write(lock));
	struct table table = { { "DEST", "VERSION", "DATASET" } };
	bool is_one = !args->inputs_of && !args->update && !request.recursive;
	for (size_t i = 0; i < set.count; i++) {
		const struct pin *pin = lockfile_find(lock, set.items[i]);
		if (is_one && !line->json)
			console_line("%s", pin->version);
		else
			print_pin(line, pin, &table);
	}
	table_print(&table);
	console_summary("That is recorded in %s; 'dsver pull' fetches it.", path_base(lock->path));
	return NULL;
}

static struct error *pin_run(struct cmdline *line)
{
	const struct pin_args *args = line->args;
	if (!line->operand_count && !args->update && !args->inputs_of)
		return list_pins(line);
	SCOPED(lockfile_release) struct lockfile lock = { 0 };
	SCOPED(fd_drop) int turn = -1;
	TRY(lockfile_locate(args->lock, &lock));
	TRY(lock_directory(lock.dir, &turn));
	struct error *err = lockfile_read(&lock);
	TRY(args->update || args->delete ? error_recast(err, ERR_NOT_FOUND, ERR_FAILED)
					 : error_ignore(err, ERR_NOT_FOUND));
	return args->delete ? delete_pin(line, &lock) : set_pins(line, &lock);
}

static struct error *pin_check(struct cmdline *line)
{
	const struct pin_args *args = line->args;
	const struct pin_request *request = &args->request;
	bool chooses =
		request->selector.version || request->selector.as_of || request->selector.or_older;
	if (args->update + args->delete + request->recursive + (args->inputs_of != NULL) > 1)
		return cmdline_refuse(line,
				      "-r, --update, --delete and --inputs-of cannot go together");
	if (chooses && (args->delete || (args->update && !line->operand_count)))
		return cmdline_refuse(line, "to choose another version, use --update DEST");
	if (selection_is_given(&request->selection) &&
	    (args->update || args->delete || args->inputs_of || !line->operand_count))
		return cmdline_refuse(line,
				      "--include and --exclude go only with a DATASET to pin");
	if (line->operand_count > (args->inputs_of ? 0U : args->update ? 1U : 2U))
		return cmdline_refuse(line, "'%s' is one operand too many",
				      line->operands[line->operand_count - 1]);
	if (line->operand_count ? !*line->operands[0]
				: !args->update && !args->inputs_of &&
					  (args->delete || request->recursive || request->no_keep ||
					   selector_is_given(&request->selector)))
		return cmdline_refuse(line, "%s is missing", args->delete ? "DEST" : "DATASET");
	return offer_check_local(line, "DEST");
}

static const struct cli_option pin_options[] = {
	FLAG(pin_args, request.recursive, 'r', "recursive", "pin every dataset under a root"),
	FLAG(pin_args, update, 'u', "update", "move pins to what their selectors name now"),
	FLAG(pin_args, delete, 'd', "delete", "drop a pin"),
	OPTION(text, pin_args, inputs_of, 0, "inputs-of", "DATASET",
	       "pin the data that DATASET was made from"),
	FLAG(pin_args, request.no_keep, 0, "no-keep", "set no tag, so the version can be pruned"),
	OPTION(list, pin_args, request.selection.include, 0, "include", "GLOB",
	       "only the files that match (repeatable)"),
	OPTION(list, pin_args, request.selection.exclude, 0, "exclude", "GLOB",
	       "leave out what matches (repeatable)"),
	OPTION(text, pin_args, lock, 0, "lock", "LOCKFILE",
	       "use this file, not the nearest " DEFAULT_LOCKFILE),
	{ 0 },
};

const struct command pin_command = {
	.name = "pin",
	.summary = "Record a version in a lock file, or list the pins",
	.usage = { "[-r] DATASET [DEST]", "--update [DEST]", "--delete DEST",
		   "--inputs-of DATASET" },
	.example = "dsver pin s3://lake/images data/images --version clean",
	.operands = "DP",
	ARGS(pin_args, .update = false),
	.options = { GROUP(choosing_options, pin_args, request.selector), { pin_options } },
	.common = { "version", "as-of", "update", "delete" },
	.stays_here = true,
	.run = pin_run,
	.check = pin_check,
};
