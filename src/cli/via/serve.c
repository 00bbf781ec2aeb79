/* The host's end: runs the command, with the caller's terminal and files in place of its own. */
#include <inttypes.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/password.h"
#include "base/report.h"
#include "cli/console.h"
#include "cli/parse.h"
#include "cli/via/relay.h"
#include "cli/via/via.h"
#include "cli/via/wire.h"
#include "core/dataset/hint.h"
#include "core/job/job.h"

#define MAX_ARGUMENT_BYTES (16 * MIB)
#define PULSE_EVERY (SECOND / 4)

/* These are global because the callbacks of the console and the reporter take no argument. */
static struct channel caller;
static _Atomic uint64_t unreported;

static struct error *write_to_caller(int fd, struct span bytes)
{
	return channel_send(&caller, fd == STDOUT_FILENO ? FRAME_OUTPUT : FRAME_REMARK, bytes.data,
			    bytes.size);
}

static void note_transfer(const char *verb, uint64_t total)
{
	SCOPED(str_drop) char *text = str_format("%" PRIu64 " %s", total, verb);
	unreported = 0;
	error_free(channel_send(&caller, FRAME_TRANSFER, text, strlen(text)));
}

static void note_progress(uint64_t bytes)
{
	unreported += bytes;
}

/* Without a terminal there is no SIGHUP, so only a failed write shows that the caller has gone. */
static void pulse(void *unused)
{
	(void)unused;
	SCOPED(str_drop) char *text = str_format("%" PRIu64, atomic_exchange(&unreported, 0));
	SCOPED(error_drop)
	struct error *err = channel_send(&caller, FRAME_PROGRESS, text, strlen(text));
	if (err)
		interrupt_request();
}

static struct error *launch_at_caller(const struct cmdline *line, const char *job)
{
	(void)line;
	struct frame frame;
	TRY(channel_send(&caller, FRAME_LAUNCH, job, strlen(job)));
	return channel_expect(&caller, FRAME_DONE, &frame);
}

static struct error *receive_command(struct strlist *argv, json_t **settings)
{
	struct frame frame;
	TRY(channel_await_greeting(&caller));
	for (size_t bytes = 0; bytes < MAX_ARGUMENT_BYTES; bytes += frame.size + sizeof(char *)) {
		TRY(channel_receive(&caller, &frame));
		if (frame.type != FRAME_ARGUMENT)
			break;
		strlist_add(argv, frame.text);
	}
	strlist_terminate(argv);
	*settings =
		frame.type == FRAME_SETTINGS ? json_loadb(frame.text, frame.size, 0, NULL) : NULL;
	return *settings && argv->count ? NULL : channel_garbled();
}

static void adopt_settings(const struct cmdline *line, const json_t *settings)
{
	static const char *const variables[] = { "DSVER_AUTHOR", "DSVER_LEASE", "DSVER_GRACE",
						 "DSVER_LIMIT_RATE" };
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (record_text(settings, variables[i]))
			setenv(variables[i], record_text(settings, variables[i]), 1);
	console = (struct console){
		.quiet = line->quiet,
		.terminal = record_flag(settings, "terminal"),
		.attended = record_flag(settings, "attended"),
		.colour = record_flag(settings, "colour"),
		.columns = (unsigned)json_integer_value(json_object_get(settings, "columns")),
		.write = write_to_caller,
	};
	bool progress = record_flag(settings, "progress");
	report_to(&(struct reporter){ console_warning, line->verbose ? console_request : NULL,
				      progress ? note_transfer : NULL,
				      progress ? note_progress : NULL });
}

static struct error *accept_from_caller(struct cmdline *line, struct offer *offer)
{
	TRY(relay_receive(&caller, offer));
	struct error *err = line->command->accept(line, offer);
	json_auto_t *json = wire_of_receipt(&offer->receipt);
	SCOPED(str_drop) char *receipt = json_dumps(json, JSON_COMPACT);
	return error_first(err,
			   receipt ? channel_send(&caller, FRAME_RECEIPT, receipt, strlen(receipt))
				   : NULL);
}

/* Answers the caller's inquiries about the dataset, which decide what its folder offers. */
static struct error *inform_caller(const struct cmdline *line)
{
	SCOPED(dataset_drop) struct dataset *dataset = NULL;
	struct frame frame;
	TRY(job_is_location(line->operands[0]) ? job_open_dataset(line->operands[0], &dataset)
					       : operand_open(line, &dataset));
	for (;;) {
		TRY(channel_receive(&caller, &frame));
		if (frame.type != FRAME_INQUIRY)
			return frame.type == FRAME_DONE ? NULL : channel_garbled();
		TRY(relay_inform(&caller, informant_of(dataset)));
	}
}

static struct error *run_our_part(struct cmdline *line)
{
	const struct command *command = line->command;
	SCOPED(offer_release) struct offer offer = { 0 };
	SCOPED(ticker_drop) struct ticker *ticker = ticker_start(PULSE_EVERY, pulse, NULL);
	if (command->run || (line->elsewhere[0] && line->elsewhere[1]))
		return command_run(line);
	if (!line->elsewhere[command->from])
		return accept_from_caller(line, &offer);
	TRY(command->offer(line, &offer));
	TRY(relay_describe(&caller, &offer));
	for (;;) {
		TRY(relay_await_want(&caller, &offer));
		SCOPED(error_drop) struct error *err = relay_send(&caller, &offer);
		if (!offer.answer)
			return TAKE(err);
		TRY(channel_conclude(&caller, err));
	}
}

static struct error *serve(struct error *(*prepare)(const struct cmdline *))
{
	SCOPED(strlist_release) struct strlist argv = { 0 };
	SCOPED(cmdline_release) struct cmdline line = { 0 };
	SCOPED(route_release) struct route route = { 0 };
	json_auto_t *settings = NULL;
	TRY(receive_command(&argv, &settings));
	password_leave_with_caller(record_flag(settings, "has_password"));
	TRY(cmdline_parse(argv.items, &line));
	if (!line.command || line.help || line.show_release)
		return channel_garbled();
	TRY(route_find(&line, record_text(settings, "via"), &route));
	json_array_extend(line.inputs.pins, json_object_get(settings, "inputs"));
	line.path_prefix = route.prefix;
	line.launch = launch_at_caller;
	hint_set_host(route.authority);
	adopt_settings(&line, settings);
	TRY(route_check_spelling(&line, &route, true));
	TRY(prepare(&line));
	if (record_flag(settings, "inquires")) {
		TRY(line.announce ? line.announce(&line) : NULL);
		TRY(inform_caller(&line));
	}
	return run_our_part(&line);
}

struct error *via_serve(struct error *(*prepare)(const struct cmdline *))
{
	channel_open(&caller, source_from_fd(STDIN_FILENO, "the caller"),
		     sink_to_fd(STDOUT_FILENO, "the caller"));
	TRY(channel_greet(&caller));
	struct error *failure = serve(prepare);
	INTERRUPT_HOLD_OFF();
	SCOPED(error_drop) struct error *err = console_conclude(failure);
	struct error *unsent = channel_conclude(&caller, err);
	console.write = console_write;
	channel_release(&caller);
	return unsent;
}
